"""A multi-object tracker's output for one frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from zoo.errors import InputError
from zoo.structures import interop
from zoo.structures.boxes import Array, to_corners
from zoo.structures.detections import Detections
from zoo.structures.frame import FrameLike
from zoo.structures.rows import Integers, Rows

if TYPE_CHECKING:
    import supervision
    from ultralytics.engine.results import Results

NO_DETECTION = -1


@dataclass(frozen=True)
class Tracks:
    """The tracked objects in one frame; `Tracks()` is empty."""

    ids: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    """`(n,)`, counted from 1 and never reused."""
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    """`(n, 4)`: `x, y, w, h` in pixels."""
    scores: Array = field(default_factory=lambda: np.zeros(0))
    """The score of each track's latest detection; 1 if left out."""
    classes: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    """Indices into `names`; 0 if left out."""
    seen: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    """False where the detector missed the object, and the box is a prediction."""
    detection_indices: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    """Each track's row in the frame's detections, or -1 if its box is a prediction."""
    names: tuple[str, ...] = ()
    """The class names, or empty if they are unknown."""

    def __post_init__(self) -> None:
        if count := len(self.ids):
            if not len(self.scores):
                object.__setattr__(self, "scores", np.ones(count))
            if not len(self.classes):
                object.__setattr__(self, "classes", np.zeros(count, np.int64))
            if not len(self.seen):
                object.__setattr__(self, "seen", np.ones(count, bool))
            if not len(self.detection_indices):
                object.__setattr__(self, "detection_indices", np.full(count, NO_DETECTION))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.integer] | slice) -> "Tracks":
        return Tracks(
            self.ids[rows],
            self.boxes[rows],
            self.scores[rows],
            self.classes[rows],
            self.seen[rows],
            self.detection_indices[rows],
            self.names,
        )

    @property
    def xyxy(self) -> Array:
        """`(n, 4)`: the boxes as `left, top, right, bottom`."""
        return to_corners(self.boxes)

    def rows(self, frame: int) -> Rows:
        """As the rows of frame number `frame`."""
        return Rows(np.full(len(self), frame), self.ids, self.boxes, self.scores, self.classes)

    @staticmethod
    def from_supervision(detections: Any, names: Sequence[str] | None = None) -> "Tracks":
        """From a `supervision.Detections` with `tracker_id`. Unconfirmed rows, with ID -1, are left out."""
        columns = interop.read_supervision(detections, names)
        if columns.ids is None and len(columns.xyxy):
            raise InputError("these detections have no tracker_id; use Detections.from_supervision")
        tracks, data = _from_columns(columns), detections.data
        tracks = replace(
            tracks,
            seen=np.array(data.get("seen", tracks.seen), bool),
            detection_indices=np.array(data.get("detection_index", tracks.detection_indices), np.int64),
        )
        return tracks[tracks.ids >= 0]

    @staticmethod
    def from_ultralytics(result: Any) -> "Tracks":
        """From one frame's `Results` of `model.track`. It is empty if the boxes have no IDs yet."""
        return _from_columns(interop.read_ultralytics(result))

    def to_supervision(self) -> "supervision.Detections":
        """With `tracker_id`, and with `seen` and `detection_index` in `data`. This imports supervision."""
        data = {"seen": self.seen, "detection_index": self.detection_indices}
        return interop.build_supervision(self.xyxy, self.scores, self.classes, self.names, self.ids, **data)

    def to_ultralytics(self, frame: FrameLike) -> "Results":
        """As an Ultralytics `Results` with IDs, on a `Frame` or an RGB array. This imports Ultralytics."""
        return interop.build_ultralytics(frame, self.xyxy, self.scores, self.classes, self.names, self.ids)


def _from_columns(columns: interop.Columns) -> Tracks:
    found = Detections.from_xyxy(*columns[:4])
    if columns.ids is None:
        return Tracks(names=found.names)
    return Tracks(
        np.array(columns.ids, np.int64), found.boxes, found.scores, found.classes, names=found.names
    )
