"""YOLOX in the shape that Megvii published, from Nano to X, so that its weights can be fine-tuned.

Layers are registered in the order in which they run, which `zoo.training.megvii_weights` relies on.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.layers.conv import ConvNormAct
from zoo.models.detectors.yolox import CellDetector
from zoo.validation import check_bool, check_integer


def _conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> ConvNormAct:
    block = ConvNormAct(inputs, outputs, kernel, stride)
    block[0] = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False)
    block[2] = nn.SiLU(inplace=True)
    return block


def _spatial(inputs: int, outputs: int, separable: bool, stride: int = 1) -> nn.Module:
    """A 3×3 convolution, or a depthwise and a pointwise one."""
    if separable:
        return nn.Sequential(_conv(inputs, inputs, 3, stride, groups=inputs), _conv(inputs, outputs))
    return _conv(inputs, outputs, 3, stride)


class _CrossStage(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, depth: int, separable: bool, residual: bool = False
    ) -> None:
        super().__init__()
        half, self.residual = outputs // 2, residual
        self.through, self.around = _conv(inputs, half), _conv(inputs, half)
        self.blocks = nn.ModuleList(
            nn.Sequential(_conv(half, half), _spatial(half, half, separable)) for _ in range(depth)
        )
        self.join = _conv(2 * half, outputs)

    def forward(self, features: Tensor) -> Tensor:
        through, around = self.through(features), self.around(features)
        for block in self.blocks:
            through = through + block(through) if self.residual else block(through)
        return self.join(torch.cat([through, around], 1))


class _PyramidPooling(nn.Module):
    """Max pooling over 5, 9 and 13 cells, as three passes over 5."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.reduce, self.join = _conv(channels, channels // 2), _conv(2 * channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        maps = [self.reduce(features)]
        for _ in range(3):
            maps.append(F.max_pool2d(maps[-1], 5, 1, 2))
        return self.join(torch.cat(maps, 1))


class CSPDarknet(nn.Module):
    """Images to maps at strides 8, 16 and 32. The 6×6 stem equals Megvii's slicing and 3×3 convolution."""

    def __init__(self, stem: int, depth: int, separable: bool) -> None:
        super().__init__()
        self.stem, self.stages = _conv(3, stem, 6, 2), nn.ModuleList()
        for level, blocks in enumerate((depth, 3 * depth, 3 * depth, depth), 1):
            width, is_last = stem << level, level == 4
            layers = [_spatial(width // 2, width, separable, stride=2)]
            layers += [_PyramidPooling(width)] if is_last else []
            self.stages.append(
                nn.Sequential(*layers, _CrossStage(width, width, blocks, separable, not is_last))
            )

    def group_matcher(self) -> dict[str, str]:
        """Its layers in order, in timm's form, for layer-wise learning rate decay."""
        return {"stem": r"^stem", "blocks": r"^stages\.(\d+)\.(\d+)"}

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [self.stem(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[2:]


class _Neck(nn.Module):
    """A path aggregation pyramid whose levels keep their widths: `width`, twice and four times that."""

    def __init__(self, width: int, depth: int, separable: bool) -> None:
        super().__init__()
        self.top_down = nn.ModuleList(
            nn.Sequential(_conv(2 * c, c), _CrossStage(2 * c, c, depth, separable))
            for c in (2 * width, width)
        )
        self.bottom_up = nn.ModuleList(
            nn.Sequential(_spatial(c, c, separable, stride=2), _CrossStage(2 * c, 2 * c, depth, separable))
            for c in (width, 2 * width)
        )

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        features, laterals = maps[-1], []
        for level, finer in zip(self.top_down, reversed(maps[:-1]), strict=True):
            reduce, merge = level.children()
            laterals.append(reduce(features))
            features = merge(torch.cat([F.interpolate(laterals[-1], scale_factor=2.0), finer], 1))
        outputs = [features]
        for level in self.bottom_up:
            shrink, merge = level.children()
            outputs.append(merge(torch.cat([shrink(outputs[-1]), laterals.pop()], 1)))
        return outputs


class _Head(nn.Module):
    def __init__(self, inputs: int, width: int, classes: int, separable: bool) -> None:
        super().__init__()
        branches = [[_spatial(width, width, separable) for _ in range(2)] for _ in range(2)]
        self.stem = _conv(inputs, width)
        self.classify = nn.Sequential(*branches[0], nn.Conv2d(width, classes, 1))
        self.locate = nn.Sequential(*branches[1])
        self.box, self.objectness = nn.Conv2d(width, 4, 1), nn.Conv2d(width, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.stem(features)
        classes, located = self.classify(features), self.locate(features)
        return torch.cat([self.box(located), self.objectness(located), classes], 1)


class MegviiYOLOX(CellDetector):
    """The inputs and outputs are `YOLOX`'s. The defaults are YOLOX-Nano.

    `stem` is the first layer's channels, from which all widths follow. `depth` is the blocks in the first
    stage, and `separable` makes the 3×3 convolutions depthwise separable.
    """

    def __init__(
        self,
        names: Sequence[str] = ("object",),
        stem: int = 16,
        depth: int = 1,
        separable: bool = True,
        max_side: int | None = None,
    ) -> None:
        super().__init__(names, (8, 16, 32), max_side)
        stem, depth = check_integer("model.stem", stem, 1), check_integer("model.depth", depth, 1)
        separable = check_bool("model.separable", separable)
        self.backbone, self.neck = CSPDarknet(stem, depth, separable), _Neck(4 * stem, depth, separable)
        self.heads = nn.ModuleList(_Head(4 * stem << k, 4 * stem, len(names), separable) for k in range(3))

    def forward(self, images: Tensor) -> Tensor:
        return self._cells(self.neck(self.backbone(images.to(next(self.parameters()).dtype))))
