"""Distilling a pretrained network's features into a backbone."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.models.backbones.timm import TimmBackbone


class Teacher(nn.Module):
    """Holds a backbone's maps, of `channels` at `strides`, to those of timm's pretrained `name`.

    Only the projections between the two are trained and saved.
    """

    def __init__(self, name: str, strides: tuple[int, ...], channels: tuple[int, ...]) -> None:
        super().__init__()
        network = TimmBackbone(strides, name, pretrained=True).eval().requires_grad_(False)
        self._unregistered = (network,)
        sizes = zip(channels, network.channels, strict=True)
        self.projections = nn.ModuleList(nn.Conv2d(ours, theirs, 1) for ours, theirs in sizes)

    def forward(self, pictures: Tensor, maps: list[Tensor]) -> Tensor:
        """The mean cosine distance, for the backbone's input and its output."""
        with torch.no_grad():
            wanted = self._unregistered[0].to(pictures.device)(pictures)
        # Without each channel's mean, a constant answer earns nothing.
        distances = [
            1 - F.cosine_similarity(project(ours), theirs - theirs.mean((0, 2, 3), keepdim=True)).mean()
            for project, ours, theirs in zip(self.projections, maps, wanted, strict=True)
        ]
        return torch.stack(distances).mean()
