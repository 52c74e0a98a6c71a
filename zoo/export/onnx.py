"""ONNX export that checks itself against PyTorch."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import onnx
import onnxruntime

from zoo.export.folder import Report, write_export
from zoo.export.preparation import prepare
from zoo.export.quantise import quantised
from zoo.runtime.onnx import open_session
from zoo.validation import check_bool, check_choice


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
    `calibration` footage. `size` fixes the width and height of a model of whole images, such as YOLOX.
    """
    check_choice("format=onnx precision", precision, ("f32", "int8"))
    check_bool("overwrite", overwrite)
    reference, samples = prepare(checkpoint, precision, calibration, size)

    def write(graph: str, path: Path) -> dict[str, float]:
        model = reference.traced(graph)
        properties = {entry.key: entry.value for entry in model.metadata_props}
        if precision == "int8":
            model = quantised(model, [sample[graph] for sample in samples])
        more = {
            "precision": precision,
            "preprocessing": json.dumps(reference.metadata.preprocessing_summary()),
        }
        onnx.helper.set_model_props(model, properties | more)
        path.write_bytes(model.SerializeToString())
        sessions = [open_session(path)]
        if precision == "int8":  # also without the rewrite for the CPU, which is what TensorRT computes
            sessions.append(open_session(path, edited=path.read_bytes()))
        errors = [reference.check(graph, partial(session.run, None), precision) for session in sessions]
        return {output: max(one[output] for one in errors) for output in errors[0]}

    header = {"format": "onnx", "precision": precision, "versions": {"onnxruntime": onnxruntime.__version__}}
    return write_export(reference, out, overwrite, header, write)
