"""The Mamba backbone with a timm network as its convolutional stem, so that it can start pretrained."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from zoo.layers.conv import ConvNormAct, ResidualConv
from zoo.layers.mixers import DWRFEM
from zoo.layers.vss import VSSBlock
from zoo.models.backbones.mamba import STRIDES
from zoo.models.backbones.timm import TimmBackbone
from zoo.validation import check_array, check_choice, check_integer

SHIFT = 4
"""Strided 3×3 convolutions centre a cell on its first pixel. This many pixels move it to the middle of 8."""


def _drop_unused_stages(network: Any) -> None:
    """timm's MobileNets and EfficientNets keep, and run, the stages after the last level that they return."""
    if stage := network.feature_info.get_dicts()[-1].get("stage"):
        del network.blocks[stage:]


class HybridMambaBackbone(nn.Module):
    """Each level of timm's network `stem` is projected, and then has blocks as in `MambaBackbone`."""

    def __init__(
        self,
        strides: Sequence[int] = (8, 16, 32),
        mixer: Callable[[int], nn.Module] = DWRFEM,
        stem: str = "mobilenetv4_conv_small.e2400_r224_in1k",
        pretrained: bool = False,
        widths: Sequence[int] = (24, 32, 64, 128),
        depths: Sequence[int] = (0, 1, 1, 1),
        states: int = 1,
        scan_from: int = 16,
    ) -> None:
        super().__init__()
        check_array("backbone.widths", widths, (len(STRIDES),))
        check_array("backbone.depths", depths, (len(STRIDES),))
        states = check_integer("backbone.states", states, 1)
        scan_from = check_integer("backbone.scan_from", scan_from, 0)
        levels = [STRIDES.index(check_choice("Mamba stride", stride, STRIDES)) for stride in strides]
        self.stem, self.channels = TimmBackbone(strides, stem, pretrained), tuple(widths[i] for i in levels)
        _drop_unused_stages(self.stem.network)
        self.stages = nn.ModuleList()
        for level, inputs, width in zip(levels, self.stem.channels, self.channels, strict=True):
            blocks = [
                VSSBlock(width, mixer, states) if STRIDES[level] >= scan_from else ResidualConv(width)
                for _ in range(depths[level])
            ]
            self.stages.append(nn.Sequential(ConvNormAct(inputs, width, 1, act=False), *blocks))

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.stem(F.pad(images[:, :, SHIFT:, SHIFT:], (0, SHIFT, 0, SHIFT)))
        return [stage(features) for stage, features in zip(self.stages, maps, strict=True)]
