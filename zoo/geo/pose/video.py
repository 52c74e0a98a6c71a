"""A video's camera poses, from its image motion, its telemetry and what the user knows.

The poses are adjusted twice: first to the footage and GPS alone, which checks the stated angles, and then
also to those of them that hold.
"""

from dataclasses import dataclass, replace

import numpy as np

from zoo import notices
from zoo.errors import InputError
from zoo.flight.cameras import Intrinsics
from zoo.geo.camera import ANGLES, FOCAL, HEADING, LEVEL, PITCH, Views, Z, normalised
from zoo.geo.geodesy import LocalFrame, wrap
from zoo.geo.ground import Surface, on_plane
from zoo.geo.options import GeoOptions
from zoo.geo.pose import datum, uncertainty
from zoo.geo.pose.bundle import Priors, Solution, adjust
from zoo.geo.pose.flight_model import FlightModel, Measurements
from zoo.geo.pose.lens import choose_lens
from zoo.geo.pose.odometry import odometry
from zoo.geo.pose.registration import ImageMotion
from zoo.geo.pose.stated_angles import AngleCheck, check_angle
from zoo.geo.pose.statements import LIMITS, Stated, measurements, stated_angles, with_ground_points
from zoo.geo.telemetry import Telemetry
from zoo.geo.terrain import Terrain, read_terrain
from zoo.structures.boxes import Array


@dataclass(frozen=True)
class VideoPoses:
    """Views at the requested times. Their `FOCAL` includes the zoom, and is relative to `lens`."""

    views: Views
    lens: Intrinsics
    surface: Surface | None


def video_poses(
    times: Array,
    motion: ImageMotion,
    telemetry: Telemetry,
    size: tuple[int, int],
    options: GeoOptions,
    pixel_aspect: float = 1.0,
) -> VideoPoses:
    """The poses at the frames' `times`. An angle or a height that cannot be known is NaN, with a warning."""
    log = telemetry.at(motion.times)
    if not log.has_position:
        raise InputError(f"{telemetry.source}: has no GPS fix during these frames")
    frame = LocalFrame.around(log.latitude, log.longitude)
    lens, zooms, focal_error = choose_lens(log, size, options, pixel_aspect)
    gps = frame.to_local(log.latitude, log.longitude)
    fixed = np.isfinite(gps[:, 0])
    terrain = None
    if options.terrain:
        terrain = read_terrain(options.terrain, frame, gps[fixed], datum.reach(log.height))
    known = measurements(log, gps, focal_error, options, terrain)
    stated = stated_angles(log, options)
    if options.ground_point:
        known, stated = with_ground_points(known, stated, frame, lens, zooms[0], options)

    points = (
        normalised(lens, motion.points)
        / zooms[np.column_stack([motion.parents, range(len(log))]), None, None]
    )
    parents = np.where(np.isfinite(points).all(axis=(1, 2, 3)), motion.parents, -1)
    motion = ImageMotion(motion.times, _consecutive(parents), points, motion.errors / lens.focal / zooms)
    model, start, moved, known = _first_estimate(motion, known, stated)
    matches, slopes = model.matches(), np.full((len(model.keys), 2), np.nan) if terrain else None
    priors = model.priors(known, start, slopes)
    solution = adjust(model.parameters(start), matches, priors)
    if terrain:
        priors = model.priors(known, start, _slopes(model, solution, terrain))
        solution = adjust(solution.values, matches, priors)
    on_level = None
    if not terrain and (steep := _hillside(model, solution, known, start, stated, moved)):
        on_level, priors = model.states(solution.values), steep
        stated = {HEADING: stated[HEADING]}
    angles, trusted = _check(model, solution, stated, moved)
    if on_level is not None or any(np.isfinite(angle.values).any() for angle in stated.values()):
        solution = adjust(solution.values, matches, priors | angles)

    states = model.states(solution.values)
    doubts = [] if on_level is None else [(on_level - states) / 2]
    focal = states[0, FOCAL] - known.focal
    states[:, FOCAL] += np.log(zooms)
    views = Views(frame, motion.times, states, solution.covariances(model.columns))
    _blank_unknown(views, fixed, moved | trusted, known.level_error >= uncertainty.UNKNOWN and not terrain)
    if known.focal_error >= uncertainty.UNKNOWN_FOCAL:
        doubts.append(_focal_doubt(views, focal))
    for doubt in doubts:  # so that the radii also hold the other reading of the footage
        views.covariances[:] += doubt[:, :, None] * doubt[:, None]
    surface = datum.place_on_terrain(terrain, views, log.altitude, telemetry) if terrain else None
    return VideoPoses(views.at(times), lens, surface)


def _consecutive(parents: np.ndarray) -> np.ndarray:
    """Without the links that reach back across a frame that has lost its own."""
    roots = np.maximum.accumulate(np.where(parents < 0, np.arange(len(parents)), 0))
    while (crossing := (parents >= 0) & (parents < roots)).any():
        parents = np.where(crossing, -1, parents)
        roots = np.maximum.accumulate(np.where(parents < 0, np.arange(len(parents)), 0))
    return parents


