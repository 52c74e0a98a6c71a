"""`crops/ID.jpg`: the best view of each track."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from zoo.ops.crops import cut_out
from zoo.pipelines.recording import Recorder, Run, Step
from zoo.structures.boxes import Image, intersection, mean_sides, to_corners
from zoo.video.images import write_jpeg

_IMPROVEMENT = 1.05  # a view replaces the kept one only if it is this much better
_HELD = 2.0  # seconds for which a view stays in memory, in case a better one follows


class Crops(Recorder):
    """The best view is large, confident, inside the image, and clear of other tracks."""

    files = ("crops/[0-9]*.jpg",)

    def __init__(self) -> None:
        self._quality: dict[int, float] = {}
        self._unwritten: dict[int, tuple[float, Image]] = {}

    @contextmanager
    def open(self, run: Run) -> Iterator[None]:
        self._paths = run.paths
        try:
            yield
        finally:
            self._write(np.inf)

    def observe(self, step: Step) -> None:
        if step.frame is None:
            return
        image, tracks = step.frame.image, step.tracks
        corners = to_corners(tracks.boxes)
        whole = (corners[:, :2] >= 1).all(axis=1) & (
            corners[:, 2:] <= np.subtract(image.shape[1::-1], 1)
        ).all(1)
        sides = mean_sides(tracks.boxes)
        qualities = sides * (tracks.scores + 0.01) * np.where(whole, 1, 0.3) * np.where(tracks.seen, 1, 0.01)
        for row, (identity, quality) in enumerate(zip(tracks.ids.tolist(), qualities.tolist(), strict=True)):
            needed = _IMPROVEMENT * self._quality.get(identity, 0)
            if quality > needed:
                covered = intersection(tracks.boxes[row], tracks.boxes).sum() / sides[row] ** 2 - 1
                quality /= 1 + 2 * covered
            if quality > needed and (view := cut_out(image, tracks.boxes[row])) is not None:
                self._quality[identity], self._unwritten[identity] = quality, (step.time, view)
        self._write(step.time - _HELD)

    def _write(self, before: float) -> None:
        for identity in [one for one, (time, _) in self._unwritten.items() if time < before]:
            write_jpeg(self._paths[f"crops/{identity}.jpg"], self._unwritten.pop(identity)[1])
