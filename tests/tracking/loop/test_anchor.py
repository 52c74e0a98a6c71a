"""The limit on a box's growth."""

import numpy as np
import pytest

from zoo.structures.boxes import from_centres
from zoo.tracking.loop.anchor import SizeAnchor
from zoo.tracking.loop.appearance import AppearanceModel
from zoo.tracking.loop.bank import Bank
from zoo.tracking.loop.embedding import ColourEmbedder
from zoo.tracking.loop.tuning import Tuning


@pytest.mark.parametrize(("detected", "low", "high"), [(False, 1, 1.31), (True, 2.5, 3)])
def test_slow_growth_needs_support_too(field, detected, low, high):
    image, box, tuning = field.frame((300, 150, field.RED)).image, field.box(300, 150), Tuning()
    appearance = AppearanceModel(ColourEmbedder(), Bank(), tuning)
    appearance.start(image, box)
    anchor = SizeAnchor(appearance, tuning)
    anchor.start(box)
    for _ in range(100):
        box = anchor.check(image, anchor.limit(from_centres(np.array([312, 178]), 1.01 * box[2:])), detected)
    assert low <= box[2] / 24 < high
