"""Sparse IoU between labels and results, and the per-frame matching that the MOT metrics share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from zoo.ops.matching import UNMATCHED, assign, overlapping
from zoo.structures.boxes import Array, intersection
from zoo.structures.rows import Integers, Labels, Rows, join

MATCH_IOU = 0.5
EPSILON = float(np.finfo(float).eps)
_DENSE_CELLS = 250_000


@dataclass(frozen=True)
class FramePairs:
    """One frame that has both labels and results: the slices of its rows and pairs."""

    truth: slice
    results: slice
    pairs: slice


class Pairs:
    """The overlapping pairs of a sequence: rows `left` of the truth and `right` of the results, and `iou`."""

    def __init__(self, truth: Rows, results: Rows) -> None:
        # Identities are renumbered from 0.
        _, self.objects, self.object_lengths = np.unique(truth.ids, return_inverse=True, return_counts=True)
        _, self.tracks, self.track_lengths = np.unique(results.ids, return_inverse=True, return_counts=True)
        self.frames: list[FramePairs] = []
        found, count = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))], 0
        for truth_rows, result_rows in _shared_frames(truth, results):
            left, right, iou = overlapping(truth.boxes[truth_rows], results.boxes[result_rows])
            found.append((left + truth_rows.start, right + result_rows.start, iou))
            self.frames.append(FramePairs(truth_rows, result_rows, slice(count, count + len(iou))))
            count += len(iou)
        self.left, self.right, self.iou = (np.concatenate(column) for column in zip(*found, strict=True))
        # A link is an object and a track that overlap in some frame.
        width = max(len(self.track_lengths), 1)
        links, self.links = np.unique(
            self.objects[self.left] * width + self.tracks[self.right], return_inverse=True
        )
        self.link_objects, self.link_tracks = np.divmod(links, width)

    def match(self, frame: FramePairs, scores: Array) -> Integers:
        """The pairs of the frame's best one-to-one matching. `scores` has one value for each of its pairs."""
        rows, columns = (
            self.left[frame.pairs] - frame.truth.start,
            self.right[frame.pairs] - frame.results.start,
        )
        shape = (frame.truth.stop - frame.truth.start, frame.results.stop - frame.results.start)
        if shape[0] * shape[1] > _DENSE_CELLS:
            matched = assign(rows, columns, scores, *shape)
            return matched[matched != UNMATCHED] + frame.pairs.start
        # SciPy's solver on the whole matrix breaks ties as TrackEval's published scores do.
        costs, partner = np.zeros(shape), np.full(shape[0], UNMATCHED)
        costs[rows, columns] = -scores
        chosen_rows, chosen_columns = linear_sum_assignment(costs)
        partner[chosen_rows] = chosen_columns
        return np.flatnonzero((partner[rows] == columns) & (scores > 0)) + frame.pairs.start


def matches(truth: Rows, results: Rows) -> tuple[Integers, Integers]:
    """The rows of `truth` and of `results` that pair up, frame by frame, at an IoU of 0.5 or more."""
    pairs = Pairs(truth, results)
    scores = np.where(pairs.iou >= MATCH_IOU - EPSILON, pairs.iou, 0)
    matched = np.concatenate(
        [pairs.left[:0], *(pairs.match(frame, scores[frame.pairs]) for frame in pairs.frames)]
    )
    return pairs.left[matched], pairs.right[matched]


def without_ignored(labels: Labels, results: Rows) -> Rows:
    """`results` without those that match a distractor, and those unmatched and mostly inside a region."""
    if not len(labels.distractors) and not len(labels.regions):
        return results
    parts = (labels.objects, labels.others, labels.distractors)
    # In this joined table a score of 1 marks the distractors.
    truth = join(
        Rows(part.frames, part.ids, part.boxes, np.full(len(part), float(part is parts[2])), part.classes)
        for part in parts
    )
    left, right = matches(truth, results)
    matched, dropped = np.zeros((2, len(results)), bool)
    matched[right], dropped[right] = True, truth.scores[left] == 1
    for regions, rows in _shared_frames(labels.regions, results):
        boxes = results.boxes[rows]
        inside = intersection(boxes[:, None], labels.regions.boxes[None, regions]).max(axis=1)
        dropped[rows] |= ~matched[rows] & (inside > np.abs(boxes[:, 2] * boxes[:, 3]) / 2)
    return results[~dropped]


def _shared_frames(first: Rows, second: Rows) -> Iterator[tuple[slice, slice]]:
    for frame in np.intersect1d(first.frames, second.frames).tolist():
        yield first.span(frame), second.span(frame)
