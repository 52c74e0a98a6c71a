"""Tracks drawn on frames: a box, an ID and a trail in each one's colour."""

from collections import Counter, deque
from collections.abc import Sequence

import cv2
import numpy as np

from zoo.structures.boxes import Array, Image, centres, mean_sides
from zoo.structures.frame import Frame
from zoo.structures.rows import Integers, Rows
from zoo.structures.track_table import class_name
from zoo.viz.drawing import WHITE, draw_tag, line_width
from zoo.viz.labels import PALETTE, draw_boxes

CROWD = 12
"""With more tracks than this, captions leave out the most frequent class, and trails are thin."""
_TRAIL_SECONDS, _TRAIL_STEP = 1.0, 0.06


class Trails:
    """Draws one video's frames, in order. With several class `names`, captions name the class."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.names = names
        self._history: deque[tuple[float, Integers, Array]] = deque()
        self.crowded = False
        """It changes back only well below `CROWD`, so that the captions do not flicker."""

    def draw(self, frame: Frame, rows: Rows, motion: Array | None = None) -> Image:
        """A copy of the image, with this frame's `rows`.

        Given the camera's `(2, 3)` `motion` since the last frame, trails stay on the ground.
        """
        image, rows = frame.image.copy(), rows[np.argsort(rows.ids)]
        self.crowded = len(rows) > (CROWD / 2 if self.crowded else CROWD)
        colours = [PALETTE[(identity - 1) % len(PALETTE)] for identity in rows.ids.tolist()]
        paths = self._paths(frame.time, rows, motion)
        moved = np.nanmax(np.linalg.norm(paths - paths[:, -1:], axis=2), axis=1) > mean_sides(rows.boxes) / 2
        stroke = max(1, line_width(image) // (1 + self.crowded))
        for row in np.flatnonzero(moved).tolist():
            points = np.clip(paths[row][~np.isnan(paths[row, :, 0])], -1e6, 1e6).round().astype(np.int32)
            cv2.polylines(image, [points], False, colours[row], stroke, cv2.LINE_AA)
        labels = [
            class_name(self.names, label) if len(self.names) > 1 else "" for label in rows.classes.tolist()
        ]
        counts = Counter(labels).most_common()
        usual = counts[0][0] if self.crowded else ""
        captions = [
            [str(identity)] if label == usual else [f"{identity} {label}", str(identity)]
            for identity, label in zip(rows.ids.tolist(), labels, strict=True)
        ]
        draw_boxes(image, rows.boxes, colours, captions)
        if usual:
            draw_tag(image, "   ".join(f"{name}: {count}" for name, count in counts[:6]), (0, 0), WHITE)
        return image

    def _paths(self, time: float, rows: Rows, motion: Array | None) -> Array:
        """`(tracks, samples, 2)` centres up to the present; `NaN` where a track had none."""
        history, now = self._history, centres(rows.boxes)
        while history and history[0][0] < time - _TRAIL_SECONDS:
            history.popleft()
        paths = np.full((len(rows), len(history) + 1, 2), np.nan)
        paths[:, -1] = now
        for sample, (_, ids, points) in enumerate(history):
            if motion is not None:
                points[:] = points @ motion[:, :2].T + motion[:, 2]
            places = np.minimum(ids.searchsorted(rows.ids), len(ids) - 1)
            known = ids[places] == rows.ids
            paths[known, sample] = points[places[known]]
        if len(rows) and (not history or time - history[-1][0] >= _TRAIL_STEP):
            history.append((time, rows.ids, now))
        return paths
