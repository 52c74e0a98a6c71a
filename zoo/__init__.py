"""A model zoo for drone vision. Each name is imported on first use, so that `import zoo` is quick."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zoo.api.detector import detector as detector
    from zoo.api.follower import follower as follower
    from zoo.api.tracker import tracker as tracker
    from zoo.detection.base import Detector as Detector
    from zoo.errors import InputError as InputError
    from zoo.evaluation.detection import evaluate_detections as evaluate_detections
    from zoo.evaluation.mot import evaluate_mot as evaluate_mot
    from zoo.evaluation.sot import evaluate_sot as evaluate_sot
    from zoo.export.bmodel import export_bmodel as export_bmodel
    from zoo.export.onnx import export_onnx as export_onnx
    from zoo.hub.catalogue import list_models as list_models
    from zoo.models.weights import create_model as create_model
    from zoo.models.weights import load_model as load_model
    from zoo.pipelines.locate import locate as locate
    from zoo.pipelines.simulate import simulate as simulate
    from zoo.structures.detections import Detections as Detections
    from zoo.structures.frame import Frame as Frame
    from zoo.structures.pose import CameraPose as CameraPose
    from zoo.structures.tracks import Tracks as Tracks
    from zoo.tracking.multi.tracker import Tracker as Tracker
    from zoo.tracking.single.base import Follower as Follower
    from zoo.tracking.single.base import Result as Result
    from zoo.video.sources import frames as frames

_MODULES = {
    "CameraPose": "zoo.structures.pose",
    "Detections": "zoo.structures.detections",
    "Detector": "zoo.detection.base",
    "Follower": "zoo.tracking.single.base",
    "Frame": "zoo.structures.frame",
    "InputError": "zoo.errors",
    "Result": "zoo.tracking.single.base",
    "Tracker": "zoo.tracking.multi.tracker",
    "Tracks": "zoo.structures.tracks",
    "create_model": "zoo.models.weights",
    "detector": "zoo.api.detector",
    "evaluate_detections": "zoo.evaluation.detection",
    "evaluate_mot": "zoo.evaluation.mot",
    "evaluate_sot": "zoo.evaluation.sot",
    "export_bmodel": "zoo.export.bmodel",
    "export_onnx": "zoo.export.onnx",
    "follower": "zoo.api.follower",
    "frames": "zoo.video.sources",
    "list_models": "zoo.hub.catalogue",
    "load_model": "zoo.models.weights",
    "locate": "zoo.pipelines.locate",
    "simulate": "zoo.pipelines.simulate",
    "tracker": "zoo.api.tracker",
}

# Hidden from type checkers, so that they report a misspelt name.
if not TYPE_CHECKING:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'zoo' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})
