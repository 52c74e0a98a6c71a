"""The matching's cues, gathered in one pass on the CPU with their channels last."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.layers.fused import arrays, kernel


@kernel
def _displace(maps: Any, patch: int, sign: int, channels: int) -> Any:
    """`(batch, side, side, channels)`, whose first `patch²` are read at their offsets times `sign`."""
    batch, side = maps.shape[:2]
    moved = np.zeros((batch, side, side, channels), maps.dtype)
    for i in range(batch):
        for row in range(side):
            for part in range(patch * patch):
                down, across = sign * (part // patch - patch // 2 + 1), sign * (part % patch - patch // 2 + 1)
                if 0 <= row + down < side:
                    for column in range(max(0, -across), min(side, side - across)):
                        moved[i, row, column, part] = maps[i, row + down, column + across, part]
    return moved


class Cues(torch.autograd.Function):
    """`(batch, side, side, patch²)` cosines, displaced, and then the channels of `others`."""

    @staticmethod
    def forward(ctx: Any, cosines: Tensor, others: Tensor, patch: int) -> Tensor:
        ctx.patch = patch
        cues = _displace(*arrays(cosines), patch, 1, patch**2 + others.shape[3])
        cues[..., patch**2 :] = others.detach().numpy()
        return torch.from_numpy(cues)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, dcues: Tensor) -> tuple[Tensor, Tensor, None]:
        parts = ctx.patch**2
        return torch.from_numpy(_displace(*arrays(dcues), ctx.patch, -1, parts)), dcues[..., parts:], None
