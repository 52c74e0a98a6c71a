"""Reads the simulation's input files: an obstacle map and the subject's route."""

import io
import zipfile
from pathlib import Path

import numpy as np
import trimesh

from zoo.errors import InputError, file_errors, first_line
from zoo.flight.obstacles import Obstacles
from zoo.flight.simulation.route import Route
from zoo.io.series import finite_numbers, increasing, read_columns
from zoo.io.tables import MAX_BYTES, read_text

MAX_TRIANGLES = 1_000_000
MAX_GRID = 2**28
MAX_SECONDS = 3600
MAX_ROWS = 400_000
MAX_SPEED = 100


def read_route(path: Path) -> Route:
    """A table of `time,x,y,z`."""
    table, columns = read_columns(path, ("time", "x", "y", "z"))
    values = finite_numbers(table, columns)
    times, points = increasing(table, values[:, 0]), values[:, 1:]
    if not 2 <= len(times) <= MAX_ROWS:
        raise InputError(f"{path}: a route needs from 2 to {MAX_ROWS:,} rows, and has {len(times):,}")
    if times[-1] - times[0] > MAX_SECONDS:
        raise InputError(f"{path}: lasts {times[-1] - times[0]:g} s, over the limit of {MAX_SECONDS} s")
    speeds = np.linalg.norm(np.diff(points, axis=0), axis=1) / np.diff(times)
    for row in np.flatnonzero(speeds > MAX_SPEED)[:1]:
        raise table.error(row + 1, f"reached at {speeds[row]:.0f} m/s, over the limit of {MAX_SPEED} m/s")
    return Route(times, points)


def read_obstacles(path: Path) -> Obstacles:
    """A mesh in metres with z up, or an `.npz` occupancy grid."""
    kind = path.suffix.lower()[1:]
    if kind not in ("obj", "ply", "stl", "npz"):
        raise InputError(f"{path}: a map is an .obj, .ply or .stl mesh, or an .npz occupancy grid")
    with file_errors(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB for a map")
        return _grid(path) if kind == "npz" else _mesh(path, kind)


def _mesh(path: Path, kind: str) -> Obstacles:
    data = _normalised_obj(path).encode() if kind == "obj" else path.read_bytes()
    try:
        mesh = trimesh.load_mesh(io.BytesIO(data), kind, process=False, skip_materials=True)
        triangles = np.asarray(mesh.triangles)
    except Exception as error:  # trimesh raises whatever its parsers meet
        raise InputError(f"{path}: not a readable .{kind} mesh: {first_line(error)}") from None
    if not len(triangles):
        raise InputError(f"{path}: has no faces; for open ground, leave out --scene")
    if not np.isfinite(triangles).all():
        raise InputError(f"{path}: has a vertex that is not a finite number")
    _check_triangle_count(path, len(triangles))
    return Obstacles(triangles)


def _normalised_obj(path: Path) -> str:
    """Only the vertices and faces, with normalised whitespace: trimesh silently skips indented lines."""
    lines, vertices = [], 0
    for number, line in enumerate(read_text(path).replace("\\\n", " ").split("\n"), start=1):
        key, *fields = line.partition("#")[0].split() or [""]
        try:
            if key.lower() == "v":
                x, y, z = map(float, fields[:3])
                lines.append(f"v {x} {y} {z}")
                vertices += 1
            elif key.lower() == "f":
                corners = [int(field.partition("/")[0]) for field in fields]
                if len(corners) < 3 or not all(0 < abs(corner) <= vertices for corner in corners):
                    raise ValueError
                lines.append("f " + " ".join(str(corner % (vertices + 1)) for corner in corners))
        except ValueError:
            wanted = "three numbers" if key.lower() == "v" else "three or more of the vertices above it"
            raise InputError(
                f"{path}, line {number}: expected {wanted}, found {line.strip()[:40]!r}"
            ) from None
    return "\n".join(lines) + "\n"


def _grid(path: Path) -> Obstacles:
    form = "an occupancy grid holds `occupied` (x, y, z), `resolution` and optionally `origin`"
    try:
        with np.load(path) as arrays:
            if sum(member.file_size for member in arrays.zip.infolist()) > MAX_GRID:
                raise ValueError(f"it unpacks to over {MAX_GRID >> 20} MB")
            cells, resolution = arrays["occupied"], float(arrays["resolution"].item())
            origin = np.asarray(arrays.get("origin", np.zeros(3)), dtype=float).reshape(3)
        if cells.ndim != 3 or not 0 < resolution < np.inf or not np.isfinite(origin).all():
            raise ValueError(f"found the shape {cells.shape}, resolution {resolution} and origin {origin}")
        if not ((cells == 0) | (cells == 1)).all():
            raise ValueError("`occupied` has values other than 0 and 1")
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: {form}; {first_line(error)}") from None
    cells = np.pad(cells.astype(bool), 1)
    _check_triangle_count(path, 2 * sum(int(np.diff(cells, axis=axis).sum()) for axis in range(3)))
    return Obstacles.from_grid(cells, resolution, origin - resolution)


def _check_triangle_count(path: Path, triangles: int) -> None:
    if triangles > MAX_TRIANGLES:
        raise InputError(f"{path}: has {triangles:,} triangles, over the limit of {MAX_TRIANGLES:,}")
