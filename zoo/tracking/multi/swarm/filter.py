"""Each track's filter: interacting multiple models (Blom and Bar-Shalom, 1988), with measured noise."""

import math

from zoo.ops.matching import UNMATCHED, Indices, compiled
from zoo.structures.boxes import Array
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

_LOW_SCORE = 0.6
_MEDIAN_STEP = 0.954  # the median of |a - b|, for two standard normal values
_RELIABLE = 0.04  # one minus the score, plus jitter
_MAX_LOG_SIDE = 17.0


@compiled
def motion_scale(track: Record, tuning: Record) -> float:
    """The scale of a track's own motion: 1 for a 20 px object."""
    return (track["sides"][0] * track["sides"][1] / 400) ** (tuning["size_power"] / 2)


@compiled
def noise(track: Record, axis: int, score: float, scene: Record, tuning: Record) -> float:
    """The variance on one axis of this track's detection."""
    fraction = scene["jitter"][axis % 2] * (scene["low_score_jitter"] if score < _LOW_SCORE else 1.0)
    fraction *= 1 + tuning["low_score_noise"] * (1 - score)
    side = track["sides"][axis % 2]
    if axis < 2:
        return (fraction * side * tuning["centre_noise"]) ** 2 + tuning["pixel_noise"] ** 2
    return fraction**2 + (tuning["pixel_noise"] / side) ** 2


@compiled
def reshaped(track: Record, axis: int, log_side: float, scene: Record, tuning: Record) -> float:
    """The variance that a sudden change of a side adds to the centre: one edge moved, and not the object."""
    side = track["sides"][axis]
    beyond_noise = abs(math.exp(log_side) - side) - 2 * scene["jitter"][axis] * side
    return (tuning["reshaping"] * max(beyond_noise, 0.0) / 2) ** 2


@compiled
def dropouts(track: Record, scene: Record) -> float:
    """How often this detector drops an object for a moment. The prior grows as its scores fall."""
    score_deficit = 1 - track["mean_score"]
    # Where boxes are both confident and exact, a gap is an occlusion and not a missed detection.
    unreliability = min((score_deficit + scene["jitter"][0]) / _RELIABLE, 1.0) ** 3
    return unreliability * (scene["gaps"] + 10 * score_deficit) / (scene["total_hits"] + 100) + 1e-9


@compiled
def fraction_inside(track: Record, scene: Record) -> float:
    """How much of a track's box lies in the image."""
    fraction = 1.0
    for axis in range(2):
        centre, side = track["mean"][axis, VALUE], track["sides"][axis]
        fraction *= (
            max(min(centre + side / 2, scene["image_size"][axis]) - max(centre - side / 2, 0.0), 0.0) / side
        )
    return fraction


@compiled
def shift_state(track: Record, axis: int, offset: float, speed: float) -> None:
    """Add to an axis's value and rate, in every mode."""
    for mode in range(MODES):
        track["modes"][axis, mode, VALUE] += offset
        track["modes"][axis, mode, RATE] += speed
    track["mean"][axis, VALUE] += offset
    track["mean"][axis, RATE] += speed
    if axis < 2:
        track["drift"][axis] += speed


