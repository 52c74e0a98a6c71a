"""Checks a flight from its log and the raw map. It shares no code with the planner or the sensors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import trimesh
from numpy.typing import NDArray

from zoo.structures.boxes import Array

_BATCH = 64


@dataclass(frozen=True)
class FlightLog:
    """`drones.csv` as arrays, beside the subject's true `(times, 3)` positions."""

    times: Array
    positions: Array
    """`(times, drones, 3)`"""
    angles: Array
    """`(times, drones, 2)`: yaw and pitch."""
    subject: Array


def _mesh(triangles: Array) -> trimesh.Trimesh:
    return trimesh.Trimesh(
        triangles.reshape(-1, 3), np.arange(triangles.size // 3).reshape(-1, 3), process=False
    )


def check_limits(log: FlightLog, triangles: Array, limits: Mapping[str, float]) -> dict[str, dict[str, Any]]:
    """For each limit: its value, the flight's worst value, and at how many timestamps it was violated."""
    steps = np.diff(log.times)[:, None, None]
    velocities = np.diff(log.positions, axis=0) / steps
    first, second = np.triu_indices(log.positions.shape[1], 1)
    clearance = np.zeros((len(log.times), 0))
    if len(triangles):
        mesh, points = _mesh(triangles), log.positions.reshape(-1, 3)
        batches = np.split(points, range(_BATCH, len(points), _BATCH))
        found = [trimesh.proximity.closest_point(mesh, batch)[1] for batch in batches]
        clearance = np.concatenate(found).reshape(len(log.times), -1)
    floors = {
        "clearance": clearance,
        "separation": np.linalg.norm(log.positions[:, first] - log.positions[:, second], axis=-1),
        "closest": np.linalg.norm(log.positions - log.subject[:, None], axis=-1),
        "min_altitude": log.positions[..., 2],
    }
    ceilings = {
        "max_altitude": log.positions[..., 2],
        "speed": np.linalg.norm(velocities, axis=-1),
        "acceleration": np.linalg.norm(2 * np.diff(velocities, axis=0) / (steps[1:] + steps[:-1]), axis=-1),
        "turn_degrees": np.degrees(np.abs(np.diff(log.angles, axis=0) / steps)).max(axis=-1),
    }
    checks = {}
    for sign, measures in ((-1, floors), (1, ceilings)):
        for name, values in measures.items():
            worst = float(sign * (sign * values).max()) if values.size else None
            breaches = int((~(sign * values <= sign * limits[name])).any(axis=1).sum())
            checks[name] = {"limit": limits[name], "worst": worst, "breaches": breaches}
    return checks


def pixels(log: FlightLog, camera: Mapping[str, float]) -> Array:
    """`(times, drones, 2)`: where the subject lies in each image's plane; `NaN` behind a camera."""
    x, y, z = np.moveaxis(log.subject[:, None] - log.positions, -1, 0)
    yaw, pitch = np.moveaxis(log.angles, -1, 0)
    ahead, right = x * np.cos(yaw) + y * np.sin(yaw), x * np.sin(yaw) - y * np.cos(yaw)
    depth, down = ahead * np.cos(pitch) + z * np.sin(pitch), ahead * np.sin(pitch) - z * np.cos(pitch)
    scale = (
        camera["width"]
        / 2
        / np.tan(np.radians(camera["view_degrees"] / 2))
        / np.where(depth > 0, depth, np.nan)
    )
    return np.stack([camera["width"] / 2 + scale * right, camera["height"] / 2 + scale * down], axis=-1)


def views(log: FlightLog, triangles: Array, camera: Mapping[str, float], sight: float) -> NDArray[np.bool_]:
    """`(times, drones)`: whether the subject is in range, in the image and not hidden."""
    offsets, where = log.subject[:, None] - log.positions, pixels(log, camera)
    ranges = np.linalg.norm(offsets, axis=-1)
    seen = (ranges <= sight) & ((where >= 0) & (where <= (camera["width"], camera["height"]))).all(axis=-1)
    if len(triangles):
        tree = trimesh.triangles.bounds_tree(triangles)
        for time, drone in np.argwhere(seen):
            ends = np.array([log.positions[time, drone], log.subject[time]])
            nearby = list(tree.intersection(np.sort(ends, axis=0).ravel()))
            seen[time, drone] = not (nearby and _intersects(ends[0], ends[1], triangles[nearby]))
    return seen


def _intersects(start: Array, end: Array, triangles: Array) -> bool:
    """Whether a segment intersects any triangle, by the signed-volume test."""
    corners, line = triangles - start, end - start
    normals = np.cross(corners, np.roll(corners, -1, axis=1))
    volumes = (normals[:, 0] * corners[:, 2]).sum(axis=1)
    signed_volumes = normals @ line * np.sign(volumes)[:, None]
    return bool(((signed_volumes >= 0).all(axis=1) & (signed_volumes.sum(axis=1) > np.abs(volumes))).any())
