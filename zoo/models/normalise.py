"""The input scaling that every backbone expects."""

import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn


class Normalise(nn.Module):
    """`(batch, 3, height, width)` RGB in 0 to 255, of any type, to ImageNet's zero mean and unit variance."""

    scale: Tensor
    shift: Tensor

    def __init__(self) -> None:
        super().__init__()
        mean, std = (torch.tensor(v).view(1, 3, 1, 1) for v in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD))
        self.register_buffer("scale", 1 / (255 * std), persistent=False)
        self.register_buffer("shift", -mean / std, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        if torch.jit.is_tracing() or images.is_contiguous():
            return images.float() * self.scale + self.shift
        # With channels last, whole rows of constants let the CPU work on more than three values at a time.
        scale, shift = (value.flatten().repeat(images.shape[3]) for value in (self.scale, self.shift))
        rows = torch.addcmul(shift, images.permute(0, 2, 3, 1).flatten(2).float(), scale)
        return rows.unflatten(2, (-1, 3)).permute(0, 3, 1, 2)
