"""The one migration for models without metadata, which infers it from their task and settings.

Those are the exports of the first release, and networks that have only `graphs()` and `settings()`.
A new family describes itself, and is never added here.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from zoo.models import inputs
from zoo.models.metadata import ImageSize, ModelMetadata

if TYPE_CHECKING:
    from zoo.models.graphs import Graph

_BY_TASK = {
    "sot": ModelMetadata("tracker", "template tracker", preprocessing=inputs.TEMPLATE_AND_SEARCH),
    "goturn": ModelMetadata("tracker", "GOTURN", preprocessing=inputs.CROP_PAIR),
    "reid": ModelMetadata("embedder", "timm embedder", preprocessing=inputs.BOX_CROP),
    "gnmot": ModelMetadata(
        "association",
        "GNMOT",
        static_shapes=False,
        axis_ranges={"t": (1, 32, 1024), "d": (1, 32, 1024), "e": (1, 256, 16384)},
    ),
}


def infer_metadata(task: str, settings: Mapping[str, Any]) -> ModelMetadata:
    """The metadata of the built-in family of `task`, without `inputs`. Other tasks get f32 ONNX only."""
    if task != "detect":
        return _BY_TASK.get(task, ModelMetadata(task, task, static_shapes=False))
    canvas = settings.get("canvas")
    size = ImageSize(settings.get("multiple", 32), settings.get("max_side"), canvas and tuple(canvas))
    yolox = ModelMetadata(
        "detector", "YOLOX", tuple(settings.get("names", ())), inputs.WHOLE_IMAGE, size, "yolox"
    )
    if "strides" in settings:
        return yolox
    return replace(yolox, family="Faster R-CNN", decoder="faster_rcnn", static_shapes=False)


def infer_sampler(
    task: str, settings: Mapping[str, Any], graphs: Mapping[str, "Graph"]
) -> inputs.Sampler | None:
    """The `calibration_sample` of the built-in family of `task`, if that has one."""
    samplers: dict[str, inputs.Sampler] = {
        "sot": partial(
            inputs.template_and_search_sample,
            settings=settings,
            encode=lambda feed: graphs["template"].run(feed),
        ),
        "goturn": partial(inputs.crop_pair_sample, settings=settings),
        "reid": partial(inputs.box_crop_sample, settings=settings),
    }
    return samplers.get(task)
