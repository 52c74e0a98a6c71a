"""DiTAC, an activation with a learned diffeomorphism (the paper's equations 6 and 7)."""

import math
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.layers.ditac_cpu import PHI_CUBIC, PHI_LINEAR, Flow, GatedLines
from zoo.layers.fused import can_fuse
from zoo.validation import check_integer, check_number

RUNGE_KUTTA_STEPS = 8


class DiTAC(nn.Module):
    """`T(x)·Φ(x)`. `T` is the unit-time flow of a piecewise-linear velocity, zero outside `(low, high)`.

    `velocity` holds its values where the cells meet; at zero the layer is GELU. `T` is tabulated, with
    `resolution` intervals in a cell: at every training step, and once for inference.
    It acts on each value, and all channels share one `T`, so `channels` may be left out.

    >>> DiTAC(16)(torch.zeros(1, 16, 4, 4)).shape
    torch.Size([1, 16, 4, 4])
    """

    frozen: Tensor

    def __init__(
        self,
        channels: int | None = None,
        low: float = -0.5,
        high: float = 2.0,
        cells: int = 10,
        resolution: int = 16,
    ) -> None:
        super().__init__()
        if channels is not None:
            check_integer("channels", channels, 1)
        low = check_number("activation.low", low, -math.inf)
        high = check_number("activation.high", high, low, strict=True)
        cells = check_integer("activation.cells", cells, 2)
        resolution = check_integer("activation.resolution", resolution, 1)
        self.low, self.high, self.intervals = low, high, cells * resolution
        self.velocity = nn.Parameter(torch.zeros(cells - 1))
        self.register_buffer("frozen", torch.zeros(self.intervals + 1), persistent=False)
        self.register_load_state_dict_post_hook(DiTAC._freeze)

    def table(self) -> Tensor:
        """`T(x) - x` at evenly spaced points from `low` to `high`."""
        velocity = self.velocity
        cells = len(velocity) + 1
        width = (self.high - self.low) / cells
        if can_fuse(velocity):
            return (
                Flow.apply(velocity / (width * RUNGE_KUTTA_STEPS), self.intervals, RUNGE_KUTTA_STEPS) * width
            )
        knots = torch.arange(1, cells, device=velocity.device)
        start = torch.linspace(0, cells, self.intervals + 1, device=velocity.device, dtype=velocity.dtype)

        def advance(x: Tensor) -> Tensor:
            hats = (1 - (x[:, None] - knots).abs()).relu()
            return (hats * velocity).sum(1) / (width * RUNGE_KUTTA_STEPS)

        x = start
        for _ in range(RUNGE_KUTTA_STEPS):
            k1 = advance(x)
            k2 = advance(x + k1 / 2)
            k3 = advance(x + k2 / 2)
            x = x + (k1 + 2 * k2 + 2 * k3 + advance(x + k3)) / 6
        return (x - start) * width

    def roughness(self) -> Tensor:
        """The smoothness prior: squared changes of the velocity from cell to cell."""
        return F.pad(self.velocity, (1, 1)).diff().square().sum()

    def train(self, mode: bool = True) -> Self:
        if not mode:
            self._freeze()
        return super().train(mode)

    def _freeze(self, *unused: object) -> None:
        with torch.no_grad():
            self.frozen.copy_(self.table())

    def forward(self, x: Tensor) -> Tensor:
        table = self.table() if self.training else self.frozen
        value = x.to(table.dtype)
        # T is a line in each interval, and the identity in one more at either end.
        width = (self.high - self.low) / self.intervals
        slopes = (table[1:] - table[:-1]) / width
        starts = self.low + width * torch.arange(self.intervals, device=table.device, dtype=table.dtype)
        lines = F.pad(slopes, (1, 1)) + 1, F.pad(table[:-1] - slopes * starts, (1, 1))
        if can_fuse(x):
            return GatedLines.apply(x.flatten(), *lines, 1 / width, 1 - self.low / width).view(x.shape)
        position = (value.detach() * (1 / width) + (1 - self.low / width)).clamp(0, self.intervals + 1)
        # floor() first: BM1684 rounds a bare cast to integers. A NaN must not become an index.
        index = (position if torch.jit.is_tracing() else position.nan_to_num()).floor().long().flatten()
        slope, offset = (part.gather(0, index).view(x.shape) for part in lines)
        # Φ in its tanh form, within 2e-4 of the exact one: BM1684 has no Erf.
        phi = torch.sigmoid(value * (PHI_LINEAR + PHI_CUBIC * value * value))
        return ((slope * value + offset) * phi).to(x.dtype)
