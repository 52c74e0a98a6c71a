"""Subjects made of real pixels: segmented objects, and jointed bodies with textures from the backgrounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from zoo.errors import InputError
from zoo.progress import progress
from zoo.scenes.figures import FigurePose, Sprite
from zoo.structures.boxes import Array, Image
from zoo.video.files import existing, list_files, read_image

TEXTURE_SIDE, CANVAS_SIDE, MAX_PARTS = 96, 160, 8
WARP_KNOTS, WARP_SPREAD = 4, 0.05
"""The grid of a non-rigid warp, and its knots' displacement in the sprite's sides."""


@dataclass(frozen=True)
class SegmentedObject:
    """Views of one object: each one's image file, its mask's box, and its pixels within the mask."""

    files: Sequence[Path]
    boxes: Array
    sprites: Sequence[Sprite]


def read_objects(root: Path) -> list[list[SegmentedObject]]:
    """The objects of each kind, from `KIND/OBJECT/VIEW.jpg` and the masks `VIEW.png` beside them."""
    kinds: dict[Path, list[SegmentedObject]] = {}
    for folder in progress(sorted(existing(root).glob("*/*/")), "Reading objects"):
        if files := list_files(folder, {".jpg"}):
            boxes, sprites = zip(*map(_read_view, files), strict=True)
            kinds.setdefault(folder.parent, []).append(
                SegmentedObject(files, np.array(boxes, float), sprites)
            )
    if not kinds:
        raise InputError(f"{root}: has no KIND/OBJECT/VIEW.jpg; tools/label_objects.py writes these")
    return list(kinds.values())


def pick_object(rng: Generator, kinds: Sequence[Sequence[SegmentedObject]]) -> SegmentedObject:
    """One at random, with equal chances for each kind."""
    objects = kinds[int(rng.integers(len(kinds)))]
    return objects[int(rng.integers(len(objects)))]


def _read_view(file: Path) -> tuple[Sequence[int], Sprite]:
    path = existing(file.with_suffix(".png"))
    image, mask = read_image(file), read_image(path).max(axis=2)
    if mask.shape != image.shape[:2] or not mask.any():
        raise InputError(f"{path}: the mask is empty, or has another size than its image")
    x, y, w, h = box = cv2.boundingRect(mask)
    rgba = cv2.cvtColor(image[y : y + h, x : x + w], cv2.COLOR_RGB2RGBA)
    return box, np.asarray(cv2.bitwise_and(rgba, rgba, mask=mask[y : y + h, x : x + w]), np.uint8)


def _trimmed(canvas: np.ndarray) -> Sprite:
    x, y, w, h = cv2.boundingRect(cv2.compare(cv2.extractChannel(canvas, 3), 127, cv2.CMP_GT))  # type: ignore[call-overload]
    return np.asarray(canvas[y : y + h, x : x + w] if w else canvas)


def _deformed(sprite: Sprite, pose: FigurePose, flow: Array) -> Sprite:
    """Narrowed by the yaw, turned by the roll, and bent along `flow` by the phase."""
    height, width = sprite.shape[:2]
    side = round(1.2 * np.hypot(width, height)) + 4
    linear = cv2.getRotationMatrix2D((0, 0), np.degrees(3 * pose.roll), 1)[:, :2]
    linear[0] /= 0.8 + 0.2 * np.cos(2 * pose.yaw)
    # Resizing puts the outer knots half a cell inside the border, and holds their values beyond that.
    axis = (np.arange(WARP_KNOTS + 2) - (WARP_KNOTS + 1) / 2) * side / (WARP_KNOTS + 2)
    knots = axis[None, :, None] * linear[:, 0] + axis[:, None, None] * linear[:, 1]
    knots += (0.5 + flow * np.sin(pose.phase)) * (width, height)
    sources = cv2.resize(knots.astype(np.float32), (side, side))
    return _trimmed(cv2.remap(sprite, sources, None, cv2.INTER_LINEAR))


@dataclass(frozen=True)
class CutOut:
    """A segmented object in new colours. A change of yaw shows another of its views."""

    views: Sequence[Sprite]
    colours: Array
    flow: Array

    @classmethod
    def sample(cls, rng: Generator, views: Sequence[Sprite], recolour: float = 0.7) -> Self:
        """`recolour` is the probability that its colours change."""
        colours = np.eye(4)
        if rng.random() < recolour:
            colours[:3] = colours[rng.permutation(3)] * np.exp(
                rng.normal(0, 0.3) + rng.normal(0, 0.2, (3, 1))
            )
        return cls(views, colours, rng.normal(0, WARP_SPREAD, (WARP_KNOTS + 2, WARP_KNOTS + 2, 2)))

    def sprite(self, pose: FigurePose) -> Sprite:
        view = self.views[int(abs(pose.yaw / np.pi % 2 - 1) * len(self.views)) % len(self.views)]
        return _deformed(np.asarray(cv2.transform(view, self.colours)), pose, self.flow)


@dataclass(frozen=True)
class JointedBody:
    """A tree of rounded parts, each with a real texture, which swing about their joints."""

    textures: Sequence[np.ndarray]
    parents: Sequence[int]
    parts: Array
    """`(n, 7)`: the joint's place along its parent, the length, both radii, angle, swing and its phase."""

    @classmethod
    def sample(cls, rng: Generator, patches: Sequence[Image]) -> Self:
        """`patches` are textures of `TEXTURE_SIDE`, of which the parts mostly take the first."""
        count = int(rng.integers(2, MAX_PARTS + 1))
        parts = rng.uniform(
            (-0.1, 12, 2.5, 1.5, -2.6, 0, 0), (1.1, 38, 11, 8, 2.6, 0.7, 2 * np.pi), (count, 7)
        )
        parts[0, 1:6] = rng.uniform((10, 9, 8, 0, 0), (50, 22, 20, 2 * np.pi, 0.3))
        parents = [int(rng.integers(part)) if part and rng.random() < 0.4 else 0 for part in range(count)]
        opaque = [cv2.cvtColor(patch, cv2.COLOR_RGB2RGBA) for patch in patches]
        return cls([opaque[rng.integers(len(opaque)) * (rng.random() < 0.6)] for _ in parts], parents, parts)

    def sprite(self, pose: FigurePose) -> Sprite:
        canvas = np.zeros((CANVAS_SIDE, CANVAS_SIDE, 4), np.uint8)
        squeeze, placed = np.array([[0.75 + 0.25 * np.cos(2 * pose.yaw)], [1]]), list[tuple[Array, float]]()
        for number, (place, length, first, last, angle, swing, phase) in enumerate(self.parts.tolist()):
            angle += swing * np.sin(pose.phase + phase) + (
                placed[self.parents[number]][1] if number else 2 * pose.roll
            )
            cos, sin = np.cos(angle), np.sin(angle)
            linear = squeeze * [[cos, -sin], [sin, cos]]
            step = linear[:, 0] * length
            joint = (
                placed[self.parents[number]][0].T @ (1 - place, place) if number else (CANVAS_SIDE - step) / 2
            )
            placed.append((np.array([joint, joint + step]), angle))
            outline = _ARC * np.where(_ARC[:, :1] < 0, first, last) + (_ARC[:, :1] >= 0) * (length, 0)
            corners = (outline @ linear.T + joint).astype(np.int32)
            x, y, w, h = cv2.boundingRect(corners.clip(0, CANVAS_SIDE - 1))
            mask = cv2.fillConvexPoly(np.zeros((h, w), np.uint8), corners - (x, y), [1])
            warp = np.column_stack([linear, joint - (x, y) - linear @ (TEXTURE_SIDE / 4, (8 + 10 * number))])
            texture = cv2.warpAffine(self.textures[number], warp, (w, h), borderMode=cv2.BORDER_REFLECT)
            cv2.copyTo(texture, mask, canvas[y : y + h, x : x + w])
        return _trimmed(canvas)


_ARC = np.array([[np.cos(angle), np.sin(angle)] for angle in (np.arange(12) + 0.5) * np.pi / 6])
