"""A model zoo for drone vision. Each call below is imported on first use, so that `import zoo` is quick."""

from importlib import import_module
from typing import Any

_CALLS = {
    "InputError": "zoo.errors",
    "detector": "zoo.detection.factory",
    "evaluate_detections": "zoo.evaluation.detection",
    "evaluate_sot": "zoo.evaluation.sot",
    "export_bmodel": "zoo.export.bmodel",
    "export_onnx": "zoo.export.onnx",
    "follower": "zoo.tracking.follower",
    "frames": "zoo.video.sources",
    "load_model": "zoo.models.weights",
    "evaluate_mot": "zoo.evaluation.mot",
    "tracker": "zoo.tracking.multi.tracker",
    "locate": "zoo.pipelines.locate",
    "simulate": "zoo.pipelines.simulate",
    "list_models": "zoo.hub.catalogue",
}
__all__ = list(_CALLS)


def __getattr__(name: str) -> Any:
    if name not in _CALLS:
        raise AttributeError(f"module 'zoo' has no attribute {name!r}")
    return getattr(import_module(_CALLS[name]), name)
