"""Photographs' poses: their metadata, checked and refined by the features that overlapping ones share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from zoo import notices
from zoo.flight.cameras import Intrinsics
from zoo.geo.camera import (
    ANGLES,
    FOCAL,
    HEADING,
    LEVEL,
    PITCH,
    SLOPE_X,
    STATE,
    Views,
    Z,
    gimbal_angles,
)
from zoo.geo.geodesy import LocalFrame
from zoo.geo.ground import Surface
from zoo.geo.options import GeoOptions
from zoo.geo.pose import datum, uncertainty
from zoo.geo.pose.bundle import Matches, Priors, Solution, adjust
from zoo.geo.pose.features import Features
from zoo.geo.pose.lens import choose_lens
from zoo.geo.pose.overlaps import Pair, first_estimate, match_pairs
from zoo.geo.pose.stated_angles import check_angle
from zoo.geo.telemetry import Still, Telemetry
from zoo.geo.telemetry.record import CHANNELS
from zoo.geo.terrain import read_terrain
from zoo.structures.boxes import Array

_RELIEF = 0.2  # how far features lie from the ground, as a fraction of the camera's height
_MATCH_ERRORS = {True: 0.002, False: 0.005}  # radians, with and without a model of the lens's distortion


@dataclass(frozen=True)
class StillPoses:
    """A view and a lens for each still."""

    views: Views
    lenses: list[Intrinsics]
    surface: Surface | None
    log: Telemetry
    corrected: list[int]
    """The stills whose heading was wrong, and was corrected."""


def still_poses(
    stills: Sequence[Still], names: Sequence[str], features: Callable[[int], Features], options: GeoOptions
) -> StillPoses:
    """The poses. `features(index)` is called only for stills that may overlap another."""
    channels = {
        name: np.concatenate([getattr(still.telemetry, name) for still in stills]) for name in CHANNELS
    }
    log = Telemetry.of(np.arange(len(stills)), **channels)
    frame = LocalFrame.around(log.latitude, log.longitude)
    lenses, focal_errors = zip(*(_lens(still, options) for still in stills), strict=True)
    stated, errors = _stated(log, frame, options)
    errors[:, FOCAL] = focal_errors
    terrain = None
    if options.terrain:
        terrain = read_terrain(options.terrain, frame, stated[:, :2], datum.reach(log.height))
    if options.height is None:
        known = errors[:, LEVEL] < uncertainty.UNKNOWN
        errors[known, LEVEL] = datum.level_error(terrain, stated[0, :2], float(np.median(stated[:, Z])))

    pairs = match_pairs(stated, lenses, lru_cache(256)(features))
    start, pairs = first_estimate(stated, pairs)
    model = _Model(start, pairs, [still.model for still in stills], lenses)
    priors = model.priors(stated, errors, log.rtk == 1)
    solution = adjust(model.start, model.matches, priors)
    wrong = {}
    for column, word in ((HEADING, "heading"), (PITCH, "pitch")):
        columns = model.columns[:, column]
        measured = solution.values[columns], np.where(model.linked, solution.errors(columns), np.inf)
        check = check_angle(stated[:, column], float(errors[:, column].max()), *measured, np.inf)
        priors.add(columns, check.means, check.errors)
        wrong[column] = np.flatnonzero(check.wrong).tolist()
        if listed := [names[index] for index in wrong[column]]:
            notices.warn(
                f"the {word} of {len(listed)} stills is about {check.size():.0f}° from what their overlap "
                f"shows, and was corrected: {', '.join(listed[:8])}{', …' * (len(listed) > 8)}"
            )
    solution = adjust(solution.values, model.matches, priors)
    views = Views(frame, log.time, *model.states(solution, stated, errors))
    _blank_unknown(views, names, np.isfinite(stated[:, HEADING]) & ~model.linked, terrain is None)
    surface = datum.place_on_terrain(terrain, views, log.altitude, log) if terrain else None
    return StillPoses(views, list(lenses), surface, log, wrong[HEADING])


def _lens(still: Still, options: GeoOptions) -> tuple[Intrinsics, float]:
    if still.intrinsics and not (options.lens or options.focal_length):
        lens = replace(still.intrinsics, matrix=still.intrinsics.matrix + np.outer([0.5, 0.5, 0], [0, 0, 1]))
        return lens, uncertainty.CALIBRATED_FOCAL if lens.distortion.any() else uncertainty.FOCAL
    lens, (zoom,), error = choose_lens(still.telemetry, still.size, options)
    return replace(lens, matrix=lens.matrix @ np.diag([zoom, zoom, 1])), error


def _stated(log: Telemetry, frame: LocalFrame, options: GeoOptions) -> tuple[Array, Array]:
    """The states by the metadata and the options, NaN where an angle is unknown, and their errors."""
    states, errors = np.zeros((2, len(log), STATE))
    rtk = log.rtk == 1
    states[:, :2] = frame.to_local(log.latitude, log.longitude)
    errors[:, :2] = np.fmax(np.where(rtk, 0.05, uncertainty.GPS), log.gps_error)[:, None]
    heights = log.height if log.has("height") else log.altitude
    states[:, Z] = np.nan_to_num(heights)
    errors[:, Z] = np.where(np.isnan(heights), 30, np.where(rtk, 0.1, 2 * uncertainty.HEIGHT_NOISE))
    states[:, LEVEL] = np.where(np.isfinite(log.height), 0, states[:, Z] - uncertainty.GUESSED_HEIGHT)
    errors[:, LEVEL] = np.where(np.isfinite(log.height), 0, uncertainty.UNKNOWN)
    if options.height is not None:
        states[:, LEVEL], errors[:, LEVEL] = states[:, Z] - options.height, 0.5 + 0.02 * options.height
        errors[:, Z] = errors[:, Z].clip(max=1)
    headings = np.where(np.isnan(log.heading), log.aircraft_heading, log.heading)
    states[:, ANGLES] = gimbal_angles(headings, log.pitch, log.roll)
    for column, given in ((HEADING, options.heading), (PITCH, options.pitch)):
        if given is not None:
            states[:, column] = np.radians(given)
    errors[:, ANGLES] = uncertainty.TILT
    errors[:, HEADING] = np.where(rtk, uncertainty.RTK_HEADING, uncertainty.HEADING)
    return states, errors


class _Model:
    """A pose for each still, a focal length for each camera, a height for each match, and one GPS offset."""

    def __init__(
        self, start: Array, pairs: list[Pair], cameras: list[str], lenses: Sequence[Intrinsics]
    ) -> None:
        kinds = [f"{camera} {lens.focal:.0f}" for camera, lens in zip(cameras, lenses, strict=True)]
        _, self._samples, camera = np.unique(kinds, return_index=True, return_inverse=True)
        ends = np.array([[pair.first, pair.second] for pair in pairs], int).reshape(-1, 2)
        self._ends = ends.repeat([pair.points.shape[1] for pair in pairs], axis=0)
        first, second = self._ends.T
        sizes = np.cumsum([6 * len(start), len(self._samples), len(first), 2, 2])
        poses, focals, self._levels, self._flat, self._offset = np.split(np.arange(sizes[-1]), sizes[:-1])
        self.columns = np.column_stack([poses.reshape(-1, 6), focals[camera]])
        self.linked = np.isin(np.arange(len(start)), ends)
        self.start = np.zeros(sizes[-1])
        self.start[self.columns], self.start[self._levels] = start[:, : FOCAL + 1], start[first, LEVEL]
        self._heights = np.maximum(start[:, Z] - start[:, LEVEL], 5)
        points = np.concatenate([np.zeros((2, 0, 2)), *(pair.points for pair in pairs)], axis=1)
        errors = np.array([_MATCH_ERRORS[bool(lens.distortion.any())] for lens in lenses])
        planes = np.column_stack([self.columns[first], self._levels, np.tile(self._flat, (len(first), 1))])
        self.matches = Matches(
            planes, self.columns[second], points.transpose(1, 0, 2)[:, :, None], errors[second]
        )

    def priors(self, stated: Array, errors: Array, rtk: np.ndarray) -> Priors:
        """All but the stated headings and pitches."""
        priors, columns, first = Priors(), self.columns, self._ends[:, 0]
        # Most of GPS's error is common to stills that are minutes apart.
        offsets = np.broadcast_to(self._offset, (len(stated), 2))
        terms = [(columns[:, :2], 1.0), (offsets, 1.0 * ~rtk[:, None])]
        priors.combine(terms, stated[:, :2], errors[:, :2] * np.where(rtk, 1, 0.3)[:, None])
        priors.add(self._offset, 0, uncertainty.GPS)
        priors.add(columns[:, [Z, PITCH + 1]], stated[:, [Z, PITCH + 1]], errors[:, [Z, PITCH + 1]])
        priors.add(columns[self._samples, FOCAL], 0, errors[self._samples, FOCAL])
        priors.add(self._flat, 0, 1e-4)
        # The matches of one still share their ground, so together they count as a few measurements of it.
        shared = np.sqrt(np.bincount(first, minlength=len(stated)) / 4).clip(1)
        priors.add(self._levels, self.start[self._levels], (_RELIEF * self._heights * shared)[first])
        priors.add(columns[:, HEADING : PITCH + 1], self.start[columns[:, HEADING : PITCH + 1]], (3, 0.5))
        return priors

    def states(self, solution: Solution, stated: Array, errors: Array) -> tuple[Array, Array]:
        """The states and covariances. The ground is at the stated level, unless few features lie there."""
        states, covariances = stated.copy(), np.zeros((len(stated), STATE, STATE))
        states[:, : FOCAL + 1] = solution.values[self.columns]
        covariances[:, : FOCAL + 1, : FOCAL + 1] = solution.covariances(self.columns)
        variances = errors[:, LEVEL] ** 2
        covariances[:, [SLOPE_X, SLOPE_X + 1], [SLOPE_X, SLOPE_X + 1]] = uncertainty.SLOPE**2
        for index in np.flatnonzero(self.linked):
            own = self._levels[(self._ends == index).any(axis=1)]
            levels = solution.values[own]
            low, middle, high = np.percentile(levels, [10, 50, 90])
            estimated = errors[index, LEVEL] >= uncertainty.UNKNOWN
            states[index, LEVEL] = middle if estimated else np.clip(stated[index, LEVEL], low, high)
            spread = np.percentile(np.abs(levels - states[index, LEVEL]), 68)
            variances[index] = spread**2 + np.median(solution.errors(own)) ** 2
        covariances[:, LEVEL, LEVEL] = variances
        return states, covariances


def _blank_unknown(views: Views, names: Sequence[str], unchecked: np.ndarray, flat: bool) -> None:
    states, errors = views.states, views.errors()
    no_angles = (errors[:, HEADING] > uncertainty.MAX_HEADING) | (errors[:, PITCH] > uncertainty.MAX_PITCH)
    no_height = flat & (errors[:, LEVEL] >= uncertainty.UNKNOWN)
    states[no_angles, ANGLES], states[no_height, LEVEL] = np.nan, np.nan
    for affected, message in (
        (
            no_angles,
            "no map positions for {}: no angles are recorded or found; pass --heading and --pitch",
        ),
        (no_height, "no map positions for {}: no height above take-off is recorded; pass --height"),
        (
            unchecked & ~no_angles,
            "the heading is used unchecked for {}: no overlap with another still was found",
        ),
    ):
        if count := int(affected.sum()):
            notices.warn(
                message.format(names[int(affected.argmax())] + f" and {count - 1} more" * (count > 1))
            )
