"""A network on PyTorch."""

import numpy as np
import torch
from torch import nn

from zoo.errors import InputError, first_line
from zoo.models.graphs import Deployable, metadata_of
from zoo.runtime.devices import torch_device


class TorchNetwork:
    """Runs `model`, which `task` trained, on `device`; `auto` is CUDA where there is one."""

    def __init__(self, model: nn.Module, task: str, device: str = "auto") -> None:
        if not isinstance(model, Deployable):
            raise InputError(f"{type(model).__name__} describes no graphs to run")
        self._device = torch_device(device)
        self.device = f"{self._device} (PyTorch)"
        self.settings = model.settings()
        with torch.random.fork_rng(devices=[]):
            graphs = model.eval().graphs()
        self.metadata = metadata_of(model, task, graphs)
        try:
            self._modules = {name: graph.module.eval().to(self._device) for name, graph in graphs.items()}
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"cannot run on device {device}: {first_line(error)}") from None

    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs of the graph named `graph`."""
        with torch.inference_mode():
            outputs = self._modules[graph](*(torch.from_numpy(array).to(self._device) for array in inputs))
        return [output.cpu().numpy() for output in outputs]
