"""The parameters of a video's bundle adjustment, and the priors that its telemetry puts on them."""

from dataclasses import dataclass

import numpy as np

from zoo.flight.cameras import interpolate
from zoo.geo.camera import FOCAL, HEADING, LEVEL, PITCH, ROLL, STATE, Z, with_ground
from zoo.geo.pose import uncertainty
from zoo.geo.pose.bundle import Indices, Matches, Priors
from zoo.geo.pose.registration import ImageMotion
from zoo.geo.speeds import smooth
from zoo.structures.boxes import Array

_BIAS_INTERVAL = 2.0  # seconds between the knots of the GPS error
_MIN_INTERVAL = 0.1


@dataclass(frozen=True)
class Measurements:
    """What is known of `n` frames apart from their images. Errors are standard deviations."""

    positions: Array
    """`(n, 3)`, NaN where unknown. z is from the take-off point if the log has that, else from any datum."""
    gps_error: float
    gps_noise: float
    roll: Array
    level: float
    level_error: float
    """The ground's z at the first frame."""
    focal_error: float
    focal: float = 0.0
    slope_error: float = uncertainty.SLOPE


class FlightModel:
    """A pose for each frame, a ground plane for each keyframe, one focal length, and GPS's drift."""

    def __init__(self, motion: ImageMotion) -> None:
        self.motion, times, count = motion, motion.times, len(motion.times)
        self.roots = np.flatnonzero(motion.parents < 0)
        self.keys = np.union1d(self.roots, motion.parents[motion.parents >= 0])
        self._knots = times[0] + _BIAS_INTERVAL * np.arange((times[-1] - times[0]) // _BIAS_INTERVAL + 2)
        ends = np.cumsum([6 * count, 3 * len(self.keys), 2 * len(self._knots), 1])
        poses, planes, biases, focal = np.split(np.arange(ends[-1]), ends[:-1])
        self.size, self.planes, self._biases = int(ends[-1]), planes.reshape(-1, 3), biases.reshape(-1, 2)
        self._plane_of = self.keys.searchsorted(np.arange(count), "right") - 1
        self.columns = np.column_stack(
            [poses.reshape(-1, 6), focal.repeat(count), self.planes[self._plane_of]]
        )
        """`(n, STATE)`: the parameters of each frame's state."""

    def parameters(self, states: Array) -> Array:
        """The parameters that give `(n, STATE)` states."""
        values = np.zeros(self.size)
        values[self.columns] = states
        values[self.columns[self.keys]] = states[self.keys]
        return values

    def states(self, values: Array) -> Array:
        """Each frame's state, with the ground plane on which it was registered."""
        states, parents = values[self.columns], self.motion.parents
        return with_ground(states, states[np.where(parents < 0, np.arange(len(parents)), parents)])

    def matches(self) -> Matches:
        """The image motion, whose points and errors are normalised."""
        motion, linked = self.motion, self.motion.parents >= 0
        first, second = self.columns[motion.parents[linked]], self.columns[linked, : FOCAL + 1]
        return Matches(first, second, motion.points[linked], motion.errors[linked])

    def repeats(self, seconds: float) -> Indices:
        """How many connected frames lie in a span of `seconds` around each, and share a measurement."""
        times, part = self.motion.times, np.cumsum(self.motion.parents < 0)
        apart = times + 2 * seconds * part
        return apart.searchsorted(apart + seconds / 2, "right") - apart.searchsorted(apart - seconds / 2)

    def priors(self, known: Measurements, start: Array, slopes: Array | None = None) -> Priors:
        """All but the heading's and the pitch's. `slopes` are a terrain model's at the keyframes, or NaN."""
        priors, columns = Priors(), self.columns
        self._add_track(priors, known)
        self._add_ground(priors, known, start[self.keys, :2], slopes)
        priors.add(columns[:, ROLL], known.roll, uncertainty.TILT * np.sqrt(self.repeats(5)))
        priors.add(columns[:1, FOCAL], known.focal, known.focal_error)
        # These say next to nothing, and keep the system regular where nothing else is known.
        weak = np.array([uncertainty.UNKNOWN] * 3 + [3.0, 0.5]) * np.sqrt(self.repeats(1e6))[:, None]
        priors.add(columns[:, : PITCH + 1], start[:, : PITCH + 1], weak)
        return priors

    def _add_track(self, priors: Priors, known: Measurements) -> None:
        times, poses, biases = self.motion.times, self.columns, self._biases
        each_second = np.sqrt(times.searchsorted(times + 0.5) - times.searchsorted(times - 0.5))
        knot, along = np.divmod((times - times[0]) / _BIAS_INTERVAL, 1)
        knot, along = knot.astype(int).clip(max=len(biases) - 2), along[:, None]
        terms = [(poses[:, :2], 1.0), (biases[knot], 1 - along), (biases[knot + 1], along)]
        priors.combine(terms, known.positions[:, :2], known.gps_noise * each_second[:, None])
        kept = np.exp(-_BIAS_INTERVAL / uncertainty.GPS_CORRELATION_TIME)
        priors.add(biases[0], 0, known.gps_error)
        priors.combine([(biases[1:], 1.0), (biases[:-1], -kept)], 0, known.gps_error * np.sqrt(1 - kept**2))

        heights, gaps = known.positions[:, Z], np.maximum(np.diff(times), 1e-3)[:, None]
        noise = np.hypot(uncertainty.HEIGHT_NOISE, roughness(times, heights[:, None]))
        priors.add(poses[:, Z], heights, noise * each_second)
        if np.isnan(heights).all():
            priors.add(poses[:1, Z], 0, 0.1)
            priors.combine([(poses[1:, Z], 1.0), (poses[:-1, Z], -1.0)], 0, np.sqrt(gaps[:, 0]))
        early, late = 1 / gaps[:-1], 1 / gaps[1:]
        terms = [(poses[:-2, :3], early), (poses[1:-1, :3], -early - late), (poses[2:, :3], late)]
        priors.combine(terms, 0, uncertainty.ACCELERATION * np.sqrt((gaps[:-1] + gaps[1:]) / 2))

    def _add_ground(self, priors: Priors, known: Measurements, anchors: Array, slopes: Array | None) -> None:
        levels, tilts, steps = self.planes[:, 0], self.planes[:, 1:], np.diff(anchors, axis=0)
        lengths = np.hypot(*steps.T) + 0.01
        priors.add(levels[:1], known.level, known.level_error)
        terms = [
            (levels[1:], 1.0),
            (levels[:-1], -1.0),
            (tilts[:-1, 0], -steps[:, 0]),
            (tilts[:-1, 1], -steps[:, 1]),
        ]
        priors.combine(terms, 0, uncertainty.LEVEL_WALK * np.sqrt(lengths) * (1 if slopes is None else 3))
        slopes = np.zeros(tilts.shape) if slopes is None else slopes
        means, errors = np.nan_to_num(slopes), known.slope_error * np.where(np.isnan(slopes), 4, 1)
        kept = np.exp(-lengths / uncertainty.SLOPE_CORRELATION_LENGTH)[:, None]
        priors.add(tilts[0], means[0], errors[0])
        terms = [(tilts[1:], 1.0), (tilts[:-1], -kept)]
        priors.combine(terms, means[1:] - kept * means[:-1], errors[1:] * np.sqrt(1 - kept**2))

    def resting_states(self, known: Measurements, headings: Array, pitches: Array) -> Array:
        """States from the telemetry alone, with its gaps filled."""
        times, states = self.motion.times, np.zeros((len(self.columns), STATE))
        for column, values in (
            (0, known.positions[:, 0]),
            (1, known.positions[:, 1]),
            (Z, known.positions[:, Z]),
        ):
            if (logged := np.isfinite(values)).any():
                states[:, column] = np.interp(times, times[logged], values[logged])
        # A fitted line keeps the whole of a climb, which an average would shorten at both ends.
        states[:, Z] = smooth(times, states[:, [Z, Z]], np.ones(len(times)))[0][:, 0]
        states[:, HEADING], states[:, PITCH] = np.nan_to_num(headings), np.nan_to_num(pitches, nan=-1.0)
        states[:, LEVEL], states[:, FOCAL] = known.level, known.focal
        return states


def roughness(times: Array, values: Array) -> float:
    """The white noise of `(n, k)` values of a smooth path, from their third differences a second apart."""
    lag = float(np.clip((times[-1] - times[0]) / 5, _MIN_INTERVAL, 1))
    starts = times[times + 3 * lag <= times[-1]]
    taps = (interpolate(times, values, starts + lag * index) for index in range(4))
    differences = sum(weight * tap for weight, tap in zip((1, -3, 3, -1), taps, strict=True))
    sizes = np.abs(differences)[np.isfinite(differences)]
    return float(np.median(sizes) / 0.6745 / np.sqrt(20)) if len(sizes) else 0.0
