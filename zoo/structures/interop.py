"""Reading and building the results of supervision and Ultralytics. Only building imports them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from zoo.errors import InputError
from zoo.extras import importing
from zoo.structures.boxes import Array
from zoo.structures.checks import check_numbers
from zoo.structures.frame import FrameLike, image_of
from zoo.structures.rows import Integers


class Columns(NamedTuple):
    """Another library's result, unchecked. A column that it lacks is None."""

    xyxy: Any
    scores: Any
    classes: Any
    names: Sequence[str]
    ids: Any


def read_supervision(detections: Any, names: Sequence[str] | None) -> Columns:
    """Without `names`, they come from `data["class_name"]`, and a class that does not occur is named ""."""
    if not all(hasattr(detections, name) for name in ("xyxy", "confidence", "class_id", "tracker_id")):
        raise InputError(f"expected a supervision.Detections, not {type(detections).__name__}")
    classes, labels = detections.class_id, detections.data.get("class_name")
    if names is None:
        names = () if classes is None or labels is None else _names(dict(zip(classes, labels, strict=True)))
    return Columns(detections.xyxy, detections.confidence, classes, names, detections.tracker_id)


def read_ultralytics(result: Any) -> Columns:
    """One image's `Results`, with upright boxes."""
    if not hasattr(result, "orig_shape") or not hasattr(result, "boxes"):
        raise InputError(
            f"expected one Ultralytics Results, such as model(image)[0], not {type(result).__name__}"
        )
    if (boxes := result.boxes) is None:
        raise InputError("this Ultralytics result has no upright boxes; use a detect, segment or pose model")
    ids = None if boxes.id is None else check_numbers("ids", boxes.id)
    return Columns(boxes.xyxy, boxes.conf, boxes.cls, _names(result.names), ids)


def build_supervision(
    xyxy: Array, scores: Array, classes: Integers, names: Sequence[str], ids: Integers | None, **data: Any
) -> Any:
    """A `supervision.Detections` with its own copies of the arrays."""
    with importing("supervision", "to_supervision", "pip install supervision"):
        import supervision
    classes = np.array(classes)
    if names:
        labels = _labels(names, classes)
        data["class_name"] = np.array([labels[index] for index in classes.tolist()], str)
    return supervision.Detections(
        xyxy=xyxy,
        confidence=np.array(scores),
        class_id=classes,
        tracker_id=None if ids is None else np.array(ids),
        data={key: np.array(values) for key, values in data.items()},
    )


def build_ultralytics(
    frame: FrameLike,
    xyxy: Array,
    scores: Array,
    classes: Integers,
    names: Sequence[str],
    ids: Integers | None,
) -> Any:
    """An Ultralytics `Results`, which holds tensors and a BGR image."""
    bgr = image_of(frame)[..., ::-1].copy()
    with importing("ultralytics", "to_ultralytics", "pip install 'aerozoo[ultralytics]'"):
        from ultralytics.engine.results import Results
    classes = np.asarray(classes)
    rows: Any = np.column_stack([xyxy, *([] if ids is None else [ids]), scores, classes]).astype(np.float32)
    return Results(bgr, path="", names=_labels(names, classes), boxes=rows).to("cpu")


def _names(by_index: dict[Any, Any]) -> tuple[str, ...]:
    return tuple(str(by_index.get(index, "")) for index in range(int(max(by_index, default=-1)) + 1))


def _labels(names: Sequence[str], classes: Integers) -> dict[int, str]:
    """A name for every class: its number, if it has none."""
    return {index: str(index) for index in classes.tolist()} | {i: n or str(i) for i, n in enumerate(names)}
