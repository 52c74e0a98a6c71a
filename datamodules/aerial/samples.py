"""Training samples: one or two scenes side by side, as a camera might record them."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from zoo.datamodules.detect.clutter import VARIETIES, clutter
from zoo.datamodules.detect.colour import recolour
from zoo.datamodules.detect.images import LabelledImage
from zoo.datasets.detection.clip import box_rows
from zoo.structures.boxes import Array, Image, clip, has_area, mean_sides
from zoo.structures.rows import Rows

from .ground import plain, shade
from .pasting import paint_town, populate
from .sources import RealSet

MIN_VISIBLE, MIN_SIZE, MIN_CONTRAST = 0.4, 4.5, 6
"""An object is ignored with less of its box in view, a smaller `√(w·h)`, or a lower standard deviation."""


class Samples(Dataset[LabelledImage]):
    """`count` squares of `size` pixels. `painted` is the weight of scenes that have no real background."""

    def __init__(
        self, sets: Sequence[RealSet], painted: float, size: int, count: int, seed: tuple[int, ...]
    ) -> None:
        self.sets, self.size, self.count, self.seed = sets, size, count, seed
        shares = np.array([*(one.options.share for one in sets), painted])
        self._shares = shares / shares.sum()

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> LabelledImage:
        rng, size = np.random.default_rng([*self.seed, index]), self.size
        windows = [(0, 0, size, size)]
        if rng.random() < 0.6:
            cut = int(rng.integers(size // 3, size - size // 3))
            windows = [(0, 0, cut, size), (cut, 0, size - cut, size)]
            windows = windows if rng.random() < 0.5 else [(y, x, h, w) for x, y, w, h in windows]
        image, boxes, classes, ignored = np.empty((size, size, 3), np.uint8), [], [], []
        for x, y, width, height in windows:
            scene = self._scene(rng, width, height)
            every = np.concatenate([scene.boxes, scene.ignored.boxes])
            inside, count = clip(every, (0, 0, width, height)), len(scene.boxes)
            kept = inside[:, 2:].prod(axis=1) > MIN_VISIBLE * every[:, 2:].prod(axis=1)
            kept &= (mean_sides(inside) >= MIN_SIZE) & (np.arange(len(every)) < count)
            pixels = _recorded(rng, scene.image)
            kept[kept] = [_contrast(pixels, box) >= MIN_CONTRAST for box in inside[kept]]
            if rng.random() < 0.5:
                pixels, inside[:, 0] = np.asarray(cv2.flip(pixels, 1)), width - inside[:, 0] - inside[:, 2]
            image[y : y + height, x : x + width], inside[:, :2] = pixels, inside[:, :2] + (x, y)
            boxes.append(inside[kept])
            classes.append(scene.classes[kept[:count]])
            ignored.append(inside[~kept & has_area(inside)])
        regions = box_rows(1, np.concatenate(ignored))
        return LabelledImage(image, np.concatenate(boxes), np.concatenate(classes), regions)

    def _scene(self, rng: Generator, width: int, height: int) -> LabelledImage:
        canvas, choice = plain(rng, width, height), rng.choice(len(self._shares), p=self._shares)
        if choice < len(self.sets):
            scene, paste = self.sets[choice].crop(rng, canvas), self.sets[choice].options.paste
        else:
            if (chance := rng.random()) < 0.25:
                canvas = np.asarray(cv2.resize(clutter(int(rng.integers(VARIETIES))), (width, height)))
            elif chance < 0.6:
                paint_town(rng, canvas)
            scene, paste = LabelledImage(canvas, np.empty((0, 4)), np.empty(0, np.int64), Rows()), 0.85
        if rng.random() >= paste:
            return scene
        is_empty = not has_area(
            clip([*scene.boxes, *scene.ignored.boxes, (0, 0, 0, 0)], (0, 0, width, height))
        ).any()
        return populate(
            rng, scene, road=is_empty and rng.random() < (0.2 if choice < len(self.sets) else 0.7)
        )


def _contrast(image: Image, box: Array) -> float:
    left, top, width, height = box.astype(int).tolist()
    return float(cv2.meanStdDev(image[top : top + height + 1, left : left + width + 1])[1].max())


def _recorded(rng: Generator, image: Image) -> Image:
    """In random shade, exposure and colour, and often sharpened or compressed."""
    image = recolour(shade(rng, image) if rng.random() < 0.2 else image, rng, 0.8)
    if rng.random() < 0.35:
        gain, gamma = np.exp(rng.triangular(-1.1, 0.3, 0.6)), np.exp(rng.uniform(-0.6, 0.3))
        table = (255 * gain * np.linspace(0, 1, 256) ** gamma).clip(0, 255).astype(np.uint8)
        image = np.asarray(cv2.LUT(image, table))
    if (amount := rng.uniform(-1.2, 1.2)) > 0:
        blurred = cv2.GaussianBlur(image, (3, 3), 0)
        image = np.asarray(cv2.addWeighted(image, 1 + amount, blurred, -amount, 0))
    if rng.random() < 0.35:
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))])[1]
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return image
