"""Seeded, rendered drone swarms under a shaking camera, with their labels."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from zoo.structures.boxes import Array, Image, centres, from_centres
from zoo.structures.rows import UNKNOWN, Rows, join

_SUBPIXEL = 4  # bits of a drawn coordinate that lie below the pixel


@dataclass(frozen=True)
class SwarmScene:
    """Quadcopters against clouds and a tree line. Nothing is drawn until `image` is called."""

    seed: int = 0
    drones: int = 8
    length: int = 120
    width: int = 640
    height: int = 512
    rate: float = 30.0
    sizes: tuple[float, float] = (12.0, 30.0)
    """The range of the drones' widths in pixels."""
    speed: float = 2.0
    """A drone's typical speed, in pixels per frame."""
    shake: float = 3.0
    """The camera's typical motion, in pixels per frame."""
    crossings: bool = False
    """Coloured pairs meet, pause, then pass or turn back, so only appearance tells them apart."""

    @cached_property
    def camera(self) -> Array:
        """`(length, 2)`: how far each frame's contents are shifted."""
        rng = np.random.default_rng([self.seed, 0])
        sway = _smooth_noise(rng, self.length, 1, 5)[:, 0]
        return self.shake * (0.9 * sway + 0.3 * rng.normal(size=sway.shape))

    @cached_property
    def boxes(self) -> Array:
        """`(length, drones, 4)`, inside the image or not."""
        rng = np.random.default_rng([self.seed, 1])
        widths = rng.uniform(*self.sizes, self.drones)
        sizes = np.stack([widths, widths * rng.uniform(0.55, 0.75, self.drones)], axis=1)
        homes = rng.uniform((0.12, 0.12), (0.88, 0.68), (self.drones, 2)) * (self.width, self.height)
        if self.crossings:
            first = np.arange(self.drones) // 2 * 2
            paths, sizes = homes[first] + self._meetings(rng, widths[first]), sizes[first]
        else:
            paths = homes + self.speed * _smooth_noise(rng, self.length, self.drones, 20)
        return from_centres(paths + self.camera[:, None], np.broadcast_to(sizes, paths.shape))

    @cached_property
    def labels(self) -> Rows:
        """The drones whose centres are in the image. Frames and IDs count from 1; the class is 1."""
        middle = centres(self.boxes)
        index, drone = np.nonzero(((middle >= 0) & (middle < (self.width, self.height))).all(axis=-1))
        return Rows(index + 1, drone + 1, self.boxes[index, drone], np.ones(len(index)), np.ones_like(index))

    def image(self, index: int) -> Image:
        """The image at `index`, which counts from 0."""
        shift = np.column_stack([np.eye(2), self.camera[index]])
        size = (self.width, self.height)
        image = np.asarray(
            cv2.warpAffine(self._backdrop, shift, size, borderMode=cv2.BORDER_REFLECT), np.uint8
        )
        for box, colour in zip(self.boxes[index], self._colours, strict=True):
            _draw_drone(image, box, colour.tolist())
        return np.asarray(cv2.GaussianBlur(image, (3, 3), 0.6), np.uint8)

    def _meetings(self, rng: np.random.Generator, widths: Array) -> Array:
        pair = np.arange(self.drones) // 2
        meeting_time, angle, outcome = rng.uniform((0.35, 0, -1), (0.65, 2 * np.pi, 1), (self.drones, 3))[
            pair
        ].T
        time = np.arange(self.length)[:, None] - meeting_time * self.length
        along = self.speed * (time - 12 * np.tanh(time / 12)) * np.where(time > 0, np.sign(outcome), 1)
        side = np.where(np.arange(self.drones) % 2, 1, -1)
        offset = along * side * np.exp(1j * angle) + 0.04j * widths * side
        return np.stack([offset.real, offset.imag], axis=-1)

    @cached_property
    def _colours(self) -> Array:
        rng = np.random.default_rng([self.seed, 2])
        if self.crossings:
            return rng.uniform(0, 230, (self.drones, 3))
        return rng.uniform(15, 70, (self.drones, 1)) + rng.uniform(0, 12, (self.drones, 3))

    @cached_property
    def _backdrop(self) -> Image:
        rng = np.random.default_rng([self.seed, 3])

        def noise(*cells: int) -> Array:
            size = (self.width, self.height)
            grids = [rng.normal(size=(self.height // c + 2, self.width // c + 2)) for c in cells]
            layers = [cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC) for grid in grids]
            return np.average(layers, axis=0, weights=np.power(cells, 0.8))[..., None]

        depth = np.linspace(0, 1, self.height)[:, None, None]
        sky = (1 - depth) * rng.uniform((90, 130, 190), (140, 170, 230)) + depth * np.array([205, 215, 230])
        cloud = np.clip(rng.uniform(0, 0.4) + noise(160, 64, 24, 8), 0, 1)
        sky = sky + cloud * (rng.uniform(205, 245) - sky)
        trees = np.array([52, 74, 48]) + 28 * noise(16, 6, 3)
        ground = depth > 0.88 + 0.04 * noise(96, 24, 6)[:1]
        return np.clip(np.where(ground, trees, sky), 0, 255).astype(np.uint8)


def simulate_detections(
    labels: Rows,
    seed: int = 0,
    jitter: float = 0.06,
    misses: float = 0.08,
    false: float = 0.05,
    identified: bool = False,
) -> Rows:
    """Simulate a detector: box jitter as a fraction of size, bursts of misses, and false positives.

    With `identified`, the true boxes keep their IDs.
    """
    rng = np.random.default_rng(seed)
    count = len(labels)
    if not count:
        return labels
    by_object, seen, burst = np.lexsort((labels.frames, labels.ids)), np.ones(count, bool), 3
    for start in np.flatnonzero(rng.random(count) < misses / burst):
        seen[by_object[start : start + rng.geometric(1 / burst)]] = False
    middle, size = centres(labels.boxes), labels.boxes[:, 2:]
    noise = rng.normal(0, jitter, (2, count, 2))
    boxes = from_centres(middle + size * noise[0], size * np.exp(noise[1]))
    scores = np.where(rng.random(count) < 0.1, rng.uniform(0.15, 0.5, count), rng.uniform(0.6, 0.95, count))
    found = Rows(
        labels.frames, labels.ids if identified else np.full(count, UNKNOWN), boxes, scores, labels.classes
    )
    like = found[rng.random(count) < false]
    places = rng.uniform(middle.min(axis=0), middle.max(axis=0), (len(like), 2))
    weak = 0.1 + 0.7 * rng.beta(1.5, 3.5, len(like))
    clutter = Rows(
        like.frames, np.full(len(like), UNKNOWN), from_centres(places, like.boxes[:, 2:]), weak, like.classes
    )
    return join([found[seen], clutter])


def _smooth_noise(rng: np.random.Generator, length: int, count: int, period: float) -> Array:
    """`(length, count, 2)` smooth paths around 0, at about one pixel per frame along each axis."""
    margin = round(4 * period)
    smooth = gaussian_filter1d(rng.normal(size=(length + 2 * margin, count, 2)), period, axis=0)
    return smooth[margin:-margin] * np.sqrt(4 * np.sqrt(np.pi) * period**3)


def _draw_drone(image: Image, box: Array, colour: list[float]) -> None:
    """A quadcopter from the side, filling `box`."""
    scale = 2**_SUBPIXEL

    def point(x: float, y: float) -> list[int]:
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        return np.round((box[:2] + box[2:] * (x, y) - 0.5) * scale).astype(int).tolist()

    def oval(x: float, y: float, width: float, height: float) -> None:
        axes = np.round(box[2:] * (width, height) * scale).astype(int).tolist()
        cv2.ellipse(image, point(x, y), axes, 0, 0, 360, colour, -1, cv2.LINE_AA, _SUBPIXEL)

    stroke = max(1, round(box[2] / 18))
    for side in (-1, 1):
        arm, leg = (0.5 + 0.33 * side, 0.22), (0.5 + 0.2 * side, 0.93)
        for end in (arm, leg):
            cv2.line(image, point(0.5, 0.4), point(*end), colour, stroke, cv2.LINE_AA, _SUBPIXEL)
        oval(0.5 + 0.32 * side, 0.12, 0.15, 0.03)
    oval(0.5, 0.42, 0.17, 0.19)
