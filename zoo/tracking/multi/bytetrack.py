"""ByteTrack (Zhang et al., 2022): match the sure detections by IoU, then the weak ones to what is left."""

import numpy as np

from zoo.ops.matching import UNMATCHED, assign, overlapping
from zoo.structures.boxes import Array, Image, centres, from_centres
from zoo.structures.detections import Detections
from zoo.structures.rows import Integers
from zoo.structures.tracks import Tracks
from zoo.tracking.multi.base import Association, Size
from zoo.validation import check_number

_TRACK = np.dtype(
    [
        # A constant-velocity Kalman filter, whose independent axes are centre x and y, aspect and height.
        *((name, float, 4) for name in ("value", "rate", "variance", "covariance", "rate_variance")),
        ("score", float),
        *((name, np.int64) for name in ("id", "label", "misses")),
    ]
)
# Deep SORT's standard deviations: a share of the height, but constants for the aspect.
_POSITION, _VELOCITY = 1 / 20, 1 / 160
_ASPECT, _ASPECT_RATE, _ASPECT_MEASURED = 1e-2, 1e-5, 1e-1


class ByteTrack(Association):
    """Detections from `high_score` are matched first, those from `low_score` second.

    One from `birth_score` begins a track, which gets its ID when it is seen again in the next frame. A lost
    track lasts `lost_frames`. As in the paper, each frame is one step, whatever its time.
    """

    def __init__(
        self,
        high_score: float,
        low_score: float,
        birth_score: float,
        min_iou: float,
        weak_iou: float,
        lost_frames: int,
    ) -> None:
        shares = {"high_score": high_score, "low_score": low_score, "birth_score": birth_score}
        for name, value in (shares | {"min_iou": min_iou, "weak_iou": weak_iou}).items():
            check_number(f"association.{name}", value, 0, 1)
        check_number("association.lost_frames", lost_frames, 0, 10_000)
        self._high, self._low, self._birth = high_score, low_score, birth_score
        self._min_iou, self._weak_iou, self._lost_frames = min_iou, weak_iou, lost_frames
        super().__init__()

    def reset(self) -> None:
        super().reset()
        self._tracks, self._last_id, self._first = np.zeros(0, _TRACK), 0, True

    @property
    def idle(self) -> bool:
        return not len(self._tracks)

    def step(self, detections: Detections, elapsed: float, image: Image | None, size: Size | None) -> Tracks:
        tracks, scores = self._tracks, detections.scores
        _predict(tracks)
        predicted, partners = _boxes(tracks), np.full(len(tracks), UNMATCHED)
        free = np.ones(len(scores), bool)
        sure, weak, known = (
            scores >= self._high,
            (scores >= self._low) & (scores < self._high),
            tracks["id"] > 0,
        )
        for eligible, offered, weights, least in (
            (known, sure, scores, self._min_iou),
            (known & (tracks["misses"] == 0), weak, np.ones_like(scores), self._weak_iou),
            (~known, sure, scores, self._min_iou),
        ):
            rows, columns = np.flatnonzero(eligible & (partners == UNMATCHED)), np.flatnonzero(offered & free)
            left, right = _match(predicted[rows], detections.boxes[columns], weights[columns], least)
            partners[rows[left]], free[columns[right]] = columns[right], False

        matched = partners != UNMATCHED
        tracks[matched] = _corrected(tracks[matched], detections[partners[matched]])
        tracks["misses"][~matched] += 1
        alive = matched | (known & (tracks["misses"] <= self._lost_frames))
        born = _begin(detections[free & sure & (scores >= self._birth)])
        self._tracks = tracks = np.concatenate([tracks[alive], born], dtype=_TRACK)
        confirmed = np.flatnonzero(np.r_[~known[alive], np.full(len(born), self._first)])
        tracks["id"][confirmed] = self._last_id + 1 + np.arange(len(confirmed))
        self._last_id, self._first = self._last_id + len(confirmed), False
        shown = tracks[(tracks["id"] > 0) & (tracks["misses"] == 0)]
        return Tracks(shown["id"], _boxes(shown), shown["score"], shown["label"], np.ones(len(shown), bool))


def _match(predicted: Array, boxes: Array, weights: Array, least: float) -> tuple[Integers, Integers]:
    rows, columns, ious = overlapping(predicted, boxes)
    taken = assign(rows, columns, ious * weights[columns] - least, len(predicted), len(boxes))
    taken = taken[taken != UNMATCHED]
    return rows[taken], columns[taken]


def _boxes(tracks: np.ndarray) -> Array:
    value = tracks["value"]
    return from_centres(value[:, :2], np.column_stack([value[:, 2] * value[:, 3], value[:, 3]]))


def _measured(boxes: Array) -> Array:
    return np.column_stack([centres(boxes), boxes[:, 2] / boxes[:, 3], boxes[:, 3]])


def _variances(tracks: np.ndarray, share: float, aspect: float) -> Array:
    return (tracks["value"][:, 3:] * (share, share, 0, share) + (0, 0, aspect, 0)) ** 2


def _begin(detections: Detections) -> np.ndarray:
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
    spread = tracks["variance"] + _variances(tracks, _POSITION, _ASPECT_MEASURED)
    gain, rate_gain = tracks["variance"] / spread, tracks["covariance"] / spread
    surprise = _measured(detections.boxes) - tracks["value"]
    tracks["value"] += gain * surprise
    tracks["rate"] += rate_gain * surprise
    tracks["rate_variance"] -= rate_gain * tracks["covariance"]
    tracks["variance"] *= 1 - gain
    tracks["covariance"] *= 1 - gain
    tracks["score"], tracks["label"], tracks["misses"] = detections.scores, detections.classes, 0
    return tracks
