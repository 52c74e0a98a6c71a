"""Attention on the CPU, with its bias and softmax in one pass over the logits, in place."""

from typing import Any

import numba
import numpy as np
import torch
from numpy import float32 as f32
from torch import Tensor

from zoo.layers.fused import arrays, exp, kernel

CHUNK_LOGITS = 2**18
"""Samples are taken a few at a time, so that their logits stay in cache."""


@numba.njit(cache=True, nogil=True)
def _largest(bits: Any) -> f32:
    """The largest of floats that are given as their bits. Integers' maximum vectorises, and floats' not."""
    largest = np.int32(-(2**31))
    for k in range(len(bits)):
        largest = max(largest, np.int32(bits[k] ^ ((bits[k] >> 31) & 0x7FFFFFFF)))
    return np.int32(largest ^ ((largest >> 31) & 0x7FFFFFFF)).view(f32)


@kernel
def _softmax(logits: Any, bias: Any) -> None:
    """Of each row, after adding the row of `bias`, which repeats."""
    keys, bits = logits.shape[1], logits.view(np.int32)
    for row in range(len(logits)):
        own = row % len(bias)
        for k in range(keys):
            logits[row, k] += bias[own, k]
        largest, total = _largest(bits[row]), f32(0)
        for k in range(keys):
            logits[row, k] = exp(logits[row, k] - largest)
            total += logits[row, k]
        share = f32(1) / total
        for k in range(keys):
            logits[row, k] *= share


@kernel
def _softmax_gradient(gradient: Any, weights: Any, dbias: Any, means: Any) -> None:
    """From the weights' `gradient` to the logits', given each row's weighted mean of it."""
    for row in range(len(weights)):
        own, mean = row % len(dbias), means[row]
        for k in range(weights.shape[1]):
            gradient[row, k] = weights[row, k] * (gradient[row, k] - mean)
            dbias[own, k] += gradient[row, k]


def _chunks(query: Tensor, key: Tensor) -> list[slice]:
    size = max(1, CHUNK_LOGITS // (query[0, ..., 0].numel() * key.shape[-2]))
    return [slice(first, first + size) for first in range(0, len(query), size)]


def _rows(*tensors: Tensor) -> list[np.ndarray]:
    return [array.reshape(-1, array.shape[-1]) for array in arrays(*tensors)]


class FusedAttention(torch.autograd.Function):
    """`softmax(query·keyᵀ + bias)·value`, for `(batch, heads, tokens, channels)`.

    `bias` is `(heads, queries, keys)`, or one row for all.
    """

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
        query, key, across = query.contiguous(), key.contiguous(), value.mT.contiguous()
        weights, outputs = [], []
        for part in _chunks(query, key):
            weights.append(query[part] @ key[part].mT)
            _softmax(*_rows(weights[-1], bias))
            outputs.append(across[part] @ weights[-1].mT)  # the quicker way round for narrow values
        output = torch.cat(outputs).mT.contiguous()
        ctx.save_for_backward(query, key, across, bias, output, *weights)
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, doutput: Tensor) -> tuple[Tensor | None, ...]:
        query, key, across, bias, output, *all_weights = ctx.saved_tensors
        doutput, dbias = doutput.contiguous(), bias.new_zeros(bias.shape)
        means, dquery, dkey, dvalue = (doutput * output).sum(-1), [], [], []
        for part, weights in zip(_chunks(query, key), all_weights, strict=True):
            gradient = doutput[part] @ across[part]
            _softmax_gradient(*_rows(gradient, weights, dbias), means[part].numpy().ravel())
            dquery.append(gradient @ key[part])
            dkey.append(gradient.mT @ query[part])
            if ctx.needs_input_grad[2]:
                dvalue.append(weights.mT @ doutput[part])
        return torch.cat(dquery), torch.cat(dkey), torch.cat(dvalue) if dvalue else None, dbias
