"""Rendered people, vehicles and distractors, arranged on an image as traffic, car parks and groups."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from zoo.datamodules.detect.images import LabelledImage
from zoo.structures.boxes import Array, Image, clip, has_area, intersection

from .ground import LANE, paint_road
from .splatting import Sprite
from .sprites import VIEWS, draw_sprite, view

CLASSES = {"person": 0, "car": 1, "lorry": 1, "bus": 1}
RESOLUTIONS, LEAST_FOR_PEOPLE = (4.5, 45), (5.5, 13)
"""The range of a scene's pixels per metre, and that of the least at which people are drawn."""
SIMILAR_VIEWS, MAX_OBJECTS, MAX_OVERLAP = 25, 26, 0.55
MARGIN = (0.1, 0.05)
"""What people who draw boxes leave on each side: pixels, and a fraction of the size."""


@dataclass(frozen=True)
class Placed:
    """A sprite with its origin at `position`, at `resolution` pixels per metre."""

    kind: str
    sprite: Sprite
    position: Array
    resolution: float

    def box(self) -> Array:
        zoom = self.resolution / self.sprite.resolution
        corner = (self.sprite.box[:2] - self.sprite.origin) * zoom + self.position
        return np.array([*corner, *(self.sprite.box[2:] * zoom)])


def populate(rng: Generator, sample: LabelledImage, road: bool) -> LabelledImage:
    """`sample` with rendered objects, which keep clear of its own. A `road` is painted over the image."""
    image, extent = sample.image, np.array(sample.image.shape[1::-1])
    number, resolution = int(rng.integers(VIEWS)), float(np.exp(rng.uniform(*np.log(RESOLUTIONS))))
    to_image = np.column_stack([resolution * view(number).ground(), rng.uniform(0.2, 0.8, 2) * extent])
    proposed = [*_people(rng, number, max(resolution, rng.uniform(*LEAST_FOR_PEOPLE)), extent)]
    if road:
        lanes = int(rng.integers(1, 6))
        image = paint_road(rng, image, to_image, lanes)
        proposed += _traffic(rng, number, resolution, to_image, lanes)
    elif rng.random() < 0.2:
        proposed += _car_park(rng, number, resolution, to_image)
    proposed += _scattered(rng, number, resolution, extent)
    proposed = [one for one in proposed if _stands_out(rng, image, one)]
    placed, boxes = _without_overlaps(proposed, np.concatenate([sample.boxes, sample.ignored.boxes]), extent)
    _paste_all(rng, image, placed)
    classes = np.array([CLASSES.get(one.kind, -1) for one in placed], np.int64)
    margin = (MARGIN[0] + MARGIN[1] * boxes[:, 2:])[classes >= 0]
    boxes = np.concatenate([sample.boxes, boxes[classes >= 0] + np.hstack([-margin, 2 * margin])])
    return LabelledImage(
        image, boxes, np.concatenate([sample.classes, classes[classes >= 0]]), sample.ignored
    )


def paint_town(rng: Generator, image: Image) -> None:
    """Cover much of `image` with distant buildings and trees."""
    number, resolution = int(rng.integers(VIEWS)), rng.uniform(1.2, 5)
    count = min(round(rng.uniform(1, 4) * image.size / 3 / (25 * resolution) ** 2) + 1, MAX_OBJECTS)
    positions = sorted(rng.random((2 * count, 2)) * image.shape[1::-1], key=lambda position: position[1])
    kinds = ("building" if rng.random() < 0.6 else "plant" for _ in positions)
    placed = [
        Placed(kind, _similar(rng, kind, number), position, resolution * (5 if kind == "plant" else 1))
        for kind, position in zip(kinds, positions, strict=True)
    ]
    _paste_all(rng, image, placed)


def _stands_out(rng: Generator, image: Image, one: Placed) -> bool:
    """A speck on foliage is nothing that a person would label, so small things go mostly on even ground."""
    x, y, w, h = one.box().astype(int).tolist()
    ground = image[max(y - 3, 0) : max(y + h + 3, 0), max(x - 3, 0) : max(x + w + 3, 0)]
    return ground.size > 0 and cv2.meanStdDev(ground)[1].mean() < rng.uniform(0.8, 2.6) * np.sqrt(w * h) + 5


def _similar(rng: Generator, kind: str, number: int) -> Sprite:
    first = min(max(number - SIMILAR_VIEWS, 0), VIEWS - 2 * SIMILAR_VIEWS)
    return draw_sprite(rng, kind, first + int(rng.integers(2 * SIMILAR_VIEWS)))


def _vehicle(rng: Generator) -> str:
    chance = rng.random()
    return "car" if chance < 0.84 else "bus" if chance < 0.93 else "lorry"


def _people(rng: Generator, number: int, resolution: float, extent: Array) -> Iterator[Placed]:
    for centre in rng.random((rng.integers(7), 2)) * extent:
        for offset in rng.normal(0, 0.7, (rng.geometric(0.6), 2)):
            position = centre + resolution * view(number).ground() @ offset
            yield Placed(
                "person", _similar(rng, "person", number), position, resolution * rng.uniform(0.85, 1.15)
            )


