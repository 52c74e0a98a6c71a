"""Image files as upright 8-bit RGB."""

from pathlib import Path

import cv2
import numpy as np

from zoo.errors import InputError
from zoo.structures.boxes import Image
from zoo.video.contrast import AutoContrast

MAX_PIXELS = 2**27
_FLAGS = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
_SENSOR_COUNTS = 2**12  # a 16-bit colour image that stays under this holds a sensor's 10 or 12 bits


def read_image(path: Path, contrast: AutoContrast | None = None) -> Image:
    """An image file as RGB, with its EXIF orientation applied.

    Thermal images are stretched to 8 bits: independently, or with their sequence's `contrast` state.
    """
    try:
        data = np.fromfile(path, np.uint8)
        image = cv2.imdecode(data, _FLAGS) if data.size else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path}: not an image that can be read")
    return _to_rgb(image, path, contrast)


def write_jpeg(path: Path, image: Image, quality: int = 92) -> None:
    """Write an RGB image."""
    path.write_bytes(encode_jpeg(image, quality, path))


def encode_jpeg(image: Image, quality: int, name: str | Path) -> bytes:
    """An RGB image as JPEG. `name` is for the error."""
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality]
    encoded, data = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), settings)
    if not encoded:
        raise InputError(f"{name}: {image.shape[1]}×{image.shape[0]} is too large for JPEG")
    return data.tobytes()


def count_pages(path: Path) -> int:
    """The frames of a TIFF stack. A second page of another size is a thumbnail or an overview."""
    count = cv2.imcount(str(path), _FLAGS)
    return count if count > 1 and _page(path, 0).shape == _page(path, 1).shape else 1


def read_page(path: Path, index: int, contrast: AutoContrast) -> Image:
    """One page of a TIFF stack, as `read_image` reads a file."""
    return _to_rgb(_page(path, index), path, contrast)


def _page(path: Path, index: int) -> np.ndarray:
    try:
        pages = cv2.imreadmulti(str(path), index, 1, flags=_FLAGS)[1]
    except cv2.error:
        pages = ()
    if not pages:
        raise InputError(f"{path}, page {index + 1}: not an image that can be read")
    return pages[0]


def _to_rgb(image: np.ndarray, path: Path, contrast: AutoContrast | None) -> Image:
    check_size(image.shape[1], image.shape[0], path)
    if image.dtype != np.uint8:
        return _to_8_bit(image if image.ndim == 2 else image[..., 2::-1], contrast or AutoContrast())
    conversion = cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB
    return np.asarray(cv2.cvtColor(image, conversion), np.uint8)


def check_size(width: int, height: int, path: str | Path) -> None:
    """Refuse an image or a video whose frames would exhaust the memory."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{path}: {width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def is_grey(samples: np.ndarray) -> bool:
    """Whether `(height, width, channels)` samples are the same in the first three channels."""
    return all(np.array_equal(samples[..., 0], samples[..., other], equal_nan=True) for other in (1, 2))


def _to_8_bit(samples: np.ndarray, contrast: AutoContrast) -> Image:
    nominal = (0, 65535) if samples.dtype == np.uint16 else (0, 1) if samples.dtype.kind == "f" else None
    if samples.ndim == 3 and is_grey(samples):
        samples = samples[..., 0]
    elif samples.ndim == 3 and samples.dtype == np.uint16 and samples.max() >= _SENSOR_COUNTS:
        return np.ascontiguousarray(samples >> 8, np.uint8)
    elif samples.ndim == 3 and samples.dtype.kind == "f" and np.mean(samples > 1) < 0.1:
        return np.ascontiguousarray(np.rint(255 * np.fmin(np.fmax(samples, 0), 1)), np.uint8)
    return contrast(samples, nominal)