@compiled
def combine(track: Record) -> None:
    """Set a track's `mean` and `sides` from its modes."""
    modes, mean = track["modes"], track["mean"]
    for axis in range(4):
        value, rate, variance, covariance, rate_variance = 0.0, 0.0, 0.0, 0.0, 0.0
        for mode in range(MODES):
            value += track["weights"][axis // 2, mode] * modes[axis, mode, VALUE]
            rate += track["weights"][axis // 2, mode] * modes[axis, mode, RATE]
        for mode in range(MODES):
            weight = track["weights"][axis // 2, mode]
            offset, rate_offset = modes[axis, mode, VALUE] - value, modes[axis, mode, RATE] - rate
            variance += weight * (modes[axis, mode, VARIANCE] + offset * offset)
            covariance += weight * (modes[axis, mode, COVARIANCE] + offset * rate_offset)
            rate_variance += weight * (modes[axis, mode, RATE_VARIANCE] + rate_offset * rate_offset)
        mean[axis, VALUE], mean[axis, RATE], mean[axis, VARIANCE] = value, rate, variance
        mean[axis, COVARIANCE], mean[axis, RATE_VARIANCE] = covariance, rate_variance
        if axis >= 2:
            track["sides"][axis - 2] = math.exp(min(max(value, -_MAX_LOG_SIDE), _MAX_LOG_SIDE))


@compiled
def _mix(track: Record, switched: float, scene: Record) -> None:
    """With probability `switched`, the track has drawn its mode anew from the scene's usual weights."""
    modes, mean = track["modes"], track["mean"]
    for part in range(2):
        for mode in range(MODES):
            arrived = switched * scene["prior_weights"][part, mode]
            weight = (1 - switched) * track["weights"][part, mode] + arrived
            track["weights"][part, mode], fraction = weight, arrived / weight
            for axis in range(2 * part, 2 * part + 2):
                offset = mean[axis, VALUE] - modes[axis, mode, VALUE]
                rate_offset = mean[axis, RATE] - modes[axis, mode, RATE]
                for entry in range(5):
                    modes[axis, mode, entry] += fraction * (mean[axis, entry] - modes[axis, mode, entry])
                modes[axis, mode, VARIANCE] += fraction * (1 - fraction) * offset * offset
                modes[axis, mode, COVARIANCE] += fraction * (1 - fraction) * offset * rate_offset
                modes[axis, mode, RATE_VARIANCE] += fraction * (1 - fraction) * rate_offset * rate_offset


@compiled
def predict(tracks: Records, ticks: float, scenes: Records, tunings: Records) -> None:
    """Advance every track by `ticks`."""
    scene, tuning = scenes[0], tunings[0]
    switched = 1 - math.exp(-tuning["switching"] * ticks)
    returned, slowed = (
        1 - math.exp(-tuning["drift_return"] * ticks),
        math.exp(-tuning["growth_damping"] * ticks),
    )
    for index in range(len(tracks)):
        track = tracks[index]
        _mix(track, switched, scene)
        modes, scale = track["modes"], motion_scale(track, tuning)
        for axis in range(4):
            if axis < 2:
                acceleration_variance, walk = (
                    (scale * tuning["acceleration"]) ** 2,
                    (scale * tuning["walk"]) ** 2,
                )
                ratio, kept = tuning["mode_ratio"] ** 2, 1.0
            else:
                acceleration_variance, walk = tuning["growth"] ** 2, tuning["size_walk"] ** 2
                ratio, kept = tuning["size_mode_ratio"] ** 2, slowed
            for mode in range(MODES):
                if axis < 2 and track["misses"]:
                    modes[axis, mode, RATE] += returned * (track["drift"][axis] - modes[axis, mode, RATE])
                modes[axis, mode, RATE] *= kept
                cross, rates = (
                    kept * modes[axis, mode, COVARIANCE],
                    kept**2 * modes[axis, mode, RATE_VARIANCE],
                )
                modes[axis, mode, VALUE] += ticks * modes[axis, mode, RATE]
                modes[axis, mode, VARIANCE] += ticks * (
                    2 * cross + ticks * (rates + acceleration_variance * ticks / 3) + walk
                )
                modes[axis, mode, COVARIANCE] = cross + ticks * (rates + acceleration_variance * ticks / 2)
                modes[axis, mode, RATE_VARIANCE] = rates + acceleration_variance * ticks
                acceleration_variance, walk = acceleration_variance * ratio, walk * ratio
        track["lost"] += ticks
        combine(track)


@compiled
def _measure_jitter(track: Record, point: Array, score: float, scene: Record) -> None:
    """Track the median change of the sides between frames: real sizes change slowly, so it is noise."""
    low_score = min(score, track["score"]) < _LOW_SCORE
    for axis in range(2):
        expected = _MEDIAN_STEP * scene["jitter"][axis] * (scene["low_score_jitter"] if low_score else 1.0)
        which = 2 if low_score else axis
        scene["samples"][which] += 1
        step = max((0.5 if low_score else 2.5) / (scene["samples"][which] + 5), 0.01)
        factor = math.exp(step if abs(point[2 + axis] - track["last"][2 + axis]) > expected else -step)
        if low_score:
            scene["low_score_jitter"] = min(max(scene["low_score_jitter"] * factor, 1.0), 5.0)
        else:
            scene["jitter"][axis] = min(max(scene["jitter"][axis] * factor, 0.002), 0.5)


@compiled
def correct(
    tracks: Records, matches: Indices, points: Array, scores: Array, scenes: Records, tunings: Records
) -> None:
    """Update each track that is matched to one of the detections, whose four axes are `points`."""
    scene, tuning = scenes[0], tunings[0]
    for index in range(len(tracks)):
        track, match = tracks[index], matches[index]
        if match == UNMATCHED:
            continue
        if not track["misses"]:
            _measure_jitter(track, points[match], scores[match], scene)
        modes, weights = track["modes"], track["weights"]
        for axis in range(4):
            error, total = noise(track, axis, scores[match], scene, tuning), 0.0
            jump = reshaped(track, axis, points[match, 2 + axis], scene, tuning) if axis < 2 else 0.0
            for mode in range(MODES):
                own, cross = modes[axis, mode, VARIANCE] + jump, modes[axis, mode, COVARIANCE]
                innovation, spread = points[match, axis] - modes[axis, mode, VALUE], own + error
                modes[axis, mode, VALUE] += own / spread * innovation
                modes[axis, mode, RATE] += cross / spread * innovation
                modes[axis, mode, VARIANCE] = own * error / spread
                modes[axis, mode, COVARIANCE] = cross * error / spread
                modes[axis, mode, RATE_VARIANCE] -= cross * cross / spread
                # Student's t with 15 degrees of freedom, which unlike a Gaussian never rounds to 0.
                weights[axis // 2, mode] *= (1 + innovation**2 / spread / 15) ** -8 / math.sqrt(spread)
                total += weights[axis // 2, mode]
            for mode in range(MODES):
                weights[axis // 2, mode] = max(weights[axis // 2, mode] / total, 1e-30)
            track["last"][axis] = points[match, axis]
        combine(track)
        for part in range(2):
            rate = max(tuning["drift_rate"], 2 / (track["hits"] + 1)) * scores[match]
            track["drift"][part] += min(rate, 1.0) * (track["mean"][part, RATE] - track["drift"][part])
            for mode in range(MODES):
                usual = 0.94 * weights[part, mode] + 0.06 / MODES
                scene["prior_weights"][part, mode] += (
                    0.05 / (len(tracks) + 2) * (usual - scene["prior_weights"][part, mode])
                )
