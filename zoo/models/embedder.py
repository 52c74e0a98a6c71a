"""Any timm network as an embedder: an image of one object becomes a vector of unit length."""

from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.errors import InputError, first_line
from zoo.hub.downloads import unavailable
from zoo.hub.registry import MOBILENETV2, timm_arguments
from zoo.models.backbones.timm import check_timm_arguments
from zoo.models.graphs import Graph
from zoo.models.inputs import BOX_CROP, Sample, box_crop_sample
from zoo.models.metadata import ModelMetadata
from zoo.structures.boxes import Image
from zoo.validation import check_bool, check_integer


class Embedder(nn.Module):
    """Pooled features of timm's `name`, given `arguments`, for `(batch, 3, size, size)` RGB, 0 to 255."""

    mean: Tensor
    spread: Tensor
    """The standard deviation. Checkpoints store it under this key."""

    def __init__(
        self, name: str = MOBILENETV2.name, size: int = 64, pretrained: bool = False, **arguments: Any
    ) -> None:
        super().__init__()
        self.size = check_integer("embedder.size", size, 32, 1024)
        pretrained = check_bool("model.pretrained", pretrained)
        check_timm_arguments("model", arguments)
        try:
            with torch.device("meta"):
                config: Any = timm.create_model(name, **arguments).pretrained_cfg
        except (RuntimeError, TypeError) as error:
            given = f" with the arguments {', '.join(arguments)}" if arguments else ""
            raise InputError(f"timm has no model {name!r}{given}: {first_line(error)}") from None
        arguments = timm_arguments(config) | {"num_classes": 0} | arguments
        if config.get("fixed_input_size"):
            arguments["img_size"] = self.size
        try:
            self.network = timm.create_model(name, pretrained=pretrained, **arguments)
        except Exception as error:  # the hub's client and its HTTP library each fail in their own ways
            raise unavailable(name, error) from None
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(1, 3, 1, 1))
        self.register_buffer("spread", 255 * torch.tensor(config["std"]).view(1, 3, 1, 1))

    @property
    def backbone(self) -> nn.Module:
        """timm's network, which is all of the embedder."""
        return self.network

    def forward(self, images: Tensor) -> Tensor:
        """Equation 11: `(batch, width)`."""
        return F.normalize(self.network((images - self.mean) / self.spread).float(), dim=1)

    def settings(self) -> dict[str, Any]:
        """The side to which a box is stretched."""
        return {"size": self.size}

    def metadata(self) -> ModelMetadata:
        """An embedder of box crops."""
        return ModelMetadata("embedder", "timm embedder", preprocessing=BOX_CROP)

    def calibration_sample(self, image: Image, rng: np.random.Generator) -> Sample:
        """The crop of a random box."""
        return box_crop_sample(image, rng, self.settings())

    def graphs(self) -> dict[str, Graph]:
        """One graph, for any number of images."""
        images, batched = 255 * torch.rand(2, 3, self.size, self.size), {0: "batch"}
        axes = {"images": batched, "embeddings": batched}
        return {"model": Graph(_Embed(self), {"images": images}, ("embeddings",), axes)}


class _Embed(nn.Module):
    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.embedder = embedder

    def forward(self, images: Tensor) -> tuple[Tensor]:
        return (self.embedder(images),)
