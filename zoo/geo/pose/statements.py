"""What the telemetry and the user state about a video's frames, and how certain that is."""

from dataclasses import dataclass, replace

import numpy as np

from zoo.errors import InputError
from zoo.flight.cameras import Intrinsics
from zoo.geo.camera import FOCAL, HEADING, LEVEL, PITCH, STATE, gimbal_angles, normalised
from zoo.geo.geodesy import LocalFrame
from zoo.geo.options import GeoOptions
from zoo.geo.pose import datum, uncertainty
from zoo.geo.pose.flight_model import Measurements, roughness
from zoo.geo.pose.resection import resect
from zoo.geo.telemetry import Telemetry
from zoo.geo.terrain import Terrain
from zoo.structures.boxes import Array

LIMITS = {HEADING: uncertainty.MAX_HEADING, PITCH: uncertainty.MAX_PITCH}


@dataclass(frozen=True)
class Stated:
    """An angle in each frame as the log or the user has it."""

    name: str
    values: Array
    error: float
    logged: bool = True
    first_only: bool = False
    """Whether it is the first frame's, which the footage carries on from."""


def measurements(
    log: Telemetry, gps: Array, focal_error: float, options: GeoOptions, terrain: Terrain | None
) -> Measurements:
    """From the log at the registered frames, and their `(n, 2)` local positions."""
    heights = next((getattr(log, n) for n in ("height", "unlabelled_altitude") if log.has(n)), log.altitude)
    first = float(next(iter(heights[np.isfinite(heights)]), 0.0))
    rounding = log.position_step / np.sqrt(12)
    error = 0.1 if np.mean(log.rtk == 1) > 0.9 else uncertainty.GPS
    if log.has("gps_error"):
        error = max(error, float(np.nanmedian(log.gps_error)))
    if options.height is not None:
        level, level_error = first - options.height, 0.5 + 0.02 * options.height
    elif log.has("height"):
        level, level_error = 0.0, datum.level_error(terrain, gps[np.isfinite(gps[:, 0])][0], first)
    else:
        level, level_error = first - uncertainty.GUESSED_HEIGHT, uncertainty.UNKNOWN
    return Measurements(
        np.column_stack([gps, heights]),
        float(np.hypot(error, rounding)),
        float(np.hypot(uncertainty.GPS_NOISE, max(rounding / 2, roughness(log.time, gps)))),
        gimbal_angles(log.heading, log.pitch, log.roll)[:, 2],
        level,
        level_error,
        focal_error,
    )


def stated_angles(log: Telemetry, options: GeoOptions) -> dict[int, Stated]:
    """The heading and the pitch by their columns. The options take the place of the log."""
    headings, pitches, _ = gimbal_angles(log.heading, log.pitch, log.roll).T
    stated = {
        HEADING: Stated("the logged heading", headings, uncertainty.HEADING),
        PITCH: Stated("the logged pitch", pitches, uncertainty.TILT),
    }
    if not log.has("heading"):
        body = np.radians(log.aircraft_heading)
        stated[HEADING] = Stated("the aircraft's heading", body, uncertainty.AIRCRAFT_HEADING)
    if options.heading is not None:
        stated[HEADING] = _given(
            stated[HEADING], "--heading", np.radians(options.heading), uncertainty.HEADING
        )
    if options.pitch is not None:
        stated[PITCH] = _given(stated[PITCH], "--pitch", np.radians(options.pitch), uncertainty.TILT)
    return stated


def _given(logged: Stated, name: str, value: float, error: float) -> Stated:
    if np.isfinite(logged.values[0]):
        return Stated(name, logged.values - logged.values[0] + value, error, logged=False)
    return Stated(name, np.full(len(logged.values), value), error, logged=False, first_only=True)


def with_ground_points(
    known: Measurements,
    stated: dict[int, Stated],
    frame: LocalFrame,
    lens: Intrinsics,
    zoom: float,
    options: GeoOptions,
) -> tuple[Measurements, dict[int, Stated]]:
    """The first frame's position, ground level, focal length and angles, as the ground points show them."""
    given = np.array([[p.x, p.y, p.latitude, p.longitude] for p in options.ground_point])
    if not lens.in_image(given[:, :2]).all():
        raise InputError("a --ground-point lies outside the {}×{} image".format(*lens.resolution))
    if np.isnan(known.positions[0, 0]):
        raise InputError("--ground-point needs a GPS fix in the first frame; start later")
    mean, errors = np.zeros(STATE), np.full(STATE, known.gps_error)
    mean[:3] = np.nan_to_num(known.positions[0])
    mean[[PITCH, LEVEL]] = -1, known.level
    errors[[HEADING, PITCH, FOCAL, LEVEL]] = 100, 1, known.focal_error, known.level_error
    for column, angle in stated.items():
        if not angle.logged:
            mean[column], errors[column] = angle.values[0], angle.error
    state, errors = resect(
        mean, errors, normalised(lens, given[:, :2]) / zoom, frame.to_local(*given[:, 2:].T)
    )
    if any(errors[column] > 0.8 * limit for column, limit in LIMITS.items()):
        raise InputError("the ground points leave the angles uncertain; choose points that are further apart")
    positions = known.positions + np.append(state[:2] - mean[:2], 0)
    known = replace(known, positions=positions, gps_error=errors[:2].max(), focal=state[FOCAL])
    known = replace(known, level=state[LEVEL], level_error=errors[LEVEL], focal_error=errors[FOCAL])
    names = {HEADING: "the ground points' heading", PITCH: "the ground points' pitch"}
    return known, {c: _given(stated[c], names[c], state[c], errors[c]) for c in stated}
