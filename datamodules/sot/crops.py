"""The two images of a training pair: their crop windows and their augmentation."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from zoo.ops.crops import BORDER, crop
from zoo.scenes.figures import Sprite
from zoo.structures.boxes import Array, Image, centres, from_centres, from_corners, to_corners


@dataclass(frozen=True)
class SubjectCrop:
    """A square image, at the resolution of its source, and its subject's box."""

    image: Image
    box: Array
    present: bool = True
    mask: np.ndarray | None = None
    """The subject's outline from 0 to 255, hidden parts included, where it is known."""

    def with_mask(self, sprite: Sprite) -> Self:
        """With the mask of `sprite`, which fills the box."""
        (x, y, w, h), (height, width) = self.box.tolist(), sprite.shape[:2]
        warp = np.array([[w / width, 0, x + (w / width - 1) / 2], [0, h / height, y + (h / height - 1) / 2]])
        return replace(self, mask=cv2.warpAffine(cv2.extractChannel(sprite, 3), warp, self.image.shape[:2]))


def truncate(rng: Generator, view: SubjectCrop, keep: bool) -> SubjectCrop:
    """`view` as if its source ended near the subject. Unless `keep` is set, that may cut the subject."""
    corners, size = to_corners(view.box), view.box[2:]
    margins = rng.uniform(0, 1, 4) + 9 * (rng.random(4) < 0.5)
    margins[rng.integers(4)] = rng.uniform(0 if keep else -0.45, 0.3)
    left, top, right, bottom = limits = (corners + margins * [*-size, *size]).round().clip(0).astype(int)
    kept = from_corners(np.concatenate([np.maximum(corners, limits)[:2], np.minimum(corners, limits)[2:]]))
    if kept[2:].min() < 2:
        return view
    image = np.empty_like(view.image)
    cv2.rectangle(image, (0, 0), image.shape[1::-1], BORDER, -1)
    image[top:bottom, left:right] = view.image[top:bottom, left:right]
    mask = None if view.mask is None else np.zeros_like(view.mask)
    if mask is not None and view.mask is not None:
        mask[top:bottom, left:right] = view.mask[top:bottom, left:right]
    return SubjectCrop(image, view.box if keep else kept, view.present, mask)


@dataclass(frozen=True)
class CropWindow:
    """Where an image lies around its subject, in units of the subject's `√(w·h)`."""

    span: Array
    offset: Array
    pixels: int

    @classmethod
    def sample(cls, rng: Generator, span: Array, shift: float, zoom: float, pixels: float) -> Self:
        """Off centre by up to `shift` of the span, and scaled by a log-normal factor of spread `zoom`."""
        span = span * np.exp(np.clip(rng.normal(0, zoom), -0.6, 0.6) + rng.normal(0, zoom / 3, 2))
        return cls(span, span * rng.uniform(-shift, shift, 2), max(8, round(pixels)))

    def subject_box(self, size: Array) -> Array:
        """The box, in the image's pixels, of a subject with the proportions of `size`."""
        scale = self.pixels / self.span
        return from_centres(self.pixels / 2 + self.offset * scale, size / np.sqrt(size.prod()) * scale)

    def extract(self, image: Image, box: Array) -> SubjectCrop:
        """The image of the subject at `box` in `image`."""
        unit = np.sqrt(box[2:].prod())
        return SubjectCrop(
            crop(image, centres(box) - self.offset * unit, self.span * unit, self.pixels),
            self.subject_box(box[2:]),
        )


@dataclass(frozen=True)
class PairAugmentation:
    """A colour transform and a horizontal flip that both images of a pair share."""

    colours: Array
    mirror: bool

    @classmethod
    def sample(cls, rng: Generator) -> Self:
        mixing = np.eye(3)[rng.permutation(3)] if rng.random() < 0.4 else np.eye(3)
        saturation = 0 if rng.random() < 0.05 else np.exp(rng.normal(0, 0.3))
        mixing = (saturation * mixing + (1 - saturation) / 3) * np.exp(rng.normal(-0.05, 0.18))
        colours = np.column_stack([mixing, np.full(3, rng.normal(0, 12))])
        if rng.random() < 0.1:
            colours = np.column_stack([np.zeros((3, 3)), np.full(3, 255)]) - colours
        return cls(colours, rng.random() < 0.5)

    def apply(self, rng: Generator, view: SubjectCrop, size: int) -> SubjectCrop:
        """`view` at `size` pixels with this augmentation, and its own exposure, blur, noise and rotation."""
        image: np.ndarray = view.image
        pixels = len(image)
        if rng.random() < 0.12:
            streak = np.zeros((7, 7), np.float32)
            reach = np.clip(np.round(rng.normal(0, 1.3, 2)), -3, 3).astype(int)
            cv2.line(streak, (3 - reach).tolist(), (3 + reach).tolist(), [1.0])
            image = cv2.filter2D(image, -1, streak / streak.sum())
        exposure = np.exp(rng.normal(0, rng.choice([0.05, 0.22])) + rng.normal(0, 0.03, (3, 1)))
        colours = self.colours * exposure
        colours[:, 3] += rng.normal(0, 6)
        image = cv2.transform(image, colours)
        if rng.random() < 0.25:
            noise = rng.standard_normal((pixels, pixels, 1), np.float32) * rng.uniform(1, 6)
            image = np.clip(image + noise, 0, 255).astype(np.uint8)
        scale, middle = size / pixels, centres(view.box)
        linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 3), scale)[:, :2]
        moved = middle * scale
        if self.mirror != (rng.random() < 0.15):
            linear[0], moved[0] = -linear[0], size - moved[0]
        warp = np.column_stack([linear, moved - 0.5 - linear @ (middle - 0.5)])
        image = cv2.warpAffine(image, warp, (size, size), borderMode=cv2.BORDER_REPLICATE)
        mask = None if view.mask is None else cv2.warpAffine(view.mask, warp, (size, size))
        box = from_centres(moved, view.box[2:] * scale)
        return SubjectCrop(np.asarray(image, np.uint8), box, view.present, mask)
