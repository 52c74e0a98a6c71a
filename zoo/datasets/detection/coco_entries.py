"""The IDs and boxes of COCO's JSON entries, in labels and in results."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from zoo.errors import InputError
from zoo.io.tables import read_text
from zoo.structures.boxes import enclose_rotated


def load_json(path: Path) -> Any:
    """A JSON file's contents."""
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply for COCO JSON") from None


def identifier(value: Any) -> str:
    """An image's ID, the same for `7`, `7.0` and `"7"`."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def whole(value: Any, field: str) -> int:
    """A number such as a category's ID, from `7`, `7.0` or `"7"`."""
    text = identifier(value)
    if not text.removeprefix("-").isdecimal() or len(text) > 15:
        raise ValueError(f"{field} must be a whole number, not {str(value)[:40]!r}")
    return int(text)


def entry_box(entry: dict[str, Any]) -> list[float]:
    """The upright box of an annotation or a result, from its `bbox` or else from its outline."""
    if str(entry.get("bbox_mode", 1)) not in ("1", "BoxMode.XYWH_ABS", "XYWH_ABS"):
        raise ValueError(f"bbox_mode is {entry['bbox_mode']}, and COCO's boxes are x, y, width, height")
    for key in ("rotation", "angle"):
        if float(entry.get(key) or 0):
            raise ValueError(f"{key} has no defined unit or pivot; only CVAT's attributes.rotation is read")
    box, outline = entry.get("bbox"), entry.get("segmentation") or entry.get("poly")
    if outline and box in (None, [], [0, 0, 0, 0]):
        box = _mask_box(outline) if isinstance(outline, dict) else _polygon_box(outline)
    elif box is None:
        raise ValueError("has neither a bbox nor a segmentation")
    if not isinstance(box, list) or len(box) != 4 or not all(map(_is_finite, box)):
        angle = " (a fifth, a rotation, is not read)" if isinstance(box, list) and len(box) == 5 else ""
        raise ValueError(f"bbox must be four finite numbers{angle}")
    box = [float(value) for value in box]
    degrees = float(entry_attributes(entry).get("rotation") or 0)
    if not math.isfinite(degrees):
        raise ValueError("the rotation is not finite")
    # CVAT draws a rotated ellipse into its mask, so that box is already the upright one.
    return enclose_rotated(box, degrees).tolist() if degrees and not isinstance(outline, dict) else box


def refuse_normalised(path: Path, boxes: np.ndarray) -> None:
    """Refuse a file whose boxes all lie in the first pixel."""
    if boxes.any() and np.abs(boxes).max() <= 1 and (boxes % 1).any():
        raise InputError(f"{path}: its boxes are normalised to 0 to 1, and COCO's are in pixels")


def _is_finite(value: Any) -> bool:
    try:
        return math.isfinite(float(value))
    except (TypeError, ValueError):
        return False


def entry_attributes(entry: dict[str, Any]) -> dict[str, Any]:
    """CVAT's `attributes` of an annotation."""
    attributes = entry.get("attributes")
    return attributes if isinstance(attributes, dict) else {}


def _polygon_box(outline: list[Any]) -> list[float]:
    parts = outline if isinstance(outline[0], list) else [outline]
    points = np.concatenate([np.array(part, float).reshape(-1, 2) for part in parts])
    return [*points.min(axis=0), *np.ptp(points, axis=0)]


def _mask_box(mask: dict[str, Any]) -> list[float]:
    from faster_coco_eval.core import mask as masks

    encoded = masks.frPyObjects(mask, *mask["size"]) if isinstance(mask["counts"], list) else mask
    return list(masks.toBbox(encoded))
