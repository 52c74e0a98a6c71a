"""The PyTorch reference of a conversion: it traces graphs to ONNX, and checks other runtimes' outputs."""

import io
import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
import torch
from torch import nn

from zoo.cache import sha256
from zoo.errors import InputError
from zoo.hub.checkpoints import ModelInfo, find_checkpoint
from zoo.models.graphs import Deployable, Graph, metadata_of, sampler_of, with_inputs
from zoo.models.inputs import Feed, Sample, Sampler
from zoo.models.metadata import ModelMetadata
from zoo.models.weights import load_model

OPSET = 17  # the newest that Sophgo's compiler takes
TOLERANCES = {"f32": 1e-3, "f16": 0.02, "bf16": 0.1, "int8": 0.35}
"""For `f32`, each value's error: absolute up to 1, and relative above. Else the relative RMS error."""


@dataclass(frozen=True)
class ReferenceModel:
    """A network on PyTorch. Tracing does not see the `check_inputs`."""

    path: Path
    model: nn.Module
    info: ModelInfo
    digest: str
    settings: dict[str, Any]
    graphs: dict[str, Graph]
    metadata: ModelMetadata
    sampler: Sampler | None
    check_inputs: list[Sample]

    @classmethod
    def load(cls, checkpoint: str | Path, task: str | None = None, checks: int = 3) -> Self:
        """With `checks` random check inputs, which are the same at every call."""
        path = find_checkpoint(checkpoint)
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            model, info = load_model(path, task)
            if not isinstance(model, Deployable):
                raise InputError(f"{checkpoint}: {type(model).__name__} describes no graphs to run")
            torch.manual_seed(0)
            graphs, *others = (model.graphs() for _ in range(1 + checks))
        feeds = [
            {name: {key: value.numpy() for key, value in graph.inputs.items()} for name, graph in one.items()}
            for one in others
        ]
        metadata, sampler = metadata_of(model, info.task, graphs), sampler_of(model, info.task, graphs)
        return cls(path, model, info, sha256(path), model.settings(), graphs, metadata, sampler, feeds)

    def with_graphs(self, graphs: dict[str, Graph]) -> Self:
        """A copy with other graphs, whose inputs its metadata lists."""
        return replace(self, graphs=graphs, metadata=with_inputs(self.metadata, graphs))

    def traced(self, name: str, fold: bool = True) -> onnx.ModelProto:
        """The graph `name` in standard ONNX operations, with what `OnnxNetwork` reads in its metadata."""
        graph, buffer = self.graphs[name], io.BytesIO()
        with warnings.catch_warnings(), torch.no_grad():
            # The tracer warns of every Python value that it freezes; the check on fresh inputs covers those.
            warnings.simplefilter("ignore")
            torch.onnx.export(
                graph.module.eval(),
                tuple(graph.inputs.values()),
                buffer,  # type: ignore[arg-type]
                input_names=list(graph.inputs),
                output_names=list(graph.outputs),
                dynamic_axes=graph.dynamic_axes,
                opset_version=OPSET,
                do_constant_folding=fold,
                dynamo=False,
            )
        traced = onnx.load_from_string(buffer.getvalue())
        values = {"settings": self.settings, "metadata": self.metadata.to_dict(), "graphs": list(self.graphs)}
        own = {key: json.dumps(value) for key, value in values.items()} | {
            "graph": name,
            "weights": self.digest,
        }
        onnx.helper.set_model_props(traced, self.info.to_metadata() | own)
        return traced

    def check(
        self, name: str, run: Callable[[Feed], Sequence[np.ndarray]], precision: str = "f32"
    ) -> dict[str, float]:
        """Each output's error on the check inputs, if `run` keeps them all within the `TOLERANCES`."""
        pairs = [(self.graphs[name].run(sample[name]), run(sample[name])) for sample in self.check_inputs]
        errors = {}
        for index, output in enumerate(self.graphs[name].outputs):
            truths, values = zip(*((exact[output], found[index]) for exact, found in pairs), strict=True)
            errors[output] = difference(truths, values, elementwise=precision == "f32")
            if not errors[output] <= TOLERANCES[precision]:
                raise InputError(
                    f"{self.path}: the export's {output} differs from PyTorch's by {errors[output]:.2g}, "
                    f"over the limit of {TOLERANCES[precision]}"
                )
        return errors


def difference(truths: Sequence[np.ndarray], values: Sequence[np.ndarray], elementwise: bool) -> float:
    """The error that `TOLERANCES` limits: the largest `elementwise` one, or else the relative RMS error."""
    if [truth.shape for truth in truths] != [value.shape for value in values]:
        return np.inf
    truth, value = (
        np.concatenate([part.ravel() for part in parts]).astype(float) for parts in (truths, values)
    )
    if elementwise:
        return float(np.max(np.abs(value - truth) / np.maximum(np.abs(truth), 1), initial=0))
    return float(np.linalg.norm(value - truth) / np.linalg.norm(truth))
