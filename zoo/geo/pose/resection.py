"""One view's pose from two or more pixels whose positions are known."""

import numpy as np
from scipy.optimize import least_squares

from zoo.errors import InputError
from zoo.geo.camera import ANGLES, FOCAL, HEADING, LEVEL, PITCH, STATE, X, Y, Z, rays, rotations
from zoo.structures.boxes import Array

POINT_ERROR = 1.0
"""Metres: a position that is read from a map."""
_FREE = [X, Y, HEADING, PITCH, FOCAL, LEVEL]
_MAX_COST = 12.0


def resect(mean: Array, errors: Array, points: Array, places: Array) -> tuple[Array, Array]:
    """The state and its errors, from their prior and normalised `points` at `places` on level ground."""

    def state_of(values: Array) -> Array:
        state = mean.copy()
        state[_FREE] = values
        return state

    def residuals(values: Array) -> Array:
        state = state_of(values)
        offsets = np.column_stack([places - state[:2], np.full(len(places), state[LEVEL] - state[Z])])
        seen = offsets @ rotations(state[ANGLES])
        directions = np.column_stack([points, np.full(len(points), np.exp(state[FOCAL]))])
        directions *= (np.linalg.norm(seen, axis=1) / np.linalg.norm(directions, axis=1))[:, None]
        return np.concatenate([(seen - directions).ravel() / POINT_ERROR, ((state - mean) / errors)[_FREE]])

    fits = []
    for pitch in np.radians([-85, -60, -35, -15]):
        start = mean.copy()
        start[[HEADING, PITCH]] = 0, pitch
        directions = rays(start[None], points[None])[0]
        cast = (directions[:, :2] @ [1, 1j]) / np.maximum(-directions[:, 2], 0.02)
        start[HEADING] = np.angle(np.vdot(places @ [1, 1j], cast - cast.mean()))
        start[HEADING] += 2 * np.pi * np.round((mean[HEADING] - start[HEADING]) / (2 * np.pi))
        fits.append(least_squares(residuals, start[_FREE], x_scale="jac"))
    best = min(fits, key=lambda fit: fit.cost)
    state, found = state_of(best.x), np.zeros(STATE)
    if best.cost > _MAX_COST + len(points) or state[LEVEL] >= state[Z]:
        raise InputError(
            "the ground points do not fit the drone's position and height; "
            "check that each is X,Y,LATITUDE,LONGITUDE"
        )
    found[_FREE] = np.sqrt(np.linalg.inv(best.jac.T @ best.jac).diagonal())
    return state, found
