"""The box head."""

import math

import torch
from torch import Tensor, nn

from zoo.layers.conv import ConvNormAct
from zoo.models.template.matching import cell_centres

STRIDE = 16


class BoxHead(nn.Module):
    """For each cell of the search map, a box and the logit that the subject's centre lies there.

    One more logit, the last, stands for an absent subject; a softmax over all gives presence and position.
    """

    def __init__(self, inputs: int, channels: int, side: int, depth: int = 2) -> None:
        super().__init__()
        self.enter = ConvNormAct(inputs, channels, 1)
        self.layers = nn.ModuleList(ConvNormAct(channels, channels) for _ in range(depth))
        self.predict = nn.Conv2d(channels, 5, 3, padding=1)
        self.absent = nn.Parameter(torch.tensor([math.log(side * side / 10)]))
        with torch.no_grad():
            self.predict.weight *= 0.1

    def forward(self, x: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        """`(batch, cells + 1)` logits and `(batch, cells, 4)` boxes. `size` is the template's subject's."""
        x = self.enter(x)
        for layer in self.layers:
            x = x + layer(x)
        logit, offset, growth = self.predict(x).float().flatten(2).transpose(1, 2).split([1, 2, 2], dim=-1)
        # Small outputs for sizes, so that one optimiser step moves a box about as far in size as in position.
        extent = size[:, None] * (growth / 4).clamp(-2, 2).exp()
        side = int(x.shape[2])
        centres = (cell_centres(side).to(x.device) + side / 2) * STRIDE
        boxes = torch.cat([centres + offset * (STRIDE / 2) - extent / 2, extent], dim=-1)
        return torch.cat([logit[..., 0], logit[:, :1, 0] * 0 + self.absent], dim=1), boxes
