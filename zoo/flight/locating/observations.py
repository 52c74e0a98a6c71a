"""Reads each camera's pixel observations, from a table or from the results of `aerozoo follow`."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from zoo.errors import InputError
from zoo.flight.cameras import Camera, Intrinsics
from zoo.io.series import finite_numbers, read_columns
from zoo.io.tables import MISSING, read_text
from zoo.structures.boxes import Array, centres
from zoo.validation import check_array

FRAMES = "frames.jsonl"
_STATES = ("tracking", "occluded", "lost", "waiting")


def read_observations(path: Path, cameras: Mapping[str, Camera]) -> dict[str, Array]:
    """For each camera, `(n, 3)` rows of `time, u, v` in the order of its own clock."""
    if path.is_dir():
        return {
            name: read_follow_results(path / name / FRAMES, camera.intrinsics)
            for name, camera in cameras.items()
        }
    return _read_table(path, cameras)


def _outside(pixels: Array, intrinsics: Intrinsics) -> np.ndarray:
    """The rows that lie well outside the image, which suggests another resolution."""
    return np.flatnonzero((np.abs(pixels / intrinsics.resolution - 0.5) > 0.55).any(axis=1))


def _read_table(path: Path, cameras: Mapping[str, Camera]) -> dict[str, Array]:
    table, (time, name, u, v) = read_columns(path, ("time", "camera", "u", "v"))
    for row in table.rows:
        # A row without a pixel says that the camera saw nothing.
        if len(row) > max(time, name) and all(i >= len(row) or row[i].lower() in MISSING for i in (u, v)):
            row.extend([""] * (max(u, v) + 1 - len(row)))
            row[u] = row[v] = "nan"
    known = {camera.casefold(): index for index, camera in enumerate(cameras)}
    camera_ids = np.array([known.get(text.casefold(), -1) for text in table.texts(name)])
    for index in np.flatnonzero(camera_ids < 0)[:1]:
        raise table.error(index, f"no camera {table.rows[index][name][:40]!r} among {', '.join(cameras)}")
    values = np.column_stack([finite_numbers(table, [time]), table.numbers([u, v])])
    for index in np.flatnonzero(np.isnan(values[:, 1:]).sum(axis=1) == 1)[:1]:
        raise table.error(
            index, "only one of u and v is a number; leave both empty if the camera saw nothing"
        )
    found = {}
    for camera_id, (label, camera) in enumerate(cameras.items()):
        rows = np.flatnonzero((camera_ids == camera_id) & ~np.isnan(values[:, 1:]).any(axis=1))
        rows = rows[values[rows, 0].argsort(kind="stable")]
        for index in rows[_outside(values[rows, 1:], camera.intrinsics)[:1]]:
            raise table.error(
                index, f"the pixel is outside {label}'s image of {camera.intrinsics.resolution}"
            )
        steps = np.diff(values[rows], axis=0, prepend=np.nan)
        for index in rows[(steps[:, 0] == 0) & steps[:, 1:].any(axis=1)][:1]:
            raise table.error(index, f"a second pixel for {label} at time {values[index, 0]}")
        found[label] = values[rows[steps[:, 0] != 0]]
    return found


def _is_tracking(frame: Mapping[str, object]) -> bool:
    state = str(frame["state"]).strip().lower()
    if state not in _STATES:
        raise InputError(f"the state {state[:40]!r} is none of {', '.join(_STATES)}")
    return state == "tracking"


def read_follow_results(path: Path, intrinsics: Intrinsics) -> Array:
    """The centres of the boxes in the state `tracking`. In other states a box is only a prediction."""
    rows: list[Array] = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        try:
            if line.strip() and _is_tracking(frame := json.loads(line)):
                row = np.append(
                    check_array("time", frame["time"], ()), centres(check_array("box", frame["box"], (4,)))
                )
                row[1:] -= 0.5  # a box counts from a pixel's corner, and OpenCV from its centre
                if len(_outside(row[None, 1:], intrinsics)):
                    raise InputError(f"the box is outside the camera's image of {intrinsics.resolution}")
                if rows and row[0] <= rows[-1][0]:
                    raise InputError(f"time {row[0]} does not come after {rows[-1][0]}")
                rows.append(row)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path}, line {number}: not a frame's record from `aerozoo follow`") from None
    return np.array(rows).reshape(-1, 3)
