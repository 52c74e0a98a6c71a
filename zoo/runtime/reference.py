"""A checkpoint on its way to another runtime: its graphs as ONNX, and the answers to hold those to."""

import io
import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
import torch
from torch import nn

from zoo.cache import sha256
from zoo.errors import InputError
from zoo.hub.checkpoints import ModelInfo, locate
from zoo.models.graphs import Deployable, Graph
from zoo.models.weights import load_model

OPSET = 17  # the newest that Sophgo's compiler takes
TOLERANCES = {"f32": 1e-3, "f16": 0.02, "bf16": 0.1, "int8": 0.35}
"""For `f32`, each value's error: absolute up to 1, and relative above. Else a whole output's, in RMS."""

Feed = dict[str, np.ndarray]


@dataclass(frozen=True)
class ReferenceModel:
    """A network on PyTorch. Each of `trials` has inputs for every graph, which tracing does not see."""

    path: Path
    model: nn.Module
    info: ModelInfo
    digest: str
    settings: dict[str, Any]
    graphs: dict[str, Graph]
    trials: list[dict[str, Feed]]

    @classmethod
    def load(cls, checkpoint: str | Path, task: str | None = None, trials: int = 3) -> Self:
        """With random trials, which are the same at every call."""
        path = locate(checkpoint)
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            model, info = load_model(path, task)
            if not isinstance(model, Deployable):
                raise InputError(f"{checkpoint}: {type(model).__name__} describes no graphs to run")
            torch.manual_seed(0)
            graphs, *others = (model.graphs() for _ in range(1 + trials))
        feeds = [
            {name: {key: value.numpy() for key, value in graph.inputs.items()} for name, graph in one.items()}
            for one in others
        ]
        return cls(path, model, info, sha256(path), model.settings(), graphs, feeds)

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
        own = {"settings": json.dumps(self.settings), "graphs": json.dumps(list(self.graphs)), "graph": name}
        onnx.helper.set_model_props(traced, self.info.to_metadata() | own | {"weights": self.digest})
        return traced

    def answer(self, name: str, feed: Feed) -> Feed:
        """PyTorch's outputs of the graph `name`."""
        graph = self.graphs[name]
        with torch.no_grad():
            outputs = graph.module.eval()(*(torch.from_numpy(feed[key]) for key in graph.inputs))
        return {key: value.numpy() for key, value in zip(graph.outputs, outputs, strict=True)}

    def check(
        self, name: str, run: Callable[[Feed], Sequence[np.ndarray]], precision: str = "f32"
    ) -> dict[str, float]:
        """Each output's error on the trials, if `run` keeps them all within the `TOLERANCES`."""
        pairs = [(self.answer(name, trial[name]), run(trial[name])) for trial in self.trials]
        errors = {}
        for place, output in enumerate(self.graphs[name].outputs):
            truths, values = zip(*((exact[output], found[place]) for exact, found in pairs), strict=True)
            errors[output] = difference(truths, values, each=precision == "f32")
            if not errors[output] <= TOLERANCES[precision]:
                raise InputError(
                    f"{self.path}: the export's {output} differs from PyTorch's by {errors[output]:.2g}, "
                    f"over the limit of {TOLERANCES[precision]}"
                )
        return errors


def difference(truths: Sequence[np.ndarray], values: Sequence[np.ndarray], each: bool) -> float:
    """As `TOLERANCES` measures it: of `each` value, or of the whole."""
    if [truth.shape for truth in truths] != [value.shape for value in values]:
        return np.inf
    truth, value = (
        np.concatenate([part.ravel() for part in parts]).astype(float) for parts in (truths, values)
    )
    if each:
        return float(np.max(np.abs(value - truth) / np.maximum(np.abs(truth), 1), initial=0))
    return float(np.linalg.norm(value - truth) / np.linalg.norm(truth))
