"""Track management: initiation, confirmation, reporting and deletion."""

import math

import numpy as np
from numpy.typing import NDArray

from zoo.ops.matching import UNMATCHED, Indices, compiled
from zoo.structures.boxes import Array
from zoo.tracking.multi.swarm.calibration import is_static_clutter
from zoo.tracking.multi.swarm.filter import combine, dropouts, fraction_inside, motion_scale, noise
from zoo.tracking.multi.swarm.state import (
    COVARIANCE,
    MODES,
    RATE,
    RATE_VARIANCE,
    VALUE,
    VARIANCE,
    Record,
    Records,
)

_SHORT_GAP = 10  # frames
_MIN_MISSES = 3  # that end a track, however slow the frame rate
_NEIGHBOURS = 64
_RAW_MEAN_HITS = 30
_MIN_SPEED_DEVIATION = 4.0  # of an initial speed, in pixels per tick, since tiny objects are not slow


@compiled
def age(
    tracks: Records,
    matches: Indices,
    scores: Array,
    raw_scores: Array,
    classes: Indices,
    memory: float,
    scenes: Records,
    tunings: Records,
) -> int:
    """Count hits and misses, move the surviving tracks to the front, and return their count."""
    scene, tuning, kept = scenes[0], tunings[0], 0
    for i in range(len(tracks)):
        track, j = tracks[i], matches[i]
        track["detection"] = j
        if j == UNMATCHED:
            track["misses"] += 1
            track["unexplained"] += fraction_inside(track, scene) > 0.5
            track["evidence"] -= tuning["miss_cost"]
        else:
            if track["id"]:
                scene["gaps"] = 0.9998 * scene["gaps"] + (
                    0 < track["misses"] == track["unexplained"] <= _SHORT_GAP
                )
                scene["total_hits"] = 0.9998 * scene["total_hits"] + 1
            track["hits"] += 1
            track["misses"], track["unexplained"], track["lost"], track["score"] = 0, 0, 0.0, scores[j]
            track["mean_score"] += max(0.2, 1 / track["hits"]) * (scores[j] - track["mean_score"])
            track["raw_score"] = raw_scores[j]
            track["raw_mean"] += (raw_scores[j] - track["raw_mean"]) / min(track["hits"], _RAW_MEAN_HITS)
            # A weak track lasts while it is detected, and its past does not count against it.
            track["evidence"] = max(track["evidence"] + scores[j] - tuning["neutral_score"], scores[j])
            # A majority vote (Boyer and Moore), capped so that a wrong class can be corrected.
            track["votes"] = min(
                track["votes"] + (scores[j] if classes[j] == track["label"] else -scores[j]), 30.0
            )
            if track["votes"] < 0:
                track["label"], track["votes"] = classes[j], -track["votes"]
        if (
            (track["lost"] <= memory or track["misses"] < _MIN_MISSES)
            if track["id"]
            else track["evidence"] > 0
        ):
            tracks[kept] = track
            kept += 1
    return kept


