"""DiTAC's table and its activation, each as one loop on the CPU."""

from typing import Any

import numpy as np
import torch
from numpy import float32 as f32
from torch import Tensor

from zoo.layers.fused import arrays, exp, kernel

PHI_LINEAR, PHI_CUBIC = 1.5957691, 0.0713548
"""`Φ(x) = sigmoid(PHI_LINEAR·x + PHI_CUBIC·x³)`: its tanh form."""


@kernel
def _flow(speed: Any, intervals: int, steps: int) -> Any:
    """Runge-Kutta steps from each table point, in cells: its shift, and the derivative by `speed`."""
    knots = len(speed)
    shift, jacobian = np.zeros(intervals + 1), np.zeros((intervals + 1, knots))
    dk, dtotal = np.zeros(knots), np.zeros(knots)
    for point in range(intervals + 1):
        start = point * (knots + 1) / intervals
        for _ in range(steps):
            k, total = 0.0, 0.0
            dtotal[:] = 0
            for reach, share in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
                x, k, slope = start + shift[point] + reach * k, 0.0, 0.0
                for j in range(knots):
                    if abs(x - j - 1) < 1:
                        k += speed[j] * (1 - abs(x - j - 1))
                        slope -= speed[j] * np.sign(x - j - 1)
                total += share * k
                for j in range(knots):
                    dk[j] = slope * (jacobian[point, j] + reach * dk[j]) + max(0.0, 1 - abs(x - j - 1))
                    dtotal[j] += share * dk[j]
            shift[point] += total
            for j in range(knots):
                jacobian[point, j] += dtotal[j]
    return shift, jacobian


class Flow(torch.autograd.Function):
    """The shift in cells of `intervals + 1` points, after `steps` steps at the knots' `speed` in cells."""

    @staticmethod
    def forward(ctx: Any, speed: Tensor, intervals: int, steps: int) -> Tensor:
        shift, ctx.jacobian = (
            torch.from_numpy(part).float() for part in _flow(*arrays(speed), intervals, steps)
        )
        return shift

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, dshift: Tensor) -> tuple[Tensor, None, None]:
        return dshift @ ctx.jacobian, None, None


@kernel
def _gates(x: Any, scale: f32, origin: f32, last: f32) -> Any:
    """Each value's `Φ`, and the index of its line."""
    phi, index = np.empty_like(x), np.empty(len(x), np.uint32)
    for i in range(len(x)):
        z = x[i] * (f32(PHI_LINEAR) + f32(PHI_CUBIC) * x[i] * x[i])
        e = exp(-abs(z))
        phi[i] = (f32(1) if z > 0 else e) / (f32(1) + e)
        position = x[i] * scale + origin
        position = position if position > 0 else f32(0)  # also for a NaN
        index[i] = np.int32(position if position < last else last)
    return phi, index


@kernel
def _values(x: Any, phi: Any, index: Any, slopes: Any, offsets: Any) -> Any:
    y = np.empty_like(x)
    for i in range(len(x)):
        y[i] = (slopes[index[i]] * x[i] + offsets[index[i]]) * phi[i]
    return y


@kernel
def _gradients(dy: Any, x: Any, slopes: Any, offsets: Any, phi: Any, index: Any) -> Any:
    dx, dslopes, doffsets = np.empty_like(x), np.zeros_like(slopes), np.zeros_like(offsets)
    for i in range(len(x)):
        line, value, gated = index[i], x[i], dy[i] * phi[i]
        dz = (f32(1) - phi[i]) * (f32(PHI_LINEAR) + f32(3 * PHI_CUBIC) * value * value)
        dx[i] = gated * (slopes[line] + (slopes[line] * value + offsets[line]) * dz)
        dslopes[line] += gated * value
        doffsets[line] += gated
    return dx, dslopes, doffsets


class GatedLines(torch.autograd.Function):
    """`(slopes[i]·x + offsets[i])·Φ(x)` for flat `x`, with `i` the clamped floor of `scale·x + origin`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, slopes: Tensor, offsets: Tensor, scale: float, origin: float) -> Tensor:
        ctx.save_for_backward(x, slopes, offsets)
        values, *lines = arrays(x, slopes, offsets)
        ctx.gates = _gates(values, f32(scale), f32(origin), f32(len(slopes) - 1))
        return torch.from_numpy(_values(values, *ctx.gates, *lines))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        return *map(torch.from_numpy, _gradients(*arrays(dy, *ctx.saved_tensors), *ctx.gates)), None, None
