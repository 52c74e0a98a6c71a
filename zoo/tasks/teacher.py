"""Distilling a pretrained network's features into a backbone."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.models.backbones.timm import TimmBackbone


class Teacher(nn.Module):
    """A loss between a backbone's maps, of `channels` at `strides`, and those of timm's pretrained `name`.

    Only the projections between the two are trained and saved.
    """

    def __init__(self, name: str, strides: tuple[int, ...], channels: tuple[int, ...]) -> None:
        super().__init__()
        network = TimmBackbone(strides, name, pretrained=True).eval().requires_grad_(False)
        self._unregistered = (network,)
        sizes = zip(channels, network.channels, strict=True)
        self.projections = nn.ModuleList(nn.Conv2d(student, teacher, 1) for student, teacher in sizes)

    def forward(self, images: Tensor, maps: list[Tensor]) -> Tensor:
        """The mean cosine distance, for the backbone's input and its output."""
        with torch.no_grad():
            targets = self._unregistered[0].to(images.device)(images)
        # Each channel's mean is removed, so that a constant output does not lower the loss.
        distances = [
            1 - F.cosine_similarity(project(student), teacher - teacher.mean((0, 2, 3), keepdim=True)).mean()
            for project, student, teacher in zip(self.projections, maps, targets, strict=True)
        ]
        return torch.stack(distances).mean()
