from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.config import build, compose, quoted
from zoo.datamodules.detect.images import LabelledImage
from zoo.datamodules.detect.mosaic import Augmentation, Mosaics
from zoo.datasets.detection.clip import box_rows
from zoo.errors import InputError
from zoo.structures.boxes import to_corners
from zoo.structures.rows import Rows

GEOMETRY = Augmentation(
    128, mosaic=0.7, mixup=0, focus=0.8, zoom=1.5, wide_zoom=0.3, degrees=0, colour=0, clutter=0
)


def data_module(tiny, *overrides):
    overrides = [
        "task=detect",
        f"data={tiny.node}",
        quoted(f"data.root={tiny.root}", "data.root"),
        *overrides,
    ]
    module = build(compose("train", overrides).data)
    module.setup("fit")
    return module


def white_box(ignored=None):
    image = np.zeros((300, 400, 3), np.uint8)
    image[100:120, 150:180] = 255
    return LabelledImage(image, np.array([[150.0, 100, 30, 20]]), np.array([0]), ignored or Rows())


@given(st.integers(0, 10**6))
def test_boxes_stay_on_their_objects(seed):
    sample = Mosaics([white_box()], GEOMETRY, 1, (seed,))[0]
    for box in sample.boxes:
        left, top, right, bottom = to_corners(box).round().astype(int)
        assert sample.image[top:bottom, left:right].mean() > 0.85 * 255


def test_nearly_all_of_an_object_is_labelled():
    samples = [Mosaics([white_box()], GEOMETRY, 1, (seed,))[0] for seed in range(60)]
    white = sum(sample.image[..., 0].sum() / 255 for sample in samples)
    assert sum(sample.boxes[:, 2:].prod(axis=1).sum() for sample in samples) == pytest.approx(white, rel=0.05)


def test_an_ignored_area_is_never_shown_as_background():
    sample = white_box(box_rows(1, np.array([[140.0, 90, 50, 40]])))
    sample = LabelledImage(sample.image, np.zeros((0, 4)), np.zeros(0, int), sample.ignored)
    assert max(Mosaics([sample], GEOMETRY, 1, (seed,))[0].image.max() for seed in range(20)) < 10


def test_clutter_is_detailed_and_unlabelled():
    sample = Mosaics([white_box()], replace(GEOMETRY, focus=0, clutter=1), 1, (0,))[0]
    assert sample.image.std() > 10 and not len(sample.boxes)


def test_each_data_node_reads_its_layout(each_set):
    module = data_module(each_set)
    batch = next(iter(module.train_dataloader()))
    assert [sample.image.shape for sample in batch] == [(192, 192, 3)] * 8
    assert {module.names[kind] for sample in batch for kind in sample.classes} in ({"car", "bus"}, {"drone"})
    (sample,) = next(iter(module.val_dataloader()))
    for left, top, right, bottom in to_corners(sample.boxes).round().astype(int):
        assert sample.image[top:bottom, left:right].mean() > 200


def test_held_out_frames_are_not_trained_on(tiny_set):
    module = data_module(tiny_set("uavswarm"))
    assert (len(module.training), len(module.validation)) == (1, 1)
    assert (len(module.training[0].boxes), len(module.validation[0].boxes)) == (2, 1)


def test_max_side_shrinks_images_and_labels(tiny_set):
    sample = data_module(tiny_set("yolo"), "data.max_side=48").validation[1]
    assert sample.image.shape == (32, 48, 3)
    np.testing.assert_allclose(sample.boxes, [[6, 8, 12, 8]])


def test_the_last_epochs_have_no_mosaic(tiny_set):
    module, shares = data_module(tiny_set("yolo")), []
    for epoch in range(3):
        module.trainer = SimpleNamespace(current_epoch=epoch, max_epochs=3)
        shares.append(module.train_dataloader().dataset.settings.mosaic)
    assert shares == [0.85, 0.85, 0]


def test_mistakes_in_the_data_are_named(tiny_set):
    tiny = tiny_set("uavswarm")
    with pytest.raises(InputError, match="no class 'car', only drone"):
        data_module(tiny, "data.names=[car]")
    (tiny.train / "UAVSwarm-01/img1/000002.jpg").unlink()
    with pytest.raises(InputError, match="labels for frame 2, but 1 frames"):
        data_module(tiny)
