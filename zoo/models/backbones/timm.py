"""Any timm network as a backbone.

A backbone is built with the `strides` that its user wants, reports the `channels` at each, and maps
`(batch, 3, height, width)` RGB, normalised by `zoo.models.normalise`, to one feature map per stride.
"""

from collections.abc import Sequence
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.errors import InputError, first_line
from zoo.hub.registry import timm_arguments
from zoo.validation import check_bool


class TimmBackbone(nn.Module):
    """The levels of `timm.create_model(name)` at `strides`; a level that it lacks is resampled."""

    def __init__(
        self,
        strides: Sequence[int] = (8, 16, 32),
        name: str = "mobilenetv3_small_100",
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.strides = tuple(strides)
        try:
            with torch.device("meta"):
                probe: Any = timm.create_model(name, features_only=True)
        except RuntimeError as error:
            raise InputError(
                f"timm has no backbone {name!r} with feature maps: {first_line(error)}"
            ) from None
        levels = probe.feature_info
        reductions = levels.reduction()
        # The deepest level among those nearest to each stride.
        chosen = [
            min(range(len(reductions)), key=lambda i: (max(reductions[i] / s, s / reductions[i]), -i))
            for s in self.strides
        ]
        used = sorted(set(chosen))
        self.network = timm.create_model(
            name,
            pretrained=check_bool("backbone.pretrained", pretrained),
            features_only=True,
            out_indices=[levels.out_indices[i] for i in used],
            **timm_arguments(getattr(probe, "pretrained_cfg", {})),
        )
        self.levels = [used.index(i) for i in chosen]
        self.channels = tuple(levels.channels()[i] for i in chosen)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.network(images)
        features = []
        for level, stride in zip(self.levels, self.strides, strict=True):
            size = (images.shape[2] // stride, images.shape[3] // stride)
            feature = maps[level]
            features.append(feature if feature.shape[2:] == size else F.interpolate(feature, size))
        return features
