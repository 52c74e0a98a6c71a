"""Seeded random towns and woods made of boxes, each with the route of a subject on the ground."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from numpy.random import Generator
from scipy import ndimage
from scipy.sparse import csgraph, diags_array, kron, kronsum

from zoo.structures.boxes import Array
from zoo.validation import check_choice

KINDS = ("town", "wood")
SIDE = 70.0
_CELL, _RATE, _HEIGHT = 0.5, 10, 0.5


@dataclass(frozen=True)
class Place:
    """`(n, 2, 3)` lowest and highest corners of boxes, and a route of `(times, 4)` rows `time, x, y, z`."""

    boxes: Array
    route: Array

    @property
    def mesh(self) -> trimesh.Trimesh:
        cube = trimesh.creation.box(bounds=[[0, 0, 0], [1, 1, 1]])
        vertices = self.boxes[:, :1] + cube.vertices * np.diff(self.boxes, axis=1)
        faces = cube.faces + 8 * np.arange(len(self.boxes))[:, None, None]
        return trimesh.Trimesh(vertices.reshape(-1, 3), faces.reshape(-1, 3), process=False)

    def save(self, folder: Path) -> tuple[Path, Path]:
        """Write `scene.obj` and `route.csv`, and return their paths."""
        folder.mkdir(parents=True, exist_ok=True)
        self.write(folder / "scene.obj", folder / "route.csv")
        return folder / "scene.obj", folder / "route.csv"

    def write(self, scene: Path, route: Path) -> None:
        """Write the mesh and the route's table."""
        self.mesh.export(scene, header=None)
        np.savetxt(route, self.route, "%.4f", ",", header="time,x,y,z", comments="")


def place(kind: str, seed: int, seconds: float = 60.0) -> Place:
    """A random `town` or `wood`, with a route of `seconds` through it.

    The subject moves at up to 3.5 m/s, around corners and under roofs, and sometimes reverses.
    """
    rng = np.random.default_rng([seed, check_choice("kind", kind, KINDS) == "town"])
    boxes = np.array({"town": _town, "wood": _wood}[kind](rng))
    times = np.arange(round(seconds * _RATE) + 1) / _RATE
    speeds = 2.2 + 1.3 * np.sin(times * rng.uniform(0.2, 0.6) + rng.uniform(0, 2 * np.pi))
    covered = np.cumsum(speeds) / _RATE
    path = _random_path(boxes, covered[-1], rng)
    lengths = np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1).cumsum()
    x, y = (ndimage.gaussian_filter1d(np.interp(covered, lengths, v), 3, mode="nearest") for v in path.T)
    return Place(boxes, np.column_stack([times, x, y, np.full(len(times), _HEIGHT)]))


def _town(rng: Generator) -> list[Array]:
    pitch, boxes = rng.uniform(13, 17), []
    for x in np.arange(0, SIDE, pitch):
        for y in np.arange(0, SIDE, pitch):
            size = np.array([*pitch - rng.uniform(4, 8, 2), rng.uniform(5, 22)])
            boxes.append(np.array([[x, y, 0], size + np.array([x, y, 0])]))
            if rng.random() < 0.45:  # a roof over the street
                along, low = rng.integers(2), np.array([x + 1, y + 1, rng.uniform(3, 5)])
                extent = np.array([*size[:2] - 2, rng.uniform(1, 3)])
                extent[along] = pitch
                boxes.append(np.array([low, low + extent]))
    return boxes


def _wood(rng: Generator) -> list[Array]:
    trunks, boxes = [rng.uniform(0, SIDE, 2)], []
    for spot in rng.uniform(0, SIDE, (rng.integers(160, 260), 2)):
        if np.linalg.norm(trunks - spot, axis=1).min() > 4:
            trunks.append(spot)
    for spot in trunks:
        girth, spread, under, tall = rng.uniform((0.2, 1.2, 2.1, 3), (0.4, 2.5, 3.8, 7))
        boxes.append(np.array([[*spot - girth, 0], [*spot + girth, under]]))
        boxes.append(np.array([[*spot - spread, under], [*spot + spread, under + tall]]))
    return boxes


def _random_path(boxes: Array, length: float, rng: Generator) -> Array:
    """Shortest paths between random points, a metre clear of every obstacle on the ground."""
    count = round(SIDE / _CELL)
    nodes = np.indices((count, count)).reshape(2, -1).T * _CELL
    free = np.ones(len(nodes), bool)
    for low, high in boxes[boxes[:, 0, 2] == 0, :, :2]:
        free &= ((nodes < low - 1) | (nodes > high + 1)).any(axis=1)
    line = diags_array([1.0, 1.0], offsets=[-1, 1], shape=(count, count))
    graph = (kronsum(line, line) + np.sqrt(2) * kron(line, line)).tocsr()[free][:, free]
    nodes, parts = nodes[free], csgraph.connected_components(graph)[1]
    reachable = np.flatnonzero(parts == np.bincount(parts).argmax())
    path = [rng.choice(reachable)]
    while len(path) * _CELL < length + 1:
        goal = rng.choice(reachable)
        toward = csgraph.dijkstra(graph, indices=goal, return_predecessors=True)[1]
        while path[-1] != goal:
            path.append(toward[path[-1]])
    return nodes[path].astype(float)
