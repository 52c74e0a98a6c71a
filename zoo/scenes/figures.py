"""Random pedestrians, vehicles and creatures: simple 3D shapes, drawn from any angle and gait phase."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from zoo.structures.boxes import Array

Sprite = NDArray[np.uint8]
"""`(height, width, 4)`: RGBA with premultiplied alpha, cropped to its outline."""

_DARK = np.array([22.0, 24.0, 28.0])
_SUN = np.array([0.4, -0.3, 0.85])


@dataclass(frozen=True)
class FigurePose:
    """In radians: a figure's heading, the camera's elevation above it, its roll, and its gait phase."""

    yaw: float
    pitch: float
    roll: float = 0.0
    phase: float = 0.0


@dataclass(frozen=True)
class Figure:
    """Rounded limbs and flat faces, about one unit across. It heads along x, and z is up."""

    limbs: Array
    """`(n, 10)`: two ends, the radius and the colour."""
    swing: Array
    """`(n, 2, 3)`: each end's displacement at the peak of a stride."""
    faces: Array = field(default_factory=lambda: np.zeros((0, 15)))
    """`(m, 15)`: four corners, anticlockwise from outside, and the colour. Drawn in order, over the limbs."""

    @cached_property
    def _normals(self) -> Array:
        if not len(solid := self.faces[:, :12].reshape(-1, 4, 3)):
            return np.zeros((0, 3))
        normals = np.cross(solid[:, 2] - solid[:, 0], solid[:, 3] - solid[:, 1])
        return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True))

    def sprite(self, pose: FigurePose, scale: float) -> Sprite:
        """Render the figure at `scale` pixels per unit."""
        turn, view = _rotations(pose)
        ends = (self.limbs[:, :6].reshape(-1, 2, 3) + self.swing * np.sin(pose.phase)) @ (scale * view).T
        radii = self.limbs[:, 6] * scale
        solid = self.faces[:, :12].reshape(-1, 4, 3)
        normals = self._normals
        corners = solid @ (scale * view).T
        points = np.concatenate([ends.reshape(-1, 3), corners.reshape(-1, 3)])[:, :2]
        origin = points.min(axis=0) - radii.max() - 2
        width, height = (points.max(axis=0) - origin + radii.max() + 3).astype(int)
        canvas = np.zeros((height, width, 4), np.uint8)
        pixels = np.round(ends[..., :2] - origin).astype(int).tolist()
        colours, widths = self.limbs[:, 7:].tolist(), (2 * radii).tolist()
        for limb in np.argsort(-ends[..., 2].sum(axis=1)).tolist():
            cv2.line(
                canvas, pixels[limb][0], pixels[limb][1], [*colours[limb], 255], max(1, round(widths[limb]))
            )
        shaded = self.faces[:, 12:] * (0.72 + 0.33 * normals @ (turn.T @ _SUN))[:, None]
        seen = normals @ view[2] < 0
        outlines = np.round(corners[seen, :, :2] - origin).astype(np.int32)
        for outline, shade in zip(outlines, shaded[seen].tolist(), strict=True):
            cv2.fillConvexPoly(canvas, outline, [*shade, 255])
        x, y, w, h = cv2.boundingRect(canvas[..., 3])
        return canvas[y : y + h, x : x + w]


def _rotations(pose: FigurePose) -> tuple[Array, Array]:
    """From the figure's axes to the world's, and to the image's: right, down and away."""
    (cy, cp, cr), (sy, sp, sr) = (f([pose.yaw, pose.pitch, pose.roll]) for f in (np.cos, np.sin))
    turn = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
    camera = np.array([[1, 0, 0], [0, -sp, -cp], [0, cp, -sp]])
    return turn, np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]]) @ camera @ turn


def colour(rng: Generator) -> Array:
    """A random colour typical of clothes and paint: usually muted, sometimes saturated."""
    chroma = (4.0, 18.0, 60.0)[rng.integers(3)] * rng.normal(size=3)
    return np.minimum(np.maximum(15 + 230 * rng.beta(0.9, 1.1) + chroma, 5), 255)


