"""The checks of images and boxes that users pass in. Each raises an `InputError` that says what to pass."""

from os import PathLike
from typing import Any

import numpy as np

from zoo.errors import InputError
from zoo.structures.boxes import Array, Image, centres, has_area

MIN_SIDE = 1


def check_image(image: object) -> Image:
    """An RGB uint8 array of shape `(height, width, 3)`."""
    if not isinstance(image, np.ndarray):
        given = "None" if image is None else f"a {type(image).__name__}"
    elif image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        given = f"{image.dtype} {image.shape}"
    else:
        return image
    raise InputError(f"an image is an RGB array of uint8 (height, width, 3), not {given}{_remedy(image)}")


def _remedy(image: object) -> str:
    if isinstance(image, str | PathLike):
        return "; read the file with zoo.frames(path)"
    if hasattr(image, "getbands"):
        return '; convert a PIL image with np.asarray(image.convert("RGB"))'
    if hasattr(image, "detach"):
        return "; convert a uint8 CHW tensor with image.permute(1, 2, 0).cpu().numpy()"
    if not isinstance(image, np.ndarray) or not image.size:
        return ""
    if image.ndim == 2 or image.shape[2:] == (1,):
        return "; repeat a grey channel with np.dstack([image] * 3)"
    if image.ndim == 3 and image.shape[2] != 3 and image.shape[0] == 3:
        return "; move the channels last with image.transpose(1, 2, 0)"
    if image.shape[2:] == (4,):
        return "; drop the alpha channel with image[..., :3]"
    return "" if image.dtype == np.uint8 else "; scale it to 0 to 255, then use image.astype(np.uint8)"


def check_numbers(name: str, values: Any) -> Array:
    """A list, an array or a tensor on any device, as a new float array."""
    if hasattr(values, "detach"):
        values = values.detach().cpu().double().numpy()
    try:
        if values is not None:
            return np.array(values, dtype=float)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be numbers, not {' '.join(repr(values).split())[:60]}")


def check_box(box: object, image: Image) -> Array:
    """One `x, y, w, h` box, as floats. It may cross the image's edge, but its centre must lie inside."""
    values = check_numbers("a box's x, y, w, h", box)
    shown = ",".join(f"{value:g}" for value in values.flatten()[:8])
    if values.shape != (4,) or not has_area(values) or values[2:].min() < MIN_SIDE:
        shape = "" if values.ndim == 1 else f" of shape {values.shape}"
        raise InputError(f"box {shown}{shape} is not X,Y,W,H in pixels, with sides of at least {MIN_SIDE}")
    height, width = image.shape[:2]
    centre = centres(values)
    if (centre < 0).any() or (centre > (width, height)).any():
        raise InputError(f"box {shown} has its centre outside the {width}×{height} image")
    return values


def check_point(point: object, image: Image) -> Array:
    """One `x, y` position in the image, as floats."""
    values = check_numbers("a point's x, y", point)
    shown = ",".join(f"{value:g}" for value in values.flatten()[:8])
    if values.shape != (2,) or not np.isfinite(values).all():
        raise InputError(f"point {shown} is not X,Y in pixels")
    height, width = image.shape[:2]
    if (values < 0).any() or (values > (width, height)).any():
        raise InputError(f"point {shown} is outside the {width}×{height} image; give a point or a box in it")
    return values


def check_prompt(prompt: object, image: Image) -> Array:
    """What picks a subject: a point if it is two numbers, and otherwise a box."""
    is_point = check_numbers("a box's x, y, w, h", prompt).shape == (2,)
    return check_point(prompt, image) if is_point else check_box(prompt, image)
