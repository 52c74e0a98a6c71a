"""How to make each graph's inputs, for a program that runs an export without this package."""

from typing import Any

from zoo.ops.crops import BORDER

_PICTURES = {"colour": "RGB", "layout": "NCHW", "type": "float32", "range": [0, 255], "mean": 0, "scale": 1}
_WINDOWS = _PICTURES | {"border": list(BORDER), "resampling": "area, then bilinear"}
_BY_TASK: dict[str, dict[str, Any]] = {
    "sot": _WINDOWS
    | {
        "zoom": "search_size / (search_factor * sqrt(w * h)) input pixels to one of the image's",
        "template": "a square around the subject's centre, at that zoom",
        "search": "a square around the subject's expected centre, at that zoom",
        "size": "the subject's width and height in the template",
        "tokens, embeddings": "the outputs of the template graph, which runs once for a subject",
    },
    "goturn": _WINDOWS | {"previous, current": "context times the last box's sides, stretched to size"},
    "reid": _WINDOWS | {"images": "each box, stretched to size"},
    "detect": _PICTURES
    | {"images": "shrunk to max_side if set; the last row and column repeated to canvas, or to a multiple"},
}


def preprocessing(task: str) -> dict[str, Any]:
    """It names values in the export's `settings`. A network that takes no images has none."""
    return _BY_TASK.get(task, {})
