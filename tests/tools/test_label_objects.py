import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest

from zoo.datamodules.sot.cutouts import read_objects

TOOL = Path(__file__).parents[2] / "tools" / "label_objects.py"


@pytest.mark.slow
def test_a_labelled_disc_is_cut_out_and_validation_footage_is_not(tmp_path):
    pytest.importorskip("transformers")
    for name, colour in (("train/red", (30, 30, 220)), ("val/blue", (220, 30, 30))):
        (folder := tmp_path / "set" / name).mkdir(parents=True)
        (folder / "groundtruth.txt").write_text("74,54,52,52\n84,54,52,52\n")
        for frame in range(2):
            image = np.random.default_rng(frame).integers(100, 130, (160, 240, 3), np.uint8)
            cv2.imwrite(
                folder / f"{frame + 1}.png", cv2.circle(image, (100 + 10 * frame, 80), 24, colour, -1)
            )
    runpy.run_path(str(TOOL))["main"](tmp_path / "set", tmp_path / "objects", detector=["drone"], windows=0)
    ((disc,),) = read_objects(tmp_path / "objects")
    assert len(disc.sprites) == 2
    for sprite in disc.sprites:
        inside = sprite[..., 3] > 0
        assert inside.shape == pytest.approx((49, 49), abs=5) and inside.mean() == pytest.approx(
            np.pi / 4, abs=0.1
        )
        assert np.median(sprite[inside], axis=0) == pytest.approx((220, 30, 30, 255), abs=8)
