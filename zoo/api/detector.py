"""`zoo.detector`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from omegaconf import DictConfig

from zoo.api.arguments import parse
from zoo.api.names import Name, detector_overrides
from zoo.config import compose, quoted
from zoo.detection.base import BaseDetector, Detector
from zoo.structures.detections import Detections
from zoo.structures.frame import FrameLike, image_of


class FrameDetector(Protocol):
    """A `Detector` that checks its input, also takes a `Frame`, and puts its class names in its results."""

    names: tuple[str, ...]

    def __call__(self, image: FrameLike) -> Detections:
        """The objects in a `Frame` or an RGB array, by descending score."""


class _Adapter:
    """Makes any `Detector` a `FrameDetector`. Its attributes stay readable and writable."""

    _detector: Detector

    def __init__(self, detector: Detector) -> None:
        vars(self)["_detector"] = detector

    def __call__(self, image: FrameLike) -> Detections:
        found = self._detector(image_of(image))
        return found if found.names else replace(found, names=self._detector.names)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_detector"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._detector, name, value)


def detector(*overrides: Name, **keywords: Any) -> FrameDetector:
    """Build a detector from an optional name, then "key=value" overrides and keywords.

    The name is a `detector` node, a shipped checkpoint, a file, a run folder or a Hugging Face hub name. The
    keywords are arguments of that node.
    Images are RGB uint8, and boxes are `x, y, w, h` in pixels.

    >>> import numpy as np, zoo
    >>> image = np.zeros((96, 128, 3), np.uint8)  # RGB
    >>> found = zoo.detector("drone", threshold=0.3)(image)
    >>> found.boxes.shape, "drone" in found.names  # a row of x, y, w, h for each object
    ((0, 4), True)
    """
    built = parse(detect_config, ["detector"], overrides, keywords).build("detector")
    return built if isinstance(built, BaseDetector) else _Adapter(built)


def detect_config(overrides: Sequence[str]) -> DictConfig:
    """`conf/detect.yaml` with `overrides`, whose paths need no quoting."""
    return compose(
        "detect", [quoted(override, "detector.weights") for override in detector_overrides(overrides)]
    )
