"""Short-term trackers that a loop can steer: it sets their search region, and decides when they update."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from zoo.ops.crops import crop
from zoo.structures.boxes import Array, Image, centres, from_centres, iou, mean_sides
from zoo.structures.checks import check_image, check_numbers
from zoo.tracking.single.base import Estimate, ShortTermTracker

MIN_SIDE = 4.0


def image_size(image: Image) -> Array:
    """Width and height."""
    return np.array(image.shape[1::-1], dtype=float)


def inside(box: Array, image: Image) -> Array:
    """`box` with its centre in the image, and its sides from `MIN_SIDE` to the image's."""
    # Plain floats, here and below: on four numbers, NumPy's overhead outweighs the work.
    (x, y, w, h), (height, width) = box.tolist(), image.shape[:2]
    x, y = min(max(x + w / 2, 0.0), width), min(max(y + h / 2, 0.0), height)
    w, h = min(max(w, MIN_SIDE), width), min(max(h, MIN_SIDE), height)
    return np.array([x - w / 2, y - h / 2, w, h])


def visible_part(box: Array, image: Image) -> Array:
    """`box` clipped to the image."""
    (x, y, w, h), (height, width) = box.tolist(), image.shape[:2]
    left, right = (min(max(side, 0.0), width) for side in (x, x + w))
    top, bottom = (min(max(side, 0.0), height) for side in (y, y + h))
    return np.array([left, top, right - left, bottom - top], float)


class Steerable(ABC):
    """A `ShortTermTracker` whose search and update are apart, so a loop can try places and veto updates."""

    segments = False
    """Whether its boxes come from masks, and so need less correction by a detector."""

    def start(self, image: Image, box: Array) -> None:
        """Initialise on the subject at `box`, as `x, y, w, h`, in an RGB image."""
        image, box = check_image(image), check_numbers("a box's x, y, w, h", box)
        self._last, self._image_size = box, image_size(image)
        self.begin(image, box)

    def update(self, image: Image) -> Estimate:
        """The subject in the next image, which may have another resolution."""
        size = image_size(check_image(image))
        found, self._last = self.step(image, self._last * (size / self._image_size)[[0, 1, 0, 1]])
        self._image_size = size
        return replace(found, box=visible_part(found.box, image))

    def step(self, image: Image, last: Array) -> tuple[Estimate, Array]:
        """One frame without a loop: the estimate, and the next frame's starting box."""
        found = self.look(image, last)
        self.learn(image, found.box)
        return found, found.box

    @abstractmethod
    def begin(self, image: Image, box: Array) -> None:
        """Initialise the appearance model on the subject at `box`."""

    @abstractmethod
    def look(self, image: Image, expected: Array) -> Estimate:
        """Search near the `expected` box, and keep the result `inside` the image. It updates no model."""

    @abstractmethod
    def learn(self, image: Image, box: Array) -> None:
        """Update the appearance model with the subject at `box`."""


class Steered(Steerable):
    """Steers a tracker that has only `start` and `update`, by warping its input.

    It sees a canvas of `side` pixels, on which the subject measures `unit` and is expected where the tracker
    last had it. A model update that the loop did not confirm is undone by a restart.
    """

    def __init__(self, tracker: ShortTermTracker, side: int = 512, unit: float = 36) -> None:
        self.tracker, self.side, self.unit = tracker, side, unit

    def begin(self, image: Image, box: Array) -> None:
        self._found: Array | None = None
        self._dirty = True
        self.learn(image, box)

    def look(self, image: Image, expected: Array) -> Estimate:
        if self._dirty:
            known, box = self._known
            # A very thin box is shown thicker, so that it fits the canvas and still has pixels across.
            shape = np.clip(box[2:] / mean_sides(box), 1 / 3, 3)
            self._inner = from_centres(np.full(2, self.side / 2), self.unit * shape)
            self.tracker.start(self._canvas(known, box)[0], self._inner.copy())
        canvas, corner, scale = self._canvas(image, expected)
        found = self.tracker.update(canvas)
        self._inner, self._dirty = inside(np.asarray(found.box, float), canvas), True
        self._found = inside(self._inner * np.tile(scale, 2) + [*corner, 0, 0], image)
        return Estimate(self._found, found.confidence)

    def learn(self, image: Image, box: Array) -> None:
        self._known = image.copy(), box
        if self._found is not None and iou(self._found, box) > 0.7:
            self._dirty = bool(np.abs(centres(self._inner) / self.side - 0.5).max() > 0.3)
        self._found = None

    def _canvas(self, image: Image, box: Array) -> tuple[Image, Array, Array]:
        """The view in which `box` lies at the tracker's own box; its corner; and its pixel's size."""
        scale = box[2:] / self._inner[2:]
        corner = box[:2] - self._inner[:2] * scale
        return crop(image, corner + scale * self.side / 2, scale * self.side, self.side), corner, scale
