"""What `aerozoo profile` measures: parameters, FLOPs and latency."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from zoo.errors import InputError
from zoo.hub.checkpoints import RUN_WEIGHTS, find_checkpoint, read_info, shipped
from zoo.progress import progress
from zoo.runtime import EXPORTS, Network, load_network
from zoo.runtime.example_inputs import example_inputs
from zoo.runtime.onnx import OnnxNetwork
from zoo.runtime.sophgo.network import open_bmodel
from zoo.validation import check_integer

WARM_UP, BURST = 3, 5
"""The calls of each graph that are not timed, and those that are timed in a row."""
MAX_RUNS = 100_000


@dataclass(frozen=True)
class GraphProfile:
    """One graph of a model, at a batch of one. The counts are None for an export, or without PyTorch."""

    model: str
    graph: str
    input_shape: tuple[int, ...]
    """That of its first input."""
    parameters: int | None
    """Those of the whole model."""
    flops: int | None
    median_ms: float
    p95_ms: float
    device: str


def profile(
    models: Sequence[str],
    device: str = "auto",
    size: Sequence[int] | None = None,
    runs: int = 50,
    clock: Callable[[], float] = time.perf_counter,
) -> list[GraphProfile]:
    """Profile checkpoints or exports. They take turns, so that other load affects all alike."""
    check_integer("--runs", runs, 1, MAX_RUNS)
    opened = {model: _open(model, device, size) for model in models}
    if size and not any(network.metadata.image_size for network, _, _ in opened.values()):
        raise InputError(f"--size is for models of whole images, such as YOLOX; {models[0]} has a fixed size")
    graphs = [
        (model, graph, network, example_inputs(specs, network.metadata, size))
        for model, (network, _, _) in opened.items()
        for graph, specs in sorted(
            network.metadata.inputs.items(), key=lambda item: (item[0] != "model", item[0])
        )
    ]
    times: list[list[float]] = [[] for _ in graphs]
    for calls in progress([WARM_UP, *(min(BURST, runs - done) for done in range(0, runs, BURST))], "Timing"):
        for (_, graph, network, inputs), taken in zip(graphs, times, strict=True):
            for _ in range(calls):
                started = clock()
                network.run(graph, *inputs)
                taken.append(1000 * (clock() - started))
    profiles = []
    for (model, graph, network, inputs), taken in zip(graphs, times, strict=True):
        _, parameters, flops = opened[model]
        median, p95 = np.percentile(taken[WARM_UP:], [50, 95]).tolist()
        profiles.append(
            GraphProfile(
                model, graph, inputs[0].shape, parameters, flops.get(graph), median, p95, network.device
            )
        )
    return profiles


def _open(model: str, device: str, size: Sequence[int] | None) -> tuple[Network, int | None, dict[str, int]]:
    """The network as `follow` or `track` would run it, its parameters, and each graph's FLOPs."""
    if export := _export_file(model):
        opener = OnnxNetwork if export.suffix.lower() == ".onnx" else open_bmodel
        return opener(export, None, device), None, {}
    path = find_checkpoint(model)
    if find_spec("torch") is None:
        return load_network(path, read_info(path).task, device), None, {}
    from zoo.models.weights import load_model
    from zoo.runtime.complexity import complexity

    module, info = load_model(path)
    counted = complexity(module, size)
    return load_network(path, info.task, device), counted.parameters, counted.graphs


def _export_file(model: str) -> Path | None:
    path = Path(model).expanduser()
    if model in shipped() or (path / RUN_WEIGHTS).is_file():
        return None
    if path.suffix.lower() in EXPORTS and not path.is_dir():
        return path
    return next(filter(Path.is_file, (path / f"model{suffix}" for suffix in EXPORTS)), None)
