"""The local mixers of a VSS block. Each keeps the shape `(batch, channels, height, width)`."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from zoo.layers.depthwise_cpu import Depthwise
from zoo.layers.fused import can_fuse
from zoo.layers.wavelet import Wavelet2d


class DWConv(nn.Conv2d):
    """A 3×3 depthwise convolution; with `dilation`, the paper's equation 1."""

    def __init__(self, channels: int, dilation: int = 1, bias: bool = True) -> None:
        super().__init__(channels, channels, 3, 1, dilation, dilation, groups=channels, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        if not can_fuse(x) or x.dim() != 4:
            return super().forward(x)
        y = Depthwise.apply(x, self.weight, self.dilation[0])
        return y if self.bias is None else y + self.bias.view(-1, 1, 1)


class WDSDConv(nn.Module):
    """A dilated depthwise convolution on the wavelet bands, added to a plain depthwise one, then 1×1."""

    def __init__(self, channels: int, dilation: int = 1, wavelet: str = "haar") -> None:
        super().__init__()
        self.wavelet = Wavelet2d(channels, wavelet)
        self.bands = DWConv(4 * channels, dilation, bias=False)
        self.scale = nn.Parameter(torch.full((4 * channels,), 0.5))
        self.plain = DWConv(channels)
        self.pointwise = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        bands = self.bands(self.wavelet(x)) * self.scale.view(-1, 1, 1)
        return self.pointwise(self.plain(x) + self.wavelet.inverse(bands, x.shape[2], x.shape[3]))


class DWRFEM(nn.Module):
    """A plain path beside one WDSDConv for each dilation, fused by 1×1 with a residual.

    The wavelet branches work on `1 / reduction` of the channels, which keeps the module cheap.
    """

    def __init__(
        self, channels: int, dilations: Sequence[int] = (1, 3, 5), wavelet: str = "haar", reduction: int = 4
    ) -> None:
        super().__init__()
        narrow = max(1, channels // reduction)
        self.plain = DWConv(channels)
        self.reduce = nn.Conv2d(channels, narrow, 1)
        self.branches = nn.ModuleList(WDSDConv(narrow, dilation, wavelet) for dilation in dilations)
        self.fuse = nn.Conv2d(channels + narrow * len(dilations), channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.reduce(x)
        paths = torch.cat([self.plain(x), *(branch(narrow) for branch in self.branches)], dim=1)
        return x + self.fuse(paths.relu())
