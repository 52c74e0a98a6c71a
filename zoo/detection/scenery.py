"""What an image shows apart from its objects: how much of it is sky, and whether it has colour."""

import cv2
import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Image

SIDE = 160
"""The longer side of the thumbnail that is examined."""
EDGE, DARK, WARM, GREEN = 9, 90, 14, 10
"""In grey levels: sky varies by less than `EDGE` over three pixels, and is brighter than `DARK`. Its red and
its green exceed its blue by less than `WARM` and `GREEN`."""
TOP, CHROMA, CONTRAST = 0.15, 6, 4
"""The sky reaches into this top fraction of an image. Less `CHROMA` is grey, and less `CONTRAST` is blank."""


def thumbnail(image: Image) -> Image:
    """What the other functions take."""
    size = [max(1, round(side * SIDE / max(image.shape[:2]))) for side in image.shape[1::-1]]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


def sky_mask(small: Image) -> NDArray[np.bool_]:
    """The smooth blue, grey or white areas at the top. Calm water and snow can pass for sky."""
    red, green, blue = small.astype(int).transpose(2, 0, 1)
    edges = cv2.morphologyEx(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    even = (edges < EDGE) & (blue > DARK) & (red - blue < WARM) & (green - blue < GREEN)
    areas = cv2.connectedComponents(even.astype(np.uint8), connectivity=4)[1]
    return np.asarray(even & np.isin(areas, areas[: int(TOP * len(areas)) + 1]))


def is_grey(small: Image) -> bool:
    """An overlay in colour does not count."""
    return bool(np.quantile(np.ptp(small, axis=2), 0.9) < CHROMA)


def is_blank(small: Image) -> bool:
    """Such as a stream's first frame, or the start of a fade."""
    return bool(np.ptp(small, axis=(0, 1)).max() < CONTRAST)
