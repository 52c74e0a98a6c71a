"""Corrects clocks and poses as far as the subject's track supports, and checks that the rays meet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from zoo import notices
from zoo.errors import InputError
from zoo.flight.cameras import interpolate, within_gaps
from zoo.flight.locating.adjustment import MIN_SAMPLES, Adjustment, adjust, prior_errors
from zoo.flight.locating.clocks import search_offsets
from zoo.flight.locating.views import CLOCK, DRIFT, FOCAL, PARAMETERS, POSITION, ROTATION, View
from zoo.structures.boxes import Array
from zoo.validation import check_bool, check_number

_POSE = slice(ROTATION.start, None)  # every correction but the clock's
_MARGIN = 0.1  # by which a richer correction must lower the cost of each sample, to be preferred
_SUBJECT_RADIUS = 0.25  # metres by which boxes from two sides may disagree on the subject's centre
_LARGE_RIG = 4  # cameras
_MAX_DEVIATION = 5.0  # standard deviations of a stated position or tilt
_SUPPORT = (2.0, 12.0, 20.0)
"""A short piece of one track fits almost any other. These seconds of shared view are needed to shift a clock
by over a second, to correct the poses as well, and to find that a compass has failed."""
_MAX_EFFECT, _MAX_TURN = 1.0, 0.25  # the metres of doubt and the degrees of correction that need no warning


@dataclass(frozen=True)
class Correction:
    """What was changed of one camera."""

    time_offset: float
    """Seconds added to its clock, in the middle of its observations."""
    drift: float
    """Seconds gained by `time_offset` in each second."""
    rotation: float
    """Degrees by which it was turned."""
    position: float
    """Metres by which it was moved."""
    focal: float
    """The factor on its focal length."""
    miss: float
    """The median angle in degrees that is left between its rays and the subject."""


@dataclass(frozen=True)
class Refinement:
    """The corrected views. One whose rays miss the others' has lost its observations."""

    views: dict[str, View]
    corrections: dict[str, Correction]
    posterior: Adjustment | None = None
    """The uncertainty of every correction, also of those that were not made."""

    def bias_variances(self, times: Array) -> Array:
        """`(times, 3)` variances of x, y and z that are due to the clocks and poses; `NaN` if unknown."""
        if self.posterior is None:
            return np.full((len(times), 3), np.nan)
        return interpolate(self.posterior.times, self.posterior.variances(), times)


@dataclass(frozen=True)
class Refiner:
    """Clock and pose refinement. `conf/locate.yaml` explains the settings."""

    max_offset: float = 30.0
    poses: bool = True
    max_miss: float | None = 0.5

    def __post_init__(self) -> None:
        check_number("refine.max_offset", self.max_offset, 0, 3600)
        check_bool("refine.poses", self.poses)
        if self.max_miss is not None:
            check_number("refine.max_miss", self.max_miss, 0, 90)

    def __call__(self, views: Mapping[str, View], pixels: float, max_gap: float) -> Refinement:
        """Refine, leaving out a camera that disagrees with two or more others.

        Raises:
            InputError: If no two cameras' rays meet.
        """
        names = [name for name, view in views.items() if len(view.times) >= MIN_SAMPLES]
        failure = ""
        left_out: list[str] = []
        while len(names) > 1:
            fit = _Fit(self, [views[name] for name in names], pixels, max_gap).best()
            if fit is None:
                break
            excess = self._excess(*fit)
            if excess.max() <= 1:
                for name in left_out:
                    notices.warn(f"{name} is left out: its rays do not meet those of {', '.join(names)}")
                blind = {
                    name: replace(views[name], times=np.empty(0), directions=np.empty((0, 3)))
                    for name in left_out
                }
                found = self._refinement(names, *fit, pixels, max_gap)
                return replace(found, views=dict(views) | found.views | blind)
            failure = failure or self._failure(names[excess.argmax()], int(excess.argmax()), *fit)
            left_out.append(names.pop(self._outsider(names, views, excess, pixels, max_gap)))
        if failure:
            raise InputError(failure)
        return Refinement(dict(views), {})

    def _outsider(
        self, names: list[str], views: Mapping[str, View], excess: Array, pixels: float, max_gap: float
    ) -> int:
        """The camera to leave out. Of three, a bad one spoils the fit of all, so each pair is tried."""
        if len(names) != 3:
            return int(excess.argmax())
        pairs = ([views[name] for name in names if name != omitted] for omitted in names)
        fits = [_Fit(self, pair, pixels, max_gap).best() for pair in pairs]
        return int(np.argmin([fit[1].cost if fit else np.inf for fit in fits]))

    def _excess(self, views: list[View], found: Adjustment) -> Array:
        """For each camera, its rays' miss or its pose's correction over the limit; above 1 is too much."""
        if self.max_miss is None:
            return np.zeros(len(views))
        # A GPS position wanders by a part of its error within one recording.
        slack = np.hypot(_SUBJECT_RADIUS, [view.errors.horizontal / 5 for view in views])
        misses = _medians(found.misses / np.hypot(np.radians(self.max_miss), slack / found.ranges))
        return np.maximum(misses, _deviations(views, found) / _MAX_DEVIATION)

    def _failure(self, name: str, index: int, views: list[View], found: Adjustment) -> str:
        correction, metres = _describe(found, index), _medians(found.misses * found.ranges)[index]
        cause = (
            f"{name} would have to turn by {correction.rotation:.1f}°, move by {correction.position:.1f} m "
            f"and zoom by {correction.focal:.2f}"
            if _deviations(views, found)[index] > _MAX_DEVIATION
            else f"those of {name} miss by {correction.miss:.1f}° ({metres:.1f} m)"
        )
        return (
            f"the cameras' rays do not meet: {cause}; check that all follow one subject, that their poses "
            f"are right, and that their clocks are within refine.max_offset={self.max_offset:g} s"
        )

    def _refinement(
        self, names: list[str], views: list[View], found: Adjustment, pixels: float, max_gap: float
    ) -> Refinement:
        fit = _Fit(self, views, pixels, max_gap)
        clocks = adjust(views, found.corrections, fit.free(0), pixels, max_gap, steps=0)
        if clocks and (effect := _effect(clocks)) > _MAX_EFFECT:
            notices.warn(
                "the subject's track cannot confirm the cameras' clocks, which may move it by "
                f"{effect:.1f} m; if they are synchronised, set refine.max_offset=0"
            )
        corrections = {name: _describe(found, index) for index, name in enumerate(names)}
        posterior = adjust(views, found.corrections, fit.free(0, _POSE), pixels, max_gap, steps=0)
        turn = max(correction.rotation for correction in corrections.values())
        if posterior and turn > _MAX_TURN and (effect := _effect(posterior)) > _MAX_EFFECT:
            notices.warn(
                f"the cameras were turned by up to {turn:.1f}° for their rays to meet, "
                f"which leaves the positions uncertain by about {effect:.1f} m"
            )
        corrected = {n: v.corrected(c) for n, v, c in zip(names, views, found.corrections, strict=True)}
        return Refinement(corrected, corrections, posterior)


