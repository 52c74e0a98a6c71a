"""ByteTrack (Zhang et al., 2022): match high-score detections by IoU, then low-score ones to the rest."""

import numpy as np

from zoo.ops.matching import UNMATCHED, assign, overlapping
from zoo.structures.boxes import Array, Image, centres, from_centres
from zoo.structures.detections import Detections
from zoo.structures.rows import Integers
from zoo.structures.tracks import Tracks
from zoo.tracking.multi.base import Association, Size
from zoo.validation import check_integer, check_number

_TRACK = np.dtype(
    [
        # A constant-velocity Kalman filter, whose independent axes are centre x and y, aspect and height.
        *((name, float, 4) for name in ("value", "rate", "variance", "covariance", "rate_variance")),
        ("score", float),
        *((name, np.int64) for name in ("id", "label", "misses")),
    ]
)
# Deep SORT's standard deviations: a fraction of the height, but constants for the aspect.
_POSITION, _VELOCITY = 1 / 20, 1 / 160
_ASPECT, _ASPECT_RATE, _ASPECT_MEASURED = 1e-2, 1e-5, 1e-1


class ByteTrack(Association):
    """Detections from `high_score` are matched first, those from `low_score` second.

    An unmatched one from `birth_score` starts a track, which is confirmed by a match in the next frame. A
    lost track lasts `lost_frames`. As in the paper, each frame is one step, whatever its time.
    """

    def __init__(
        self,
        high_score: float = 0.6,
        low_score: float = 0.1,
        birth_score: float = 0.7,
        min_iou: float = 0.2,
        weak_iou: float = 0.5,
        lost_frames: int = 30,
    ) -> None:
        self._high = check_number("association.high_score", high_score, 0, 1)
        self._low = check_number("association.low_score", low_score, 0, 1)
        self._birth = check_number("association.birth_score", birth_score, 0, 1)
        self._min_iou = check_number("association.min_iou", min_iou, 0, 1)
        self._weak_iou = check_number("association.weak_iou", weak_iou, 0, 1)
        self._lost_frames = check_integer("association.lost_frames", lost_frames, 0, 10_000)
        super().__init__()

    def reset(self) -> None:
        super().reset()
        self._tracks, self._last_id, self._first = np.zeros(0, _TRACK), 0, True

    @property
    def idle(self) -> bool:
        return not len(self._tracks)

    @property
    def birth_score(self) -> float:
        return max(self._high, self._birth)

    def step(self, detections: Detections, elapsed: float, image: Image | None, size: Size | None) -> Tracks:
        tracks, scores = self._tracks, detections.scores
        _predict(tracks)
        predicted, matches = _boxes(tracks), np.full(len(tracks), UNMATCHED)
        free = np.ones(len(scores), bool)
        high, low, has_id = (
            scores >= self._high,
            (scores >= self._low) & (scores < self._high),
            tracks["id"] > 0,
        )
        for eligible, candidates, weights, threshold in (
            (has_id, high, scores, self._min_iou),
            (has_id & (tracks["misses"] == 0), low, np.ones_like(scores), self._weak_iou),
            (~has_id, high, scores, self._min_iou),
        ):
            rows, columns = (
                np.flatnonzero(eligible & (matches == UNMATCHED)),
                np.flatnonzero(candidates & free),
            )
            left, right = _match(predicted[rows], detections.boxes[columns], weights[columns], threshold)
            matches[rows[left]], free[columns[right]] = columns[right], False

        matched = matches != UNMATCHED
        tracks[matched] = _corrected(tracks[matched], detections[matches[matched]])
        tracks["misses"][~matched] += 1
        alive = matched | (has_id & (tracks["misses"] <= self._lost_frames))
        births = np.flatnonzero(free & high & (scores >= self._birth))
        born = _initiate(detections[births])
        self._tracks = tracks = np.concatenate([tracks[alive], born], dtype=_TRACK)
        confirmed = np.flatnonzero(np.concatenate([~has_id[alive], np.full(len(born), self._first)]))
        tracks["id"][confirmed] = self._last_id + 1 + np.arange(len(confirmed))
        self._last_id, self._first = self._last_id + len(confirmed), False
        rows = np.flatnonzero((tracks["id"] > 0) & (tracks["misses"] == 0))
        active, indices = tracks[rows], np.concatenate([matches[alive], births])[rows]
        seen = np.ones(len(active), bool)
        return Tracks(active["id"], _boxes(active), active["score"], active["label"], seen, indices)


def _match(predicted: Array, boxes: Array, weights: Array, threshold: float) -> tuple[Integers, Integers]:
    rows, columns, ious = overlapping(predicted, boxes)
    taken = assign(rows, columns, ious * weights[columns] - threshold, len(predicted), len(boxes))
    taken = taken[taken != UNMATCHED]
    return rows[taken], columns[taken]


def _boxes(tracks: np.ndarray) -> Array:
    value = tracks["value"]
    return from_centres(value[:, :2], np.column_stack([value[:, 2] * value[:, 3], value[:, 3]]))


def _measured(boxes: Array) -> Array:
    return np.column_stack([centres(boxes), boxes[:, 2] / boxes[:, 3], boxes[:, 3]])


def _variances(tracks: np.ndarray, fraction: float, aspect: float) -> Array:
    return (tracks["value"][:, 3:] * (fraction, fraction, 0, fraction) + (0, 0, aspect, 0)) ** 2


def _initiate(detections: Detections) -> np.ndarray:
    tracks = np.zeros(len(detections), _TRACK)
    tracks["value"], tracks["score"] = _measured(detections.boxes), detections.scores
    tracks["variance"], tracks["label"] = _variances(tracks, 2 * _POSITION, _ASPECT), detections.classes
    tracks["rate_variance"] = _variances(tracks, 10 * _VELOCITY, _ASPECT_RATE)
    return tracks


def _predict(tracks: np.ndarray) -> None:
    tracks["rate"][tracks["misses"] > 0, 3] = 0  # or a lost box would shrink to nothing
    tracks["variance"] += (
        2 * tracks["covariance"] + tracks["rate_variance"] + _variances(tracks, _POSITION, _ASPECT)
    )
    tracks["covariance"] += tracks["rate_variance"]
    tracks["rate_variance"] += _variances(tracks, _VELOCITY, _ASPECT_RATE)
    tracks["value"] += tracks["rate"]


def _corrected(tracks: np.ndarray, detections: Detections) -> np.ndarray:
    innovation_variance = tracks["variance"] + _variances(tracks, _POSITION, _ASPECT_MEASURED)
    gain, rate_gain = tracks["variance"] / innovation_variance, tracks["covariance"] / innovation_variance
    innovation = _measured(detections.boxes) - tracks["value"]
    tracks["value"] += gain * innovation
    tracks["rate"] += rate_gain * innovation
    tracks["rate_variance"] -= rate_gain * tracks["covariance"]
    tracks["variance"] *= 1 - gain
    tracks["covariance"] *= 1 - gain
    tracks["score"], tracks["label"], tracks["misses"] = detections.scores, detections.classes, 0
    return tracks
