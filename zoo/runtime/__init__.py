"""Runs a trained network on PyTorch or ONNX Runtime, behind one interface."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from zoo.errors import InputError
from zoo.io.checkpoints import shipped


class Network(Protocol):
    """A trained network's graphs, from NumPy arrays to NumPy arrays."""

    settings: dict[str, Any]

    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs of the graph named `graph`."""


def load_network(weights: str | Path, task: str, device: str = "auto", convert: bool = False) -> Network:
    """Open a checkpoint on PyTorch, or an export (its folder or `model.onnx`) on ONNX Runtime.

    With `convert`, a checkpoint goes to ONNX Runtime too if `device` is `auto` and there is no CUDA.
    """
    path = Path(str(weights)).expanduser()
    if path.suffix.lower() == ".onnx" or (weights not in shipped() and (path / "model.onnx").is_file()):
        from zoo.runtime.onnx import OnnxNetwork

        return OnnxNetwork(path / "model.onnx" if path.is_dir() else path, task)
    if find_spec("torch") is None:
        raise InputError(
            f"{weights}: is not an ONNX export, and PyTorch is not installed; name an export's folder"
        )
    from zoo.models.weights import load_model
    from zoo.runtime.converted import fastest
    from zoo.runtime.pytorch import TorchNetwork

    return (fastest if convert else TorchNetwork)(load_model(weights, task)[0], device)
