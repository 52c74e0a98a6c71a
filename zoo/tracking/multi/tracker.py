"""A detector and an association method as one multi-object tracker: what `zoo.tracker` returns."""

from collections.abc import Sequence

import numpy as np
from omegaconf import DictConfig

from zoo.config import build, compose, explained, quoted
from zoo.detection import Detector
from zoo.errors import InputError
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.structures.tracks import Tracks
from zoo.tracking.multi.base import Association

Class = str | int


class Tracker:
    """Tracks every class, and reports the tracks whose class is among `classes`, or all.

    Choosing among tracks, and not among detections, keeps a drone that is taken for a bird in a few frames.
    """

    def __init__(
        self, detector: Detector, association: Association, classes: Sequence[Class] | Class | None = None
    ) -> None:
        self.detector, self.association = detector, association
        self.detections = Detections()
        """Those of the latest frame."""
        listed = [classes] if isinstance(classes, str | int | float) else classes
        self._classes = None if listed is None else [self._number(one) for one in listed]

    def update(self, frame: Frame, detections: Detections | None = None) -> Tracks:
        """The objects in `frame`. Given `detections`, the detector is not run."""
        self.detections = self.detector(frame.image) if detections is None else detections
        return self.chosen(self.association.update(self.detections, frame.time, frame.image))

    def chosen(self, tracks: Tracks) -> Tracks:
        """The `tracks` of the classes to report."""
        return tracks if self._classes is None else tracks[np.isin(tracks.classes, self._classes)]

    def reset(self) -> None:
        """Get ready for another video."""
        self.association.reset()
        self.detections = Detections()

    def _number(self, wanted: Class) -> int:
        names = self.detector.names
        if wanted in names:
            return names.index(str(wanted))
        if isinstance(wanted, int) and (not names or 0 <= wanted < len(names)):
            return wanted
        choices = f"choose from {', '.join(names)}" if names else "given detections have class numbers only"
        raise InputError(f"classes: unknown class {wanted!r}; {choices}")


def tracker(*overrides: str) -> Tracker:
    """A tracker from the command line's words, such as `association=bytetrack` and `classes=drone`."""
    return build_tracker(track_config(overrides))


def track_config(overrides: Sequence[str]) -> DictConfig:
    """`conf/track.yaml` with `overrides`, whose paths need no quoting."""
    return compose("track", [quoted(one, "detector.weights", "association.weights") for one in overrides])


def build_tracker(config: DictConfig) -> Tracker:
    """From a composed config."""
    with explained():
        association = build(config.association)
        return Tracker(build(config.detector), association, config.classes)
