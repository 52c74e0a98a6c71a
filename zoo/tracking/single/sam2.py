"""SAM 2.1 (Ravi et al., 2024) as a short-term tracker, on a window around the subject."""

from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from zoo.errors import InputError
from zoo.hub.registry import SAM2
from zoo.ops.crops import crop
from zoo.runtime.sam2 import open_sam2
from zoo.structures.boxes import Array, Image, centres, from_centres, iou, to_corners
from zoo.tracking.single.base import Estimate
from zoo.tracking.single.sam2_masks import BoxOffset, Segment, filled, search_window, segment
from zoo.tracking.single.sam2_memory import MAX_RECENT, MemoryBank
from zoo.tracking.single.steering import Steerable, inside, visible_part
from zoo.tracking.single.template import TemplateMatcher
from zoo.validation import check_integer, check_number

MATCH_IOU = 0.5
"""`learn` takes a box for one of `look`'s results from this IoU, and otherwise prompts with it."""
KEPT_LOOKS = 8
"""How many of the latest results of `look` remain for `learn` to choose from."""
MIN_PROMPT_IOU = 0.3
"""A prompted mask whose box has a lower IoU with the prompt is replaced by the filled prompt."""
REFINER_IOU, REFINER_SIZE_RATE = 0.4, 0.7
"""The refiner's box counts from this IoU with the mask's. Averaging already damps its changes of size."""
CORNER_LABELS = np.array([2, 3], np.int64)


@dataclass(frozen=True)
class _Observation:
    """A segmented window, with all that a memory is made from."""

    pixels: Image
    features: np.ndarray
    segment: Segment
    pointer: np.ndarray


