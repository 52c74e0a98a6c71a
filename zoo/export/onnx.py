"""ONNX export that checks itself against PyTorch."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import onnx
import torch

from zoo.errors import InputError
from zoo.io.checkpoints import locate
from zoo.io.output import result_files
from zoo.models.graphs import Deployable
from zoo.models.weights import load_model
from zoo.runtime.onnx import open_session
from zoo.runtime.tracing import OPSET, TOLERANCE, differences, trace

TRIALS = 3


def export_onnx(checkpoint: str | Path, out: str | Path, overwrite: bool = False) -> dict[str, Any]:
    """Write one `.onnx` file for each of a model's graphs, and `report.json`, which is also returned.

    It fails, and leaves no model, if an output on fresh inputs is off by more than `TOLERANCE`: absolutely
    for values up to 1, and relatively for larger ones.
    """
    model, info = load_model(checkpoint)
    if not isinstance(model, Deployable):
        raise InputError(f"{checkpoint}: {type(model).__name__} has no ONNX export")
    with locate(checkpoint).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        graphs, *trials = (model.graphs() for _ in range(1 + TRIALS))
        shared = {
            "settings": json.dumps(model.settings()),
            "graphs": json.dumps(list(graphs)),
            "weights": digest,
        }
        report: dict[str, Any] = {
            "format": "onnx",
            "opset": OPSET,
            "checkpoint_sha256": digest,
            "settings": model.settings(),
            "tolerance": TOLERANCE,
            "versions": {name: version(name) for name in ("aerozoo", "torch", "onnx", "onnxruntime")},
            "files": {},
        }
        with result_files(out, [*(f"{name}.onnx" for name in graphs), "report.json"], overwrite) as paths:
            for name, graph in graphs.items():
                path = paths[f"{name}.onnx"]
                traced = trace(graph)
                onnx.helper.set_model_props(traced, info.to_metadata() | shared | {"graph": name})
                onnx.save(traced, path)
                errors = differences(open_session(path), [trial[name] for trial in trials])
                if wrong := [output for output, error in errors.items() if not error <= TOLERANCE]:
                    for written in paths.values():
                        written.unlink(missing_ok=True)
                    raise InputError(
                        f"{checkpoint}: the export's {wrong[0]} differs from PyTorch's by "
                        f"{errors[wrong[0]]:.2g}, over the limit of {TOLERANCE}"
                    )
                report["files"][f"{name}.onnx"] = {
                    "bytes": path.stat().st_size,
                    "inputs": {key: list(value.shape) for key, value in graph.inputs.items()},
                    "errors": errors,
                }
            paths["report.json"].write_text(json.dumps(report, indent=2) + "\n", "utf-8")
    return report
