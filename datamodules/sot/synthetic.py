"""Synthetic subjects, distractors and occluders, on any backgrounds.

A few real clips hold a few subjects, which a network memorises. These pairs force it to match the template.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np
from numpy.random import Generator

from zoo.ops.crops import crop
from zoo.scenes.figures import Figure, FigurePose, Maker, Sprite, colour, creature, vehicle, walker
from zoo.scenes.painting import mottle, paste
from zoo.structures.boxes import Array, Image, centres, from_centres, intersection, iou

from .crops import CropWindow, SubjectCrop
from .cutouts import TEXTURE_SIDE, CutOut, JointedBody, SegmentedObject, pick_object

FIGURES: dict[str, Maker] = {"walker": walker, "vehicle": vehicle, "creature": creature}
KINDS = {"walker": 0.42, "vehicle": 0.24, "creature": 0.14, "cutout": 0.2}
KINDS_WITH_OBJECTS = {
    "walker": 0.2,
    "vehicle": 0.08,
    "creature": 0.02,
    "cutout": 0.03,
    "jointed": 0.27,
    "object": 0.4,
}
"""The probability of each kind of subject."""
SPRITE_SCALE = 56


class Subject(Protocol):
    """What can be pasted in any pose."""

    def sprite(self, pose: FigurePose) -> Sprite: ...


@dataclass(frozen=True)
class SyntheticSubject:
    """A figure with a surface pattern, or a piece cut from an image."""

    body: Figure | Sprite
    pattern: np.ndarray

    def sprite(self, pose: FigurePose) -> Sprite:
        if isinstance(self.body, Figure):
            sprite = self.body.sprite(pose, SPRITE_SCALE)
            return np.asarray(
                cv2.multiply(sprite, cv2.resize(self.pattern, sprite.shape[1::-1]), dtype=cv2.CV_8U)
            )
        side = len(self.body)
        warp = cv2.getRotationMatrix2D((side / 2, side / 2), np.degrees(2 * pose.roll), 1)
        warp[0] = warp[0] * (0.85 + 0.15 * np.cos(pose.yaw)) + [0, 0, side * 0.075 * (1 - np.cos(pose.yaw))]
        turned = cv2.warpAffine(self.body, warp, (side, side))
        x, y, w, h = cv2.boundingRect(turned[..., 3])
        return np.asarray(turned[y : y + h, x : x + w])


class Compositor:
    """Builds the images of one batch, with the random numbers of `rng`, from parts of `backgrounds`.

    With segmented `objects`, listed by kind, most subjects are made of real pixels.
    """

    def __init__(
        self, rng: Generator, backgrounds: Sequence[Image], objects: Sequence[Sequence[SegmentedObject]] = ()
    ) -> None:
        self.rng, self.backgrounds, self.objects = rng, backgrounds, objects
        kinds = KINDS_WITH_OBJECTS if objects else KINDS
        self._kinds, self._thresholds = list(kinds), np.cumsum(list(kinds.values()))[:-1]

    def figures(self, first: CropWindow, second: CropWindow, absent: bool) -> tuple[SubjectCrop, SubjectCrop]:
        """One subject in two poses, among others of its kind."""
        rng, kind = self.rng, self._kind()
        subject, pose = self._subject(kind), self._pose(kind)
        others = [self._subject(kind if rng.random() < 0.8 else self._kind()) for _ in range(rng.integers(4))]
        if isinstance(subject, CutOut) and others and rng.random() < 0.3:  # its shape, in other colours
            others[0] = CutOut.sample(rng, subject.views, recolour=1)
        image, centre, zoom = self._background_region(second.pixels)
        crops = []
        for window in (first, second):
            canvas = crop(image, centre, window.pixels * zoom, window.pixels)
            sprite = subject.sprite(pose)
            box = window.subject_box(np.array(sprite.shape[1::-1], dtype=float))
            # A neighbour in the template must not be taken for the subject later.
            for other in others if window is second else others[: rng.random() < 0.35]:
                self._paste_nearby(canvas, other.sprite(self._perturbed(pose, 1.0)), box)
            present = not (absent and window is second)
            view = SubjectCrop(
                canvas, self._paste_with_shadow(canvas, sprite, box) if present else box, present
            )
            crops.append(view.with_mask(sprite) if window is second else view)
            pose = self._perturbed(pose, rng.choice([0.15, 0.5, 1.2]))
            if rng.random() < 0.5:
                image, centre, zoom = self._background_region(second.pixels)
            else:
                centre = centre + rng.normal(0, 0.2 * second.pixels * zoom, 2)
        return crops[0], crops[1]

    def patch(self, first: CropWindow, second: CropWindow) -> tuple[SubjectCrop, SubjectCrop]:
        """A part of a background with some contrast, seen twice."""
        rng, unit = self.rng, second.pixels / second.span.mean()
        regions = [self._background_region(second.pixels) for _ in range(4)]
        image, centre, zoom = max(
            regions, key=lambda s: crop(s[0], s[1], unit * s[2], 8).std(axis=(0, 1)).sum()
        )
        box = from_centres(centre, unit * zoom * np.exp(rng.normal(0, 0.3) * np.array([1, -1])))
        return first.extract(image, box), second.extract(image, box)

    def add_distractor(self, view: SubjectCrop) -> None:
        """Put a distractor near the subject."""
        kind = self._kind()
        self._paste_nearby(view.image, self._subject(kind).sprite(self._pose(kind)), view.box, overlap=0.05)

    def occlude(self, view: SubjectCrop, fully: bool) -> SubjectCrop:
        """Hide a part of the subject, or all of it, behind a passer-by, a pole or a piece of background."""
        rng, size, middle = self.rng, view.box[2:], centres(view.box)
        if fully:
            cover = self._cutout(solid=True)
            paste(
                view.image,
                cover,
                from_centres(middle + size * rng.normal(0, 0.12, 2), size * rng.uniform(2.6, 4, 2)),
            )
            return replace(view, present=False)
        kind = self._kind() if rng.random() < 0.5 else "cutout"
        sprite = self._subject(kind).sprite(self._pose(kind))
        shape = np.array(sprite.shape[1::-1], dtype=float)
        extent = shape * np.sqrt(size.prod() / shape.prod()) * rng.uniform(0.8, 1.6)
        if kind == "cutout" and rng.random() < 0.3:
            extent = size * rng.permutation([rng.uniform(0.15, 0.5), 4])
        box = from_centres(middle + (size + extent) * rng.uniform(-0.4, 0.4, 2), extent)
        if intersection(box, view.box) < 0.7 * size.prod():
            paste(view.image, sprite, box)
        return view

    def _kind(self) -> str:
        return self._kinds[int(np.searchsorted(self._thresholds, self.rng.random()))]

    def _subject(self, kind: str) -> Subject:
        rng, make = self.rng, FIGURES.get(kind)
        if kind == "object":
            return CutOut.sample(rng, pick_object(rng, self.objects).sprites)
        if kind == "jointed":
            return JointedBody.sample(rng, [self._texture() for _ in range(rng.integers(1, 4))])
        shade = 1 + rng.uniform(0.03, 0.18) * (mottle(rng, 24, 24, 8) + mottle(rng, 24, 24, 2))
        pattern = np.concatenate([shade, shade, shade, np.ones_like(shade)], axis=2)
        return SyntheticSubject(make(rng) if make else self._cutout(), pattern)

    def _pose(self, kind: str) -> FigurePose:
        steepest = 0.9 if kind == "walker" else 1.5
        yaw, pitch, phase = self.rng.uniform(0, (2 * np.pi, steepest, 2 * np.pi))
        return FigurePose(yaw, pitch, self.rng.normal(0, 0.04), phase)

    def _perturbed(self, pose: FigurePose, amount: float) -> FigurePose:
        yaw, pitch, roll, phase = self.rng.normal(0, (amount, 0.2 * amount, 0.08 * amount, 2))
        return FigurePose(pose.yaw + yaw, abs(pose.pitch + pitch), pose.roll + roll, pose.phase + phase)

    def _background_region(self, pixels: int) -> tuple[Image, Array, float]:
        """A background, a centre in it, and its pixels per pixel of the crop."""
        image = self.backgrounds[int(self.rng.integers(len(self.backgrounds)))]
        size = np.array(image.shape[1::-1])
        zoom = min(np.exp(self.rng.uniform(0, 1.3)), max(0.7, size.min() / pixels))
        margin = np.minimum(0.3 * pixels * zoom, size / 2)
        return image, self.rng.uniform(margin, size - margin), zoom

    def _texture(self) -> Image:
        """A part of a background, tinted."""
        image, centre, zoom = self._background_region(TEXTURE_SIDE)
        patch, rng = crop(image, centre, TEXTURE_SIDE * zoom, TEXTURE_SIDE), self.rng
        gain, mean = rng.uniform(0.6, 1.5), np.array(cv2.mean(patch)[:3])
        tint = mean + rng.uniform(0.3, 1) * (colour(rng) - mean)
        return np.asarray(cv2.transform(patch, np.column_stack([gain * np.eye(3), tint - gain * mean])))

    def _cutout(self, solid: bool = False) -> Sprite:
        rng, side = self.rng, 80
        image, centre, zoom = self._background_region(side)
        angles = (np.arange(9) + rng.uniform(-0.3, 0.3, 9)) * 2 * np.pi / 9
        radii = (
            rng.uniform(0.9 if solid else 0.55, 1, (9, 1))
            * rng.uniform(0.4, 1, 2) ** (not solid)
            * 0.48
            * side
        )
        mask = np.zeros((side, side), np.uint8)
        cv2.fillPoly(
            mask,
            [(side / 2 + radii * np.column_stack([np.cos(angles), np.sin(angles)])).astype(np.int32)],
            [255],
        )
        piece = cv2.cvtColor(crop(image, centre, side * zoom, side), cv2.COLOR_RGB2RGBA)
        return np.asarray(cv2.bitwise_and(piece, piece, mask=mask), np.uint8)

    def _paste_nearby(self, canvas: Image, sprite: Sprite, box: Array, overlap: float = 0.3) -> None:
        shape, unit = np.array(sprite.shape[1::-1], dtype=float), np.sqrt(box[2:].prod())
        place = centres(box) + unit * self.rng.normal(0, (1.3, 1.0))
        other = from_centres(place, shape * unit / np.sqrt(shape.prod()) * np.exp(self.rng.normal(0, 0.15)))
        if iou(other, box) < overlap:
            self._paste_with_shadow(canvas, sprite, other)

    def _paste_with_shadow(self, canvas: Image, sprite: Sprite, box: Array) -> Array:
        rng = self.rng
        if rng.random() < 0.5:
            x, y, w, h = box
            length = h * rng.uniform(0.1, 0.5)
            shadow = (x + w * rng.uniform(-0.6, 0.2), y + h - length * rng.uniform(0.3, 0.9), 1.4 * w, length)
            paste(canvas, sprite, shadow, light=0.0, opacity=rng.uniform(0.2, 0.6))
        return paste(canvas, sprite, box, np.exp(rng.normal(-0.05, 0.12)), rng.uniform(0.85, 1))