def _first_estimate(
    motion: ImageMotion, known: Measurements, stated: dict[int, Stated]
) -> tuple[FlightModel, Array, np.ndarray, Measurements]:
    """The model without image motion that contradicts GPS, its states, and where GPS shows a heading.

    Also `known`, with larger errors where the odometry shows them to be.
    """
    model, parents, times = FlightModel(motion), motion.parents.copy(), motion.times
    states = model.resting_states(known, stated[HEADING].values, stated[PITCH].values)
    moved, noises, ratios = np.zeros(len(times), bool), np.zeros(len(times)), np.ones(len(times))
    for first, stop in zip(model.roots.tolist(), [*model.roots[1:].tolist(), len(times)], strict=True):
        if stop - first < 2:
            continue
        part = slice(first, stop)
        heights = np.maximum(states[part, Z] - known.level, 5)
        found = odometry(
            times[part], parents[part] - first, motion.points[part], states[part, :2], heights,
            known.gps_noise, states[first, PITCH],
        )  # fmt: skip
        if not found.consistent:
            parents[part] = -1
            notices.warn(
                f"from {times[first]:.0f} s to {times[stop - 1]:.0f} s the image does not move as GPS says, "
                "so it gives no angles; check the focal length, the height, and that the telemetry "
                "belongs to this video"
            )
            continue
        scales = np.where(np.abs(np.log(found.scales)) > 0.1 + 2 * known.focal_error, found.scales, 1)
        states[part, :2], states[part, ANGLES], moved[part] = found.positions, found.angles, found.moved
        states[part, LEVEL] = states[part, Z] - heights * scales
        noises[part], ratios[part] = found.noise, scales
    _check_scale(float(np.median(ratios)), states[:, PITCH], known)
    known = replace(
        known,
        gps_noise=max(known.gps_noise, float(np.median(noises))),
        level_error=float(np.hypot(known.level_error, states[0, LEVEL] - known.level)),
    )
    return FlightModel(replace(motion, parents=parents)), states, moved, known


def _check_scale(ratio: float, pitches: Array, known: Measurements) -> None:
    """Refuse a guessed focal length at which the ground's distance is `ratio` times the known height.

    A longer lens and nearer ground move the image alike, but give other angles, except straight down.
    """
    guessed = known.focal_error >= uncertainty.UNKNOWN_FOCAL and known.level_error < uncertainty.UNKNOWN
    if guessed and ratio != 1 and np.median(np.abs(pitches + np.pi / 2)) > uncertainty.TILT:
        raise InputError(
            f"at the assumed focal length the ground is {ratio:.1f} times as far as the height says, "
            "and either may be wrong; pass --focal-length"
        )


def _focal_doubt(views: Views, focal: float) -> Array:
    """How the states change if a guessed focal length is as far off again as the logarithm `focal` moved.

    The guess holds the estimate back, unless the footage determines the focal length by itself.
    """
    errors = views.errors()[:, [FOCAL]]
    held = np.minimum(2 * errors / uncertainty.UNKNOWN_FOCAL, 1)
    return views.covariances[:, FOCAL] / errors**2 * focal * held


def _slopes(model: FlightModel, solution: Solution, terrain: Terrain) -> Array:
    """The slope of the terrain that each keyframe was registered on, NaN where that is not known."""
    slopes, parents = np.full((len(model.keys), 2), np.nan), model.motion.parents
    keys, children = np.unique(parents, return_index=True)
    keys, children = keys[1:], children[1:]
    corners = model.motion.points[children, 0]
    grid = (corners[:, :, None] + corners[:, None]).reshape(-1, 16, 2) / 2
    places = on_plane(solution.values[model.columns[keys]], grid)[..., :2]
    usable = np.isfinite(places).all(axis=(1, 2))
    usable &= solution.errors(model.columns[keys, HEADING]) < 2 * uncertainty.MAX_HEADING
    places = places[usable]
    elevations = terrain.elevation(places.reshape(-1, 2)).reshape(-1, 16, 1)
    fitted = np.linalg.pinv(places - places.mean(axis=1, keepdims=True)) @ elevations
    slopes[model.keys.searchsorted(keys[usable])] = fitted[..., 0]
    return slopes


