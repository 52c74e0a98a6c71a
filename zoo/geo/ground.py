"""Where image points lie on the ground, and how well that is known."""

from dataclasses import dataclass

import numpy as np

from zoo.flight.cameras import unit
from zoo.geo.camera import FOCAL, HEADING, LEVEL, PITCH, ROLL, SLOPE_X, SLOPE_Y, STATE, Views, Z, rays
from zoo.geo.terrain import Terrain
from zoo.structures.boxes import Array

MIN_DEPRESSION = np.radians(5)
"""A ray that is closer to the horizon has no position."""
MIN_HEIGHT = 1.0
_ROUGHNESS = 0.5  # metres: kerbs and ditches, and the height of the point that a box marks
_GAP_SLOPE = 0.2  # how fast the ground may depart from a terrain model's edge
_STEP = 1e-5


@dataclass(frozen=True)
class Surface:
    """A terrain model, and the elevation in it of the views' z = 0."""

    terrain: Terrain
    datum: float
    datum_error: float


@dataclass(frozen=True)
class GroundPositions:
    """`(n, 2)` metres east and north, and the radius that holds each with 95% probability. NaN for none."""

    points: Array
    errors: Array


def footing(boxes: Array, pitches: Array) -> Array:
    """The pixel at which each box's object stands: its centre from above, its feet from the side."""
    pitches = np.nan_to_num(pitches)
    # A footprint that is as deep as it is wide explains this much of a box's height. The rest is upright.
    upright = np.maximum(boxes[:, 3] - boxes[:, 2] * np.abs(np.sin(pitches)), 0)
    return boxes[:, :2] + boxes[:, 2:] / 2 + np.outer(upright / 2 * np.cos(pitches) ** 2, (0, 1))


def on_plane(states: Array, points: Array) -> Array:
    """Where the rays of `(n, k, 2)` normalised points meet each view's ground plane, as `(n, k, 3)`."""
    directions = rays(states, points)
    descent = (directions[..., :2] * states[:, None, SLOPE_X:]).sum(axis=-1) - directions[..., 2]
    lengths = (states[:, Z] - states[:, LEVEL])[:, None] / np.where(descent > 0, descent, np.nan)
    return states[:, None, :3] + lengths[..., None] * directions


def cast(views: Views, points: Array, surface: Surface | None = None) -> GroundPositions:
    """Cast one normalised point from each view, to its ground plane or to a terrain model."""
    states, errors = views.states, views.errors()
    directions = unit(rays(states, points[:, None])[:, 0])
    slopes = np.zeros((len(views), 2)) if surface else states[:, SLOPE_X:]
    descent = np.minimum(-directions[:, 2], (directions[:, :2] * slopes).sum(axis=1) - directions[:, 2])
    usable = descent > np.sin(np.maximum(MIN_DEPRESSION, 3 * errors[:, PITCH]).clip(max=np.pi / 2))
    usable &= np.isfinite(states[:, :3]).all(axis=1)
    if surface is None:
        usable &= states[:, Z] - states[:, LEVEL] >= MIN_HEIGHT
    else:
        usable &= np.isfinite(surface.datum)
    hits, covariances = np.full((len(views), 2), np.nan), np.full((len(views), 2, 2), np.nan)
    arguments = views[usable], points[usable], directions[usable]
    hits[usable], covariances[usable] = _to_terrain(*arguments, surface) if surface else _to_plane(*arguments)
    radii = error_radius(covariances)
    hits[np.isnan(radii)] = np.nan
    return GroundPositions(hits, radii)


def error_radius(covariances: Array) -> Array:
    """The radius that holds 95% of each of `(n, 2, 2)` Gaussians, to within 1%."""
    xx, xy, yy = covariances[:, 0, 0], covariances[:, 0, 1], covariances[:, 1, 1]
    major = (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)
    ratio = np.sqrt(np.maximum(xx + yy - major, 0) / np.maximum(major, 1e-12))
    return np.sqrt(major) * (1.96 + 0.488 * ratio**3)  # exact for a line and for a circle


def _to_plane(views: Views, points: Array, directions: Array) -> tuple[Array, Array]:
    hits, jacobians = _linearised(views.states, points)
    covariances = jacobians @ views.covariances @ jacobians.transpose(0, 2, 1)
    return hits, covariances + _outer(jacobians[..., LEVEL] * _ROUGHNESS)


def _to_terrain(views: Views, points: Array, directions: Array, surface: Surface) -> tuple[Array, Array]:
    terrain, origins = surface.terrain, views.states[:, :3] + (0, 0, surface.datum)
    hits = terrain.intersect(origins, directions)
    level = views.states.copy()
    level[:, LEVEL], level[:, SLOPE_X:] = hits[:, 2] - surface.datum, 0
    jacobians = _linearised(level, points)[1][..., : FOCAL + 1]
    covariances = jacobians @ views.covariances[:, : FOCAL + 1, : FOCAL + 1] @ jacobians.transpose(0, 2, 1)
    known = np.nan_to_num(hits[:, :2])
    vertical = np.sqrt(surface.datum_error**2 + _ROUGHNESS**2 + (_GAP_SLOPE * terrain.gap(known)) ** 2)
    covariances += _outer(jacobians[..., Z] * vertical[:, None])
    # Over a slope or an edge the error is not linear. So the ray is cast again, displaced by one standard
    # deviation each way along each axis of its error on level ground, as in the unscented transform.
    variances, axes = np.linalg.eigh(np.nan_to_num(covariances))
    result = 0 * covariances
    for axis in range(2):
        shift = np.pad(axes[..., axis] * np.sqrt(variances[:, axis, None].clip(0)), ((0, 0), (0, 1)))
        for displaced in (origins + shift, origins - shift):
            result += _outer((terrain.intersect(displaced, directions) - hits)[:, :2]) / 2
    return hits[:, :2], result


def _linearised(states: Array, points: Array) -> tuple[Array, Array]:
    """The `(n, 2)` points on the views' planes, and their `(n, 2, STATE)` Jacobians."""
    hits = on_plane(states, points[:, None])[:, 0, :2]
    jacobians = np.zeros((len(states), 2, STATE))
    jacobians[:, :, :2] = np.eye(2)
    for column in (Z, HEADING, PITCH, ROLL, FOCAL, SLOPE_X, SLOPE_Y):
        moved = on_plane(states + _STEP * np.eye(STATE)[column], points[:, None])[:, 0, :2]
        jacobians[..., column] = (moved - hits) / _STEP
    jacobians[..., LEVEL] = -jacobians[..., Z]
    return hits, jacobians


def _outer(vectors: Array) -> Array:
    return vectors[:, :, None] * vectors[:, None]
