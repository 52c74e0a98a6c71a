"""Random inputs of one frame's size for a network's graphs, to count their FLOPs and to time them."""

from collections.abc import Sequence

import numpy as np

from zoo.errors import InputError
from zoo.models.metadata import ImageSize, InputSpec, ModelMetadata
from zoo.validation import check_integer

DEFAULT_SIZE = (640, 512)
"""The width and height for a model of whole images, where it needs a fixed size and none is given."""
MAX_SIDE = 4096


def input_size(allowed: ImageSize, size: Sequence[int] | None = None) -> tuple[int, int]:
    """`size`, or else the default, rounded up to what a model of whole images takes."""
    sides = (check_integer("a side of the size", side, 1, MAX_SIDE) for side in size or DEFAULT_SIZE)
    width, height = (side + -side % allowed.multiple for side in sides)
    if allowed.fixed and size and (width, height) != allowed.fixed:
        raise InputError(f"this export takes only {allowed.fixed[0]}×{allowed.fixed[1]} images")
    return allowed.fixed or (width, height)


def example_inputs(
    specs: Sequence[InputSpec], metadata: ModelMetadata | None, size: Sequence[int] | None = None
) -> list[np.ndarray]:
    """A graph's inputs. A dynamic axis is an image's side, or has its typical size, or else is a batch of 1.

    Images are from 0 to 255, other numbers from 0 to 1, and indices are 0.
    """
    typical = {name: sizes[1] for name, sizes in metadata.axis_ranges.items()} if metadata else {}
    rng, inputs = np.random.default_rng(0), []
    for spec in specs:
        shape = [axis if isinstance(axis, int) else typical.get(axis, 1) for axis in spec.shape]
        if len(shape) == 4 and not all(isinstance(axis, int) for axis in spec.shape[2:]):
            shape[2:] = input_size((metadata and metadata.image_size) or ImageSize(), size)[::-1]
        inputs.append((rng.random(shape) * (255 if len(shape) == 4 else 1)).astype(spec.dtype))
    return inputs
