"""Where the subject is going: a Kalman filter on rays or points, and a B-spline through its recent past."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import BSpline

from zoo.flight.triangulation import Rays
from zoo.structures.boxes import Array


class Kalman:
    """Constant velocity. `agility` is how far the velocity wanders in a second, in m/s, along x, y and z.

    It starts at rest, give or take `speed`.
    """

    def __init__(
        self, time: float, point: Array, covariance: Array, agility: ArrayLike, speed: ArrayLike
    ) -> None:
        self.time, self._wander = time, np.diag(np.broadcast_to(np.square(agility), 3))
        self.state = np.concatenate([point, np.zeros(3)])
        self.covariance = np.zeros((6, 6))
        self.covariance[:3, :3], self.covariance[3:, 3:] = covariance, np.eye(3) * np.square(speed)

    @property
    def point(self) -> Array:
        """The estimated position."""
        return self.state[:3]

    @property
    def velocity(self) -> Array:
        """The estimated velocity."""
        return self.state[3:]

    def advance(self, time: float) -> None:
        """Predict the state at a later time."""
        step, self.time = time - self.time, time
        move = np.eye(6) + step * np.eye(6, k=3)
        spread = np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])
        self.state = move @ self.state
        noise = (spread[:, None, :, None] * self._wander[None, :, None]).reshape(6, 6)
        self.covariance = move @ self.covariance @ move.T + noise

    def surprise(self, point: Array, covariance: Array) -> float:
        """How many standard deviations a measured point lies from the prediction."""
        miss = point - self.point
        return float(np.sqrt(miss @ np.linalg.solve(self.covariance[:3, :3] + covariance, miss)))

    def see_point(self, point: Array, covariance: Array) -> None:
        """Take in a measured position."""
        information = np.linalg.inv(covariance).astype(float)
        self._correct(information, information @ (point - self.point))

    def see_height(self, height: float, noise: float) -> None:
        """Take in a measure of z alone."""
        information = np.diag([0, 0, 1 / (noise**2 + 1e-6)])
        self._correct(information, information[2] * (height - self.point[2]))

    def see_rays(self, rays: Rays, gate: float) -> NDArray[np.bool_]:
        """Take in one moment's rays that pass within `gate` standard deviations. Returns which did."""
        (misses,), (variances,) = rays.misses(self.point[None])
        passed = np.isfinite(misses)
        for index in np.flatnonzero(passed):
            direction = rays.directions[0, index]
            across = np.eye(3) - np.outer(direction, direction)
            miss = across @ (rays.origins[0, index] - self.point)
            spread = across @ self.covariance[:3, :3] @ across + variances[index] * np.eye(3)
            passed[index] = miss @ np.linalg.solve(spread, miss) < gate**2
        (matrix,), (vector,) = rays.normal_equations(np.where(passed, 1 / variances, 0)[None])
        self._correct(matrix, vector - matrix @ self.point)
        return passed

    def _correct(self, information: Array, pull: Array) -> None:
        # In this form the information may be singular, as a single ray's is.
        gain = self.covariance[:, :3] @ np.linalg.inv(np.eye(3) + information @ self.covariance[:3, :3])
        self.state = self.state + gain @ pull
        covariance = self.covariance - gain @ information @ self.covariance[:3]
        self.covariance = (covariance + covariance.T) / 2


def spline_basis(shares: Array, controls: int, degree: int) -> Array:
    """Equation 29's `(len(shares), controls)` basis of a clamped, uniform B-spline over 0 to 1."""
    knots = np.pad(np.linspace(0, 1, controls - degree + 1), degree, "edge")
    return BSpline.design_matrix(shares, knots, degree).toarray()


def spline_velocity(times: Array, points: Array) -> Array:
    """The velocity at the end of a quadratic B-spline of two spans, fitted to three or more points."""
    span, controls = times[-1] - times[0], 4 if len(times) >= 8 else 3
    fitted = np.linalg.lstsq(spline_basis((times - times[0]) / span, controls, 2), points - points[-1])[0]
    return 2 * (controls - 2) * (fitted[-1] - fitted[-2]) / span
