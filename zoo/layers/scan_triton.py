"""The selective scan as Triton kernels. A program walks one sequence, for a block of its channels."""

# Triton takes an annotation for a type to compile to, so the kernels' run-time arguments have none.
# mypy: allow-untyped-defs

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_CELLS = 512
"""States × channels in one program's registers."""


@triton.jit
def _forward(
    x, delta, A, B, C, D, y, kept, groups, tokens, states, channels,
    STATES: tl.constexpr, BLOCK: tl.constexpr, KEEP: tl.constexpr,
):  # fmt: skip
    sequence, group = tl.program_id(0).to(tl.int64), tl.program_id(0) % groups
    n, c = tl.arange(0, STATES), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    has_n, has_c = n < states, c < channels
    cell, has_cell = n[:, None] * channels + c[None, :], has_n[:, None] & has_c[None, :]
    rate = tl.load(A + group * states * channels + cell, has_cell, 0.0)
    skip = tl.load(D + group * channels + c, has_c, 0.0)
    h = tl.zeros((STATES, BLOCK), rate.dtype)
    for token in range(tokens):
        row = sequence * tokens + token
        value, step = (
            tl.load(x + row * channels + c, has_c, 0.0),
            tl.load(delta + row * channels + c, has_c, 0.0),
        )
        write, read = tl.load(B + row * states + n, has_n, 0.0), tl.load(C + row * states + n, has_n, 0.0)
        if KEEP:
            tl.store(kept + row * states * channels + cell, h, has_cell)
        h = tl.exp(step[None, :] * rate) * h + write[:, None] * (step * value)[None, :]
        tl.store(y + row * channels + c, tl.sum(read[:, None] * h, 0) + skip * value, has_c)


@triton.jit
def _backward(
    x, delta, A, B, C, D, dy, kept, dx, ddelta, dA, dB, dC, groups, tokens, states, channels,
    STATES: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    sequence, group = tl.program_id(0).to(tl.int64), tl.program_id(0) % groups
    n, c = tl.arange(0, STATES), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    has_n, has_c = n < states, c < channels
    cell, has_cell = n[:, None] * channels + c[None, :], has_n[:, None] & has_c[None, :]
    rate = tl.load(A + group * states * channels + cell, has_cell, 0.0)
    skip = tl.load(D + group * channels + c, has_c, 0.0)
    dh, drate = tl.zeros((STATES, BLOCK), rate.dtype), tl.zeros((STATES, BLOCK), rate.dtype)
    for left in range(tokens):
        row = sequence * tokens + tokens - 1 - left
        value, step = (
            tl.load(x + row * channels + c, has_c, 0.0),
            tl.load(delta + row * channels + c, has_c, 0.0),
        )
        write, read = tl.load(B + row * states + n, has_n, 0.0), tl.load(C + row * states + n, has_n, 0.0)
        given, decay = tl.load(dy + row * channels + c, has_c, 0.0), tl.exp(step[None, :] * rate)
        carried = decay * tl.load(kept + row * states * channels + cell, has_cell, 0.0)
        dh += read[:, None] * given[None, :]
        driven = tl.sum(dh * write[:, None], 0)
        tl.store(dx + row * channels + c, step * driven + skip * given, has_c)
        tl.store(ddelta + row * channels + c, value * driven + tl.sum(dh * carried * rate, 0), has_c)
        # Each block of channels has a place of its own, so that no atomics reorder the sums.
        part = (row * tl.num_programs(1) + tl.program_id(1)) * states + n
        h = carried + write[:, None] * (step * value)[None, :]
        tl.store(dB + part, tl.sum(dh * (step * value)[None, :], 1), has_n)
        tl.store(dC + part, tl.sum(h * given[None, :], 1), has_n)
        drate += dh * carried * step[None, :]
        dh *= decay
    tl.store(dA + sequence * states * channels + cell, drate, has_cell)


def _layout(x: Tensor, A: Tensor) -> tuple[tuple[int, int], dict[str, int]]:
    """The grid of programs, and the sizes that both kernels take."""
    (batch, groups, tokens, channels), states = x.shape, A.shape[1]
    padded = triton.next_power_of_2(states)
    block = min(32, max(1, _CELLS // padded))
    sizes = {"groups": groups, "tokens": tokens, "states": states, "channels": channels}
    return (batch * groups, triton.cdiv(channels, block)), sizes | {"STATES": padded, "BLOCK": block}


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        context.save_for_backward(*inputs)
        (grid, sizes), y = _layout(inputs[0], inputs[2]), torch.empty_like(inputs[0])
        with torch.cuda.device_of(y):
            _forward[grid](*inputs, y, y, **sizes, KEEP=False, num_warps=1)
        return y

    @staticmethod
    def backward(context: Any, dy: Tensor) -> tuple[Tensor, ...]:
        """The states are recomputed, so that only one layer's are in memory."""
        x, _, A, *_ = inputs = context.saved_tensors
        (grid, sizes), dx, ddelta = _layout(x, A), torch.empty_like(x), torch.empty_like(x)
        kept, dA = x.new_empty(*x.shape[:3], *A.shape[1:]), x.new_empty(len(x), *A.shape)
        dB, dC = x.new_empty(2, *x.shape[:3], grid[1], A.shape[1])
        with torch.cuda.device_of(x):
            _forward[grid](*inputs, dx, kept, **sizes, KEEP=True, num_warps=1)
            _backward[grid](*inputs, dy.contiguous(), kept, dx, ddelta, dA, dB, dC, **sizes, num_warps=1)
        return dx, ddelta, dA.sum(0), dB.sum(3), dC.sum(3), (dy * x).sum((0, 2))


def scan_triton(x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
    """With the shapes of `zoo.layers.scan`."""
    return _Scan.apply(*(tensor.contiguous() for tensor in (x, delta, A, B, C, D)))
