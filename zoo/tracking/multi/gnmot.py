"""GNMOT (Li, Gao and Jiang, 2020): two graph networks score the pairs, and the Hungarian method picks."""

import numpy as np

from zoo.ops.matching import UNMATCHED, assign
from zoo.runtime import load_network
from zoo.structures.boxes import Image
from zoo.structures.detections import Detections
from zoo.structures.rows import Integers
from zoo.structures.tracks import Tracks
from zoo.tracking.multi.base import Association, Size
from zoo.tracking.multi.gnmot_memory import Memory
from zoo.validation import check_number


class GnmotTracker(Association):
    """Reports the detections themselves, with IDs. `appearance` is that graph's share of a pair's score."""

    def __init__(
        self,
        weights: str,
        device: str,
        appearance: float,
        min_score: float,
        birth_score: float,
        min_motion: float,
        lost_frames: int,
    ) -> None:
        shares = {"appearance": appearance, "min_score": min_score, "birth_score": birth_score}
        for name, value in (shares | {"min_motion": min_motion}).items():
            check_number(f"association.{name}", value, 0, 1)
        check_number("association.lost_frames", lost_frames, 0, 10_000)
        self._network = load_network(weights, "gnmot", device)
        # A network that was trained without images has an untrained appearance graph.
        self._appearance = appearance if self._network.settings["appearance"] else 0.0
        self._min_score, self._birth_score = min_score, birth_score
        self._min_motion, self._lost_frames = min_motion, lost_frames
        super().__init__()

    def reset(self) -> None:
        super().reset()
        self._memory, self._last_id = Memory(self._network.settings["crop"]), 0

    @property
    def idle(self) -> bool:
        return not len(self._memory.ids)

    def step(self, detections: Detections, elapsed: float, image: Image | None, size: Size | None) -> Tracks:
        found, memory = detections[detections.scores >= self._min_score], self._memory
        image = image if self._appearance else None
        crops = memory.crops(image, found.boxes)
        partners = self._pair(found, None if image is None else crops, elapsed)
        ids = np.full(len(found), UNMATCHED)
        ids[partners[partners != UNMATCHED]] = memory.ids[partners != UNMATCHED]
        new = (ids == UNMATCHED) & (found.scores >= self._birth_score)
        ids[new] = self._last_id + 1 + np.arange(new.sum())
        self._last_id += int(new.sum())
        births = np.where(new, ids, UNMATCHED)
        self._memory = memory.after(found, crops, partners, births, elapsed, self._lost_frames)
        tracks = Tracks(ids, found.boxes, found.scores, found.classes, np.ones(len(found), bool))
        return tracks[np.argsort(ids)[np.count_nonzero(ids == UNMATCHED) :]]

    def _pair(self, found: Detections, crops: Image | None, elapsed: float) -> Integers:
        count = len(self._memory.ids)
        if not count or not len(found):
            return np.full(count, UNMATCHED)
        graph = self._memory.motion_graph(found, elapsed)
        gains = motion = self._network.run("model", *graph)[0].astype(float)
        if crops is not None:
            (alike,) = self._network.run("appearance", *self._memory.appearance_graph(crops, graph))
            gains = (1 - self._appearance) * motion + self._appearance * alike
        rows, columns = graph[3:]
        taken = assign(rows, columns, gains * (motion >= self._min_motion), count, len(found))
        return np.where(taken == UNMATCHED, UNMATCHED, columns[taken])
