"""Rendering rounded boxes to a sprite with its shadow, by splatting surface points in an orthographic view.

The world is in metres, with z up and the ground at z = 0. An object faces +x.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from zoo.structures.boxes import Array

Paint = Callable[[Array], Array]
"""From `(n, 3)` points on the cube from -1 to 1, to their RGB colours from 0 to 1."""
POINTS_PER_PIXEL = 1.5


def rotation(axis: int, angle: float) -> Array:
    """The matrix of a right-handed rotation about the x, y or z axis."""
    return np.asarray(cv2.Rodrigues(np.eye(3)[axis] * angle)[0])


@dataclass(frozen=True)
class Solid:
    """A superellipsoid: an ellipsoid at `power` 2, and nearly a box at 20."""

    centre: ArrayLike
    size: ArrayLike
    paint: Paint | ArrayLike
    power: float = 20.0
    top: tuple[float, float] = (1.0, 1.0)
    """The length and width at its top, as fractions of those at its bottom."""
    axes: Array = field(default_factory=lambda: np.eye(3))
    gloss: float = 0.0
    grain: float = 0.03
    """The standard deviation of its colour's noise."""


@dataclass(frozen=True)
class View:
    """Angles are radians. `pitch` is below the horizon, and `heading` turns the object from the right."""

    pitch: float
    heading: float
    sun: Array
    """The unit vector toward the sun."""
    sunshine: float
    """From 0 under cloud to 1."""
    roll: float = 0.0

    def camera(self) -> Array:
        """Its rows are the image's right and down, and the direction toward the camera."""
        sin, cos = np.sin(self.pitch), np.cos(self.pitch)
        return rotation(2, self.roll) @ np.array([[1, 0, 0], [0, -sin, -cos], [0, -cos, sin]])

    def ground(self) -> Array:
        """`(2, 2)`: from metres ahead of the object and to its left, to the image's right and down."""
        return (self.camera() @ rotation(2, self.heading))[:2, :2]


@dataclass(frozen=True)
class Sprite:
    """`rgba` is premultiplied. `shadow` is how much light the ground loses, from 0 to 255."""

    rgba: NDArray[np.uint8]
    shadow: NDArray[np.uint8]
    origin: Array
    """The pixel of the world's origin."""
    box: Array
    resolution: float
    """Pixels per metre."""


def _cube(size: Array, density: float) -> Array:
    counts = np.ceil(size * density).astype(int) + 1
    steps = [np.linspace(-1, 1, count, dtype=np.float32) for count in counts]
    ends = np.array([-1, 1], np.float32)
    faces = (np.meshgrid(*steps[:axis], ends, *steps[axis + 1 :], copy=False) for axis in range(3))
    return np.concatenate([np.stack(face).reshape(3, -1) for face in faces], 1)


def _surface(solid: Solid, density: float) -> tuple[Array, Array, Array]:
    """`(3, n)` each: points on the cube, on the solid, and the normals there."""
    half = np.asarray(solid.size, np.float32)[:, None] / 2
    cube = _cube(2 * half[:, 0], density)
    steep = np.maximum(np.abs(cube), 0.02) ** (solid.power - 1)
    unit = cube / (steep * np.abs(cube)).sum(0) ** (1 / solid.power)
    points, normals = unit * half, np.sign(cube) * steep / half
    narrowing = 1 - np.array(solid.top, np.float32)[:, None]
    points[:2] *= 1 - narrowing * (unit[2] + 1) / 2
    normals[2] += (np.abs(normals[:2]) * narrowing * half[:2]).sum(0) / (2 * half[2])
    normals /= np.sqrt((normals**2).sum(0)) + 1e-12
    axes = solid.axes.astype(np.float32)
    return cube, axes @ points + np.asarray(solid.centre, np.float32)[:, None], axes @ normals


def _shade(colours: Array, normals: Array, gloss: float, view: View) -> Array:
    eye = view.camera()[2]
    direct = view.sunshine * np.maximum(view.sun @ normals, 0)
    light = ((1 - 0.62 * view.sunshine) * (0.65 + 0.35 * normals[2]) + 0.9 * direct) ** 0.7
    if not gloss:
        return colours * light[:, None]
    halfway = (eye + view.sun) / np.linalg.norm(eye + view.sun)
    facing = eye @ normals
    sky = np.clip(2 * facing * normals[2] - eye[2] + 0.2, 0, 1) * (0.12 + 0.5 * (1 - facing) ** 2)
    glint = view.sunshine * np.maximum(halfway @ normals, 0.5) ** 80
    return colours * light[:, None] + gloss * (sky[:, None] * (0.8, 0.92, 1.1) + glint[:, None])


def render(
    rng: Generator, solids: Sequence[Solid], view: View, resolution: float, labelled: int | None = None
) -> Sprite:
    """The sprite's box holds the first `labelled` solids, or all."""
    camera, turn = (matrix.astype(np.float32) for matrix in (view.camera(), rotation(2, view.heading)))
    seen, colours, cast, below = [], [], [], []
    for solid in solids:
        cube, points, normals = _surface(solid, POINTS_PER_PIXEL * resolution)
        points, normals = turn @ points, turn @ normals
        lit, front = view.sun @ normals > 0, camera[2] @ normals > -0.05
        cast.append(points[:2, lit] - np.outer(view.sun[:2] / view.sun[2], points[2, lit]))
        below.append(points[:2, (normals[2] < -0.5) & (points[2] < 0.6)])
        paint = solid.paint(cube[:, front].T) if callable(solid.paint) else np.asarray(solid.paint)
        noise = 1 + solid.grain * rng.standard_normal((int(front.sum()), 1), np.float32)
        colours.append(_shade(paint * noise, normals[:, front], solid.gloss, view))
        seen.append(camera @ points[:, front])
    points = np.concatenate(seen, 1)
    layers = [points[:2], *(camera[:2, :2] @ np.concatenate(part, 1) for part in (cast, below))]
    margin = 4 + 0.25 * resolution
    origin = margin - resolution * np.concatenate(layers, 1).min(1)
    body, *on_ground = ((resolution * layer + origin[:, None]).astype(np.int32) for layer in layers)
    width, height = (np.concatenate([body, *on_ground], 1).max(1) + margin).astype(int)
    rgba, order = np.zeros((height, width, 4), np.uint8), np.argsort(points[2])
    rgba[body[1, order], body[0, order], :3] = (255 * np.concatenate(colours).clip(0, 1))[order]
    rgba[body[1], body[0], 3] = 255
    light = np.ones((height, width), np.float32)
    strengths = (rng.uniform(0.45, 0.8) * view.sunshine, rng.uniform(0.4, 0.8))
    for (x, y), strength, blur in zip(on_ground, strengths, (0.025, 0.1), strict=True):
        mask = np.zeros((height, width), np.float32)
        mask[y, x] = strength
        light *= 1 - cv2.GaussianBlur(cv2.dilate(mask, np.ones((2, 2))), (0, 0), 0.3 + blur * resolution)
    inside = body[:, : sum(part.shape[1] for part in seen[:labelled])]
    box = np.array([*inside.min(1), *(np.ptp(inside, axis=1) + 1)], float)
    return Sprite(rgba, (255 * (1 - light)).astype(np.uint8), origin, box, resolution)
