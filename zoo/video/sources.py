"""`zoo.frames`: footage on disk, or a live source."""

from numbers import Integral
from os import PathLike

from zoo.validation import check_integer, check_path
from zoo.video import files
from zoo.video.addresses import live_address
from zoo.video.files import Source
from zoo.video.stream import Stream


def frames(source: str | PathLike[str] | int) -> Source | Stream:
    """Open a video, an image, an image folder, a sequence folder, a stream's URL or a camera's index.

    Iterating gives frames with an `index`, a `time` in seconds and an RGB `image` of `(height, width, 3)`.

    >>> import tempfile, PIL.Image, zoo
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     PIL.Image.new("RGB", (64, 48), "red").save(f"{folder}/1.png")
    ...     (frame,) = zoo.frames(folder)
    >>> frame.index, frame.image.shape, frame.image[0, 0].tolist()
    (0, (48, 64, 3), [255, 0, 0])
    """
    if isinstance(source, Integral):
        source = str(check_integer("a camera's index", source, 0, 999))
    path = check_path("source", source)
    address = live_address(source if isinstance(source, str) else path)  # a Path would collapse a URL's //
    return files.frames(path) if address is None else Stream(address)
