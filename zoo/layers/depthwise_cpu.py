"""A 3×3 depthwise convolution on the CPU. oneDNN is slow on small maps, above all with a dilation."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.layers.fused import arrays, kernel


@kernel
def _convolve(x: Any, taps: Any, dilation: int) -> Any:
    """`x` is `(batch, height, width, channels)`. A negative `dilation` gives the transpose."""
    y, (batch, height, width, channels) = np.zeros_like(x), x.shape
    for i in range(batch):
        for tap in range(9):
            down, across = (tap // 3 - 1) * dilation, (tap % 3 - 1) * dilation
            for row in range(max(0, -down), min(height, height - down)):
                for column in range(max(0, -across), min(width, width - across)):
                    for c in range(channels):
                        y[i, row, column, c] += taps[tap, c] * x[i, row + down, column + across, c]
    return y


@kernel
def _tap_gradients(dy: Any, x: Any, dilation: int) -> Any:
    batch, height, width, channels = x.shape
    dtaps = np.zeros((9, channels), x.dtype)
    for i in range(batch):
        for tap in range(9):
            down, across = (tap // 3 - 1) * dilation, (tap % 3 - 1) * dilation
            for row in range(max(0, -down), min(height, height - down)):
                for column in range(max(0, -across), min(width, width - across)):
                    for c in range(channels):
                        dtaps[tap, c] += dy[i, row, column, c] * x[i, row + down, column + across, c]
    return dtaps


class Depthwise(torch.autograd.Function):
    """`(batch, channels, height, width)` to the same shape, for a `(channels, 1, 3, 3)` weight."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, dilation: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.dilation = dilation
        y = _convolve(*arrays(x.permute(0, 2, 3, 1), weight.flatten(1).T), dilation)
        return torch.from_numpy(y.transpose(0, 3, 1, 2))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, Tensor, None]:
        x, weight = ctx.saved_tensors
        given, inputs, taps = arrays(dy.permute(0, 2, 3, 1), x.permute(0, 2, 3, 1), weight.flatten(1).T)
        dx, dtaps = _convolve(given, taps, -ctx.dilation), _tap_gradients(given, inputs, ctx.dilation)
        return (
            torch.from_numpy(dx.transpose(0, 3, 1, 2)),
            torch.from_numpy(dtaps.T.copy()).view_as(weight),
            None,
        )