@dataclass(frozen=True)
class _Fit:
    """Picks among ever richer corrections by their evidence, so that a good calibration stays as it is."""

    settings: Refiner
    views: list[View]
    pixels: float
    max_gap: float

    def best(self) -> tuple[list[View], Adjustment] | None:
        """The views, whose pose logs may have changed clock, and their adjustment."""
        zeros = np.zeros((len(self.views), PARAMETERS))
        views, best = self.views, self._adjust(zeros, zeros != 0)
        for fit, anchor in self._hypotheses():
            if best and self._is_exact(best):
                break
            for found in fit._candidates(anchor):
                if best is None or found.cost < best.cost - _MARGIN:
                    views, best = fit.views, found
        return None if best is None else (views, best)

    def free(self, anchor: int, poses: slice = slice(0)) -> NDArray[np.bool_]:
        """Every clock but the anchor's, and these columns of the corrections."""
        free = np.zeros((len(self.views), PARAMETERS), bool)
        free[:, [CLOCK, DRIFT]] = self.settings.max_offset > 0
        free[anchor], free[:, poses] = False, True
        return free

    def _hypotheses(self) -> Iterator[tuple["_Fit", int]]:
        """Which clock is right. A pose log tells absolute time, unless it is as late as its video."""
        yield self, 0
        if self.settings.max_offset and any(view.moving and not view.shared_clock for view in self.views):
            yield self, 1
            yield replace(self, views=[replace(view, shared_clock=True) for view in self.views]), 0

    def _candidates(self, anchor: int) -> Iterator[Adjustment]:
        start, simpler = np.zeros((len(self.views), PARAMETERS)), None
        if self.settings.max_offset:
            start[:, CLOCK] = search_offsets(
                self.views, anchor, self.settings.max_offset, self.pixels, self.max_gap
            )
        for poses in (slice(0), ROTATION, _POSE) if self.settings.poses else (slice(0),):
            found = self._supported(start, self.free(anchor, poses))
            if poses == slice(0) and found and self._is_close(found):
                yield found
                return
            if poses == slice(0) and self.settings.poses:
                # On a straight track a turned camera passes for a late one, so the two compete as equals.
                turned = np.zeros(start.shape, bool)
                turned[:, ROTATION] = True
                rivals = filter(None, (found, self._adjust(0 * start, turned)))
                found = min(rivals, key=lambda rival: rival.cost, default=None)
            if not found or (simpler and found.cost >= simpler.cost - _MARGIN):
                continue
            if poses is _POSE and simpler and not any(view.moving for view in self.views):
                found = _in_the_frame_of(simpler, found, self.views)
            yield (simpler := found)
            if self._is_exact(found) or self._is_close(found):
                return

    def _supported(self, start: Array, free: NDArray[np.bool_]) -> Adjustment | None:
        """An adjustment in which no clock is shifted far on too little evidence."""
        found = self._adjust(start, free)
        if found and (weak := self._unsupported(found)).any():
            found = self._adjust(start * ~weak[:, None], free)
        return None if not found or self._unsupported(found).any() else found

    def _unsupported(self, found: Adjustment) -> NDArray[np.bool_]:
        own = np.array([len(view.times) * np.median(np.diff(view.times)) for view in self.views])
        needed = max(_SUPPORT[int(found.corrections[:, ROTATION].any())], min(own.min() / 4, _SUPPORT[2]))
        return (np.abs(found.corrections[:, CLOCK]) > 1) & (found.seconds < needed)

    def _adjust(self, start: Array, free: NDArray[np.bool_]) -> Adjustment | None:
        return adjust(self.views, start, free, self.pixels, self.max_gap)

    def _is_close(self, found: Adjustment) -> bool:
        """Whether a small rig is best left as it is.

        With few cameras, a change of pose that removes the last pixels of a lens's error can move the track
        by metres.
        """
        misses = _medians(found.misses) * [view.focal for view in self.views]
        return len(self.views) < _LARGE_RIG and bool(np.all((misses > 0) & (misses <= 1.5 * self.pixels)))

    def _is_exact(self, found: Adjustment) -> bool:
        """Whether no correction can gain the margin, and every camera takes part."""
        return found.cost < _MARGIN and bool(np.isfinite(found.misses).any(axis=0).all())


