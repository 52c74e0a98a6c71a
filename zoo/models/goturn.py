"""GOTURN (Held, Thrun and Savarese, 2016): regress a box from the same window of two frames."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from zoo.errors import InputError
from zoo.layers.conv import ConvNormAct
from zoo.models.graphs import Graph
from zoo.models.normalise import Normalise

STRIDE = 16


class Goturn(nn.Module):
    """Twin backbones, joined by two convolutions, then three fully connected layers of `width`.

    Both images are `(batch, 3, size, size)` RGB, 0 to 255. They show `context` times the width and height
    of the subject's last box, so the subject fills the middle of `previous`.
    """

    def __init__(self, backbone: Callable[..., Any], size: int, context: float, width: int) -> None:
        super().__init__()
        if size < 2 * STRIDE or size % STRIDE or context <= 1:
            raise InputError(f"model.size must be a multiple of {STRIDE}, from {2 * STRIDE}; context, over 1")
        self.size, self.context = size, context
        self.normalise = Normalise()
        self.backbone = backbone(strides=(STRIDE,))
        joined = width // 8
        self.regress = nn.Sequential(
            ConvNormAct(2 * self.backbone.channels[0], 3 * joined),
            ConvNormAct(3 * joined, joined),
            nn.Flatten(),
            nn.Linear(joined * (size // STRIDE) ** 2, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, 5),
        )

    def forward(self, previous: Tensor, current: Tensor) -> tuple[Tensor, Tensor]:
        """The `(batch, 4)` corners in `current`, as shares of its side, and the logit that it is there."""
        pictures = self.normalise(torch.cat([previous, current]))
        (features,) = self.backbone(pictures.contiguous(memory_format=torch.channels_last))
        values = self.regress(torch.cat(features.chunk(2), dim=1)).float()
        unmoved = 0.5 + values.new_tensor([-0.5, -0.5, 0.5, 0.5]) / self.context
        return unmoved + 0.1 * values[:, :4], values[:, 4]

    def settings(self) -> dict[str, Any]:
        """How to crop the inputs."""
        return {"size": self.size, "context": self.context}

    def graphs(self) -> dict[str, Graph]:
        """One graph, which runs on every frame."""
        inputs = {name: 255 * torch.rand(1, 3, self.size, self.size) for name in ("previous", "current")}
        return {"model": Graph(self, inputs, ("corners", "presence"))}
