"""The selective scan on the CPU: Numba loops behind a torch custom op. Shapes are those of `zoo.layers.scan`.

Channels lie last, so that each step of the recurrence is one vector operation. The exponential is left to
torch, since Numba does not vectorise it.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.layers.fused import arrays, kernel


@kernel
def _states(x: Any, delta: Any, decay: Any, B: Any, h: Any) -> None:
    """Fill `h[t + 1]` with the state after token `t`, for one sequence."""
    tokens, states, channels = decay.shape
    for t in range(tokens):
        for n in range(states):
            gain = B[t, n]
            before, after = h[t, n], h[t + 1, n]
            for c in range(channels):
                after[c] = decay[t, n, c] * before[c] + delta[t, c] * gain * x[t, c]


@kernel
def forward_kernel(x: Any, delta: Any, decay: Any, B: Any, C: Any, D: Any) -> Any:
    batch, groups, tokens, states, channels = decay.shape
    y = np.empty_like(x)
    h = np.zeros((tokens + 1, states, channels), x.dtype)
    for i in range(batch):
        for g in range(groups):
            _states(x[i, g], delta[i, g], decay[i, g], B[i, g], h)
            for t in range(tokens):
                row = y[i, g, t]
                for c in range(channels):
                    row[c] = D[g, c] * x[i, g, t, c]
                for n in range(states):
                    gain = C[i, g, t, n]
                    for c in range(channels):
                        row[c] += gain * h[t + 1, n, c]
    return y


@kernel
def backward_kernel(dy: Any, x: Any, delta: Any, decay: Any, A: Any, B: Any, C: Any, D: Any) -> Any:
    batch, groups, tokens, states, channels = decay.shape
    dx, ddelta = np.empty_like(x), np.zeros_like(x)
    dA, dB, dC, dD = np.zeros_like(A), np.empty_like(B), np.empty_like(C), np.zeros_like(D)
    h = np.zeros((tokens + 1, states, channels), x.dtype)
    zero = x.dtype.type(0)
    for i in range(batch):
        for g in range(groups):
            _states(x[i, g], delta[i, g], decay[i, g], B[i, g], h)
            dh = np.zeros((states, channels), x.dtype)
            for t in range(tokens - 1, -1, -1):
                out, value, step = dy[i, g, t], x[i, g, t], delta[i, g, t]
                dvalue, dstep = dx[i, g, t], ddelta[i, g, t]
                for c in range(channels):
                    dvalue[c] = D[g, c] * out[c]
                    dD[g, c] += out[c] * value[c]
                for n in range(states):
                    write, read, dwrite, dread = B[i, g, t, n], C[i, g, t, n], zero, zero
                    carried = dh[n]
                    for c in range(channels):
                        carried[c] += read * out[c]
                        dread += out[c] * h[t + 1, n, c]
                        dwrite += carried[c] * step[c] * value[c]
                    dB[i, g, t, n], dC[i, g, t, n] = dwrite, dread
                    for c in range(channels):
                        dvalue[c] += carried[c] * step[c] * write
                        dstep[c] += carried[c] * value[c] * write
                    for c in range(channels):
                        carried[c] *= decay[i, g, t, n, c]
                    for c in range(channels):
                        dexponent = carried[c] * h[t, n, c]
                        dstep[c] += dexponent * A[g, n, c]
                        dA[g, n, c] += dexponent * step[c]
    return dx, ddelta, dA, dB, dC, dD


def _decay(delta: Tensor, A: Tensor) -> Tensor:
    return (delta[..., None, :] * A[:, None]).exp_()


@torch.library.custom_op("aerozoo::selective_scan", mutates_args=(), device_types="cpu")
def scan_cpu(x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
    """The scan of float32 or float64 tensors."""
    return torch.from_numpy(forward_kernel(*arrays(x, delta, _decay(delta, A), B, C, D)))


@torch.library.custom_op("aerozoo::selective_scan_backward", mutates_args=(), device_types="cpu")
def _scan_backward(dy: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    x, delta, A, B, C, D = inputs
    return [torch.from_numpy(g) for g in backward_kernel(*arrays(dy, x, delta, _decay(delta, A), A, B, C, D))]


scan_cpu.register_fake(lambda x, *others: x.new_empty(x.shape))
_scan_backward.register_fake(lambda dy, inputs: [tensor.new_empty(tensor.shape) for tensor in inputs])
scan_cpu.register_autograd(
    lambda ctx, dy: tuple(_scan_backward(dy, list(ctx.saved_tensors))),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)
