"""What the fused CPU kernels share. In training, each replaces a chain of PyTorch's operations."""

from typing import Any

import numba
import numpy as np
import torch
from numpy import float32 as f32
from torch import Tensor

MAX_THREADS = 4
"""The kernels use one thread, so with more than these PyTorch's own operations are kept."""

kernel: Any = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})


def can_fuse(x: Tensor) -> bool:
    """Whether `x` is part of a training step in float32, on a few threads of a CPU."""
    is_training = torch.is_grad_enabled() and not torch.jit.is_tracing() and not torch.compiler.is_compiling()
    is_float32 = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return x.is_cpu and is_training and is_float32 and torch.get_num_threads() <= MAX_THREADS


def arrays(*tensors: Tensor) -> list[np.ndarray]:
    """Contiguous arrays, which share the memory of tensors that are contiguous."""
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@kernel
def exp(x: f32) -> f32:
    """`e ** x` for `x <= 0`, and at least `e ** -60`. Unlike the C library's, it vectorises.

    It is `2 ** k`, made from its bits, times a Taylor series of the rest.
    """
    x = f32(-60) if x < f32(-60) else x
    k = np.floor(x * f32(1.4426950409) + f32(0.5))
    r = x - k * f32(0.6931471806)
    high = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * high)))
    return series * np.int32((np.int32(k) + 127) << 23).view(f32)
