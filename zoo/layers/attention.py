"""Attention over template and search tokens together, after HiT."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from zoo.layers.attention_cpu import FusedAttention
from zoo.layers.fused import can_fuse

Grids = Sequence[int]
"""The sides of the square token maps that are concatenated, row by row, in one sequence."""

KEY_CHANNELS = 16
VALUE_CHANNELS = 32


def _positions(grids: Grids, step: int) -> Tensor:
    """`(tokens, 2)` positions on one plane. The maps lie along its diagonal, sharing no row or column."""
    axes = [sum(grids[:i]) + torch.arange(0, side, step) for i, side in enumerate(grids)]
    return torch.cat([torch.cartesian_prod(axis, axis) for axis in axes])


def _middle(grids: Grids, step: int, margin: int) -> Tensor:
    """Which of `_positions` are left when the first map loses `margin` cells on every side."""
    positions = _positions(grids, step)
    return (
        (((positions >= margin) & (positions < grids[0] - margin)) | (positions >= grids[0]))
        .all(1)
        .nonzero()[:, 0]
    )


class Attention(nn.Module):
    """Equations 3 to 5, on `(batch, tokens, channels)`, with a learned bias for each offset between tokens.

    With `shrink`, queries come from every second row and column, so a quarter of the tokens come out.
    The first map may be centre-cropped. The default `grids` are HiT's maps of 16² and 8² tokens.
    """

    offsets: Tensor

    def __init__(
        self,
        inputs: int,
        outputs: int | None = None,
        grids: Grids = (16, 8),
        activation: Callable[[], nn.Module] = nn.Hardswish,
        shrink: bool = False,
    ) -> None:
        super().__init__()
        outputs = inputs if outputs is None else outputs
        self.heads, self.shrink = max(1, outputs // VALUE_CHANNELS), shrink
        self.grids, self.step = tuple(grids), 2 if shrink else 1
        self.norm = nn.LayerNorm(inputs)
        self.query = nn.Linear(inputs, self.heads * KEY_CHANNELS)
        self.key = nn.Linear(inputs, self.heads * KEY_CHANNELS, bias=False)
        self.value = nn.Linear(inputs, self.heads * VALUE_CHANNELS)
        self.activation = activation()
        self.project = nn.Linear(self.heads * VALUE_CHANNELS, outputs)

        span = sum(grids)
        distances = (_positions(grids, self.step)[:, None] - _positions(grids, 1)).abs()
        offsets = distances[..., 0] * span + distances[..., 1]
        self.register_buffer("offsets", offsets, persistent=False)
        # Every second head starts out local, which short training runs would not find by themselves.
        distance = torch.cartesian_prod(torch.arange(span), torch.arange(span)).float().norm(dim=1)
        local = (torch.arange(self.heads) % 2 == 0)[:, None]
        self.bias = nn.Parameter((-distance.clamp(max=6) * local).flatten())

    def _offsets(self, tokens: int) -> Tensor:
        missing = int(self.offsets.shape[1]) - tokens
        if not missing:
            return self.offsets
        margin = (self.grids[0] - math.isqrt(self.grids[0] ** 2 - missing)) // 2
        return self.offsets[_middle(self.grids, self.step, margin)][:, _middle(self.grids, 1, margin)]

    def forward(self, x: Tensor) -> Tensor:
        x, offsets = self.norm(x), self._offsets(int(x.shape[1]))
        query_tokens = x.index_select(1, offsets.argmin(1)) if self.shrink else x
        query, key, value = (
            part.reshape(part.shape[0], part.shape[1], self.heads, -1).transpose(1, 2)
            for part in (self.query(query_tokens) * KEY_CHANNELS**-0.5, self.key(x), self.value(x))
        )
        bias = self.bias.view(self.heads, -1).index_select(1, offsets.flatten())
        if can_fuse(x):
            attended = FusedAttention.apply(query, key, value, bias.view(self.heads, *offsets.shape))
        else:
            logits = query @ key.transpose(2, 3)
            attended = (logits + bias.view(self.heads, *offsets.shape).to(logits.dtype)).softmax(-1) @ value
        return self.project(self.activation(attended.transpose(1, 2).flatten(2)))
