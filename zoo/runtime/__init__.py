"""Runs a trained network on PyTorch, ONNX Runtime or a Sophgo device, behind one interface."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from zoo import notices
from zoo.cache import sha256
from zoo.errors import InputError
from zoo.hub.checkpoints import RUN_WEIGHTS, find_checkpoint, shipped
from zoo.models.metadata import ModelMetadata
from zoo.runtime.devices import ONNX_ONLY, SOPHGO, has_cuda, split

EXPORTS = (".onnx", ".bmodel")


class Network(Protocol):
    """A trained network's graphs, from NumPy arrays to NumPy arrays."""

    metadata: ModelMetadata
    settings: dict[str, Any]
    """The values that are specific to its family, such as crop sizes."""
    device: str
    """Where it runs and on what, such as `cuda (ONNX Runtime)`."""

    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs of the graph named `graph`."""


def load_network(weights: str | Path, task: str, device: str = "auto", convert: bool = True) -> Network:
    """Open a checkpoint or an export: its folder, its `model.onnx` or its `model.bmodel`.

    With `convert`, a checkpoint runs on ONNX Runtime if `device` is `auto` and there is no CUDA.
    """
    network = _open(weights, task, device, convert)
    notices.device(network.metadata.kind, network.device)
    return network


def _open(weights: str | Path, task: str, device: str, convert: bool) -> Network:
    path, kind = _main_file(weights), split(device)[0]
    if path.suffix.lower() == ".onnx":
        from zoo.runtime.onnx import OnnxNetwork

        return OnnxNetwork(path, task, device)
    if path.suffix.lower() == ".bmodel":
        from zoo.runtime.sophgo.network import open_bmodel

        return open_bmodel(path, task, device)
    if kind in SOPHGO:
        raise InputError(f"{weights}: device={device} needs an export with format=bmodel")
    if find_spec("torch") is None:
        from zoo.runtime.weightless import assembled, find_graphs

        if graphs := find_graphs(path):
            return assembled(graphs, path, task, device)
        raise InputError(
            f"{weights}: is not an export, and PyTorch is not installed; name an export's folder"
        )
    if kind in ONNX_ONLY or (convert and kind == "auto" and not has_cuda()):
        from zoo.runtime.converted import converted

        return converted(path, task, device)
    from zoo.models.weights import load_model
    from zoo.runtime.pytorch import TorchNetwork

    return TorchNetwork(load_model(path, task)[0], task, device)


def _main_file(weights: str | Path) -> Path:
    path = Path(str(weights)).expanduser()
    if weights not in shipped() and not _is_outdated(path):
        for main in (path / f"model{suffix}" for suffix in EXPORTS):
            if main.is_file():
                return main
    return path if path.suffix.lower() in EXPORTS else find_checkpoint(weights)


def _is_outdated(folder: Path) -> bool:
    """Whether a run's folder holds an export of other weights than it has by now."""
    weights, report = folder / RUN_WEIGHTS, folder / "report.json"
    return weights.is_file() and report.is_file() and sha256(weights).encode() not in report.read_bytes()
