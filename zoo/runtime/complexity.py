"""A network's parameters and floating-point operations."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import zoo.layers.scan_cpu  # noqa: F401 (it registers the scan's operator)
from zoo.models.graphs import Deployable, SelfDescribing
from zoo.runtime.example_inputs import example_inputs


@dataclass(frozen=True)
class Complexity:
    """`graphs` holds the FLOPs of one call of each graph. It is empty for a network that describes none."""

    parameters: int
    graphs: dict[str, int]

    @property
    def flops(self) -> int | None:
        """Those of the main graph, which runs on every frame."""
        return self.graphs.get("model")


def complexity(model: nn.Module, size: Sequence[int] | None = None) -> Complexity:
    """Count on a copy on the CPU, so `model` and torch's random state are left as they are.

    `size` is the width and height for a model of whole images.

    >>> complexity(nn.Linear(3, 2))
    Complexity(parameters=8, graphs={})
    """
    parameters = sum(weight.numel() for weight in model.parameters())
    if not isinstance(model, Deployable):
        return Complexity(parameters, {})
    model = copy.deepcopy(model)
    model.cpu().float().eval().requires_grad_(False)
    metadata, counts = model.metadata() if isinstance(model, SelfDescribing) else None, {}
    with torch.random.fork_rng(devices=[]):
        for name, graph in model.graphs().items():
            inputs = list(graph.inputs.values())
            if graph.dynamic_axes:
                inputs = list(map(torch.from_numpy, example_inputs(graph.input_specs(), metadata, size)))
            counts[name] = count_flops(graph.module.eval(), *inputs)
    return Complexity(parameters, counts)


def count_flops(module: nn.Module, *inputs: Tensor) -> int:
    """The FLOPs of convolutions, matrix products, attention and selective scans. A multiply-add is two."""
    counter = FlopCounterMode(display=False, custom_mapping={torch.ops.aerozoo.selective_scan: _scan_flops})
    # The counter does not see inside fused attention on the CPU.
    fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), counter:
            module(*inputs)
    finally:
        torch.backends.mha.set_fastpath_enabled(fused)
    return int(counter.get_total_flops())


def _scan_flops(x: torch.Size, delta: torch.Size, A: torch.Size, *others: Any, **keywords: Any) -> int:
    """`h = exp(Δ·A)·h + (Δ·x)·B` and `y = C·h + D·x`: six for each state, and two for each channel."""
    return math.prod(x) * (6 * A[1] + 2)
