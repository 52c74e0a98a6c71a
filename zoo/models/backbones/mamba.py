"""The Mamba backbone: convolutions while the map is large, then VSS blocks."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn

from zoo.layers.conv import ConvNormAct, ResidualConv
from zoo.layers.mixers import DWRFEM
from zoo.layers.vss import VSSBlock
from zoo.validation import check_array, check_choice, check_integer

STRIDES = (4, 8, 16, 32)


class MambaBackbone(nn.Module):
    """`widths` and `depths` describe strides 4, 8, 16 and 32; the levels from `scan_from` on are scanned."""

    def __init__(
        self,
        strides: Sequence[int] = (8, 16, 32),
        mixer: Callable[[int], nn.Module] = DWRFEM,
        widths: Sequence[int] = (24, 32, 64, 128),
        depths: Sequence[int] = (0, 2, 2, 1),
        states: int = 1,
        scan_from: int = 16,
    ) -> None:
        super().__init__()
        check_array("backbone.widths", widths, (len(STRIDES),))
        check_array("backbone.depths", depths, (len(STRIDES),))
        states = check_integer("backbone.states", states, 1)
        scan_from = check_integer("backbone.scan_from", scan_from, 0)
        self.levels = [STRIDES.index(check_choice("Mamba stride", stride, STRIDES)) for stride in strides]
        self.channels = tuple(widths[level] for level in self.levels)
        self.stages = nn.ModuleList()
        for level in range(max(self.levels) + 1):
            width, scanned = widths[level], STRIDES[level] >= scan_from
            # Even kernels keep each cell centred on the pixels that it stands for.
            down = ConvNormAct(widths[level - 1], width, 4, 2) if level else ConvNormAct(3, width, 4, 4)
            blocks = [
                VSSBlock(width, mixer, states) if scanned else ResidualConv(width, width)
                for _ in range(depths[level])
            ]
            self.stages.append(nn.Sequential(down, *blocks))

    def group_matcher(self) -> dict[str, str]:
        """Its layers in order, in timm's form, for layer-wise learning rate decay."""
        return {"blocks": r"^stages\.(\d+)\.(\d+)"}

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [images]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return [maps[level + 1] for level in self.levels]
