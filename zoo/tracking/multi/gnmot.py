"""GNMOT (Li, Gao and Jiang, 2020): two graph networks score the pairs, and the Hungarian method matches."""

from pathlib import Path

import numpy as np

from zoo.ops.matching import UNMATCHED, assign
from zoo.runtime import load_network
from zoo.structures.boxes import Image
from zoo.structures.detections import Detections
from zoo.structures.rows import Integers
from zoo.structures.tracks import Tracks
from zoo.tracking.multi.base import Association, Size
from zoo.tracking.multi.gnmot_memory import Memory
from zoo.validation import check_integer, check_number


class GnmotTracker(Association):
    """Reports the detections themselves, with IDs. `appearance` is that graph's weight in a pair's score."""

    def __init__(
        self,
        weights: str | Path = "gnmot",
        device: str = "onnx",
        appearance: float = 0.3,
        min_score: float = 0.1,
        birth_score: float = 0.6,
        min_motion: float = 0.05,
        lost_frames: int = 25,
    ) -> None:
        appearance = check_number("association.appearance", appearance, 0, 1)
        self._min_score = check_number("association.min_score", min_score, 0, 1)
        self._birth_score = check_number("association.birth_score", birth_score, 0, 1)
        self._min_motion = check_number("association.min_motion", min_motion, 0, 1)
        self._lost_frames = check_integer("association.lost_frames", lost_frames, 0, 10_000)
        self._network = load_network(weights, "gnmot", device)
        # A network that was trained without images has an untrained appearance graph.
        self._appearance = appearance if self._network.settings["appearance"] else 0.0
        super().__init__()

    def reset(self) -> None:
        super().reset()
        self._memory, self._last_id = Memory(self._network.settings["crop"]), 0

    @property
    def idle(self) -> bool:
        return not len(self._memory.ids)

    @property
    def birth_score(self) -> float:
        return max(self._min_score, self._birth_score)

    def step(self, detections: Detections, elapsed: float, image: Image | None, size: Size | None) -> Tracks:
        rows = np.flatnonzero(detections.scores >= self._min_score)
        found, memory = detections[rows], self._memory
        image = image if self._appearance else None
        crops = memory.crops(image, found.boxes)
        matches = self._match(found, None if image is None else crops, elapsed)
        ids = np.full(len(found), UNMATCHED)
        ids[matches[matches != UNMATCHED]] = memory.ids[matches != UNMATCHED]
        new = (ids == UNMATCHED) & (found.scores >= self._birth_score)
        ids[new] = self._last_id + 1 + np.arange(new.sum())
        self._last_id += int(new.sum())
        births = np.where(new, ids, UNMATCHED)
        self._memory = memory.after(found, crops, matches, births, elapsed, self._lost_frames)
        tracks = Tracks(ids, found.boxes, found.scores, found.classes, np.ones(len(found), bool), rows)
        return tracks[np.argsort(ids)[np.count_nonzero(ids == UNMATCHED) :]]

    def _match(self, found: Detections, crops: Image | None, elapsed: float) -> Integers:
        count = len(self._memory.ids)
        if not count or not len(found):
            return np.full(count, UNMATCHED)
        graph = self._memory.motion_graph(found, elapsed)
        gains = motion = self._network.run("model", *graph)[0].astype(float)
        if crops is not None:
            (similarity,) = self._network.run("appearance", *self._memory.appearance_graph(crops, graph))
            gains = (1 - self._appearance) * motion + self._appearance * similarity
        rows, columns = graph[3:]
        taken = assign(rows, columns, gains * (motion >= self._min_motion), count, len(found))
        return np.where(taken == UNMATCHED, UNMATCHED, columns[taken])