@compiled
def _neighbours_velocity(tracks: Records, point: Array) -> tuple[float, float]:
    x, y, total = 0.0, 0.0, 1e-12
    for i in range(0, len(tracks), len(tracks) // _NEIGHBOURS + 1):
        mean = tracks[i]["mean"]
        if tracks[i]["hits"] > 2 and not tracks[i]["misses"]:
            weight = (
                1 / (1e4 + (mean[0, VALUE] - point[0]) ** 2 + (mean[1, VALUE] - point[1]) ** 2) ** 2 * 1e8
            )
            x, y, total = x + weight * mean[0, RATE], y + weight * mean[1, RATE], total + weight
    return x / total, y / total


@compiled
def initiate(
    tracks: Records,
    count: int,
    points: Array,
    scores: Array,
    raw_scores: Array,
    classes: Indices,
    matches: Indices,
    overlaps: tuple[Indices, Indices, Array],
    scenes: Records,
    tunings: Records,
) -> int:
    """Add a track after the first `count` for each likely detection that has none; return the new count."""
    scene, tuning, old = scenes[0], tunings[0], tracks[:count]
    taken, covered = np.zeros(len(points)), np.zeros(len(points))
    for i in range(len(matches)):
        if matches[i] != UNMATCHED:
            taken[matches[i]] = 1
    rows, columns, ious = overlaps
    for pair in range(len(rows)):
        # Detections are sorted by descending score.
        if taken[columns[pair]] or columns[pair] < rows[pair]:
            covered[rows[pair]] = max(covered[rows[pair]], ious[pair])
    for j in range(len(points)):
        evidence = scores[j] - tuning["overlap_cost"] * covered[j] * (1 - scores[j])
        # A weak box is tracked too, to learn from and to keep lost tracks off it, unless it is a duplicate.
        if taken[j] or evidence < min(tuning["tentative_score"] + covered[j], tuning["neutral_score"]):
            continue
        track, velocity = tracks[count], _neighbours_velocity(old, points[j])
        track["id"] = track["misses"] = track["unexplained"] = 0
        track["hits"], track["lost"], track["label"] = 1, 0.0, classes[j]
        track["detection"] = j
        track["score"] = track["mean_score"] = track["votes"] = scores[j]
        track["raw_score"] = track["raw_mean"] = raw_scores[j]
        track["moved"], track["template"] = False, UNMATCHED
        track["template_samples"] = track["template_age"] = 0
        # In the first frame every object is new, so a new track needs less evidence.
        track["evidence"] = evidence + (0.0 if scene["frames"] else 0.1)
        for part in range(2):
            track["sides"][part], track["drift"][part] = math.exp(points[j, 2 + part]), velocity[part]
            track["anchor"][part] = points[j, part]
            for mode in range(MODES):
                track["weights"][part, mode] = scene["prior_weights"][part, mode]
        speed = max(tuning["first_speed"] * motion_scale(track, tuning), _MIN_SPEED_DEVIATION)
        for axis in range(4):
            track["last"][axis] = points[j, axis]
            for mode in range(MODES):
                state = track["modes"][axis, mode]
                state[VALUE], state[RATE] = points[j, axis], velocity[axis] if axis < 2 else 0.0
                state[VARIANCE], state[COVARIANCE] = noise(track, axis, scores[j], scene, tuning), 0.0
                state[RATE_VARIANCE] = (speed if axis < 2 else tuning["first_growth"]) ** 2
        combine(track)
        count += 1
    return count


@compiled
def _should_coast(track: Record, scene: Record, tuning: Record) -> bool:
    """Whether a missed object is more likely at its prediction than gone or elsewhere."""
    uncertainty = 0.0
    for axis in range(2):
        uncertainty += (track["mean"][axis, VARIANCE] + scene["shift_variance"][axis]) / track["sides"][
            axis
        ] ** 2
    odds = tuning["coast_gain"] + math.log(dropouts(track, scene)) - tuning["coast_decay"] * track["misses"]
    odds -= tuning["coast_spread"] * math.sqrt(uncertainty) + tuning["coast_few_hits"] / track["hits"]
    odds -= tuning["coast_low_score"] * (1 - track["mean_score"])
    return odds > 0 and fraction_inside(track, scene) >= tuning["coast_inside"]


@compiled
def report(
    tracks: Records, coast: float, scenes: Records, tunings: Records
) -> tuple[Indices, Array, Array, Indices, NDArray[np.bool_], Indices]:
    """Confirm the tracks that have enough evidence, and return the fields of `Tracks`."""
    scene, tuning, count, n = scenes[0], tunings[0], len(tracks), 0
    ids, classes, seen = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.bool_)
    boxes, scores, detections = np.empty((count, 4)), np.empty(count), np.empty(count, np.int64)
    jitter = scene["jitter"][0] * scene["jitter"][1]
    exact = 1 / (1 + (jitter / tuning["exact_jitter"] ** 2) ** 2)
    for i in range(count):
        track = tracks[i]
        if is_static_clutter(track, scene):
            continue
        if not track["id"] and not track["misses"] and track["evidence"] >= tuning["confirming"]:
            scene["last_id"] += 1
            track["id"] = scene["last_id"]
        if not track["id"] or track["mean_score"] < tuning["faint_score"]:
            continue
        if track["misses"] and not (track["lost"] < coast and _should_coast(track, scene, tuning)):
            continue
        for axis in range(3, -1, -1):
            value = track["mean"][axis, VALUE]
            value += 0.0 if track["misses"] else exact * (track["last"][axis] - value)
            boxes[n, axis] = math.exp(value) if axis >= 2 else value - boxes[n, 2 + axis] / 2
        ids[n], scores[n], classes[n], seen[n] = (
            track["id"],
            track["raw_score"],
            track["label"],
            not track["misses"],
        )
        detections[n] = track["detection"]
        n += 1
    scene["frames"] += 1
    return ids[:n], boxes[:n], scores[:n], classes[:n], seen[:n], detections[:n]
