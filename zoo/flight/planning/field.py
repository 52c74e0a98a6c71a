"""An approximate distance field on a voxel grid, for costs only. The safety check does not use it."""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from zoo.errors import InputError
from zoo.flight.limits import Limits
from zoo.flight.obstacles import GROUND, Obstacles
from zoo.structures.boxes import Array

MAX_CELLS = 2**30
kernel = numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")


class DistanceField(NamedTuple):
    """A truncated distance field.

    `proximity` is 255 on a surface and 0 from `max_distance` on, so untouched free space takes no memory.
    """

    proximity: NDArray[np.uint8]
    origin: tuple[float, float, float]
    cell: float
    max_distance: float

    def at(self, points: Array) -> Array:
        """The distances of `(..., 3)` points, up to `max_distance`."""
        return _distances_at(self, np.ascontiguousarray(points).reshape(-1, 3)).reshape(points.shape[:-1])

    def gradient(self, points: Array) -> Array:
        """The distance's gradient at `(..., 3)` points."""
        steps, points = self.cell * np.eye(3), points[..., None, :]
        return (self.at(points + steps) - self.at(points - steps)) / (2 * self.cell)


def distance_field(obstacles: Obstacles, limits: Limits) -> DistanceField:
    """The distance field of all obstacles between the ground and the maximum altitude."""
    cell, max_distance = max(0.25, limits.clearance / 2), limits.clearance + 1.5
    heights = obstacles.triangles[..., 2]
    # A ground mesh is below every drone, and would only make the subject appear close to an obstacle.
    kept = heights.max(axis=1) > max(0.0, min(GROUND, limits.min_altitude - max_distance))
    triangles, normals = obstacles.triangles[kept], obstacles.normals[kept]
    corners = triangles.reshape(-1, 3) if len(triangles) else np.zeros((1, 3))
    low, high = corners.min(axis=0) - max_distance, corners.max(axis=0) + max_distance
    low[2], high[2] = -cell, np.clip(high[2], 0, limits.max_altitude + max_distance)
    shape = np.ceil((high - low) / cell) + 2
    if shape.prod() > MAX_CELLS:
        size = " × ".join(f"{side:.0f}" for side in high - low)
        raise InputError(
            f"the map spans {size} m, over the limit of {MAX_CELLS * cell**3:.2g} m³; crop it, and use metres"
        )
    field = DistanceField(
        np.zeros(shape.astype(int), np.uint8), tuple(low.tolist()), float(cell), float(max_distance)
    )
    _rasterise(field.proximity, (triangles - low) / cell, normals, max_distance / cell)
    return field


@kernel
def distance_at(field: Any, x: float, y: float, z: float) -> float:
    """One point's distance, by trilinear interpolation."""
    grid = field.proximity
    x, y, z = (x - field.origin[0]) / field.cell, (y - field.origin[1]) / field.cell, z - field.origin[2]
    z /= field.cell
    if not (0 <= x < grid.shape[0] - 1 and 0 <= y < grid.shape[1] - 1 and 0 <= z < grid.shape[2] - 1):
        return field.max_distance
    i, j, k = int(x), int(y), int(z)
    x, y, z = x - i, y - j, z - k
    total = 0.0
    for a in range(2):
        for b in range(2):
            column = (1 - z) * grid[i + a, j + b, k] + z * grid[i + a, j + b, k + 1]
            total += (x if a else 1 - x) * (y if b else 1 - y) * column
    return field.max_distance * (1 - total / 255)


@kernel
def _distances_at(field: Any, points: Any) -> Any:
    found = np.empty(len(points))
    for i in range(len(points)):
        found[i] = distance_at(field, points[i, 0], points[i, 1], points[i, 2])
    return found


@kernel
def _to_triangle(corners: Any, normal: Any, x: float, y: float, z: float) -> float:
    """The squared distance to the nearest edge, or -1 for a point straight over the triangle."""
    minimum, over = np.inf, True
    for edge in range(3):
        end = (edge + 1) % 3
        px, py, pz = x - corners[edge, 0], y - corners[edge, 1], z - corners[edge, 2]
        ex, ey = corners[end, 0] - corners[edge, 0], corners[end, 1] - corners[edge, 1]
        ez = corners[end, 2] - corners[edge, 2]
        if normal[0] * (ey * pz - ez * py) + normal[1] * (ez * px - ex * pz) < normal[2] * (
            ey * px - ex * py
        ):
            fraction = min(1.0, max(0.0, (px * ex + py * ey + pz * ez) / (ex * ex + ey * ey + ez * ez)))
            minimum = min(
                minimum, (px - fraction * ex) ** 2 + (py - fraction * ey) ** 2 + (pz - fraction * ez) ** 2
            )
            over = False
    return -1.0 if over else minimum


@kernel
def _span(corners: Any, axis: int, max_distance: float, size: int) -> tuple[int, int]:
    a, b, c = corners[0, axis], corners[1, axis], corners[2, axis]
    return max(0, int(min(a, b, c) - max_distance) + 1), min(size, int(max(a, b, c) + max_distance) + 1)


@kernel
def _rasterise(grid: Any, triangles: Any, normals: Any, max_distance: float) -> None:
    """Raise the proximity values around each triangle. All lengths are in cells."""
    for index in range(len(triangles)):
        corners, normal = triangles[index], normals[index]
        plane_offset = normal[0] * corners[0, 0] + normal[1] * corners[0, 1] + normal[2] * corners[0, 2]
        ys = _span(corners, 1, max_distance, grid.shape[1])
        zs = _span(corners, 2, max_distance, grid.shape[2])
        for i in range(*_span(corners, 0, max_distance, grid.shape[0])):
            for j in range(*ys):
                for k in range(*zs):
                    known = max_distance * (1 - grid[i, j, k] / 255)
                    height = abs(normal[0] * i + normal[1] * j + normal[2] * k - plane_offset)
                    if height < known:
                        square = _to_triangle(corners, normal, i, j, k)
                        found = height if square < 0 else math.sqrt(square)
                        if found < known:
                            grid[i, j, k] = int(255.5 - 255 * found / max_distance)
