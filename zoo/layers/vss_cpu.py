"""SS2D after its projection, fused on the CPU: each path is gathered, scanned and added while in cache."""

from typing import Any

import numpy as np
import torch
from numpy import float32 as f32
from torch import Tensor

from zoo.layers.fused import arrays, exp, kernel
from zoo.layers.scan_cpu import backward_kernel, forward_kernel


@kernel
def _softplus(z: Any, slope: Any) -> None:
    """In place, with the derivative in `slope`. `log(1 + e)` is the series of `2·atanh(e / (2 + e))`."""
    for i in range(len(z)):
        e = exp(-abs(z[i]))
        s = e / (f32(2) + e)
        q = s * s
        high = f32(2 / 7) + q * (f32(2 / 9) + q * (f32(2 / 11) + q * f32(2 / 13)))
        slope[i] = (f32(1) if z[i] > 0 else e) / (f32(1) + e)
        z[i] = (z[i] + abs(z[i])) * f32(0.5) + s * (f32(2) + q * (f32(2 / 3) + q * (f32(2 / 5) + q * high)))


@kernel
def _gather(rows: Any, order: Any) -> Any:
    path = np.empty((1, 1, *rows.shape), f32)
    for t in range(len(order)):
        cell = order[t]
        for c in range(rows.shape[1]):
            path[0, 0, t, c] = rows[cell, c]
    return path


@kernel
def _add_back(path: Any, order: Any, rows: Any) -> None:
    for t in range(len(order)):
        cell = order[t]
        for c in range(rows.shape[1]):
            rows[cell, c] += path[0, 0, t, c]


@kernel
def _path(x: Any, selected: Any, step: Any, bias: Any, A: Any, order: Any) -> Any:
    """The scan's inputs for one image along one path, and softplus's derivative."""
    (tokens, channels), rank, states = x.shape, len(step), len(A)
    delta, slope = np.empty((1, 1, tokens, channels), f32), np.empty(tokens * channels, f32)
    B, C = np.empty((1, 1, tokens, states), f32), np.empty((1, 1, tokens, states), f32)
    for t in range(tokens):
        cell = order[t]
        for c in range(channels):
            delta[0, 0, t, c] = bias[c]
        for r in range(rank):
            gain = selected[cell, r]
            for c in range(channels):
                delta[0, 0, t, c] += gain * step[r, c]
        for n in range(states):
            B[0, 0, t, n], C[0, 0, t, n] = selected[cell, rank + n], selected[cell, rank + states + n]
    _softplus(delta.reshape(-1), slope)
    decay = np.empty((1, 1, tokens, states, channels), f32)
    for t in range(tokens):
        for n in range(states):
            for c in range(channels):
                decay[0, 0, t, n, c] = exp(delta[0, 0, t, c] * A[n, c])
    return _gather(x, order), delta, decay, B, C, slope.reshape(tokens, channels)


@kernel
def _forward(x: Any, selected: Any, step: Any, bias: Any, A: Any, D: Any, orders: Any) -> Any:
    y = np.zeros_like(x)
    for i in range(len(x)):
        for g in range(len(orders)):
            path, delta, decay, B, C, _ = _path(x[i], selected[i, :, g], step[g], bias[g], A[g], orders[g])
            _add_back(forward_kernel(path, delta, decay, B, C, D[g : g + 1]), orders[g], y[i])
    return y


@kernel
def _backward(dy: Any, x: Any, selected: Any, step: Any, bias: Any, A: Any, D: Any, orders: Any) -> Any:
    dx, dselected = np.zeros_like(x), np.empty_like(selected)
    dstep, dbias, dA, dD = np.zeros_like(step), np.zeros_like(bias), np.zeros_like(A), np.zeros_like(D)
    rank, states, channels = step.shape[1], A.shape[1], x.shape[2]
    for i in range(len(x)):
        for g in range(len(orders)):
            path, delta, decay, B, C, slope = _path(
                x[i], selected[i, :, g], step[g], bias[g], A[g], orders[g]
            )
            dpath, dz, own_dA, dB, dC, own_dD = backward_kernel(
                _gather(dy[i], orders[g]), path, delta, decay, A[g : g + 1], B, C, D[g : g + 1]
            )
            _add_back(dpath, orders[g], dx[i])
            for c in range(channels):
                dD[g, c] += own_dD[0, c]
                for n in range(states):
                    dA[g, n, c] += own_dA[0, n, c]
            for t in range(x.shape[1]):
                cell = orders[g, t]
                for c in range(channels):
                    dz[0, 0, t, c] *= slope[t, c]
                    dbias[g, c] += dz[0, 0, t, c]
                for r in range(rank):
                    gain, total = selected[i, cell, g, r], f32(0)
                    for c in range(channels):
                        total += dz[0, 0, t, c] * step[g, r, c]
                        dstep[g, r, c] += gain * dz[0, 0, t, c]
                    dselected[i, cell, g, r] = total
                for n in range(states):
                    dselected[i, cell, g, rank + n] = dB[0, 0, t, n]
                    dselected[i, cell, g, rank + states + n] = dC[0, 0, t, n]
    return dx, dselected, dstep, dbias, dA, dD


class FusedPaths(torch.autograd.Function):
    """The sum of the scans of `x`, `(batch, cells, channels)`, along `orders`, `(paths, cells)`.

    `selected` is `(batch, cells, paths, rank + 2·states)`: each cell's low-rank step, `B` and `C`. Then
    come `step`, `(paths, rank, channels)`, its bias, and the scan's `A` and `D`.
    """

    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        ctx.save_for_backward(*inputs)
        return torch.from_numpy(_forward(*arrays(*inputs)))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        return *map(torch.from_numpy, _backward(*arrays(dy, *ctx.saved_tensors))), None
