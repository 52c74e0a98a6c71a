"""What every detector is: a callable from one image to its boxes."""

from typing import Protocol

from zoo.structures.boxes import Image
from zoo.structures.detections import Detections


class Detector(Protocol):
    """Finds objects in an RGB image of any size."""

    names: tuple[str, ...]

    def __call__(self, image: Image) -> Detections:
        """The objects in `image`, the surest first."""


class NoDetector:
    """`detector=none`: finds nothing."""

    names: tuple[str, ...] = ()

    def __call__(self, image: Image) -> Detections:
        return Detections()
