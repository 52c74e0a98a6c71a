import numpy as np
import pytest
import torch

import zoo
from zoo.tasks.goturn import windows


def test_the_windows_and_their_corners_show_the_subject():
    template, search = torch.zeros(2, 16, 3, 160, 160)
    template[..., 60:100, 70:90], search[..., 50:90, 64:94] = 255, 255
    size, box = torch.tensor([[20.0, 40]] * 16), torch.tensor([[64.0, 50, 30, 40]] * 16)
    batch = {"template": template, "search": search, "size": size, "box": box}
    pair = windows(batch, 96, 2.0, torch.Generator().manual_seed(0))
    for images, corners in ((pair.previous, torch.tensor([[0.25, 0.25, 0.75, 0.75]] * 16)), pair[1:]):
        for image, expected in zip(images, 96 * corners.clamp(0, 1), strict=True):
            rows, columns = np.nonzero(image[0].numpy() > 127)
            found = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
            np.testing.assert_allclose(found, expected, atol=1)


@pytest.mark.slow
def test_it_trains_exports_and_follows(aerozoo, tmp_path):
    overrides = ("task=goturn", "data.batch_size=4", "data.val_steps=1", "trainer.max_steps=2")
    assert aerozoo("train", *overrides, f"out={tmp_path}").status == 0
    assert list((tmp_path / "pictures").iterdir())
    zoo.export_onnx(tmp_path, tmp_path / "onnx")
    image, boxes = np.random.default_rng(0).integers(0, 256, (90, 90, 3), np.uint8), []
    for weights in (tmp_path, tmp_path / "onnx"):
        tracker = zoo.follower(
            "tracker=goturn", "loop=none", "tracker.device=cpu", f"tracker.weights={weights}"
        ).tracker
        tracker.start(image, np.array([30.0, 30, 20, 20]))
        boxes.append(tracker.update(image).box)
    np.testing.assert_allclose(*boxes, atol=0.05)