def _traffic(rng: Generator, number: int, resolution: float, to_image: Array, lanes: int) -> Iterator[Placed]:
    for lane in range(lanes):
        x, gap = rng.uniform(-20, 5), rng.choice([0.7, 3, 15])
        for _ in range(rng.integers(6)):
            kind = _vehicle(rng)
            length = {"car": 4.8, "lorry": 11, "bus": 14}[kind]
            place = to_image @ (x + length / 2, lane * LANE + rng.normal(0, 0.25), 1)
            yield Placed(kind, draw_sprite(rng, kind, number), place, resolution)
            x += length + rng.exponential(gap)


def _car_park(rng: Generator, number: int, resolution: float, to_image: Array) -> Iterator[Placed]:
    width, slant = rng.uniform(2.1, 2.9), rng.choice([0, 0.6])
    for row in range(rng.integers(1, 3)):
        for bay in np.flatnonzero(rng.random(rng.integers(2, 9)) < 0.8) - 3:
            place = to_image @ (5.3 * row + slant * width * bay + rng.normal(0, 0.25), width * bay, 1)
            yield Placed("car", draw_sprite(rng, "car", number), place, resolution)


def _scattered(rng: Generator, number: int, resolution: float, extent: Array) -> Iterator[Placed]:
    kinds = [_vehicle(rng) for _ in range(rng.poisson(0.8))]
    means = {"street_furniture": 2.2, "plant": 0.9, "shed": 1.2, "two_wheeler": 0.2, "building": 0.6}
    kinds += [kind for kind, mean in means.items() for _ in range(rng.poisson(mean))]
    for kind in kinds:
        # Small distractors are as large as the people, and buildings stay sharp.
        least, most = {"building": (1.5, 9), "shed": (0, 25)}.get(kind, (0 if kind in CLASSES else 8, np.inf))
        scaled = min(max(resolution, least), most) * rng.uniform(0.8, 1.2)
        yield Placed(kind, _similar(rng, kind, number), rng.random(2) * extent, scaled)


def _without_overlaps(proposed: list[Placed], taken: Array, extent: Array) -> tuple[list[Placed], Array]:
    """Those in view that neither hide nor are hidden by much, from the farthest to the nearest."""
    boxes = np.array([one.box() for one in proposed]).reshape(-1, 4)
    every = np.concatenate([boxes, taken])
    areas = every[:, 2:].prod(axis=1)
    overlaps = intersection(boxes[:, None], every[None]) / np.minimum(areas[: len(boxes), None], areas)
    free = has_area(clip(boxes, (0, 0, *extent))) & ~(overlaps[:, len(boxes) :] > 0.15).any(axis=1)
    kept: list[int] = []
    for index in np.flatnonzero(free).tolist():
        if len(kept) < MAX_OBJECTS and not (overlaps[index, kept] > MAX_OVERLAP).any():
            kept.append(index)
    kept.sort(key=lambda index: proposed[index].position[1])
    return [proposed[index] for index in kept], boxes[kept]


def _paste_all(rng: Generator, image: Image, placed: list[Placed]) -> None:
    """All shadows, and then all objects, in the image's light and haze."""
    mean = np.array(cv2.mean(image)[:3])
    haze, blur = 0.3 * rng.random() ** 2, rng.uniform(0.3, 0.7) if rng.random() < 0.3 else 0
    gain = ((mean + 10) / 130) ** 0.25 * rng.uniform(0.85, 1.3) * (1 - haze)
    light = np.block([[np.diag(gain), haze * (mean[:, None] + 30) / 255], [np.eye(4)[3]]])
    bodies = []
    for one in placed:
        zoom = one.resolution / one.sprite.resolution
        size = np.maximum(np.round(zoom * np.array(one.sprite.shadow.shape[::-1])), 1).astype(int)
        left, top = np.round(one.position - zoom * one.sprite.origin).astype(int)
        target = image[max(top, 0) : max(top + size[1], 0), max(left, 0) : max(left + size[0], 0)]
        if not target.size:
            continue
        part = np.s_[max(-top, 0) :, max(-left, 0) :], np.s_[: target.shape[0], : target.shape[1]]
        method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        shadow, rgba = (
            cv2.resize(layer, size.tolist(), interpolation=method)[part[0]][part[1]]
            for layer in (one.sprite.shadow, one.sprite.rgba)
        )
        target[:] = _attenuated(target, shadow)
        bodies.append((target, cv2.transform(cv2.GaussianBlur(rgba, (3, 3), blur) if blur else rgba, light)))
    for target, rgba in bodies:
        covered = _attenuated(target, cv2.extractChannel(rgba, 3))
        target[:] = cv2.add(covered, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB))


def _attenuated(image: Image, loss: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.multiply(image, cv2.cvtColor(255 - loss, cv2.COLOR_GRAY2RGB), scale=1 / 255))
