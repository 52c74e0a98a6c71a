"""Reads `cameras.json` and the pose logs that it names."""

import json
from collections import Counter
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from zoo.errors import InputError
from zoo.flight.cameras import Camera, CameraPoses, Intrinsics, attitude
from zoo.io.series import finite_numbers, increasing, read_columns
from zoo.io.tables import read_text
from zoo.validation import check_array, check_number

MAX_CAMERAS = 32
_KEYS = {"resolution", "camera_matrix", "distortion", "position", "world_to_camera", "poses", "time_offset"}
_COEFFICIENTS = [shape for count in (4, 5, 8, 12, 14) for shape in ((count,), (1, count), (count, 1))]


def read_cameras(path: Path) -> dict[str, Camera]:
    """The cameras by name."""
    try:
        entries = json.loads(read_text(path), object_pairs_hook=lambda pairs: _unique(path, pairs))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON: {error.msg}") from None
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise InputError(f'{path}: expected an object for each camera, as in {{"north": {{...}}, ...}}')
    if not 2 <= len(entries) <= MAX_CAMERAS:
        raise InputError(f"{path}: needs from 2 to {MAX_CAMERAS} cameras, and has {len(entries)}")
    cameras = {}
    for name, entry in entries.items():
        try:
            cameras[name] = _camera({key.lower(): value for key, value in entry.items()}, path.parent)
        except KeyError as error:
            raise InputError(f"{path}, camera {name}: has no {error.args[0]}") from None
        except InputError as error:
            raise InputError(f"{path}, camera {name}: {error}") from None
    return cameras


def _unique(path: Path, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = Counter(name.casefold() for name, _ in pairs)
    for name, count in names.most_common(1):
        if count > 1:
            raise InputError(f"{path}: names {name} twice")
    return dict(pairs)


def _camera(entry: dict[str, Any], folder: Path) -> Camera:
    # Unknown keys are allowed as notes, but not near misses: a misspelt optional key would go unnoticed.
    for key in entry.keys() - _KEYS:
        for suggestion in get_close_matches(key, _KEYS - entry.keys(), 1, 0.7):
            raise InputError(f"unknown key {key}; is it {suggestion}?")
    intrinsics = read_intrinsics(entry)
    offset = entry.get("time_offset", 0)
    check_number("time_offset", offset, -1e12, 1e12)
    if "poses" in entry:
        if entry.keys() & {"position", "world_to_camera"}:
            raise InputError("has both a pose log and a fixed pose")
        return Camera(intrinsics, read_poses(folder / str(entry["poses"])), offset)
    rotation = check_array("world_to_camera", entry["world_to_camera"], (3, 3), (9,)).reshape(3, 3)
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=5e-3) or np.linalg.det(rotation) < 0:
        raise InputError("world_to_camera is not a rotation matrix")
    position = check_array("position", entry["position"], (3,), (3, 1)).reshape(1, 3)
    return Camera(intrinsics, CameraPoses(np.zeros(1), position, Rotation.from_matrix([rotation.T])), offset)


def read_intrinsics(entry: dict[str, Any]) -> Intrinsics:
    """From an entry's `resolution`, `camera_matrix` and optional `distortion`."""
    width, height = check_array("resolution", entry["resolution"], (2,))
    matrix = check_array("camera_matrix", entry["camera_matrix"], (3, 3), (9,)).reshape(3, 3)
    if (
        min(width, height, *matrix.diagonal()) <= 0
        or matrix[2].tolist() != [0, 0, 1]
        or matrix[0, 1]
        or matrix[1, 0]
    ):
        raise InputError("needs a positive resolution, and a camera_matrix [[fx,0,cx],[0,fy,cy],[0,0,1]]")
    distortion = check_array("distortion", entry.get("distortion") or [0] * 4, *_COEFFICIENTS).ravel()
    return Intrinsics((int(width), int(height)), matrix, distortion)


def read_poses(path: Path) -> CameraPoses:
    """Read a table of `time,x,y,z,yaw,pitch` and optionally `roll`, with angles in radians."""
    table, columns = read_columns(path, ("time", "x", "y", "z", "yaw", "pitch"))
    rolls = [index for index, name in enumerate(table.header) if name.startswith("roll")]
    values = finite_numbers(table, columns + rolls[:1])
    # An unwrapped yaw may exceed a full turn, but not in the first row.
    too_large = np.abs(values[:, 5:]).max(axis=1) > 2 * np.pi
    too_large[0] |= abs(values[0, 4]) > 2 * np.pi
    for row in np.flatnonzero(too_large)[:1]:
        raise table.error(row, f"the angles {values[row, 4:].tolist()} are too large to be in radians")
    return CameraPoses(
        increasing(table, values[:, 0]), values[:, 1:4], Rotation.from_matrix(attitude(*values[:, 4:].T))
    )
