"""The motion that all boxes share, found from the boxes alone.

It has `TERMS` terms: an affine map, and a clock error that explains repeated and dropped frames. A vote
finds a jump of any size; a Bayesian regression on the matched pairs then refines it. The terms' variances
are learned as the video goes, so that a steady camera adds no noise. An array `common` is `(tracks, 4)`:
each track's displacement in x and y, then their variances.
"""

import math

import numpy as np

from zoo.ops.matching import UNMATCHED, Indices, compiled
from zoo.structures.boxes import Array
from zoo.tracking.multi.swarm.filter import noise, shift_state
from zoo.tracking.multi.swarm.pairing import distance_cost, innovation_variance, peak_gain
from zoo.tracking.multi.swarm.state import (
    CLOCK,
    HEIGHT,
    RATE,
    TERMS,
    VALUE,
    VARIANCE,
    WIDTH,
    Record,
    Records,
    X,
    Y,
)

_SLOPE_SCALE = 500.0  # pixels from the middle at which a slope of 1 moves a box by 1
_VOTERS, _PROPOSERS, _CHOICES = 16, 5, 48
_LONGEST_JUMP = 150.0  # pixels, plus four widths
_ROUNDS = 3
# More voters than this share the same weight, or in a regular formation a few random misses would favour
# a jump of one row.
_QUORUM = 5
_UNANIMOUS_PENALTY = 8.0  # the most that a jump costs if it explains all of three to `_QUORUM` tracks


@compiled
def _term(axis: int, k: int) -> int:
    """Of the four terms that move an axis, the `k`th."""
    return CLOCK if k == 3 else 3 * axis + k


@compiled
def _jacobian(track: Record, axis: int, ticks: float, scene: Record) -> tuple[float, float, float, float]:
    """How far a unit of each of those four moves this track."""
    mean, middle = track["mean"], scene["middle"]
    return (
        1.0,
        (mean[0, VALUE] - middle[0]) / _SLOPE_SCALE,
        (mean[1, VALUE] - middle[1]) / _SLOPE_SCALE,
        mean[axis, RATE] * ticks,
    )


@compiled
def displacements(tracks: Records, terms: Array, covariance: Array, ticks: float, scenes: Records) -> Array:
    """The array `common`, for a Gaussian over the terms."""
    common = np.zeros((len(tracks), 4))
    for i in range(len(tracks)):
        for axis in range(2):
            jacobian = _jacobian(tracks[i], axis, ticks, scenes[0])
            for k in range(4):
                common[i, axis] += jacobian[k] * terms[_term(axis, k)]
                for other in range(4):
                    common[i, 2 + axis] += (
                        jacobian[k] * jacobian[other] * covariance[_term(axis, k), _term(axis, other)]
                    )
    return common


@compiled
def _voting_candidates(
    tracks: Records, points: Array, scores: Array, ticks: float, scene: Record, tuning: Record
) -> tuple[Array, Array, Indices]:
    """For a sample of the tracks seen last frame: their predictions, and the nearest plausible detections.

    A voter is `variance x, variance y, peak gain, step x, step y`; a choice is `offset x, offset y, cost`.
    """
    voters, choices, counts = np.zeros((_VOTERS, 5)), np.zeros((_VOTERS, _CHOICES, 3)), np.full(_VOTERS, 0)
    seen, x, y = 0, 0.0, 0.0
    for i in range(len(tracks)):
        if not tracks[i]["misses"]:
            seen, x, y = seen + 1, x + tracks[i]["mean"][0, VALUE], y + tracks[i]["mean"][1, VALUE]
    if seen:
        scene["middle"][0], scene["middle"][1] = x / seen, y / seen
    passed, voter = 0, 0
    for i in range(len(tracks)):
        track = tracks[i]
        passed += not track["misses"]
        if track["misses"] or passed * _VOTERS <= voter * seen:
            continue
        mean, reach = track["mean"], _LONGEST_JUMP + 4 * track["sides"][0]
        for axis in range(2):
            voters[voter, axis] = innovation_variance(track, axis, 1.0, scene, tuning)
            voters[voter, 3 + axis] = mean[axis, RATE] * ticks
        voters[voter, 2] = peak_gain(track, voters[voter, 0] * voters[voter, 1], scene, tuning)
        wide = innovation_variance(track, WIDTH, 1.0, scene, tuning)
        high = innovation_variance(track, HEIGHT, 1.0, scene, tuning)
        for j in range(len(points)):
            x, y = points[j, 0] - mean[0, VALUE], points[j, 1] - mean[1, VALUE]
            if x * x + y * y > reach * reach:
                continue
            size_distance = (points[j, 2] - mean[2, VALUE]) ** 2 / wide + (
                points[j, 3] - mean[3, VALUE]
            ) ** 2 / high
            cost = tuning["size_weight"] * distance_cost(size_distance, tuning["size_tails"])
            cost += tuning["score_gain"] * (1 - scores[j])
            slot = counts[voter]
            if slot == _CHOICES:
                farthest = x * x + y * y
                for k in range(_CHOICES):
                    if choices[voter, k, 0] ** 2 + choices[voter, k, 1] ** 2 > farthest:
                        slot, farthest = k, choices[voter, k, 0] ** 2 + choices[voter, k, 1] ** 2
            if slot < _CHOICES and cost < voters[voter, 2]:
                choices[voter, slot, 0], choices[voter, slot, 1], choices[voter, slot, 2] = x, y, cost
                counts[voter] = max(counts[voter], slot + 1)
        voter += 1
    return voters[:voter], choices, counts


