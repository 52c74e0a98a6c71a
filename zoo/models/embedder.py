"""Any timm network as an embedder: an image of one object becomes a vector of unit length."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.errors import InputError, Unavailable, first_line
from zoo.models.graphs import Graph


class Embedder(nn.Module):
    """The pooled features of timm's `name`, for `(batch, 3, size, size)` RGB from 0 to 255."""

    mean: Tensor
    spread: Tensor

    def __init__(self, name: str, size: int, pretrained: bool = False) -> None:
        super().__init__()
        if not isinstance(size, int) or not 32 <= size <= 1024:
            raise InputError(f"embedder.size must be a whole number from 32 to 1024, not {size}")
        self.size = size
        try:
            with torch.device("meta"):
                config: Any = timm.create_model(name).pretrained_cfg
        except RuntimeError as error:
            raise InputError(f"timm has no model {name!r}: {first_line(error)}") from None
        sized: dict[str, Any] = {"img_size": size} if config.get("fixed_input_size") else {}
        try:
            self.network = timm.create_model(name, pretrained=pretrained, num_classes=0, **sized)
        except Exception as error:  # the hub's client and its HTTP library each fail in their own ways
            raise Unavailable(f"the weights of {name} cannot be had ({first_line(error)[:120]})") from None
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(1, 3, 1, 1))
        self.register_buffer("spread", 255 * torch.tensor(config["std"]).view(1, 3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        """Equation 11: `(batch, width)`."""
        return F.normalize(self.network((images - self.mean) / self.spread).float(), dim=1)

    def settings(self) -> dict[str, Any]:
        """The side to which a box is stretched."""
        return {"size": self.size}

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
