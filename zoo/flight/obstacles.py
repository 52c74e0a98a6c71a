"""The map: solid triangles, from a mesh or an occupancy grid, with exact sight lines and distances."""

from typing import Self

import numpy as np
import trimesh
from numpy.typing import ArrayLike, NDArray

from zoo.flight.cameras import unit
from zoo.structures.boxes import Array

GROUND = 0.05
"""Triangles that rise no higher are the ground."""


class Obstacles:
    """`(n, 3, 3)` triangles. There may be none."""

    def __init__(self, triangles: ArrayLike) -> None:
        corners = np.asarray(triangles, dtype=float).reshape(-1, 3, 3)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        solid = np.linalg.norm(normals, axis=1) > 1e-12
        self.triangles, self.normals = corners[solid], unit(normals[solid])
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
        """Equation 17: how far `(..., 3)` unit rays go, and which triangle they hit, or infinity and -1."""
        origins, directions = np.broadcast_arrays(origins, directions)
        shape, origins, directions = origins.shape[:-1], origins.reshape(-1, 3), directions.reshape(-1, 3)
        distances, hits = np.full(len(origins), np.inf), np.full(len(origins), -1)
        if len(self.triangles) and len(origins):
            hits = self._caster.intersects_first(origins, directions)
            some = np.flatnonzero(hits >= 0)
            normals = self.normals[hits[some]]
            height = np.einsum("ij,ij->i", normals, self.triangles[hits[some], 0] - origins[some])
            slope = np.einsum("ij,ij->i", normals, directions[some])
            distances[some] = np.abs(height) / np.maximum(np.abs(slope), 1e-12)
        return distances.reshape(shape), hits.reshape(shape)

    def visible(self, starts: Array, ends: Array) -> NDArray[np.bool_]:
        """Equation 16: which segments touch no obstacle. Shapes broadcast."""
        offsets = ends - starts
        return self.cast(starts, unit(offsets))[0] >= np.linalg.norm(offsets, axis=-1)

    def distances(self, points: Array, reach: float) -> Array:
        """How far `(n, 3)` points that lie close together are from the nearest surface, up to `reach`."""
        found = np.full(len(points), float(reach))
        if not len(self.triangles):
            return found
        box = np.concatenate([points.min(axis=0) - reach, points.max(axis=0) + reach])
        nearby = np.fromiter(self._tree.intersection(box), int)
        for some in np.split(nearby, range(4096, len(nearby), 4096)):
            within = (points[:, None] > self._low[some] - reach) & (
                points[:, None] < self._high[some] + reach
            )
            point, triangle = np.nonzero(within.all(axis=-1))
            if len(point):
                closest = trimesh.triangles.closest_point(self.triangles[some[triangle]], points[point])
                np.minimum.at(found, point, np.linalg.norm(closest - points[point], axis=1))
        return found

    def contains(self, point: Array) -> bool:
        """Whether a point is inside a solid, by its winding number, which bears overlaps and small holes."""
        a, b, c = unit(self.triangles - point).swapaxes(0, 1)
        angles = np.arctan2((a * np.cross(b, c)).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1))
        # A sheet of ground takes half a turn off the number of every point above it.
        sheet = (self._high[:, 2] <= GROUND) & (self.normals[:, 2] > 0)
        return bool(max(abs(angles.sum()), abs(angles[~sheet].sum())) / (2 * np.pi) > 0.55)
