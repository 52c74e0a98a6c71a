"""The obstacle map: triangles from a mesh or an occupancy grid, with exact ray casts and distances."""

from typing import Self

import numpy as np
import trimesh
from numpy.typing import ArrayLike, NDArray

from zoo.flight.cameras import unit
from zoo.structures.boxes import Array

GROUND = 0.05
"""Triangles no higher than this, in metres, count as ground."""


class Obstacles:
    """A set of `(n, 3, 3)` triangles, which may be empty."""

    def __init__(self, triangles: ArrayLike) -> None:
        corners = np.asarray(triangles, dtype=float).reshape(-1, 3, 3)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        nondegenerate = np.linalg.norm(normals, axis=1) > 1e-12
        self.triangles, self.normals = corners[nondegenerate], unit(normals[nondegenerate])
        self._low, self._high = self.triangles.min(axis=1), self.triangles.max(axis=1)
        if len(self.triangles):
            mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(self.triangles), process=False)
            self._caster, self._tree = mesh.ray, mesh.triangles_tree

    @classmethod
    def from_grid(cls, occupied: ArrayLike, resolution: float, origin: ArrayLike = (0, 0, 0)) -> Self:
        """The outer faces of the occupied cells of an `(x, y, z)` grid whose lowest corner is `origin`."""
        cells, triangles = np.pad(np.asarray(occupied, dtype=bool), 1).astype(np.int8), []
        for axis in range(3):
            along, u, v = np.roll(np.eye(3), -axis, axis=0)
            square, steps = np.array([[0 * u, u, u + v], [0 * u, u + v, v]]), np.diff(cells, axis=axis)
            for sign in (1, -1):
                corners = np.argwhere(steps == -sign) - 1 + along
                triangles.append((corners[:, None, None] + square[:, ::sign]).reshape(-1, 3, 3))
        return cls(np.concatenate(triangles) * resolution + np.asarray(origin))

    def cast(self, origins: Array, directions: Array) -> tuple[Array, NDArray[np.int64]]:
        """Equation 17: each `(..., 3)` unit ray's hit distance and triangle; infinity and -1 for none."""
        origins, directions = np.broadcast_arrays(origins, directions)
        shape, origins, directions = origins.shape[:-1], origins.reshape(-1, 3), directions.reshape(-1, 3)
        distances, hits = np.full(len(origins), np.inf), np.full(len(origins), -1)
        if len(self.triangles) and len(origins):
            hits = self._caster.intersects_first(origins, directions)
            hit = np.flatnonzero(hits >= 0)
            normals = self.normals[hits[hit]]
            height = np.einsum("ij,ij->i", normals, self.triangles[hits[hit], 0] - origins[hit])
            slope = np.einsum("ij,ij->i", normals, directions[hit])
            distances[hit] = np.abs(height) / np.maximum(np.abs(slope), 1e-12)
        return distances.reshape(shape), hits.reshape(shape)

    def visible(self, starts: Array, ends: Array) -> NDArray[np.bool_]:
        """Equation 16: which segments touch no obstacle. Shapes broadcast."""
        offsets = ends - starts
        return self.cast(starts, unit(offsets))[0] >= np.linalg.norm(offsets, axis=-1)

    def distances(self, points: Array, max_distance: float) -> Array:
        """Distances from `(n, 3)` clustered points to the nearest surface, capped at `max_distance`."""
        nearest = np.full(len(points), float(max_distance))
        if not len(self.triangles):
            return nearest
        box = np.concatenate([points.min(axis=0) - max_distance, points.max(axis=0) + max_distance])
        nearby = np.fromiter(self._tree.intersection(box), int)
        for batch in np.split(nearby, range(4096, len(nearby), 4096)):
            within = (points[:, None] > self._low[batch] - max_distance) & (
                points[:, None] < self._high[batch] + max_distance
            )
            point, triangle = np.nonzero(within.all(axis=-1))
            if len(point):
                closest = trimesh.triangles.closest_point(self.triangles[batch[triangle]], points[point])
                np.minimum.at(nearest, point, np.linalg.norm(closest - points[point], axis=1))
        return nearest

    def contains(self, point: Array) -> bool:
        """Whether a point is inside a solid, by winding number, which tolerates overlaps and small holes."""
        a, b, c = unit(self.triangles - point).swapaxes(0, 1)
        angles = np.arctan2((a * np.cross(b, c)).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1))
        # A ground plane subtracts 0.5 from the winding number of every point above it.
        ground_plane = (self._high[:, 2] <= GROUND) & (self.normals[:, 2] > 0)
        return bool(max(abs(angles.sum()), abs(angles[~ground_plane].sum())) / (2 * np.pi) > 0.55)