def walker(rng: Generator) -> Figure:
    """A person who walks or runs."""
    top, trousers, shoes = colour(rng), colour(rng) * rng.uniform(0.4, 1), colour(rng)
    skin, hair = np.array([225, 175, 145]) * rng.uniform(0.35, 1), colour(rng) * rng.uniform(0.1, 0.6)
    girth, stride, lean = rng.uniform(0.9, 1.35), rng.uniform(0.1, 0.5), rng.uniform(0, 0.15)
    forearm, shin = (top if rng.random() < 0.5 else skin), (trousers if rng.random() < 0.7 else skin)
    hand = rng.uniform((0, 0.22, 0.85), (0.25, 0.3, 1.15))
    limbs = [
        [lean + 0.02, 0, 1.56, lean + 0.02, 0, 1.63, 0.085, *skin],
        [lean - 0.02, 0, rng.uniform(1.5, 1.66), lean, 0, 1.68, 0.085, *hair],
    ]
    moves = [[0.0, 0.0]] * 2
    for side in (-1, 1):
        hip, knee, foot = (0, 0.08 * side, 0.88), (0.04, 0.09 * side, 0.48), (-0.03, 0.09 * side, 0.08)
        shoulder, elbow = (lean, 0.19 * side, 1.38), (lean / 2, 0.24 * side, 1.1)
        limbs += [
            [0, 0.06 * side, 0.98, lean, 0.08 * side, 1.35, 0.115 * girth, *top * (1 + 0.07 * side)],
            [*hip, *knee, 0.08 * girth, *trousers * (1 + 0.1 * side)],
            [*knee, *foot, 0.055 * girth, *shin * (0.9 + 0.1 * side)],
            [*foot, 0.1, 0.1 * side, 0.04, 0.045, *shoes],
            [*shoulder, *elbow, 0.05 * girth, *top * 0.85],
            [*elbow, *hand * (1, side, 1), 0.04 * girth, *forearm * 0.9],
        ]
        moves += (
            side * stride * np.array([[0, 0], [0, 0.55], [0.55, 1], [1, 1], [0, -0.35], [-0.35, -0.6]])
        ).tolist()
    if rng.random() < 0.5:  # a rucksack, or a print on the shirt
        x = rng.choice([-0.13, 0.08]) + lean / 2
        limbs.append([x, 0, 1.12, x, 0, 1.28, rng.uniform(0.06, 0.14), *colour(rng)])
        moves.append([0, 0])
    return Figure(np.array(limbs), np.array(moves)[..., None] * [1, 0, 0])


def _block(low: tuple[float, ...], high: tuple[float, ...], taper: float, sides: Array, top: Array) -> Array:
    """The faces of a block that narrows upward by `taper`, from `(x, half width, z)` at its two extremes."""
    (x0, y, z0), (x1, _, z1) = low, high
    signs = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    base = np.column_stack([(x0 + x1) / 2 + signs[:, 0] * (x1 - x0) / 2, signs[:, 1] * y, np.full(4, z0)])
    lid = base + np.column_stack([-signs * (taper, taper / 3), np.full(4, z1 - z0)])
    walls = [[*base[i - 1], *base[i], *lid[i], *lid[i - 1], *sides] for i in range(4)]
    return np.array([*walls, [*lid.flatten(), *top]])


def vehicle(rng: Generator) -> Figure:
    """A car, van, lorry or boat."""
    paint, glass = colour(rng), _DARK + rng.uniform(0, 60)
    front, half, waist = rng.uniform((0.55, 0.24, 0.22), (0.9, 0.32, 0.34))
    roof = waist + rng.uniform(0.12, 0.22)
    faces = [
        _block((-front, half, 0.03), (front, half, 0.1), 0, _DARK, _DARK),
        _block((-front, half, 0.1), (front, half, waist), 0.03, paint, paint),
    ]
    back, nose = front * rng.uniform((-0.95, 0.3), (-0.5, 0.7))
    if rng.random() < 0.25:
        load, high = colour(rng), roof + rng.uniform(-0.1, 0.2)
        faces.append(_block((-front, half, waist), (0.3 * front, half, high), 0, load, load))
        back, nose = 0.35 * front, 0.95 * front
    faces.append(_block((back, half * 0.95, waist), (nose, half, roof), (nose - back) / 5, glass, paint))
    for end, lamp in ((-1, (170, 30, 30)), (1, (240, 240, 225))):
        for y in (-0.65 * half, 0.65 * half):
            outline = np.array([[0, -0.06, -0.07], [0, 0.06, -0.07], [0, 0.06, -0.02], [0, -0.06, -0.02]])
            faces.append(np.array([[*(outline[::end] + np.array([end * front, y, waist])).flatten(), *lamp]]))
    axles = [[x, -0.8 * half, 0.07, x, 0.8 * half, 0.07, 0.1, *_DARK] for x in (-0.6 * front, 0.6 * front)]
    return Figure(np.array(axles), np.zeros((2, 2, 3)), np.concatenate(faces))


def creature(rng: Generator) -> Figure:
    """A random tree of limbs, which stands for any object that is neither a person nor a vehicle."""
    palette = [colour(rng) for _ in range(rng.integers(1, 5))]
    spine = rng.normal(0, 0.17, 3)
    limbs, swing = [np.array([*-spine, *spine, rng.uniform(0.12, 0.35), *palette[0]])], [np.zeros((2, 3))]
    for _ in range(rng.integers(2, 11)):
        parent = rng.integers(len(limbs))
        end = rng.integers(2) if parent == 0 else 1
        root = limbs[parent][3 * end : 3 * end + 3]
        shade = palette[rng.integers(len(palette))] * rng.uniform(0.7, 1.1)
        limbs.append(np.array([*root, *root + rng.normal(0, 0.2, 3), rng.uniform(0.04, 0.16), *shade]))
        swing.append(swing[parent][end] + [np.zeros(3), rng.normal(0, 0.06, 3)])
    return Figure(np.array(limbs), np.array(swing))


Maker = Callable[[Generator], Figure]
