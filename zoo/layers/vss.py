"""The visual state-space block of VMamba."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.layers.fused import can_fuse
from zoo.layers.mixers import DWConv
from zoo.layers.scan import selective_scan
from zoo.layers.vss_cpu import FusedPaths
from zoo.validation import check_integer

DIRECTIONS = 4


def _softplus(x: Tensor) -> Tensor:
    if not torch.jit.is_tracing():
        return F.softplus(x)
    # ONNX Runtime's Softplus is not vectorised, and would take a tenth of the whole network's time.
    return x.relu() + (1 + (-x.abs()).exp()).log()


@lru_cache(maxsize=64)
def _orders(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A map's cells along the four paths, end to end; and where each cell then lies, for each path."""
    cells = np.arange(height * width).reshape(height, width)
    paths = np.stack([path.flatten()[::way] for way in (1, -1) for path in (cells, cells.T)])
    return paths.flatten(), (paths.argsort() + cells.size * np.arange(DIRECTIONS)[:, None]).flatten()


class SS2D(nn.Module):
    """Scans `(batch, height, width, channels)` by rows, by columns and both reversed, and sums the four."""

    def __init__(self, channels: int, states: int = 1) -> None:
        super().__init__()
        states = check_integer("states", states, 1)
        rank = math.ceil(channels / 16)
        self.sizes = [rank, states, states]
        self.select = nn.Parameter(torch.randn(DIRECTIONS, channels, sum(self.sizes)) / math.sqrt(channels))
        self.step = nn.Parameter(torch.randn(DIRECTIONS, rank, channels) / math.sqrt(3 * rank))
        # Time constants from about two tokens to about a hundred, through the inverse of softplus.
        steps = torch.empty(DIRECTIONS * channels).uniform_(math.log(0.01), math.log(0.5)).exp()
        self.step_bias = nn.Parameter(steps.expm1().log())
        # These are stored flat, which exempts them from weight decay.
        rates = torch.arange(1.0, states + 1).view(1, -1, 1).expand(DIRECTIONS, -1, channels)
        self.log_rate = nn.Parameter(rates.log().flatten())
        self.skip = nn.Parameter(torch.ones(DIRECTIONS * channels))

    def forward(self, x: Tensor) -> Tensor:
        batch, (height, width, channels) = x.shape[0], (int(n) for n in x.shape[1:])
        scan_order, inverse_order = (torch.tensor(order, device=x.device) for order in _orders(height, width))
        if can_fuse(x):
            return self._fused(x.flatten(1, 2), scan_order.view(DIRECTIONS, -1)).view(x.shape)
        shape = (batch, DIRECTIONS, height * width, channels)
        paths = x.flatten(1, 2).index_select(1, scan_order).view(shape)
        low_rank, B, C = (paths @ self.select).split(self.sizes, dim=-1)
        delta = _softplus(low_rank @ self.step + self.step_bias.view(DIRECTIONS, 1, -1))
        A = -self.log_rate.exp().view(DIRECTIONS, self.sizes[1], -1)
        y = selective_scan(paths, delta, A, B, C, self.skip.view(DIRECTIONS, -1))
        return y.flatten(1, 2).index_select(1, inverse_order).view(shape).sum(1).view(x.shape)

    def _fused(self, cells: Tensor, orders: Tensor) -> Tensor:
        selected = (cells @ self.select.transpose(0, 1).flatten(1)).unflatten(2, (DIRECTIONS, -1))
        A = -self.log_rate.exp().view(DIRECTIONS, self.sizes[1], -1)
        bias, D = self.step_bias.view(DIRECTIONS, -1), self.skip.view(DIRECTIONS, -1)
        return FusedPaths.apply(cells, selected, self.step, bias, A, D, orders)


class VSSBlock(nn.Module):
    """Project, mix, SiLU, scan, normalise, project; then an MLP. `(batch, channels, height, width)`.

    `mixer` builds the local mixer from the channel count: VMamba's depthwise convolution, or `DWRFEM`.

    >>> VSSBlock(16)(torch.zeros(1, 16, 4, 4)).shape
    torch.Size([1, 16, 4, 4])
    """

    def __init__(self, channels: int, mixer: Callable[[int], nn.Module] = DWConv, states: int = 1) -> None:
        super().__init__()
        self.enter = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, channels))
        self.mixer = mixer(channels)
        self.scan = SS2D(channels, states)
        self.leave = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, channels))
        self.mlp = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 2 * channels),
            nn.ReLU(),
            nn.Linear(2 * channels, channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x.permute(0, 2, 3, 1)
        mixed = F.silu(self.mixer(self.enter(x).permute(0, 3, 1, 2)))
        x = x + self.leave(self.scan(mixed.permute(0, 2, 3, 1)))
        return (x + self.mlp(x)).permute(0, 3, 1, 2)
