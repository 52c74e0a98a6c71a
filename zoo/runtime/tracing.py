"""From a network's graph to ONNX, and how far the two then differ."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from onnxruntime import InferenceSession

from zoo.models.graphs import Graph

OPSET = 17  # the newest that Sophgo's compiler takes
TOLERANCE = 1e-3


def trace(graph: Graph) -> onnx.ModelProto:
    """`graph` in standard ONNX operations."""
    traced = io.BytesIO()
    with warnings.catch_warnings():
        # The tracer warns of every Python value that it freezes; the check on fresh inputs covers those.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            graph.module.eval(),
            tuple(graph.inputs.values()),
            traced,  # type: ignore[arg-type]
            input_names=list(graph.inputs),
            output_names=list(graph.outputs),
            dynamic_axes=graph.dynamic_axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(traced.getvalue())


def differences(session: InferenceSession, trials: Sequence[Graph]) -> dict[str, float]:
    """Each output's largest error: absolute for values up to 1, and relative for larger ones."""
    errors: dict[str, list[float]] = {name: [] for name in trials[0].outputs}
    for trial in trials:
        expected = trial.module.eval()(*trial.inputs.values())
        found = session.run(None, {name: value.numpy() for name, value in trial.inputs.items()})
        for name, reference, value in zip(trial.outputs, expected, found, strict=True):
            truth = reference.numpy()
            same_shape = truth.shape == value.shape
            error = np.abs(value - truth) / np.maximum(np.abs(truth), 1) if same_shape else np.inf
            errors[name].append(float(np.max(error, initial=0)))
    return {name: float(np.max(values)) for name, values in errors.items()}
