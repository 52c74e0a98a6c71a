"""The input conventions that models share: the preprocessing of each, and its calibration samples.

A calibration sample is cropped from an unlabelled image, around a random box in the place of a target.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from zoo.models.metadata import Preprocessing
from zoo.ops.crops import BORDER, as_batch, crop
from zoo.structures.boxes import Array, Image, mean_sides

Feed = dict[str, np.ndarray]
"""A graph's inputs or outputs, by name."""
Sample = dict[str, Feed]
"""The inputs of each of a model's graphs."""
Sampler = Callable[[Image, np.random.Generator], Sample]

WHOLE_IMAGE = Preprocessing(
    notes={
        "images": "shrunk to max_side if set; the last row and column repeated to canvas, or to a multiple"
    }
)
_CROP = Preprocessing(border=BORDER, resampling="area, then bilinear")
BOX_CROP = replace(_CROP, notes={"images": "each box, stretched to size"})
CROP_PAIR = replace(
    _CROP, notes={"previous, current": "context times the last box's sides, stretched to size"}
)
TEMPLATE_AND_SEARCH = replace(
    _CROP,
    notes={
        "zoom": "search_size / (search_factor * sqrt(w * h)) input pixels to one of the image's",
        "template": "a square around the subject's centre, at that zoom",
        "search": "a square around the subject's expected centre, at that zoom",
        "size": "the subject's width and height in the template",
        "tokens, embeddings": "the outputs of the template graph, which runs once for a subject",
    },
)


def random_box(image: Image, rng: np.random.Generator) -> tuple[Array, Array]:
    """The centre and size of a random box: of four, the one with the most contrast, as a target has."""
    extent = np.array(image.shape[1::-1], float)
    size = extent.min() * np.exp(
        rng.uniform(np.log(0.03), np.log(0.3)) + rng.uniform(-0.5, 0.5) * np.array([1, -1])
    )
    return max(rng.uniform(0.1, 0.9, (4, 2)) * extent, key=lambda at: crop(image, at, size, 16).std()), size


def box_crop_sample(image: Image, rng: np.random.Generator, settings: Mapping[str, Any]) -> Sample:
    """A sample for `BOX_CROP`."""
    return {"model": {"images": as_batch(crop(image, *random_box(image, rng), settings["size"]))}}


def crop_pair_sample(image: Image, rng: np.random.Generator, settings: Mapping[str, Any]) -> Sample:
    """A sample for `CROP_PAIR`."""
    centre, size = random_box(image, rng)
    centres = {"previous": centre, "current": centre + rng.normal(0, 0.15, 2) * size}
    span, side = settings["context"] * size, settings["size"]
    return {"model": {name: as_batch(crop(image, at, span, side)) for name, at in centres.items()}}


def template_and_search_sample(
    image: Image, rng: np.random.Generator, settings: Mapping[str, Any], encode: Callable[[Feed], Feed]
) -> Sample:
    """A sample for `TEMPLATE_AND_SEARCH`. `encode` runs the template graph."""
    centre, size = random_box(image, rng)
    zoom = settings["search_size"] / (settings["search_factor"] * mean_sides([0, 0, *size]))

    def window(at: Array, side: int, scale: float = 1) -> np.ndarray:
        return as_batch(crop(image, at, scale * side / zoom, side))

    target = {"size": (size * zoom)[None].astype(np.float32)}
    sample = {"template": {"template": window(centre, settings["template_size"])} | target}
    target |= encode(sample["template"])
    for graph, side in (("model", settings["search_size"]), ("near", settings.get("near_size"))):
        if side:
            moved = centre + rng.normal(0, side / zoom / 10, 2)
            sample[graph] = {"search": window(moved, side, rng.uniform(0.8, 1.25))} | target
    return sample
