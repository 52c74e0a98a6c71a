"""Darknet (Redmon and Farhadi, 2018), in any width and depth."""

from collections.abc import Sequence

from torch import Tensor, nn

from zoo.layers.conv import ConvNormAct
from zoo.validation import check_array, check_choice, check_integer

MAX_STRIDE = 32


class Residual(nn.Sequential):
    """A 1×1 convolution to `hidden` channels and a 3×3 one back, added to the input."""

    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__(ConvNormAct(channels, hidden, 1), ConvNormAct(hidden, channels))

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class Darknet(nn.Module):
    """A stem, then stages that each halve the size and add `depths[i]` residual blocks.

    The last stage has stride 32, so with fewer than five stages the stem takes the remaining stride.
    The defaults are `backbone=darknet_nano`.
    """

    def __init__(
        self,
        strides: Sequence[int] = (8, 16, 32),
        stem: int = 16,
        widths: Sequence[int] = (32, 48, 64, 96),
        depths: Sequence[int] = (0, 2, 2, 1),
    ) -> None:
        super().__init__()
        available = [MAX_STRIDE >> i for i in reversed(range(len(widths)))]
        stem = check_integer("backbone.stem", stem, 1)
        check_array("backbone.depths, one for each of backbone.widths,", depths, (len(widths),))
        self.levels = [
            available.index(check_choice("Darknet stride", stride, available)) for stride in strides
        ]
        self.channels = tuple(widths[level] for level in self.levels)
        stem_stride = available[0] // 2
        self.stem = ConvNormAct(3, stem, max(3, stem_stride + 1), stem_stride)
        stages = list(zip([stem, *widths[:-1]], widths, depths, strict=True))
        self.stages = nn.ModuleList(
            nn.Sequential(
                ConvNormAct(inputs, width, stride=2), *(Residual(width, width // 2) for _ in range(depth))
            )
            for inputs, width, depth in stages[: max(self.levels) + 1]
        )

    def group_matcher(self) -> dict[str, str]:
        """Its layers in order, in timm's form, for layer-wise learning rate decay."""
        return {"stem": r"^stem", "blocks": r"^stages\.(\d+)\.(\d+)"}

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [self.stem(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return [maps[level + 1] for level in self.levels]
