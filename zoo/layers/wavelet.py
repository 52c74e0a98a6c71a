"""A one-level 2-D wavelet transform as convolutions, with filters from PyWavelets."""

import pywt
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.validation import check_choice


def _bank(low: list[float], high: list[float], channels: int) -> Tensor:
    lo, hi = torch.tensor(low), torch.tensor(high)
    bands = torch.stack([torch.outer(down, across) for across in (lo, hi) for down in (lo, hi)])
    # Dense and mostly zero: at a mixer's few channels, that runs faster than a grouped convolution.
    return torch.kron(torch.eye(channels)[:, :, None, None], bands[:, None])


class Wavelet2d(nn.Module):
    """`pywt.dwt2` in mode `zero`, and its inverse. Each channel becomes four, in the order cA, cH, cV, cD."""

    analysis: Tensor
    synthesis: Tensor

    def __init__(self, channels: int, wavelet: str = "haar") -> None:
        super().__init__()
        check_choice("wavelet", wavelet, pywt.wavelist(kind="discrete"))
        dec_lo, dec_hi, rec_lo, rec_hi = pywt.Wavelet(wavelet).filter_bank
        self.padding = len(dec_lo) - 2
        self.register_buffer("analysis", _bank(dec_lo[::-1], dec_hi[::-1], channels), persistent=False)
        # One filter for each of a block's four pixels, and not a transposed convolution: Sophgo's compiler
        # gives that the wrong number of channels.
        phases = F.pixel_unshuffle(_bank(rec_lo, rec_hi, channels), 2).transpose(0, 1).flip(2, 3)
        self.register_buffer("synthesis", phases.contiguous(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        """`(batch, channels, height, width)` to `(batch, 4·channels, about height / 2, about width / 2)`."""
        odd_height, odd_width = int(x.shape[2]) % 2, int(x.shape[3]) % 2
        if odd_height or odd_width:
            x = F.pad(x, (0, odd_width, 0, odd_height))
        return F.conv2d(x, self.analysis, stride=2, padding=self.padding)

    def inverse(self, bands: Tensor, height: int, width: int) -> Tensor:
        """The image of that size which `bands` describe."""
        x = F.pixel_shuffle(F.conv2d(bands, self.synthesis), 2)
        return x if tuple(x.shape[2:]) == (height, width) else x[:, :, :height, :width]
