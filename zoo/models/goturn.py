"""GOTURN (Held, Thrun and Savarese, 2016): regress a box from the same window of two frames."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.errors import InputError
from zoo.layers.context import Activation, ContextBlock, FeedForward, Pooling, replace_relus
from zoo.layers.conv import ConvNormAct
from zoo.models.backbones.darknet import Darknet
from zoo.models.graphs import Graph
from zoo.models.inputs import CROP_PAIR, Sample, crop_pair_sample
from zoo.models.metadata import ModelMetadata
from zoo.models.normalise import Normalise
from zoo.structures.boxes import Image
from zoo.validation import check_integer, check_number

STRIDE = 16


class Goturn(nn.Module):
    """A Siamese backbone, joined by two convolutions, then three fully connected layers of `width`.

    Both images are `(batch, 3, size, size)` RGB, 0 to 255. They show `context` times the width and height
    of the subject's last box, so the subject fills the middle of `previous`.

    `pooling` and `ffn` act on the backbone's map. `activation` replaces ReLU in the layers after it.
    """

    def __init__(
        self,
        backbone: Callable[..., Any] = Darknet,
        size: int = 96,
        context: float = 2.0,
        width: int = 256,
        pooling: Pooling | None = None,
        activation: Activation | None = None,
        ffn: FeedForward | None = None,
    ) -> None:
        super().__init__()
        size, width = check_integer("model.size", size, 2 * STRIDE), check_integer("model.width", width, 8)
        if size % STRIDE:
            raise InputError(f"model.size must be a multiple of {STRIDE}, not {size}")
        self.size, self.context = size, check_number("model.context", context, 1, strict=True)
        self.normalise = Normalise()
        self.backbone = backbone(strides=(STRIDE,))
        self.neck = ContextBlock(self.backbone.channels[0], pooling, ffn)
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
        replace_relus(self.regress, activation)

    def forward(self, previous: Tensor, current: Tensor) -> tuple[Tensor, Tensor]:
        """The `(batch, 4)` corners in `current`, as fractions of its side, and the presence logit."""
        images = self.normalise(torch.cat([previous, current]))
        (features,) = self.backbone(images.contiguous(memory_format=torch.channels_last))
        values = self.regress(torch.cat(self.neck(features).chunk(2), dim=1)).float()
        previous_box = 0.5 + values.new_tensor([-0.5, -0.5, 0.5, 0.5]) / self.context
        return previous_box + 0.1 * values[:, :4], values[:, 4]

    def settings(self) -> dict[str, Any]:
        """How to crop the inputs."""
        return {"size": self.size, "context": self.context}

    def metadata(self) -> ModelMetadata:
        """A tracker of crop pairs."""
        return ModelMetadata("tracker", "GOTURN", preprocessing=CROP_PAIR)

    def calibration_sample(self, image: Image, rng: np.random.Generator) -> Sample:
        """Two crops around a random box, the second one shifted."""
        return crop_pair_sample(image, rng, self.settings())

    def graphs(self) -> dict[str, Graph]:
        """One graph, which runs on every frame."""
        inputs = {name: 255 * torch.rand(1, 3, self.size, self.size) for name in ("previous", "current")}
        return {"model": Graph(self, inputs, ("corners", "presence"))}
