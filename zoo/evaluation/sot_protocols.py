"""Harder ways to run a single-object data set: each protocol turns its sequences into episodes to follow."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from zoo.datasets.mot.labels import read_labels
from zoo.datasets.mot.sequences import find_labelled, open_sequence
from zoo.datasets.sot.labels import SotSequence
from zoo.datasets.sot.layouts import find_sequences
from zoo.errors import InputError
from zoo.structures.boxes import Array, Image, centres, from_centres, from_corners, has_area, to_corners
from zoo.validation import check_choice
from zoo.video.files import has_footage

PAINTED = slice(40, 120)
MIN_RETURN = 10
"""A painted sequence needs this many frames after the subject returns."""
LOOSE_MARGIN = (0.1, 0.5)
LATE_STARTS = (0.25, 0.5, 0.75)
SECONDS_BEFORE, SECONDS_AFTER = 1, 3
EPISODE_PROTOCOLS = {
    "loose": "each side of the first box is pushed out by 10 to 50% of the subject's size",
    "late": "three starts, at a quarter, a half and three quarters of each sequence",
    "click": "the start is a click in the middle of the first box",
    "painted": "the subject is painted out of frames 41 to 120",
    "ids": "each ID of a multi-object sequence, from 1 s after it appears until 3 s after it leaves",
}


@dataclass(frozen=True)
class Episode:
    """A run over the frames of `sequence`, which holds the labels that score it."""

    sequence: SotSequence
    start: Array
    """The first frame's `x, y, w, h` box, or an `x, y` click."""
    hidden: Array | None = None
    """For each frame, the box to paint out, or NaN."""

    def image(self, index: int, image: Image) -> Image:
        """What the tracker sees of the episode's frame `index`."""
        if self.hidden is None or not has_area(self.hidden[index]):
            return image
        return paint_out(image, self.hidden[index])


def episodes(truth: Path, protocol: str) -> list[Episode]:
    """The episodes of a labelled sequence or data set. They are the same on every call."""
    check_choice("protocol", protocol, EPISODE_PROTOCOLS)
    if protocol == "ids":
        found = [episode for name, path in find_labelled(truth).items() for episode in _ids(name, path)]
    else:
        sequences = [from_first_label(sequence) for sequence in find_sequences(truth)]
        found = [episode for sequence in sequences for episode in _VARIANTS[protocol](sequence)]
    if not found:
        raise InputError(
            f"{truth}: no sequence is long enough for this protocol: {EPISODE_PROTOCOLS[protocol]}"
        )
    return found


def from_first_label(sequence: SotSequence, frame: int = 0, suffix: str = "") -> SotSequence:
    """The rest of `sequence`, from its first box at or after `frame`, with `suffix` added to its name."""
    visible = np.flatnonzero(has_area(sequence.boxes[frame:]))
    if not len(visible):
        raise InputError(f"{sequence.path}: holds no box to start from")
    sequence.require_labels(2)
    frame += int(visible[0])
    subsets = {name: flags[frame:] for name, flags in sequence.subsets.items()}
    name, boxes, first = sequence.name + suffix, sequence.boxes[frame:], sequence.first + frame
    return SotSequence(name, sequence.path, boxes, subsets, sequence.footage, first, excerpt=True)


def paint_out(image: Image, box: Array) -> Image:
    """A copy of `image` in which `box`, with a margin, is inpainted from its surroundings."""
    limits, image = np.tile(image.shape[1::-1], 2), image.copy()
    hole, region = (
        to_corners(from_centres(centres(box), box[2:] * grow + pixels)).round().clip(0, limits).astype(int)
        for grow, pixels in ((1.2, 4), (1.6, 12))
    )
    if (hole[2:] <= hole[:2]).any():
        return image
    patch = image[region[1] : region[3], region[0] : region[2]]
    inner = hole - np.tile(region[:2], 2)
    mask = np.zeros(patch.shape[:2], np.uint8)
    mask[inner[1] : inner[3], inner[0] : inner[2]] = 255
    # Inpainting is slow on a large hole, and its result is smooth anyway.
    size = np.minimum(patch.shape[1::-1], 64).tolist()
    small, small_mask = (cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in (patch, mask))
    filled = cv2.resize(cv2.inpaint(small, small_mask, 3, cv2.INPAINT_TELEA), patch.shape[1::-1])
    np.copyto(patch, filled, where=mask[..., None] > 0)
    return image


def _loose(sequence: SotSequence) -> Iterator[Episode]:
    box, rng = sequence.boxes[0], np.random.default_rng(zlib.crc32(sequence.name.encode()))
    margins = rng.uniform(*LOOSE_MARGIN, 4) * np.concatenate([-box[2:], box[2:]])
    yield Episode(from_first_label(sequence, suffix="-loose"), from_corners(to_corners(box) + margins))


def _late(sequence: SotSequence) -> Iterator[Episode]:
    for number, share in enumerate(LATE_STARTS, 1):
        frame = int(share * len(sequence.boxes))
        if has_area(sequence.boxes[frame:]).sum() > 1:
            rest = from_first_label(sequence, frame, f"-late{number}")
            yield Episode(rest, rest.boxes[0])


def _click(sequence: SotSequence) -> Iterator[Episode]:
    yield Episode(from_first_label(sequence, suffix="-click"), centres(sequence.boxes[0]))


def _painted(sequence: SotSequence) -> Iterator[Episode]:
    if len(sequence.boxes) >= PAINTED.stop + MIN_RETURN:
        boxes, hidden = sequence.boxes.copy(), np.full_like(sequence.boxes, np.nan)
        boxes[PAINTED], hidden[PAINTED] = np.nan, boxes[PAINTED].copy()
        yield Episode(replace(sequence, name=f"{sequence.name}-painted", boxes=boxes), boxes[0], hidden)


def _ids(name: str, path: Path) -> Iterator[Episode]:
    folder = path.parents[1] if path.parent.name == "gt" else path.parent
    rows, source = read_labels(path).objects, open_sequence(folder)
    before, after = (round(seconds * source.rate) for seconds in (SECONDS_BEFORE, SECONDS_AFTER))
    length = int(rows.frames.max(initial=0))
    for identity in np.unique(rows.ids).tolist():
        own = rows[rows.ids == identity]
        boxes = np.full((min(own.frames.max() + after, length), 4), np.nan)
        boxes[own.frames - 1] = own.boxes
        first = int(own.frames.min()) - 1 + before
        if has_area(boxes[first:]).sum() > 1:
            whole = SotSequence(name, path, boxes, footage=folder if has_footage(folder) else None)
            sequence = from_first_label(whole, first, f"-id{identity}")
            yield Episode(sequence, sequence.boxes[0])


_VARIANTS: dict[str, Callable[[SotSequence], Iterator[Episode]]] = {
    "loose": _loose,
    "late": _late,
    "click": _click,
    "painted": _painted,
}
