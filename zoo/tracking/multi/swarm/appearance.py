"""Appearance as evidence for a match, weighted by how well it tells this footage's objects apart.

The log cosine distance from a track's template is modelled as one Gaussian for the same object and another
for other objects. Both are measured as the video goes. Where all objects look alike they coincide, and
appearance has no effect.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from zoo.ops.matching import UNMATCHED, Indices, assign
from zoo.structures.boxes import Array, Image
from zoo.tracking.loop.embedding import DISTANCE_FLOOR, ColourEmbedder
from zoo.tracking.multi.swarm.state import Records

MIN_SIZE = 16.0
"""The least √(w·h) in pixels of a box whose appearance is used."""
_CONTESTED, _REFRESHED = 24, 6
"""The most boxes a frame that are embedded to decide a match, and only to keep a template fresh."""
_PRIOR_SAMPLES, _HISTORY = 10, 1000
_MIN_VARIANCE = 0.3**2
Embeddings = NDArray[np.float16]


class Embedder(Protocol):
    """From `(n, 4)` boxes to `(n, width)` vectors of unit length, or None if there is no image."""

    def __call__(self, image: Image | None, boxes: Array) -> Embeddings | None: ...


def colour_histograms(image: Image | None, boxes: Array) -> Embeddings | None:
    """The default `Embedder`. Half precision lets `aerozoo tune` keep those of a whole clip."""
    return None if image is None else ColourEmbedder()(image, boxes).astype(np.float16)


def large_enough(boxes: Array) -> NDArray[np.bool_]:
    """Which boxes have enough pixels for an embedding."""
    return boxes[:, 2] * boxes[:, 3] >= MIN_SIZE**2


def covered_shares(
    boxes: Array, occluders: NDArray[np.bool_], overlaps: tuple[Indices, Indices, Array]
) -> Array:
    """The largest share of each box that one of the `occluders` covers, from the pairs that overlap."""
    (rows, columns, ious), areas, covered = overlaps, boxes[:, 2] * boxes[:, 3], np.zeros(len(boxes))
    shared = ious / (1 + ious) * (areas[rows] + areas[columns])
    np.maximum.at(covered, rows, shared / areas[rows] * (occluders[columns] & (rows != columns)))
    return covered


class Appearance:
    """A template for each track, in the row of `templates` that the track's `template` names."""

    def __init__(self, embedder: Embedder, tunings: Records) -> None:
        self._embedder, self._tuning = embedder, tunings[0]
        self._templates = np.zeros((0, 0), np.float32)
        self._moments = np.zeros((2, 3))
        """For the same object and for others: the count, sum and sum of squares of the log distances."""

    def match(
        self,
        tracks: Records,
        pairs: tuple[Indices, Indices, Array],
        matches: Indices,
        image: Image | None,
        boxes: Array,
        covered: Array,
    ) -> Indices:
        """Revise the `matches` that motion alone made among `pairs`, and update the templates.

        `pairs` are tracks, detections and gains. `covered` is each box's share that another one hides.
        """
        rows, columns, gains = (one[pairs[2] > -self._tuning["appearance_gain"]] for one in pairs)
        usable = large_enough(boxes)
        chosen = self._choose(tracks, rows, columns, matches, usable, covered)
        vectors = self._embedder(image, boxes[chosen]) if len(chosen) else None
        if vectors is None:
            return matches
        embeddings, place = vectors.astype(np.float32), np.full(len(boxes), UNMATCHED)
        place[chosen] = np.arange(len(chosen))
        if not self._templates.size:
            self._templates = np.zeros((0, embeddings.shape[1]), np.float32)
        distances = np.log(np.maximum(1 - self._templates @ embeddings.T, 0) + DISTANCE_FLOOR)
        slots = tracks["template"]
        known = (slots[rows] != UNMATCHED) & (place[columns] != UNMATCHED)
        visible = 1 - np.minimum(self._tuning["occlusion_weight"] * covered[columns[known]], 1)
        gains[known] += visible * self._log_ratio(distances[slots[rows[known]], place[columns[known]]])
        taken = assign(rows, columns, gains, len(tracks), len(boxes))
        matches = np.append(columns, UNMATCHED)[taken]
        clear = np.append((place != UNMATCHED) & (covered < self._tuning["clear_cover"]), False)
        updated = np.flatnonzero(clear[matches])
        self._measure(tracks, updated, distances[:, place[matches[updated]]])
        self._update(tracks, updated, embeddings[place[matches[updated]]])
        return matches

    def _choose(
        self,
        tracks: Records,
        rows: Indices,
        columns: Indices,
        matches: Indices,
        usable: NDArray[np.bool_],
        covered: Array,
    ) -> Indices:
        """The detections to embed: those whose match is in doubt, and those of the stalest templates."""
        known = tracks["template"][rows] != UNMATCHED
        doubtful = known & usable[columns] & ((matches[rows] != columns) | (tracks["misses"][rows] > 0))
        rivals = matches[rows[doubtful]]
        contested = np.unique(np.r_[columns[doubtful], rivals[rivals != UNMATCHED]])
        clear = np.append(usable & (covered < self._tuning["clear_cover"]), False)
        seen = np.flatnonzero(clear[matches] & (tracks["id"] > 0))
        tracks["template_age"] += 1
        stalest = seen[np.argsort(-tracks["template_age"][seen], kind="stable")[:_REFRESHED]]
        return np.union1d(contested[usable[contested]][:_CONTESTED], matches[stalest])

    def _log_ratio(self, distances: Array) -> Array:
        """Of the same object against another, bounded since an occluder or a shadow changes any colours."""
        counts, sums, squares = self._moments.T
        if not counts.all():
            return np.zeros(len(distances))
        same, other = means = sums / counts
        variance = max(float(np.mean(squares / counts - means**2)), _MIN_VARIANCE)
        middle = same + self._tuning["appearance_middle"] * (other - same)
        ratio = max(other - same, 0) / variance * (middle - distances)
        ratio *= self._tuning["appearance_weight"] * counts.min() / (counts.min() + _PRIOR_SAMPLES)
        return np.clip(ratio, -self._tuning["appearance_cost"], self._tuning["appearance_gain"])

    def _measure(self, tracks: Records, updated: Indices, distances: Array) -> None:
        """`distances` are from every template to the detections of the `updated` tracks."""
        slots = tracks["template"][updated]
        known = np.flatnonzero(slots != UNMATCHED)
        among, own = distances[slots[known]][:, known], np.eye(len(known), dtype=bool)
        for moments, samples in zip(self._moments, (among[own], among[~own]), strict=True):
            if len(samples):
                moments *= 1 - min(len(known) / _HISTORY, 1)
                moments += len(known) * np.array([1, samples.mean(), np.square(samples).mean()])

    def _update(self, tracks: Records, updated: Indices, embeddings: NDArray[np.float32]) -> None:
        confirmed = tracks["id"][updated] > 0
        updated, embeddings, slots = updated[confirmed], embeddings[confirmed], tracks["template"]
        if len(new := updated[slots[updated] == UNMATCHED]):
            free = np.setdiff1d(np.arange(len(self._templates) + len(new)), slots)[: len(new)]
            added = max(free[-1] + 1 - len(self._templates), 0)
            self._templates = np.pad(self._templates, ((0, added), (0, 0)))
            slots[new], self._templates[free] = free, 0
        tracks["template_samples"][updated] += 1
        tracks["template_age"][updated] = 0
        rates = np.maximum(1 / tracks["template_samples"][updated], min(self._tuning["template_rate"], 1))
        mixed = self._templates[slots[updated]]
        mixed += rates[:, None] * (embeddings - mixed)
        self._templates[slots[updated]] = mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
