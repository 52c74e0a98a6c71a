"""HOTA (Luiten et al., 2021), CLEAR MOT (Bernardin and Stiefelhagen, 2008), IDF1 (Ristani et al., 2016)."""

import operator
from dataclasses import dataclass, fields
from functools import reduce

import numpy as np

from zoo import notices
from zoo.metrics import mot_visdrone
from zoo.metrics.mot_pairs import EPSILON, MATCH_IOU, Pairs, without_ignored
from zoo.ops.matching import UNMATCHED, assign
from zoo.structures.boxes import Array
from zoo.structures.rows import Labels, Rows

ALPHAS = np.arange(0.05, 0.99, 0.05)
"""The IoU thresholds that HOTA is averaged over."""
_CONTINUITY = 1000  # outweighs any IoU, so that last frame's match is kept while it is valid


@dataclass(frozen=True)
class MotCounts:
    """The counts that every metric is computed from. Adding sequences' counts combines them."""

    labels: int
    results: int
    hota_matches: Array
    """True positives at each of `ALPHAS`. The next two are sums over them, of association score and IoU."""
    hota_association: Array
    hota_overlap: Array
    matches: int
    overlap: float
    switches: int
    fragments: int
    objects: int
    mostly_tracked: int
    mostly_lost: int
    identity_matches: int

    def __add__(self, other: "MotCounts") -> "MotCounts":
        return MotCounts(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    def curves(self) -> dict[str, Array]:
        """HOTA and its parts at each of `ALPHAS`."""
        matches = np.maximum(self.hota_matches, 1)
        detection = self.hota_matches / np.maximum(self.labels + self.results - self.hota_matches, 1)
        association = self.hota_association / matches
        return {
            "hota": np.sqrt(detection * association),
            "deta": detection,
            "assa": association,
            "loca": np.where(self.hota_matches > 0, self.hota_overlap / matches, 1),
        }

    def scores(self) -> dict[str, float | int]:
        """Fractions, then counts. MOTP is the matches' mean IoU."""
        false_positives = self.results - self.matches
        return {name: float(curve.mean()) for name, curve in self.curves().items()} | {
            "mota": (self.matches - false_positives - self.switches) / self.labels if self.labels else 0.0,
            "motp": self.overlap / max(self.matches, 1),
            "idf1": 2 * self.identity_matches / max(self.labels + self.results, 1),
            "idp": self.identity_matches / max(self.results, 1),
            "idr": self.identity_matches / max(self.labels, 1),
            "precision": self.matches / max(self.results, 1),
            "recall": self.matches / max(self.labels, 1),
            "objects": self.objects,
            "mt": self.mostly_tracked,
            "ml": self.mostly_lost,
            "fp": false_positives,
            "fn": self.labels - self.matches,
            "frag": self.fragments,
            "idsw": self.switches,
        }


def evaluate(labels: Labels, results: Rows) -> MotCounts:
    """Score one sequence, with its classes pooled; or under `visdrone`, with each class's counts summed."""
    if labels.protocol != "visdrone":
        return count(labels.objects, without_ignored(labels, results))
    chosen = mot_visdrone.select(labels, results)
    if chosen.by_class:
        return reduce(
            operator.add, _count_classes(chosen.truth, chosen.results).values(), count(Rows(), Rows())
        )
    notices.warn(
        "the results lack VisDrone's class numbers in column 8 (1 pedestrian, 4 car, 5 van, 6 truck, 9 bus), "
        "so those five classes are pooled, where its toolkit scores each separately"
    )
    return count(chosen.truth, chosen.results)


def evaluate_classes(labels: Labels, results: Rows) -> dict[int, MotCounts]:
    """Score one sequence class by class: a result of the wrong class is a false positive and a miss."""
    if labels.protocol != "visdrone":
        return _count_classes(labels.objects, without_ignored(labels, results))
    chosen = mot_visdrone.select(labels, results)
    return _count_classes(chosen.truth, chosen.results)


def _count_classes(truth: Rows, kept: Rows) -> dict[int, MotCounts]:
    classes = np.union1d(truth.classes, kept.classes).tolist()
    return {c: count(truth[truth.classes == c], kept[kept.classes == c]) for c in classes}


def count(truth: Rows, results: Rows) -> MotCounts:
    """Score `results` against `truth`, with every row counted."""
    pairs = Pairs(truth, results)
    sums = _hota(pairs) + _clear(pairs)
    return MotCounts(len(truth), len(results), *sums, _identity(pairs))


def _hota(pairs: Pairs) -> tuple[Array, Array, Array]:
    iou, links = pairs.iou, pairs.links
    lengths = pairs.object_lengths[pairs.link_objects] + pairs.track_lengths[pairs.link_tracks]
    union = np.bincount(pairs.left, iou)[pairs.left] + np.bincount(pairs.right, iou)[pairs.right] - iou
    alignment = np.bincount(links, iou / union)
    scores = (alignment / (lengths - alignment))[links] * iou
    matched = np.concatenate(
        [links[:0], *(pairs.match(frame, scores[frame.pairs]) for frame in pairs.frames)]
    )
    matches, association, overlap = np.zeros((3, len(ALPHAS)))
    for index, alpha in enumerate(ALPHAS):
        valid = matched[iou[matched] >= alpha - EPSILON]
        shared = np.bincount(links[valid], minlength=len(lengths))
        matches[index], overlap[index] = len(valid), iou[valid].sum()
        association[index] = (shared**2 / (lengths - shared)).sum()
    return matches, association, overlap


def _clear(pairs: Pairs) -> tuple[int, float, int, int, int, int, int]:
    objects, tracks = pairs.objects[pairs.left], pairs.tracks[pairs.right]
    valid = pairs.iou >= MATCH_IOU - EPSILON
    total = len(pairs.object_lengths)
    last_track, last_step = np.full(total, UNMATCHED), np.full(total, -2)
    covered, overlap, switches, runs = np.zeros(total, np.int64), 0.0, 0, 0
    # As in TrackEval, a frame without labels or without results interrupts no match.
    for step, frame in enumerate(pairs.frames):
        here = frame.pairs
        kept = (last_step[objects[here]] == step - 1) & (last_track[objects[here]] == tracks[here])
        matched = pairs.match(frame, (_CONTINUITY * kept + pairs.iou[here]) * valid[here])
        found, before = objects[matched], last_track[objects[matched]]
        switches += int(((before != UNMATCHED) & (before != tracks[matched])).sum())
        runs += int((last_step[found] != step - 1).sum())
        overlap += float(pairs.iou[matched].sum())
        last_track[found], last_step[found] = tracks[matched], step
        covered[found] += 1
    tracked_ratio = covered / pairs.object_lengths
    fragments = runs - int((covered > 0).sum())
    return (
        int(covered.sum()),
        overlap,
        switches,
        fragments,
        total,
        int(sum(tracked_ratio > 0.8)),
        int(sum(tracked_ratio < 0.2)),
    )


def _identity(pairs: Pairs) -> int:
    shared = np.bincount(pairs.links, pairs.iou >= MATCH_IOU).astype(float)
    shape = len(pairs.object_lengths), len(pairs.track_lengths)
    matched = assign(pairs.link_objects, pairs.link_tracks, shared, *shape)
    return int(shared[matched[matched != UNMATCHED]].sum())
