"""A network's inputs cropped from unlabelled footage, for calibration and for checks."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from zoo.detection.resizing import extend, fit
from zoo.models.inputs import Sample
from zoo.models.metadata import ImageSize
from zoo.ops.crops import as_batch
from zoo.progress import progress
from zoo.runtime.reference import ReferenceModel
from zoo.structures.boxes import Image
from zoo.video.files import Source, existing, frames, read_image
from zoo.video.footage import find_footage

DEFAULT_SIZE = (640, 512)
"""The width and height for a model of whole images, where it needs a fixed size and none is given."""


def default_size(size: ImageSize) -> tuple[int, int]:
    """`DEFAULT_SIZE`, rounded up to what the model takes."""
    width, height = (side + -side % size.multiple for side in DEFAULT_SIZE)
    return width, height


def can_sample(reference: ReferenceModel) -> bool:
    """Whether `samples` can make the inputs of all of the model's graphs."""
    takes_one_image = [len(graph.inputs) for graph in reference.graphs.values()] == [1]
    return reference.sampler is not None or (reference.metadata.image_size is not None and takes_one_image)


def samples(reference: ReferenceModel, footage: str | Path, count: int) -> list[Sample]:
    """`count` inputs for each graph, from images spread evenly over `footage`, in a shuffled order."""
    rng = np.random.default_rng(0)
    images = progress(_images(existing(footage), count), "Reading the calibration data", count)
    made = [_sample(reference, image, rng) for image in images]
    return [made[index] for index in rng.permutation(count)]


def _sample(reference: ReferenceModel, image: Image, rng: np.random.Generator) -> Sample:
    if size := reference.metadata.image_size:
        image = _random_crop(image, size, rng)
    if reference.sampler:
        return reference.sampler(image, rng)
    return {"model": dict.fromkeys(reference.graphs["model"].inputs, as_batch(image))}


def _random_crop(image: Image, size: ImageSize, rng: np.random.Generator) -> Image:
    side = size.max_side or max(image.shape)
    image, (width, height) = fit(image, side, side)[0], size.fixed or default_size(size)
    top, left = (rng.integers(max(0, room) + 1) for room in np.subtract(image.shape[:2], (height, width)))
    return extend(image[top : top + height, left : left + width], width, height)


def _even_counts(count: int, items: int) -> np.ndarray:
    """How often to take each of `items`, for `count` evenly spaced draws."""
    return np.bincount(((np.arange(count) + 0.5) * items / count).astype(int), minlength=items)


def _images(root: Path, count: int) -> Iterator[Image]:
    sources = find_footage(root)
    for source, share in zip(sources, _even_counts(count, len(sources)), strict=True):
        if isinstance(source, Source):
            for index in np.repeat(np.arange(len(source.images)), _even_counts(share, len(source.images))):
                yield read_image(source.images[index])
        elif share:
            video = frames(source)
            # A header's count can be too high, so the frames are counted.
            for frame, times in zip(video, _even_counts(share, sum(1 for _ in video)), strict=True):
                yield from itertools.repeat(frame.image, times)
