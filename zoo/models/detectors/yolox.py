"""YOLOX (Ge et al., 2021): an anchor-free detector with a decoupled head, on any backbone."""

import copy
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from zoo.errors import InputError
from zoo.layers.context import Activation, ContextBlock, FeedForward, Pooling, replace_relus
from zoo.layers.conv import ConvNormAct
from zoo.models.backbones.darknet import Darknet
from zoo.models.detectors.pafpn import PAFPN
from zoo.models.graphs import Graph
from zoo.models.inputs import WHOLE_IMAGE
from zoo.models.metadata import ImageSize, ModelMetadata
from zoo.models.normalise import Normalise
from zoo.validation import check_integer

PRIOR = 0.01
"""An untrained head's objectness, so that the background does not swamp the first steps."""


class DecoupledHead(nn.Module):
    """One branch for the box and its objectness, and one for the class."""

    def __init__(self, width: int, depth: int, classes: int) -> None:
        super().__init__()
        self.locate, self.classify = (
            nn.Sequential(*(ConvNormAct(width, width) for _ in range(depth)), nn.Conv2d(width, outputs, 1))
            for outputs in (5, classes)
        )
        nn.init.constant_(self.locate.get_parameter(f"{depth}.bias")[4:], math.log(PRIOR / (1 - PRIOR)))

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([self.locate(features), self.classify(features)], 1)


class CellDetector(nn.Module):
    """What every shape of YOLOX shares: a head for each of `strides`, its exports and its metadata."""

    heads: nn.ModuleList

    def __init__(self, names: Sequence[str], strides: Sequence[int], max_side: int | None) -> None:
        super().__init__()
        self.names, self.strides = tuple(map(str, names)), tuple(strides)
        self.max_side = check_integer("model.max_side", max_side, 1) if max_side else None

    def _cells(self, maps: Sequence[Tensor]) -> Tensor:
        cells = [
            head(level).permute(0, 2, 3, 1).flatten(1, 2)
            for head, level in zip(self.heads, maps, strict=True)
        ]
        return torch.cat(cells, 1).float()

    def graphs(self) -> dict[str, Graph]:
        """One graph, for any height and width that `settings()["multiple"]` divides."""
        # Another size at each call, so that an export which froze its size fails its check.
        height, width = (int(side) * self._multiple for side in torch.randint(4, 9, (2,)))
        images = torch.rand(1, 3, height, width) * 255
        axes = {"images": {0: "batch", 2: "height", 3: "width"}, "cells": {0: "batch", 1: "cells"}}
        return {"model": Graph(_Inference(self), {"images": images}, ("cells",), axes)}

    def settings(self) -> dict[str, Any]:
        """What `zoo.detection.yolox` needs to pad an image and to decode the cells."""
        return {
            "names": list(self.names),
            "strides": list(self.strides),
            "multiple": self._multiple,
            "max_side": self.max_side,
        }

    def metadata(self) -> ModelMetadata:
        """A detector of whole images."""
        size = ImageSize(self._multiple, self.max_side)
        return ModelMetadata("detector", "YOLOX", self.names, WHOLE_IMAGE, size, decoder="yolox")

    @property
    def _multiple(self) -> int:
        return max(32, self.strides[-1])


class YOLOX(CellDetector):
    """`(batch, 3, height, width)` RGB in 0 to 255 to `(batch, cells, 5 + classes)`.

    Cells run row by row, the finest level first. Each holds its box's centre in strides from the cell's
    corner, the logarithm of its size in strides, then logits of objectness and of each class.
    An image is shrunk to `max_side` before it comes here, if that is set.

    `pooling` and `ffn` act on the backbone's coarsest map. `activation` replaces ReLU in the neck and heads.
    """

    def __init__(
        self,
        backbone: Callable[..., Any] = Darknet,
        names: Sequence[str] = ("object",),
        strides: Sequence[int] = (4, 8, 16, 32),
        width: int = 32,
        neck_depth: int = 1,
        head_depth: int = 1,
        max_side: int | None = None,
        pooling: Pooling | None = None,
        activation: Activation | None = None,
        ffn: FeedForward | None = None,
    ) -> None:
        if not strides or any(coarse != 2 * fine for fine, coarse in pairwise(strides)):
            raise InputError(f"model.strides must double from level to level, and {list(strides)} do not")
        width = check_integer("model.width", width, 2)
        neck_depth = check_integer("model.neck_depth", neck_depth, 1)
        head_depth = check_integer("model.head_depth", head_depth, 0)
        super().__init__(names, strides, max_side)
        self.normalise = Normalise()
        self.backbone = backbone(strides=self.strides)
        self.context = ContextBlock(self.backbone.channels[-1], pooling, ffn)
        self.neck = PAFPN(self.backbone.channels, width, neck_depth)
        self.heads = nn.ModuleList(DecoupledHead(width, head_depth, len(names)) for _ in strides)
        for part in (self.neck, self.heads):
            replace_relus(part, activation)

    def forward(self, images: Tensor) -> Tensor:
        *finer, coarsest = self.backbone(self.normalise(images))
        return self._cells(self.neck([*finer, self.context(coarsest)]))


class _Inference(nn.Module):
    """A copy of the network with its batch norms folded in, and probabilities in the place of logits."""

    def __init__(self, model: CellDetector) -> None:
        super().__init__()
        self.model = copy.deepcopy(model).eval()
        for block in list(self.model.modules()):
            if isinstance(block, ConvNormAct):
                convolution, norm = block[0], block[1]
                assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
                block[0], block[1] = fuse_conv_bn_eval(convolution, norm), nn.Identity()
        self.model.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> tuple[Tensor]:
        cells = self.model(images.contiguous(memory_format=torch.channels_last))
        return (torch.cat([cells[..., :4], cells[..., 4:].sigmoid()], 2),)
