"""A detector and an association method as one multi-object tracker: what `zoo.tracker` returns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zoo.detection.auto import AutoDetector
from zoo.detection.base import Detector
from zoo.errors import InputError
from zoo.structures.detections import Detections
from zoo.structures.frame import FrameLike, image_of, time_of
from zoo.structures.tracks import Tracks
from zoo.tracking.multi.base import Association
from zoo.validation import check_number

Class = str | int


def check_threshold(threshold: float) -> float:
    """A score that leaves room on both sides."""
    return check_number("threshold", threshold, 0.01, 0.99)


class Tracker:
    """Tracks every class, and reports the tracks whose class is among `classes`, or all.

    Filtering tracks, and not detections, keeps a drone that is classified as a bird in a few frames.
    `threshold` is the detection score that starts a track, in place of the association's own.
    """

    def __init__(
        self,
        detector: Detector,
        association: Association,
        classes: Sequence[Class] | Class | None = None,
        threshold: float | None = None,
    ) -> None:
        if threshold is not None:
            if not isinstance(association, Association):
                raise InputError("threshold has no effect on an association that is not an Association")
            association.threshold = check_threshold(threshold)
        self.detector, self.association = detector, association
        self.detections = Detections()
        """Those of the latest frame, which `Tracks.detection_indices` refers to."""
        self._time: float | None = None
        listed = [classes] if isinstance(classes, str | int | float) else classes
        if listed is not None and isinstance(detector, AutoDetector):
            detector.require(listed)
        self._classes = None if listed is None else [(one, self._class_index(one)) for one in listed]

    def update(
        self, frame: FrameLike, detections: Detections | None = None, *, time: float | None = None
    ) -> Tracks:
        """The tracks in a `Frame` or an RGB array. Given `detections`, the detector is not run.

        `time` is in seconds. Without it, a `Frame` has its own, and arrays are 1/30 s apart.
        """
        image, time = image_of(frame), time_of(frame, time, self._time)
        if detections is None and isinstance(self.detector, AutoDetector) and self.detector.choice is None:
            self.detector.adapt([image])
            # After a blank frame, the model and so the class names are still unknown.
            detections = None if self.detector.choice else Detections()
        if detections is None:
            detections = self.detector(image)
            if isinstance(detections, Detections) and not detections.names:
                detections = replace(detections, names=self.detector.names)
        tracks = self.association.update(detections, time, image)
        self.detections, self._time = detections, time
        return self.chosen(tracks)

    def chosen(self, tracks: Tracks) -> Tracks:
        """The `tracks` of the classes to report."""
        if self._classes is None:
            return tracks
        # Given detections may number their classes differently from the detector.
        names = tracks.names
        indices = [i for one, i in self._classes if not (names and isinstance(one, str))]
        indices += [names.index(str(one)) for one, _ in self._classes if one in names]
        return tracks[np.isin(tracks.classes, indices)]

    def reset(self) -> None:
        """Get ready for another video."""
        self.association.reset()
        if isinstance(self.detector, AutoDetector):
            self.detector.reset()
        self.detections, self._time = Detections(), None

    def _class_index(self, wanted: Class) -> int:
        names = self.detector.names
        if wanted in names:
            return names.index(str(wanted))
        if isinstance(wanted, int) and (not names or 0 <= wanted < len(names)):
            return wanted
        choices = f"choose from {', '.join(names)}" if names else "given detections have class numbers only"
        raise InputError(f"classes: unknown class {wanted!r}; {choices}")
