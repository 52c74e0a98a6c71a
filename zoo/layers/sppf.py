"""Spatial pyramid pooling, with max pooling or MixPooling."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.layers.conv import ConvNormAct
from zoo.validation import check_bool


class MixPool(nn.Module):
    """Equation 2: max or average pooling at random, for each channel of each sample; in eval, their mean.

    Drawing once per batch would let the next batch norm learn one operator's statistics at a time, and
    fit neither at inference.
    """

    def __init__(self, kernel: int = 5) -> None:
        super().__init__()
        self.kernel = kernel

    def forward(self, x: Tensor) -> Tensor:
        peak = F.max_pool2d(x, self.kernel, 1, self.kernel // 2)
        mean = F.avg_pool2d(x, self.kernel, 1, self.kernel // 2)
        if self.training:
            return torch.where(torch.rand(*x.shape[:2], 1, 1, device=x.device) < 0.5, peak, mean)
        return (peak + mean) * 0.5


class SPPF(nn.Module):
    """Three poolings in a row, concatenated with their input. It keeps `(batch, channels, height, width)`."""

    def __init__(self, channels: int, mix: bool = False, kernel: int = 5) -> None:
        super().__init__()
        narrow = max(1, channels // 4)
        self.reduce = ConvNormAct(channels, narrow, 1)
        self.pool = (
            MixPool(kernel) if check_bool("pooling.mix", mix) else nn.MaxPool2d(kernel, 1, kernel // 2)
        )
        self.fuse = ConvNormAct(4 * narrow, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.reduce(x)]
        for _ in range(3):
            levels.append(self.pool(levels[-1]))
        return x + self.fuse(torch.cat(levels, dim=1))
