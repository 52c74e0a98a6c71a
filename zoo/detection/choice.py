"""Which shipped detector suits some images, and at which size it should see them.

tools/benchmarks/detector_choice.py scores these rules on labelled sets.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from zoo.detection import scenery
from zoo.structures.boxes import Image, centres, iou
from zoo.structures.detections import Detections

Confident = Callable[[str, int | None], Sequence[Detections]]
"""From a model and a size to its confident detections in each of the images."""
MODELS = ("drone", "aerial", "thermal")
SIZES = {"aerial": (1408, 1920, 2560, 3840, 5760), "thermal": (640, 1280, 1920)}
"""The longer sides to which a model's images may be shrunk. `drone` sees every pixel."""
CONFIDENT = 0.6
SOME_SKY, MOSTLY_SKY, OFTEN = 0.25, 0.5, 0.5
"""Fractions of an image, and the fraction of the images in which a sighting must recur."""
THERMAL_SHARE, SIZE_SHARE = 0.5, 0.8
"""`thermal` is kept while it finds this share of what `aerial` does, and a size that of the best size."""


@dataclass(frozen=True)
class Choice:
    """A shipped detector, its `size` if it has one, and the reason in words."""

    weights: str
    size: int | None
    reason: str

    def __str__(self) -> str:
        size = f" detector.size={self.size}" if self.size else ""
        return f"Using detector.weights={self.weights}{size}: {self.reason}"


def choose_model(images: Sequence[Image], models: Collection[str], found: Confident) -> tuple[str, str]:
    """One of `MODELS`, and why. Only `aerial` can be one that `models` lacks."""
    if len(models) == 1 and "thermal" not in models:
        return next(iter(models)), "it was asked for, or alone has the classes"
    small = [scenery.thumbnail(image) for image in images]
    ground, reason = "aerial", "the images show the ground"
    if "thermal" in models and np.mean([scenery.is_grey(one) for one in small]) > OFTEN:
        warm, visible = (_count(found(name, sizes_for(name, images)[0])) for name in ("thermal", "aerial"))
        if "aerial" not in models or warm + 1 >= THERMAL_SHARE * visible:
            ground, reason = "thermal", "the images are grey, and show the ground"
    skies = [scenery.sky_mask(one) for one in small]
    sky = np.median([mask.mean() for mask in skies])
    if "drone" not in models or sky < SOME_SKY:
        return ground, reason
    below = found(ground, sizes_for(ground, images)[0])
    flying = np.mean([_flies(*one) for one in zip(found("drone", None), below, skies, images, strict=True)])
    is_empty = np.mean([bool(len(one)) for one in below]) < OFTEN
    # Even ground looks like sky in a thermal image, so there something must be seen to fly.
    if ground == "thermal" and not is_empty:
        return ground, reason
    if flying >= OFTEN or (ground == "aerial" and is_empty and sky >= MOSTLY_SKY):
        return "drone", "the images show the sky"
    return ground, reason


def sizes_for(model: str, images: Sequence[Image]) -> Sequence[int | None]:
    """The sizes to consider, the smallest first. None enlarges the images."""
    longest = max(max(image.shape[:2]) for image in images)
    return sorted({min(size, longest) for size in SIZES[model]}) if model in SIZES else [None]


def choose_size(model: str, images: Sequence[Image], found: Confident) -> int | None:
    """The smallest size that finds nearly as much as the best. The largest, if none finds anything."""
    sizes = sizes_for(model, images)
    counts = [_count(found(model, size)) for size in sizes] if len(sizes) > 1 else [0.0]
    enough = (
        size for size, count in zip(sizes, counts, strict=True) if count >= SIZE_SHARE * max(counts) > 0
    )
    return next(enough, sizes[-1])


def _count(found: Sequence[Detections]) -> float:
    return float(np.mean([len(one) for one in found]))


def _flies(aircraft: Detections, others: Detections, sky: np.ndarray, image: Image) -> bool:
    """Whether one of `aircraft` has sky around it, and is not what the other model takes for its own."""
    around = cv2.blur(sky.astype(np.float32), (15, 15))
    places = (centres(aircraft.boxes) * sky.shape[::-1] / image.shape[1::-1]).astype(int)
    x, y = np.minimum(places, np.subtract(sky.shape[::-1], 1)).T
    claimed = (iou(aircraft.boxes[:, None], others.boxes[None]) > 0.1).any(axis=1)
    return bool(((around[y, x] > 0.5) & ~claimed).any())