@compiled
def _support(
    voters: Array, choices: Array, counts: Indices, x: float, y: float, clock: float, tails: float
) -> tuple[float, int]:
    """The voters' gain if all moved by `x, y` and the clock erred by `clock`, and the number of inliers."""
    total, inliers = 0.0, 0
    for voter in range(len(voters)):
        best = 0.0
        for k in range(counts[voter]):
            distance = (choices[voter, k, 0] - x - clock * voters[voter, 3]) ** 2 / voters[voter, 0]
            distance += (choices[voter, k, 1] - y - clock * voters[voter, 4]) ** 2 / voters[voter, 1]
            if distance < 50:
                best = max(best, voters[voter, 2] - choices[voter, k, 2] - distance_cost(distance, tails))
        total, inliers = total + best, inliers + (best > 0)
    return total * _QUORUM / max(len(voters), _QUORUM), inliers


@compiled
def _vote(
    tracks: Records, points: Array, scores: Array, ticks: float, scenes: Records, tunings: Records
) -> tuple[Array, Array]:
    """A first Gaussian over the terms: about no motion, or about the jump that most tracks agree on."""
    scene, tuning = scenes[0], tunings[0]
    voters, choices, counts = _voting_candidates(tracks, points, scores, ticks, scene, tuning)
    terms, covariance, tails = np.zeros(TERMS), np.zeros((TERMS, TERMS)), tuning["tails"]
    for term in range(TERMS):
        covariance[term, term] = scene["motion_variance"][term]
    best = _support(voters, choices, counts, 0.0, 0.0, 0.0, tails)[0]
    for clock in (-1.0, 1.0):
        support = _support(voters, choices, counts, 0.0, 0.0, clock, tails)[0] - tuning["jump_cost"]
        support -= math.log1p(1 / scene["motion_variance"][CLOCK])
        if support > best:
            best, terms[CLOCK] = support, clock
    for voter in range(0, len(voters), len(voters) // _PROPOSERS + 1):
        across, down = (
            scene["motion_variance"][0] + voters[voter, 0],
            scene["motion_variance"][3] + voters[voter, 1],
        )
        # The Occam factor: the cost of picking one shift among all that the camera may make.
        penalty = tuning["jump_cost"] + math.log(across * down / (voters[voter, 0] * voters[voter, 1])) / 2
        for k in range(counts[voter]):
            x, y = choices[voter, k, 0], choices[voter, k, 1]
            support, inliers = _support(voters, choices, counts, x, y, 0.0, tails)
            cost = penalty + distance_cost(x * x / across + y * y / down, 2.0)
            support -= min(cost, _UNANIMOUS_PENALTY) if 3 <= inliers == len(voters) <= _QUORUM else cost
            if support > best:
                best, terms[0], terms[3], terms[CLOCK] = support, x, y, 0.0
                covariance[0, 0], covariance[3, 3] = voters[voter, 0], voters[voter, 1]
    return terms, covariance


def hypotheses(
    tracks: Records, points: Array, scores: Array, ticks: float, scenes: Records, tunings: Records
) -> list[tuple[Array, Array]]:
    """Gaussians over the terms to start pairing from, the smallest motion first."""
    voted = _vote(tracks, points, scores, ticks, scenes, tunings)
    if len(tracks) <= _VOTERS or not voted[0].any():
        return [voted]
    # A sample cannot tell a formation from itself moved by a row. So no motion, and that of the centroid,
    # are tried on all tracks too.
    still, whole, prior = np.zeros(TERMS), np.zeros(TERMS), np.diag(scenes["motion_variance"][0])
    recent = tracks["mean_score"] * (tracks["misses"] < 5) + 1e-9
    before = np.average(tracks["mean"][:, :2, VALUE], axis=0, weights=recent**2)
    whole[[0, 3]] = np.average(points[:, :2], axis=0, weights=scores**2 + 1e-9) - before
    return [(still, prior), voted, (whole, prior)]


@compiled
def _invert(matrix: Array) -> None:
    """Invert a positive definite matrix in place. Numba's LAPACK binding takes seconds to compile."""
    for k in range(len(matrix)):
        pivot, matrix[k, k] = matrix[k, k], 1.0
        for column in range(len(matrix)):
            matrix[k, column] /= pivot
        for row in range(len(matrix)):
            if row != k:
                factor, matrix[row, k] = matrix[row, k], 0.0
                for column in range(len(matrix)):
                    matrix[row, column] -= factor * matrix[k, column]


@compiled
def regress(
    tracks: Records,
    matches: Indices,
    points: Array,
    scores: Array,
    terms: Array,
    ticks: float,
    scenes: Records,
    tunings: Records,
) -> tuple[Array, Array]:
    """The terms' posterior given the pairs, starting from `terms`. Prior and errors have heavy tails."""
    scene, tuning = scenes[0], tunings[0]
    covariance, tails = np.zeros((TERMS, TERMS)), tuning["motion_tails"]
    for attempt in range(_ROUNDS):
        information, information_vector = np.zeros((TERMS, TERMS)), np.zeros(TERMS)
        for term in range(TERMS):
            seen = terms[term] ** 2 + (covariance[term, term] if attempt else scene["motion_variance"][term])
            information[term, term] = (tails + 1) / (tails * scene["motion_variance"][term] + seen)
        for i in range(len(tracks)):
            track, j = tracks[i], matches[i]
            for axis in range(0 if j == UNMATCHED else 2):
                jacobian = _jacobian(track, axis, ticks, scene)
                residual = offset = points[j, axis] - track["mean"][axis, VALUE]
                for k in range(4):
                    residual -= jacobian[k] * terms[_term(axis, k)]
                variance = track["mean"][axis, VARIANCE] + noise(track, axis, scores[j], scene, tuning)
                weight = (tuning["tails"] + 1) / (tuning["tails"] * variance + residual**2)
                for k in range(4):
                    information_vector[_term(axis, k)] += weight * jacobian[k] * offset
                    for other in range(4):
                        information[_term(axis, k), _term(axis, other)] += (
                            weight * jacobian[k] * jacobian[other]
                        )
        _invert(information)
        covariance, terms = information, np.zeros(TERMS)
        for term in range(TERMS):
            for other in range(TERMS):
                terms[term] += covariance[term, other] * information_vector[other]
    return terms, covariance


@compiled
def apply(
    tracks: Records, terms: Array, covariance: Array, ticks: float, scenes: Records, tunings: Records
) -> None:
    """Move all tracks, the lost ones too, and update the camera motion's statistics."""
    scene, tuning = scenes[0], tunings[0]
    for i in range(len(tracks)):
        across, down = _jacobian(tracks[i], X, ticks, scene), _jacobian(tracks[i], Y, ticks, scene)
        for axis in range(2):
            jacobian = down if axis else across
            shift, slope = (
                terms[3 * axis],
                jacobian[1] * terms[3 * axis + 1] + jacobian[2] * terms[3 * axis + 2],
            )
            speed = scene["carry"] * (shift + tuning["slope_carry"] * slope) / max(ticks, 0.1)
            shift_state(tracks[i], axis, shift + slope + jacobian[3] * terms[CLOCK], speed)
    # Shifts that repeat were a change of speed, and shifts that alternate were shake.
    x, y, before = terms[0], terms[3], scene["shift"]
    energy = (
        (x * x + y * y + before[0] ** 2 + before[1] ** 2) / 2
        + scene["motion_variance"][0]
        + scene["motion_variance"][3]
    )
    repeated = (x * before[0] + y * before[1]) / energy
    scene["carry"] = min(max(scene["carry"] + tuning["carry_rate"] * repeated, 0.0), 1.0)
    before[0], before[1] = x, y
    scene["shift_variance"][0], scene["shift_variance"][1] = covariance[0, 0], covariance[3, 3]
    for term in range(TERMS):
        floor = (
            tuning["clock_floor"]
            if term == CLOCK
            else tuning["slope_floor"]
            if term % 3
            else tuning["shift_floor"]
        )
        seen = max(terms[term] ** 2 + covariance[term, term], floor**2)
        scene["motion_variance"][term] += min(tuning["motion_variance_rate"], 1.0) * (
            seen - scene["motion_variance"][term]
        )


@compiled
def accelerate(tracks: Records, change: Array, ticks: float) -> None:
    """Add a change in the image's flow: `(2, 3)`, from `x, y, 1` to pixels per tick."""
    for i in range(len(tracks)):
        x, y = tracks[i]["mean"][0, VALUE], tracks[i]["mean"][1, VALUE]
        for axis in range(2):
            speed = change[axis, 0] * x + change[axis, 1] * y + change[axis, 2]
            shift_state(tracks[i], axis, speed * ticks, speed)
            shift_state(tracks[i], 2 + axis, change[axis, axis] * ticks, change[axis, axis])
