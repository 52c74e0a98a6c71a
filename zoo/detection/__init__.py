"""Object detectors behind one interface. Importing this package imports no torch."""

from zoo.detection.base import Detector
from zoo.structures.detections import Detections

__all__ = ["Detections", "Detector"]
