"""What a detector's scores mean, learned without labels: a track that moves over the background is real.

Two things follow from the scores of such tracks. Those of a detector that scores low are scaled up. And a
box that never moves, and scores below nearly all moving objects of its class, is a lasting false positive.
"""

import math

import numpy as np

from zoo.ops.matching import compiled
from zoo.structures.boxes import Array
from zoo.tracking.multi.swarm.state import BINS, CLASSES, TICKS_PER_SECOND, VALUE, Record, Records

_ANCHOR_LAG = 5 * TICKS_PER_SECOND  # so that errors of the camera's motion do not add up to a movement
_HISTORY = 60 * TICKS_PER_SECOND  # the time constant of the histograms, while they get samples
_MIN_HITS = 10  # before a track's score is a sample
_MIN_SAMPLES = 0.5 * TICKS_PER_SECOND
_HIGH_QUANTILE = 0.8  # of the tracks' scores, which is scaled to `usual_score`
_SATURATION = 0.15  # the slope at which scaled scores approach 1


@compiled
def calibrated(scores: Array, scenes: Records) -> Array:
    """`scores` on the scale that `Tuning` assumes, in the same order."""
    scaled = np.empty(len(scores))
    for j in range(len(scores)):
        scaled[j] = min(scores[j] * scenes[0]["score_scale"], 1 - _SATURATION * (1 - scores[j]))
    return scaled


@compiled
def is_static_clutter(track: Record, scene: Record) -> bool:
    """Whether a track has never moved, and scores less than the moving objects of its class."""
    return not track["moved"] and track["raw_mean"] < scene["static_score"][track["label"] % CLASSES]


@compiled
def move_anchors(tracks: Records, warp: Array) -> None:
    """Keep each track's anchor on the background, under the camera's `(2, 3)` motion."""
    for i in range(len(tracks)):
        anchor = tracks[i]["anchor"]
        x, y = anchor[0], anchor[1]
        for axis in range(2):
            anchor[axis] = warp[axis, 0] * x + warp[axis, 1] * y + warp[axis, 2]


@compiled
def _add(histogram: Array, score: float, ticks: float) -> None:
    histogram[min(int(score * BINS), BINS - 1)] += ticks


@compiled
def _quantile(histogram: Array, fraction: float, default: float) -> float:
    total = 0.0
    for k in range(BINS):
        total += histogram[k]
    below = fraction * total
    for k in range(BINS if total >= _MIN_SAMPLES else 0):
        if below < histogram[k]:
            return (k + below / histogram[k]) / BINS
        below -= histogram[k]
    return default


@compiled
def learn(tracks: Records, ticks: float, scenes: Records, tunings: Records) -> None:
    """Note which of this frame's matched tracks have moved, and update the statistics of their scores."""
    scene, tuning = scenes[0], tunings[0]
    sampled, any_moved = np.full(CLASSES, 0), False
    for i in range(len(tracks)):
        track, distance = tracks[i], 0.0
        if track["misses"]:
            continue
        for axis in range(2):
            offset = track["mean"][axis, VALUE] - track["anchor"][axis]
            distance += (offset / track["sides"][axis]) ** 2
            track["anchor"][axis] += min(ticks / _ANCHOR_LAG, 1.0) * offset
        track["moved"] = track["moved"] or distance > tuning["moved_distance"] ** 2
        if track["hits"] < _MIN_HITS:
            continue
        if track["moved"] or track["id"]:
            _add(scene["scores"], track["raw_mean"], ticks)
            any_moved = any_moved or track["moved"]
        if track["moved"] and track["id"] and track["mean_score"] >= tuning["faint_score"]:
            _add(scene["moving_scores"][track["label"] % CLASSES], track["raw_mean"], ticks)
            sampled[track["label"] % CLASSES] += 1
    kept = math.exp(-ticks / _HISTORY)
    if any_moved:
        high = _quantile(scene["scores"], _HIGH_QUANTILE, 1.0)
        scene["score_scale"] = max(min(tuning["usual_score"] / high, tuning["max_scale"]), 1.0)
        for k in range(BINS):
            scene["scores"][k] *= kept
    for label in range(CLASSES):
        if sampled[label]:
            low = _quantile(scene["moving_scores"][label], tuning["static_quantile"], 0.0)
            scene["static_score"][label] = min(
                tuning["static_ratio"] * low, tuning["static_ceiling"] / scene["score_scale"]
            )
            for k in range(BINS):
                scene["moving_scores"][label, k] *= kept
