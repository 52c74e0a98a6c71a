"""What a detector reads from its network's metadata: whether it can decode it, and the input's size."""

from pathlib import Path

from zoo.detection.resizing import extend, fit, pad_to_multiple
from zoo.errors import InputError
from zoo.models.metadata import ImageSize, ModelMetadata
from zoo.structures.boxes import Image


def check_decoder(weights: str | Path, metadata: ModelMetadata, decoder: str) -> ImageSize:
    """The sizes that the network takes, if the node `detector=DECODER` can read its outputs."""
    if metadata.decoder != decoder:
        remedy = f"; use detector={metadata.decoder}" if metadata.decoder else ""
        raise InputError(
            f"{weights}: is a {metadata.family} model, which detector={decoder} cannot run{remedy}"
        )
    if metadata.image_size is None:
        raise InputError(f"{weights}: detector={decoder} needs an image_size in {metadata.family}'s metadata")
    return metadata.image_size


def to_input(image: Image, size: ImageSize) -> tuple[Image, tuple[float, float]]:
    """`image` shrunk and padded as `size` asks, and the x and y factors back to its own pixels."""
    if size.fixed:
        width, height = (min(side, size.max_side or side) for side in size.fixed)
        image, scale = fit(image, width, height)
        return extend(image, *size.fixed), scale
    side = size.max_side or max(image.shape)
    image, scale = fit(image, side, side)
    return pad_to_multiple(image, size.multiple), scale
