"""Uniform cubic B-splines: a portable form, and Numba loops that fuse a dozen passes on the CPU."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

_kernel = numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "nnan", "nsz"})


class _Ramp(torch.autograd.Function):
    """`(slope·x + offset)` clamped from 0 to 1, traced as the one operation that ONNX has for it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: float, offset: float) -> Tensor:
        return (x * slope + offset).clamp(0, 1)

    @staticmethod
    def symbolic(graph: Any, x: Any, slope: float, offset: float) -> Any:
        return graph.op("HardSigmoid", x, alpha_f=slope, beta_f=offset).setType(x.type())


def _cube(distance: Tensor, height: float, reach: float) -> Tensor:
    """The cube of a tent of that `height`, which is at most 1."""
    if torch.jit.is_tracing():
        return _Ramp.apply(distance, -height / reach, height) ** 3
    return (height - distance * (height / reach)).relu() ** 3


def splines_portable(x: Tensor, centres: Tensor) -> Tensor:
    """`(..., channels)` to `(..., terms, channels)`: the splines around `centres`, with knots one apart."""
    distance = (x.unsqueeze(-2) - centres[:, None]).abs()
    return (_cube(distance, 1.0, 2.0) - _cube(distance, 0.5 ** (1 / 3), 1.0)) * (4 / 3)


@_kernel
def _values(x: Any, centres: Any) -> Any:
    zero, one, two, four, sixth = np.array([0, 1, 2, 4, 1 / 6], x.dtype)
    y = np.empty((len(x), len(centres), x.shape[1]), x.dtype)
    for i in range(len(x)):
        for k, centre in enumerate(centres):
            for c in range(x.shape[1]):
                distance = abs(x[i, c] - centre)
                wide, narrow = max(two - distance, zero), max(one - distance, zero)
                y[i, k, c] = (wide * wide * wide - four * narrow * narrow * narrow) * sixth
    return y


@_kernel
def _gradient(dy: Any, x: Any, centres: Any) -> Any:
    zero, one, two, half = np.array([0, 1, 2, 0.5], x.dtype)
    dx = np.zeros_like(x)
    for i in range(len(x)):
        for k, centre in enumerate(centres):
            for c in range(x.shape[1]):
                offset = x[i, c] - centre
                wide, narrow = max(two - abs(offset), zero), max(one - abs(offset), zero)
                slope = two * narrow * narrow - half * wide * wide
                dx[i, c] += dy[i, k, c] * (slope if offset > zero else -slope)
    return dx


class _OnCpu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, centres: Tensor) -> Tensor:
        ctx.save_for_backward(x, centres)
        return torch.from_numpy(_values(x.detach().numpy(), centres.numpy()))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None]:
        x, centres = ctx.saved_tensors
        return torch.from_numpy(_gradient(dy.contiguous().numpy(), x.detach().numpy(), centres.numpy())), None


def splines(x: Tensor, centres: Tensor) -> Tensor:
    """`splines_portable`, on the fastest available back end."""
    if not x.is_cpu or torch.jit.is_tracing() or torch.onnx.is_in_onnx_export():
        return splines_portable(x, centres)
    rows = x.to(centres.dtype).reshape(-1, x.shape[-1]).contiguous()
    return _OnCpu.apply(rows, centres).view(*x.shape[:-1], len(centres), -1)
