"""A detector's output for one image."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import length_hint
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zoo.errors import InputError
from zoo.structures import interop
from zoo.structures.boxes import Array, from_corners, to_corners
from zoo.structures.checks import check_numbers
from zoo.structures.frame import FrameLike

if TYPE_CHECKING:
    import supervision
    from ultralytics.engine.results import Results


@dataclass(frozen=True)
class Detections:
    """The objects found in one image; `Detections()` is empty."""

    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    """`(n, 4)`: `x, y, w, h` in the full image's pixels."""
    scores: Array = field(default_factory=lambda: np.zeros(0))
    """`(n,)`, from 0 to 1."""
    classes: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    """`(n,)` indices into `names`; 0 if left out."""
    names: tuple[str, ...] = ()
    """The class names, or empty if they are unknown."""

    def __post_init__(self) -> None:
        if not isinstance(self.names, tuple):
            object.__setattr__(self, "names", tuple(self.names))
        # Unlike `len`, `length_hint` accepts malformed columns, which the tracker refuses with a clear error.
        if not length_hint(self.classes, 1) and (count := length_hint(self.scores)):
            object.__setattr__(self, "classes", np.zeros(count, np.int64))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.integer] | slice) -> "Detections":
        return Detections(self.boxes[rows], self.scores[rows], self.classes[rows], self.names)

    @property
    def xyxy(self) -> Array:
        """`(n, 4)`: the boxes as `left, top, right, bottom`."""
        return to_corners(self.boxes)

    def ranked(self) -> "Detections":
        """Sorted by descending score."""
        return self[np.argsort(-self.scores, kind="stable")]

    def moved(self, scale: Sequence[float] = (1, 1), shift: Sequence[float] = (0, 0)) -> "Detections":
        """In another image's pixels: scaled along x and y, then shifted."""
        return replace(self, boxes=self.boxes * [*scale, *scale] + [*shift, 0, 0])

    @staticmethod
    def joined(parts: Sequence["Detections"]) -> "Detections":
        """All of `parts`, in their order, with the first class names among them."""
        columns = zip(
            *((part.boxes, part.scores, part.classes) for part in (Detections(), *parts)), strict=True
        )
        boxes, scores, classes = (np.concatenate(column) for column in columns)
        return Detections(boxes, scores, classes, next((part.names for part in parts if part.names), ()))

    @staticmethod
    def from_xyxy(
        xyxy: ArrayLike,
        scores: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        names: Sequence[str] = (),
    ) -> "Detections":
        """From `(n, 4)` corners in lists, arrays or tensors. Scores default to 1, and classes to 0.

        >>> found = Detections.from_xyxy([[10, 20, 50, 80]], [0.9], names=["drone"])
        >>> found.boxes.tolist()  # x, y, w, h
        [[10.0, 20.0, 40.0, 60.0]]
        """
        corners = check_numbers("xyxy", xyxy)
        corners = corners if corners.size else np.zeros((0, 4))
        if corners.ndim != 2 or corners.shape[1] != 4:
            raise InputError(f"xyxy must have shape (n, 4), not {corners.shape}")
        if len(inverted := np.flatnonzero((corners[:, 2:] < corners[:, :2]).any(axis=1))):
            row = inverted[0]
            raise InputError(f"xyxy row {row} is not left, top, right, bottom: {corners[row].tolist()}")
        indices = _column("classes", classes, len(corners), 0)
        if not (np.isfinite(indices) & (indices == indices.round())).all():
            raise InputError("classes must be whole numbers")
        if isinstance(names, str | dict):
            raise InputError(f"names must be a list of class names, not a {type(names).__name__}")
        confidences = _column("scores", scores, len(corners), 1)
        return Detections(from_corners(corners), confidences, indices.astype(np.int64), tuple(names))

    @staticmethod
    def from_supervision(detections: Any, names: Sequence[str] | None = None) -> "Detections":
        """From a `supervision.Detections`, which names only the classes that occur; `names` lists all."""
        return Detections.from_xyxy(*interop.read_supervision(detections, names)[:4])

    @staticmethod
    def from_ultralytics(result: Any) -> "Detections":
        """From one image's Ultralytics `Results`."""
        return Detections.from_xyxy(*interop.read_ultralytics(result)[:4])

    def to_supervision(self) -> "supervision.Detections":
        """As a `supervision.Detections`. This imports supervision."""
        return interop.build_supervision(self.xyxy, self.scores, self.classes, self.names, None)

    def to_ultralytics(self, frame: FrameLike) -> "Results":
        """As an Ultralytics `Results` on a `Frame` or an RGB array. This imports Ultralytics."""
        return interop.build_ultralytics(frame, self.xyxy, self.scores, self.classes, self.names, None)


def _column(name: str, values: ArrayLike | None, count: int, default: float) -> Array:
    column = np.full(count, default, float) if values is None else check_numbers(name, values)
    if column.shape != (count,):
        raise InputError(f"{name} must have shape ({count},), one for each box, not {column.shape}")
    return column