def _hillside(
    model: FlightModel,
    solution: Solution,
    known: Measurements,
    start: Array,
    stated: dict[int, Stated],
    moved: np.ndarray,
) -> Priors | None:
    """Priors with the logged pitch and steep ground, if only nearly level ground contradicts that pitch.

    In sideways flight the two look alike, and a slope is more common than a gimbal that misjudges gravity.
    A log whose heading is wrong too gets no such credit.
    """

    def check(column: int, fitted: Solution) -> AngleCheck:
        angle, columns = stated[column], model.columns[:, column]
        errors = np.where(moved | (column == PITCH), fitted.errors(columns), np.inf)
        return check_angle(angle.values, angle.error, fitted.values[columns], errors, LIMITS[column])

    pitch, level = stated[PITCH], check(PITCH, solution)
    if not pitch.logged or not level.wrong.any() or check(HEADING, solution).wrong.mean() > 0.5:
        return None
    priors = model.priors(replace(known, slope_error=uncertainty.STEEP_SLOPE), start)
    wrong = check(PITCH, adjust(solution.values, model.matches(), priors)).wrong
    if wrong.sum() > level.wrong.sum() / 2:
        return None
    notices.warn(
        f"either the ground slopes by {level.size():.0f}°, or the logged pitch is that far off. The pitch "
        "was kept, and the error radii hold both; pass --terrain to settle it"
    )
    means = np.where(wrong, np.nan, pitch.values)
    priors.add(model.columns[:, PITCH], means, pitch.error * np.sqrt(model.repeats(60)))
    return priors


def _check(
    model: FlightModel, solution: Solution, stated: dict[int, Stated], moved: np.ndarray
) -> tuple[Priors, np.ndarray]:
    """Priors from the stated angles that the footage does not refute, and the frames with such a heading."""
    priors, times, trusted = Priors(), model.motion.times, np.zeros(len(moved), bool)
    part = np.cumsum(model.motion.parents < 0) - 1
    for column, angle in stated.items():
        if np.isnan(angle.values).all():
            continue
        columns, values, limit = model.columns[:, column], angle.values, LIMITS[column]
        measured, errors = solution.values[columns], solution.errors(columns)
        errors = np.where(moved | (column == PITCH), errors, np.inf)
        if angle.first_only:
            values = values + np.cumsum(np.diff(measured, prepend=0) * (model.motion.parents >= 0))
            if len(model.roots) > 1 and (model.motion.parents >= 0).any():
                notices.warn(
                    f"the ground cannot be tracked at {times[model.roots[1]]:.1f} s, and the camera is "
                    "assumed not to turn wherever that is so"
                )
        check = check_angle(values, angle.error, measured, errors, limit)
        means, spreads = check.means.copy(), check.errors.copy()
        if check.wrong.any():
            notices.warn(
                f"{angle.name} is {check.size():.0f}° from what the footage shows in "
                f"{check.wrong.mean():.0%} of the video, and was corrected"
                + "; if the ground is steep, pass --terrain"
                * (column == PITCH)
            )
            # A sensor's offset lasts, so the nearest one that was measured applies where none can be.
            known = np.flatnonzero(check.checked | check.wrong)
            nearest = known[np.rint(np.interp(times, times[known], np.arange(len(known)))).astype(int)]
            moves = check.wrong[nearest] & ~check.checked & ~check.wrong
            means[moves] = (measured + wrap(values + check.differences[nearest] - measured))[moves]
            spreads[moves] = np.hypot(angle.error, errors[nearest])[moves]
        elif column == HEADING and not check.checked.any() and angle.logged:
            notices.warn(f"{angle.name} is used unchecked: the footage shows too little flight")
        trusted |= np.isfinite(means) & (column == HEADING)
        if angle.first_only:
            means = np.where(np.diff(part, prepend=-1) > 0, means, np.nan)
        priors.add(columns, means, spreads * (1 if angle.first_only else np.sqrt(model.repeats(60))))
    return priors, trusted


def _blank_unknown(views: Views, fixed: np.ndarray, oriented: np.ndarray, estimated_height: bool) -> None:
    """Set to NaN what is too uncertain to use, and tell the user what would supply it."""
    states, errors = views.states, views.errors()
    # The part of an angle's error that an unknown focal length causes only widens the radii.
    own = errors**2 - (views.covariances[:, FOCAL] / errors[:, [FOCAL]]) ** 2
    unknown = {column: own[:, column] > limit**2 for column, limit in LIMITS.items()}
    unknown[HEADING] |= ~oriented
    heights = states[:, Z] - states[:, LEVEL]
    variances = views.covariances[:, Z, Z] + errors[:, LEVEL] ** 2 - 2 * views.covariances[:, Z, LEVEL]
    unknown[LEVEL] = estimated_height & (variances > (uncertainty.MAX_RELATIVE_HEIGHT * heights) ** 2)
    if (lost := (unknown[HEADING] | unknown[PITCH]) & fixed).any():
        share = "" if lost[fixed].all() else f" in {max(lost.mean(), 0.01):.0%} of the video"
        notices.warn(
            f"no map positions{share}: the camera's angles are not logged, and the footage shows too little "
            "flight over textured ground to find them. Pass --heading and --pitch, or two known ground "
            "points as --ground-point X,Y,LATITUDE,LONGITUDE"
        )
    if unknown[LEVEL].any():
        notices.warn("no height above take-off is logged, and the footage does not show it; pass --height")
    if not fixed.all():
        notices.warn(
            f"no map positions in {max(1 - fixed.mean(), 0.01):.0%} of the video, which has no GPS fix"
        )
    for column, blank in unknown.items():
        states[blank, column] = np.nan
    states[~fixed, :2] = np.nan
