"""ONNX export that checks itself against PyTorch."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import onnx
import onnxruntime

from zoo.errors import InputError
from zoo.export.folder import Report, write_export
from zoo.export.preparation import prepare
from zoo.export.preprocessing import preprocessing
from zoo.export.quantise import quantised
from zoo.runtime.onnx import open_session


def export_onnx(
    checkpoint: str | Path,
    out: str | Path,
    overwrite: bool = False,
    *,
    precision: str = "f32",
    calibration: str | Path | None = None,
    size: Sequence[int] | None = None,
) -> Report:
    """Write one `.onnx` file for each of a model's graphs, and `report.json`, which is also returned.

    It fails, and leaves no model, if an output on fresh inputs is too far from PyTorch's. `int8` needs
    `calibration` footage. `size` fixes a YOLOX's width and height.
    """
    if precision not in ("f32", "int8"):
        raise InputError(f"format=onnx has no precision={precision}; choose from f32, int8")
    original, samples = prepare(checkpoint, precision, calibration, size)

    def write(graph: str, path: Path) -> dict[str, float]:
        model = original.traced(graph)
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        if precision == "int8":
            model = quantised(model, [sample[graph] for sample in samples])
        more = {"precision": precision, "preprocessing": json.dumps(preprocessing(original.info.task))}
        onnx.helper.set_model_props(model, metadata | more)
        path.write_bytes(model.SerializeToString())
        sessions = [open_session(path)]
        if precision == "int8":  # also as the file stands, which is what TensorRT computes
            sessions.append(open_session(path, edited=path.read_bytes()))
        errors = [original.check(graph, partial(session.run, None), precision) for session in sessions]
        return {output: max(one[output] for one in errors) for output in errors[0]}

    head = {"format": "onnx", "precision": precision, "versions": {"onnxruntime": onnxruntime.__version__}}
    return write_export(original, out, overwrite, head, write)
