"""A network's inputs cut from the user's footage, for calibration and for checks. No labels are needed."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from zoo.detection.resizing import extend, fit
from zoo.ops.crops import as_batch, crop
from zoo.progress import progress
from zoo.runtime.reference import Feed, ReferenceModel
from zoo.structures.boxes import Array, Image, units
from zoo.video.files import Source, existing, frames, read_image
from zoo.video.footage import find_footage

CANVAS = (640, 512)
"""A detector's width and height, where it needs a fixed size and none is given."""
Sample = dict[str, Feed]
Cut = Callable[[ReferenceModel, Image, np.random.Generator], Sample]


def samples(original: ReferenceModel, footage: str | Path, count: int) -> list[Sample]:
    """`count` inputs for each graph, from images spread evenly over `footage`, in a shuffled order."""
    cut, rng = _CUTS[original.info.task], np.random.default_rng(0)
    pictures = progress(_pictures(existing(footage), count), "Reading the calibration data", count)
    made = [cut(original, image, rng) for image in pictures]
    return [made[index] for index in rng.permutation(count)]


def _spread(count: int, over: int) -> np.ndarray:
    """How often each of `over` things is taken, so that `count` are, evenly."""
    return np.bincount(((np.arange(count) + 0.5) * over / count).astype(int), minlength=over)


def _pictures(root: Path, count: int) -> Iterator[Image]:
    sources = find_footage(root)
    for source, share in zip(sources, _spread(count, len(sources)), strict=True):
        if isinstance(source, Source):
            for index in np.repeat(np.arange(len(source.images)), _spread(share, len(source.images))):
                yield read_image(source.images[index])
        elif share:
            video = frames(source)
            # A header's count can be too high, so the frames are counted.
            for frame, times in zip(video, _spread(share, sum(1 for _ in video)), strict=True):
                yield from itertools.repeat(frame.image, times)


def _subject(image: Image, rng: np.random.Generator) -> tuple[Array, Array]:
    """The centre and size of a random box: of several, the one with the most contrast, as subjects have."""
    extent = np.array(image.shape[1::-1], float)
    size = extent.min() * np.exp(
        rng.uniform(np.log(0.03), np.log(0.3)) + rng.uniform(-0.5, 0.5) * np.array([1, -1])
    )
    return max(rng.uniform(0.1, 0.9, (4, 2)) * extent, key=lambda at: crop(image, at, size, 16).std()), size


def _tracker(original: ReferenceModel, image: Image, rng: np.random.Generator) -> Sample:
    settings, (centre, size) = original.settings, _subject(image, rng)
    unit = units([0, 0, *size])
    zoom = settings["search_size"] / (settings["search_factor"] * unit)

    def window(at: Array, side: int, scale: float = 1) -> np.ndarray:
        return as_batch(crop(image, at, scale * side / zoom, side))

    subject = {"size": (size * zoom)[None].astype(np.float32)}
    sample = {"template": {"template": window(centre, settings["template_size"])} | subject}
    subject |= original.answer("template", sample["template"])
    for name in sorted(original.graphs.keys() - {"template"}):
        side = original.graphs[name].inputs["search"].shape[-1]
        moved = centre + rng.normal(0, side / zoom / 10, 2)
        sample[name] = {"search": window(moved, side, rng.uniform(0.8, 1.25))} | subject
    return sample


def _goturn(original: ReferenceModel, image: Image, rng: np.random.Generator) -> Sample:
    centre, size = _subject(image, rng)
    places = {"previous": centre, "current": centre + rng.normal(0, 0.15, 2) * size}
    span, side = original.settings["context"] * size, original.settings["size"]
    return {"model": {name: as_batch(crop(image, at, span, side)) for name, at in places.items()}}


def _embedder(original: ReferenceModel, image: Image, rng: np.random.Generator) -> Sample:
    return {"model": {"images": as_batch(crop(image, *_subject(image, rng), original.settings["size"]))}}


def _detector(original: ReferenceModel, image: Image, rng: np.random.Generator) -> Sample:
    side = original.settings["max_side"] or max(image.shape)
    image, (width, height) = fit(image, side, side)[0], original.settings.get("canvas", CANVAS)
    top, left = (rng.integers(max(0, room) + 1) for room in np.subtract(image.shape[:2], (height, width)))
    return {
        "model": {"images": as_batch(extend(image[top : top + height, left : left + width], width, height))}
    }


_CUTS: dict[str, Cut] = {"sot": _tracker, "goturn": _goturn, "reid": _embedder, "detect": _detector}
