"""Tracks drawn on frames: a box, an ID and a trail in each one's colour."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from zoo.structures.boxes import Array, Image, centres
from zoo.structures.frame import Frame
from zoo.structures.rows import Rows
from zoo.viz.drawing import Colour, draw_box, line_width

_TRAIL_SECONDS = 1.0
_PALETTE: tuple[Colour, ...] = (
    (255, 50, 30),
    (255, 200, 0),
    (255, 40, 220),
    (130, 255, 0),
    (255, 130, 0),
    (170, 50, 255),
    (0, 255, 170),
    (255, 130, 170),
    (200, 0, 70),
)
"""By ID, from 1. Warm hues come first, since they show on both sky and ground, and there is no blue."""


class Trails:
    """Draws one video's frames, in order. With several class `names`, captions name the class."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self._names = dict(enumerate(names)) if len(names) > 1 else {}
        self._paths: dict[int, deque[tuple[float, Array]]] = {}

    def draw(self, frame: Frame, rows: Rows) -> Image:
        """A copy of the image, with this frame's `rows`."""
        image, since = frame.image.copy(), frame.time - _TRAIL_SECONDS
        self._paths = {identity: path for identity, path in self._paths.items() if path[-1][0] >= since}
        for identity, box, label in zip(rows.ids.tolist(), rows.boxes, rows.classes.tolist(), strict=True):
            path = self._paths.setdefault(identity, deque())
            path.append((frame.time, centres(box)))
            while path[0][0] < since:
                path.popleft()
            points = np.clip([point for _, point in path], -1e6, 1e6).round().astype(np.int32)
            cv2.polylines(image, [points], False, _colour(identity), line_width(image), cv2.LINE_AA)
            draw_box(image, box, _colour(identity), f"{identity} {self._names.get(label, '')}".strip())
        return image


def _colour(identity: int) -> Colour:
    return _PALETTE[(identity - 1) % len(_PALETTE)]
