"""Motion prediction: a Kalman filter on rays or points, and a B-spline through recent positions."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import BSpline

from zoo.flight.triangulation import Rays
from zoo.structures.boxes import Array


class ConstantVelocityKalman:
    """A constant-velocity Kalman filter in 3D.

    `process_noise` is the standard deviation of the velocity's change over one second, in m/s, along x, y
    and z. The initial velocity is zero, with the standard deviation `velocity_std`.
    """

    def __init__(
        self, time: float, point: Array, covariance: Array, process_noise: ArrayLike, velocity_std: ArrayLike
    ) -> None:
        self.time, self._noise_density = time, np.diag(np.broadcast_to(np.square(process_noise), 3))
        self.state = np.concatenate([point, np.zeros(3)])
        self.covariance = np.zeros((6, 6))
        self.covariance[:3, :3], self.covariance[3:, 3:] = covariance, np.eye(3) * np.square(velocity_std)

    @property
    def point(self) -> Array:
        """The estimated position."""
        return self.state[:3]

    @property
    def velocity(self) -> Array:
        """The estimated velocity."""
        return self.state[3:]

    def predict(self, time: float) -> None:
        """Predict the state at a later time."""
        step, self.time = time - self.time, time
        transition = np.eye(6) + step * np.eye(6, k=3)
        block = np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])
        self.state = transition @ self.state
        noise = (block[:, None, :, None] * self._noise_density[None, :, None]).reshape(6, 6)
        self.covariance = transition @ self.covariance @ transition.T + noise

    def mahalanobis(self, point: Array, covariance: Array) -> float:
        """The Mahalanobis distance of a measured point from the prediction."""
        residual = point - self.point
        return float(np.sqrt(residual @ np.linalg.solve(self.covariance[:3, :3] + covariance, residual)))

    def update_point(self, point: Array, covariance: Array) -> None:
        """Update with a measured position."""
        information = np.linalg.inv(covariance).astype(float)
        self._correct(information, information @ (point - self.point))

    def update_height(self, height: float, noise: float) -> None:
        """Update with a measurement of z alone."""
        information = np.diag([0, 0, 1 / (noise**2 + 1e-6)])
        self._correct(information, information[2] * (height - self.point[2]))

    def update_rays(self, rays: Rays, gate: float) -> NDArray[np.bool_]:
        """Update with one timestamp's rays that pass within `gate` standard deviations. Returns which."""
        (residuals,), (variances,) = rays.residuals(self.point[None])
        passed = np.isfinite(residuals)
        for index in np.flatnonzero(passed):
            direction = rays.directions[0, index]
            projector = np.eye(3) - np.outer(direction, direction)
            residual = projector @ (rays.origins[0, index] - self.point)
            innovation_covariance = projector @ self.covariance[:3, :3] @ projector + variances[
                index
            ] * np.eye(3)
            passed[index] = residual @ np.linalg.solve(innovation_covariance, residual) < gate**2
        (matrix,), (vector,) = rays.normal_equations(np.where(passed, 1 / variances, 0)[None])
        self._correct(matrix, vector - matrix @ self.point)
        return passed

    def _correct(self, information: Array, information_vector: Array) -> None:
        # This form allows a singular information matrix, such as a single ray's.
        gain = self.covariance[:, :3] @ np.linalg.inv(np.eye(3) + information @ self.covariance[:3, :3])
        self.state = self.state + gain @ information_vector
        covariance = self.covariance - gain @ information @ self.covariance[:3]
        self.covariance = (covariance + covariance.T) / 2


def spline_basis(fractions: Array, controls: int, degree: int) -> Array:
    """Equation 29's `(len(shares), controls)` basis of a clamped, uniform B-spline over 0 to 1."""
    knots = np.pad(np.linspace(0, 1, controls - degree + 1), degree, "edge")
    return BSpline.design_matrix(fractions, knots, degree).toarray()


def spline_velocity(times: Array, points: Array) -> Array:
    """The velocity at the end of a quadratic B-spline of two spans, fitted to three or more points."""
    span, controls = times[-1] - times[0], 4 if len(times) >= 8 else 3
    fitted = np.linalg.lstsq(spline_basis((times - times[0]) / span, controls, 2), points - points[-1])[0]
    return 2 * (controls - 2) * (fitted[-1] - fitted[-2]) / span
