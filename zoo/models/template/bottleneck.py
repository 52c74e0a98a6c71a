"""The three-stage attention bottleneck."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.layers.attention import Attention, Grids
from zoo.layers.context import Activation, FeedForward, normalised_ffn


class _Block(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, grids: Grids, activation: Activation, ffn: FeedForward, shrink: bool
    ) -> None:
        super().__init__()
        self.attention = Attention(inputs, outputs, grids, activation, shrink)
        self.ffn = normalised_ffn(outputs, ffn)

    def forward(self, x: Tensor) -> Tensor:
        x = self.attention(x) if self.attention.shrink else x + self.attention(x)
        return x if self.ffn is None else x + self.ffn(x)


class Bottleneck(nn.Module):
    """Fuses search and template maps in stages of `widths`, with shrink attention between them.

    `depths` counts each stage's full attention blocks. A bridge upsamples and adds the stages' search tokens.
    """

    def __init__(
        self,
        grids: Grids,
        activation: Activation,
        ffn: FeedForward,
        widths: Sequence[int],
        depths: Sequence[int],
    ) -> None:
        super().__init__()
        self.stages = nn.ModuleList()
        for stage, (width, depth) in enumerate(zip(widths, depths, strict=True)):
            blocks = []
            if stage:
                blocks.append(_Block(widths[stage - 1], width, grids, activation, ffn, shrink=True))
                grids = [(side + 1) // 2 for side in grids]
            blocks += [_Block(width, width, grids, activation, ffn, shrink=False) for _ in range(depth)]
            self.stages.append(nn.Sequential(*blocks))
        self.bridge = nn.ModuleList(nn.Sequential(nn.LayerNorm(w), nn.Linear(w, widths[0])) for w in widths)

    def forward(self, search: Tensor, template: Tensor) -> Tensor:
        """Two `(batch, tokens, widths[0])` sequences to the search map, `(batch, widths[0], side, side)`."""
        x = torch.cat([search, template], dim=1)
        maps = []
        for number, (stage, bridge) in enumerate(zip(self.stages, self.bridge, strict=True)):
            x, side = stage(x), math.isqrt(int(search.shape[1])) >> number
            level = bridge(x[:, : side * side])
            maps.append(level.reshape(level.shape[0], side, side, -1).permute(0, 3, 1, 2))
        fused = maps.pop()
        for level in reversed(maps):
            fused = level + F.interpolate(fused, scale_factor=2.0)
        return fused