class Sam2Tracker(Steerable):
    """Segments the subject by attention to a fixed number of memories, and reports the mask's box.

    The window spans `context` times the subject's `√(w·h)`, and is resampled to `size` pixels. The first
    frame's memory is always kept, with `memories` later ones. One is encoded every `interval` learned frames;
    the newest is kept, and of the older ones every `spacing`th. Of SAM's three masks, the best by predicted
    IoU and by IoU with the expected box is taken, and `agreement` is the latter's weight. `offset` is how
    much of the first box's margin around its mask is kept. Without a loop, nothing is learned below a
    confidence of `doubt`. The confidence is the object's probability times the mask's predicted IoU.

    A mask's box follows every limb and leak. The `refiner`, a `task=sot` network, regresses a box at the
    same place, and `refinement` is that box's weight.
    """

    segments = True

    def __init__(
        self,
        weights: str | Path = SAM2.name,
        device: str = "auto",
        precision: str = "auto",
        size: int = 192,
        context: float = 3.5,
        memories: int = 3,
        spacing: int = 3,
        interval: int = 2,
        agreement: float = 0.3,
        offset: float = 0.7,
        doubt: float = 0.5,
        refiner: str | Path | None = "mamba_tracker",
        refinement: float = 0.5,
    ) -> None:
        self.size = check_integer("tracker.size", size, 128, 1024)
        if self.size % 32:
            raise InputError(f"tracker.size must be a multiple of 32, not {size}")
        self.context = check_number("tracker.context", context, 1)
        self.memories = check_integer("tracker.memories", memories, 0, MAX_RECENT)
        self.spacing = check_integer("tracker.spacing", spacing, 1)
        self.interval = check_integer("tracker.interval", interval, 1)
        self.agreement = check_number("tracker.agreement", agreement, 0, 1)
        self.offset = check_number("tracker.offset", offset, 0, 1)
        self.doubt = check_number("tracker.doubt", doubt, 0, 1)
        self.refinement = check_number("tracker.refinement", refinement, 0, 1)
        self.refiner = (
            None if refiner is None else TemplateMatcher(refiner, device, size_rate=REFINER_SIZE_RATE)
        )
        self.network = open_sam2(weights, self.size, device=device, precision=precision)

    def begin(self, image: Image, box: Array) -> None:
        box = visible_part(inside(box, image), image)
        first = self._prompt(image, box)
        (memory,) = self.network.run("memorise", first.features, first.segment.mask.bitmap.astype(np.float32))
        self._bank = MemoryBank(memory, first.pointer, self.memories, self.spacing)
        self._offset, self._learned = BoxOffset.between(first.segment.box, box, self.offset), 0
        self._looks: deque[_Observation] = deque(maxlen=KEPT_LOOKS)
        if self.refiner:
            self.refiner.begin(image, box)

    def step(self, image: Image, last: Array) -> tuple[Estimate, Array]:
        found = self.look(image, last)
        if found.mask is None:
            return found, last
        # The window follows by halves, so that one wrong or partial mask does not lose the subject.
        if found.confidence < self.doubt:
            return found, from_centres((centres(found.box) + centres(last)) / 2, last[2:])
        self.learn(image, found.box)
        return found, from_centres(centres(found.box), np.sqrt(found.box[2:] * last[2:]))

    def look(self, image: Image, expected: Array) -> Estimate:
        expected = inside(expected, image)
        window = search_window(image, expected, self.context)
        pixels = self._pixels(image, window)
        encoded = self.network.run("encode", pixels)
        masks, ious, pointers, (logit,) = self.network.run("propagate", *encoded, *self._bank.inputs())
        segments = self._segments(masks, window, expected) if logit > 0 else {}
        if not segments:
            return Estimate(expected, 0.0)
        boxes = {index: inside(self._offset.apply(one.box), image) for index, one in segments.items()}
        best = max(
            boxes, key=lambda i: (1 - self.agreement) * ious[i] + self.agreement * iou(boxes[i], expected)
        )
        self._looks.append(_Observation(pixels, encoded[0], segments[best], pointers[best]))
        found = Estimate(boxes[best], float(expit(logit) * ious[best]), segments[best].mask)
        return self._refined(image, found, expected)

    def learn(self, image: Image, box: Array) -> None:
        seen = self._matching_look(image, box) or self._prompt(image, visible_part(inside(box, image), image))
        self._looks.clear()
        self._bank.add_pointer(seen.pointer)
        if self.memories and self._learned % self.interval == 0:
            self._bank.add_memory(*self.network.run("memorise", seen.features, expit(seen.segment.logits)))
        self._learned += 1
        if self.refiner:
            self.refiner.learn(image, box)

    def _refined(self, image: Image, found: Estimate, expected: Array) -> Estimate:
        if not self.refiner:
            return found
        other = self.refiner.look(image, from_centres(centres(found.box), expected[2:]))
        weight = self.refinement * other.confidence * (iou(other.box, found.box) > REFINER_IOU)
        return replace(found, box=found.box + weight * (other.box - found.box), peaks=other.peaks)

    def _pixels(self, image: Image, window: Array) -> Image:
        return crop(image, centres(window), window[2:], self.size)

    def _segments(self, masks: np.ndarray, window: Array, expected: Array) -> dict[int, Segment]:
        """The masks that are not empty, by their index."""
        segments = (segment(mask, window, self.size, expected) for mask in masks)
        return {index: one for index, one in enumerate(segments) if one is not None}

    def _matching_look(self, image: Image, box: Array) -> _Observation | None:
        """The result of a `look` at this image that is nearest to `box`, if one is near."""
        overlaps = [
            float(iou(inside(self._offset.apply(one.segment.box), image), box)) for one in self._looks
        ]
        for index in np.argsort(overlaps, kind="stable")[::-1]:
            if overlaps[index] < MATCH_IOU:
                break
            # Looks at earlier frames remain until one is learned, and a caller may reuse its image's buffer.
            seen = self._looks[index]
            if np.array_equal(seen.pixels, self._pixels(image, seen.segment.mask.window)):
                return seen
        return None

    def _prompt(self, image: Image, box: Array) -> _Observation:
        """The object in `box`: the mask that fills it best."""
        window = search_window(image, box, self.context)
        pixels = self._pixels(image, window)
        encoded = self.network.run("encode", pixels)
        corners = (to_corners(box).reshape(2, 2) - window[:2]) * self.size / window[2:]
        masks, ious, pointers, _ = self.network.run(
            "prompt", *encoded, corners.astype(np.float32), CORNER_LABELS
        )
        segments = self._segments(masks, window, box)
        fits = {index: float(iou(one.box, box)) for index, one in segments.items()}
        best = max(fits, key=lambda index: fits[index] + ious[index], default=0)
        chosen = segments[best] if fits.get(best, 0) >= MIN_PROMPT_IOU else filled(box, window, self.size)
        return _Observation(pixels, encoded[0], chosen, pointers[best])