def _in_the_frame_of(simpler: Adjustment, found: Adjustment, views: Sequence[View]) -> Adjustment:
    """Move, turn and scale a rig of fixed cameras, so that its track lies where the `simpler` one's does.

    Rays meet equally well after any such change. A calibration's errors of position, angle and focal length
    cancel where the subject is, so it places the track better than it places the cameras.
    """
    track, centre = interpolate(found.times, found.points, simpler.times), found.points.mean(axis=0)
    rows = within_gaps(found.times, simpler.times, 2 * np.median(np.diff(found.times)))
    whitening = np.linalg.cholesky(simpler.information[rows], upper=True)

    def moved(points: Array, change: Array) -> Array:
        return (
            np.exp(change[6]) * Rotation.from_rotvec(change[:3]).apply(points - centre) + centre + change[3:6]
        )

    def residuals(change: Array) -> Array:
        errors = whitening @ (moved(track[rows], change) - simpler.points[rows])[..., None]
        return np.append(errors, 10 * change[:3])  # which fixes the turn about a straight track

    change = least_squares(residuals, np.zeros(7), loss="soft_l1").x
    stated, turn = np.array([view.poses.positions[0] for view in views]), Rotation.from_rotvec(change[:3])
    corrections = found.corrections.copy()
    corrections[:, POSITION] = moved(stated + corrections[:, POSITION], change) - stated
    corrections[:, ROTATION] = (turn * Rotation.from_rotvec(corrections[:, ROTATION])).as_rotvec()
    return replace(found, corrections=corrections)


def _deviations(views: Sequence[View], found: Adjustment) -> Array:
    """Each camera's largest correction in standard deviations. A long view proves any heading."""
    deviations = np.abs(found.corrections) / [prior_errors(view) for view in views]
    deviations[:, [CLOCK, DRIFT]] = 0
    deviations[found.seconds >= _SUPPORT[2], ROTATION.stop - 1] = 0
    # Three cameras agree by chance less easily than two.
    return deviations.max(axis=1) / (2 if (found.seconds >= _SUPPORT[2]).sum() > 2 else 1)


def _effect(found: Adjustment) -> float:
    """The typical standard deviation of a position, in metres, that is due to the free corrections."""
    return float(np.median(np.sqrt(found.variances().sum(axis=1))))


def _medians(values: Array) -> Array:
    """Of each column without its `NaN`s; 0 for a column of nothing else."""
    return np.ma.median(np.ma.masked_invalid(values), axis=0).filled(0)


def _describe(found: Adjustment, index: int) -> Correction:
    correction = found.corrections[index]
    return Correction(
        float(correction[CLOCK]),
        float(correction[DRIFT]),
        float(np.degrees(np.linalg.norm(correction[ROTATION]))),
        float(np.linalg.norm(correction[POSITION])),
        float(np.exp(correction[FOCAL])),
        float(np.degrees(_medians(found.misses)[index])),
    )
