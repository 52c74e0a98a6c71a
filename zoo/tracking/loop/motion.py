"""Motion models of the subject. A `loop.motion` node is one of these."""

from collections import deque
from typing import Protocol

import numpy as np

from zoo.structures.boxes import Array
from zoo.validation import check_integer, check_number


class Motion(Protocol):
    """Filters the subject's centre, in pixels."""

    def start(self, centre: Array) -> None:
        """The subject is at `centre`, and its velocity is unknown."""

    def predict(self, elapsed: float, warp: Array | None = None) -> Array:
        """The centre `elapsed` seconds on. `warp`, `(2, 3)`, is how the camera moved the image."""

    def correct(self, centre: Array) -> Array:
        """The subject was seen at `centre`. Returns the filtered centre."""


class ConstantVelocity:
    """A Kalman filter on real time steps, alike for both axes.

    `agility` is the process noise: the acceleration's spectral density over the measurement variance. It
    has no unit of length, and one value serves subjects of every size.
    """

    def __init__(self, agility: float = 500) -> None:
        check_number("loop.motion.agility", agility, 1e-6, 1e12)
        self.agility = agility

    def start(self, centre: Array) -> None:
        self._state = np.stack([centre, np.zeros(2)])  # rows: position and velocity; columns: x and y
        self._covariance = np.diag([1, self.agility])

    def predict(self, elapsed: float, warp: Array | None = None) -> Array:
        step = np.array([[1, elapsed], [0, 1]])
        noise = self.agility * np.array([[elapsed**3 / 3, elapsed**2 / 2], [elapsed**2 / 2, elapsed]])
        self._state, self._covariance = step @ self._state, step @ self._covariance @ step.T + noise
        if warp is not None:
            self._state = self._state @ warp[:, :2].T + [warp[:, 2], (0, 0)]
        return self._state[0].copy()

    def correct(self, centre: Array) -> Array:
        gain = self._covariance[:, 0] / (self._covariance[0, 0] + 1)
        self._state = self._state + np.outer(gain, centre - self._state[0])
        self._covariance = self._covariance - np.outer(gain, self._covariance[0])
        return self._state[0].copy()


class PaperKalman:
    """Equations 6 to 10: eight states, a step per frame, and the mean velocity of the last `history` frames.

    Equation 9 chains four integrators, so without measurements the error grows with the cube of time.
    """

    def __init__(self, history: int = 7, process_noise: float = 0.01, measurement_noise: float = 1.0) -> None:
        history = check_integer("loop.motion.history", history, 2, 1000)
        check_number("loop.motion.process_noise", process_noise, 0, 1e9)
        check_number("loop.motion.measurement_noise", measurement_noise, 1e-9, 1e9)
        self.process_noise, self.measurement_noise = process_noise, measurement_noise
        self._trajectory: deque[Array] = deque(maxlen=history)
        self._step = np.eye(4) + np.eye(4, k=1)  # the two axes do not mix, so each is a column of the state

    def start(self, centre: Array) -> None:
        self._state, self._covariance = np.vstack([centre, np.zeros((3, 2))]), np.eye(4)
        self._trajectory.clear()
        self._trajectory.append(centre)

    def predict(self, elapsed: float, warp: Array | None = None) -> Array:
        self._state = self._step @ self._state
        self._covariance = self._step @ self._covariance @ self._step.T + self.process_noise * np.eye(4)
        if warp is not None:
            self._state = self._state @ warp[:, :2].T
            self._state[0] += warp[:, 2]
            for index in range(len(self._trajectory)):
                self._trajectory[index] = warp @ (*self._trajectory[index], 1)
        self._trajectory.append(np.full(2, np.nan))  # a frame counts as missed until it is corrected
        return self._state[0].copy()

    def correct(self, centre: Array) -> Array:
        gain = self._covariance[:, 0] / (self._covariance[0, 0] + self.measurement_noise)
        self._state = self._state + np.outer(gain, centre - self._state[0])
        self._covariance = self._covariance - np.outer(gain, self._covariance[0])
        self._trajectory[-1] = centre
        seen = np.flatnonzero(np.isfinite(np.array(self._trajectory)[:, 0]))
        if len(seen) > 1:
            self._state[1] = (centre - self._trajectory[seen[0]]) / (seen[-1] - seen[0])
        return self._state[0].copy()
