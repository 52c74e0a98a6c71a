"""Matching detections to tracks, by log-likelihood ratios against a new object or a false positive."""

import math

import numpy as np

from zoo.ops.matching import UNMATCHED, Indices, assign, compiled, within
from zoo.structures.boxes import Array
from zoo.tracking.multi.swarm.filter import dropouts, noise, reshaped
from zoo.tracking.multi.swarm.state import VALUE, VARIANCE, Record, Records, X, Y

_WIDEST_GATE = 200.0  # squared standard deviations
_RARE = 1e-3  # dropouts per match


@compiled
def innovation_variance(track: Record, axis: int, score: float, scene: Record, tuning: Record) -> float:
    """The variance of a detection about its track's prediction, without common motion."""
    side, slack = track["sides"][axis % 2], tuning["slack"] if axis < 2 else tuning["size_slack"]
    for centre in (track["mean"][axis % 2, VALUE], track["last"][axis % 2]):
        if min(centre, scene["image_size"][axis % 2] - centre) < side / 2 + 1:
            slack = max(slack, tuning["border_slack"])
    slack *= side if axis < 2 else 1.0
    return track["mean"][axis, VARIANCE] + noise(track, axis, score, scene, tuning) + slack**2


@compiled
def _detection_gain(track: Record, scene: Record, tuning: Record) -> float:
    """The gain for this track's probability of detection in this frame."""
    if track["unexplained"]:
        return -tuning["lost_cost"] * math.log1p(track["unexplained"])
    return tuning["detection_gain"] / (1 + dropouts(track, scene) / _RARE)


@compiled
def peak_gain(track: Record, variances: float, scene: Record, tuning: Record) -> float:
    """The gain of a detection of score 1 at the prediction. `variances` is x's times y's."""
    area = math.sqrt(variances) / (track["sides"][0] * track["sides"][1])
    gain = tuning["base_gain"] + tuning["score_gain"] / 2 - tuning["spread_weight"] * math.log(area)
    gain += _detection_gain(track, scene, tuning) - tuning["few_hits_cost"] / track["hits"]
    return gain if track["id"] else gain - tuning["tentative_cost"]


@compiled
def distance_cost(squared: float, tails: float) -> float:
    """Minus the log-density of a two-dimensional Student's t, at `squared` standard deviations."""
    return (tails + 2) / 2 * math.log1p(squared / tails)


@compiled
def _tails(track: Record, tuning: Record) -> float:
    return tuning["first_tails"] if track["hits"] == 1 and not track["misses"] else tuning["tails"]


@compiled
def gates(tracks: Records, common: Array, margin: float, scenes: Records, tunings: Records) -> Array:
    """`(tracks, 4)` gating windows around the predictions. For `common`, see `common_motion`."""
    scene, tuning = scenes[0], tunings[0]
    windows = np.empty((len(tracks), 4))
    for i in range(len(tracks)):
        track, tails = tracks[i], _tails(tracks[i], tuning)
        across = innovation_variance(track, X, 1.0, scene, tuning) + common[i, 2]
        down = innovation_variance(track, Y, 1.0, scene, tuning) + common[i, 3]
        gain = max(peak_gain(track, across * down, scene, tuning) + margin, 0.0)
        squared = min(tails * math.expm1(2 * gain / (tails + 2)), _WIDEST_GATE)
        for axis in range(2):
            centre = track["mean"][axis, VALUE] + common[i, axis]
            reach = max(math.sqrt(squared * (down if axis else across)), track["sides"][axis])
            windows[i, axis], windows[i, 2 + axis] = centre - reach, centre + reach
    return windows


@compiled
def match_scores(
    tracks: Records,
    common: Array,
    rows: Indices,
    columns: Indices,
    points: Array,
    scores: Array,
    classes: Indices,
    scenes: Records,
    tunings: Records,
) -> Array:
    """The gain (log-likelihood ratio) of each pair of a track in `rows` and a detection in `columns`."""
    scene, tuning = scenes[0], tunings[0]
    found = np.empty(len(rows))
    for pair in range(len(rows)):
        i, j = rows[pair], columns[pair]
        track, score = tracks[i], scores[j]
        mean = track["mean"]
        area, distance, size_distance, outlier_distance = 1.0, 0.0, 0.0, 0.0
        for axis in range(2):
            variance = innovation_variance(track, axis, score, scene, tuning) + common[i, 2 + axis]
            variance += reshaped(track, axis, points[j, 2 + axis], scene, tuning)
            moved = (points[j, axis] - mean[axis, VALUE] - common[i, axis]) ** 2
            grown = (points[j, 2 + axis] - mean[2 + axis, VALUE]) ** 2
            area, distance = area * variance, distance + moved / variance
            size_distance += grown / innovation_variance(track, 2 + axis, score, scene, tuning)
            outlier_distance += moved / (variance + (tuning["outlier_slack"] * track["sides"][axis]) ** 2)
            outlier_distance += grown / tuning["outlier_size_slack"] ** 2
        gain = peak_gain(track, area, scene, tuning) - distance_cost(distance, _tails(track, tuning))
        gain -= tuning["size_weight"] * distance_cost(size_distance, tuning["size_tails"])
        if track["id"]:
            gain = max(
                gain, tuning["outlier_gain"] + _detection_gain(track, scene, tuning) - outlier_distance / 2
            )
        gain -= (1 - score) * (
            tuning["score_gain"] + tuning["lost_low_score_cost"] * math.log1p(track["misses"])
        )
        found[pair] = gain if classes[j] == track["label"] else gain - tuning["class_cost"]
    return found


@compiled
def _matches(taken: Indices, columns: Indices, values: Array) -> tuple[Indices, float]:
    total = 0.0
    for i in range(len(taken)):
        if taken[i] != UNMATCHED:
            total, taken[i] = total + values[taken[i]], columns[taken[i]]
    return taken, total


def candidates(
    tracks: Records,
    common: Array,
    points: Array,
    scores: Array,
    classes: Indices,
    margin: float,
    scenes: Records,
    tunings: Records,
) -> tuple[Indices, Indices, Array]:
    """The tracks, detections and gains of the pairs that could match if they gained `margin` more."""
    rows, columns = within(gates(tracks, common, margin, scenes, tunings), points)
    return (
        rows,
        columns,
        match_scores(tracks, common, rows, columns, points, scores, classes, scenes, tunings),
    )


def pair(
    tracks: Records,
    common: Array,
    points: Array,
    scores: Array,
    classes: Indices,
    scenes: Records,
    tunings: Records,
) -> tuple[Indices, float]:
    """For each track, its detection or `UNMATCHED`; and the pairs' total gain."""
    rows, columns, values = candidates(tracks, common, points, scores, classes, 0.0, scenes, tunings)
    taken = assign(rows, columns, values, len(tracks), len(points))
    return _matches(taken, columns, values)
