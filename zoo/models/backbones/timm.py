"""Any timm network as a backbone.

A backbone is built with the `strides` that its user wants, reports the `channels` at each, and maps
`(batch, 3, height, width)` RGB, normalised by `zoo.models.normalise`, to one feature map per stride.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import timm
import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models import group_parameters
from torch import Tensor, nn
from torch.nn import functional as F

from zoo import notices
from zoo.errors import InputError, first_line
from zoo.hub.downloads import unavailable
from zoo.hub.registry import timm_arguments
from zoo.layers.resize import ExportableResize
from zoo.validation import check_bool

_ANY_SIZE = ("dynamic_img_size", True), ("strict_img_size", False)
"""The arguments with which ViT's family and Swin's take any input size."""
_REFUSED = {
    "features_only": "a backbone always gives feature maps",
    "in_chans": "images have three channels",
    "checkpoint_path": "for weights in a file, set pretrained=true and pretrained_cfg_overlay.file",
}


def check_timm_arguments(node: str, arguments: Mapping[str, Any]) -> None:
    """Refuse those arguments of `timm.create_model` that cannot work in a saved network."""
    for name in sorted(arguments.keys() & _REFUSED.keys()):
        raise InputError(f"{node}.{name} cannot be set: {_REFUSED[name]}")


class TimmBackbone(nn.Module):
    """The levels of `timm.create_model(name, **arguments)` at `strides`; a level that it lacks is resampled.

    A network that was built for one input size is switched to any size where timm can do that, and gets
    resized images otherwise.
    """

    gain: Tensor
    offset: Tensor

    def __init__(
        self,
        strides: Sequence[int] = (8, 16, 32),
        name: str = "mobilenetv3_small_100",
        pretrained: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__()
        check_timm_arguments("backbone", arguments)
        self.strides, self.name = tuple(strides), str(name)
        self.pretrained = check_bool("backbone.pretrained", pretrained)
        probe = _probe(self.name, arguments)
        config, levels = getattr(probe, "pretrained_cfg", {}), probe.feature_info
        any_size = _any_size_arguments(self.name, arguments) if config.get("fixed_input_size") else {}
        self._arguments = any_size | arguments
        reductions = levels.reduction()
        # The deepest level among those nearest to each stride.
        chosen = [
            min(range(len(reductions)), key=lambda i: (max(reductions[i] / s, s / reductions[i]), -i))
            for s in self.strides
        ]
        used = sorted(set(chosen))
        self.levels = [used.index(i) for i in chosen]
        self.channels = tuple(levels.channels()[i] for i in chosen)
        self.network = self._create(config, [levels.out_indices[i] for i in used])
        self.channels_last = getattr(self.network, "output_fmt", None) == "NHWC"

        # Patches of 14 pixels get an image of 14/16 the size, so that each stands for a cell of stride 16.
        self.zoom = reductions[0] / 2 ** round(math.log2(reductions[0])) if any_size else 1
        self.input_size = None
        if config.get("fixed_input_size") and not self._takes_any_size():
            side = arguments.get("img_size", config["input_size"][1:])
            self.input_size = (side, side) if isinstance(side, int) else tuple(side)
            size = "×".join(map(str, self.input_size))
            notices.warn(f"timm's {name} takes only {size} pixels, so each image is resized to that")
        self.is_adapted = bool(any_size or self.input_size)
        mean, std, own_mean, own_std = (
            torch.tensor(values).view(1, 3, 1, 1)
            for values in (
                *(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD),
                *(config.get("mean", IMAGENET_DEFAULT_MEAN), config.get("std", IMAGENET_DEFAULT_STD)),
            )
        )
        self.register_buffer("gain", std / own_std, persistent=False)
        self.register_buffer("offset", (mean - own_mean) / own_std, persistent=False)

    def _create(self, config: Mapping[str, Any], out_indices: list[int]) -> nn.Module:
        arguments: Any = timm_arguments(config) | self._arguments | {"out_indices": out_indices}
        try:
            return timm.create_model(self.name, pretrained=self.pretrained, features_only=True, **arguments)
        except Exception as error:  # the hub's client and its HTTP library each fail in their own ways
            if not self.pretrained:
                raise
            raise unavailable(self.name, error) from None

    def _takes_any_size(self) -> bool:
        try:
            with torch.no_grad():
                self.network.eval()(torch.zeros(1, 3, round(64 * self.zoom), round(96 * self.zoom)))
        except (AssertionError, RuntimeError, ValueError):
            return False
        finally:
            self.network.train()
        return True

    def group_matcher(self) -> Callable[[str], int]:
        """From a parameter's name to its layer's number, by timm's grouping of the whole network."""
        with torch.device("meta"):
            arguments = {key: value for key, value in self._arguments.items() if key != "out_indices"}
            whole: Any = timm.create_model(self.name, **arguments)
        if not hasattr(whole, "group_matcher"):
            raise InputError(f"task.layer_decay: timm does not group the layers of {self.name}")
        # timm's feature extractors wrap a network in `model` or `body`, or flatten `stages.0` to `stages_0`.
        layers = {
            f"network.{wrapper}{name}".replace(".", "_"): layer
            for name, layer in group_parameters(whole, whole.group_matcher(), reverse=True).items()
            for wrapper in ("", "model.", "body.")
        }
        return lambda name: layers.get(name.replace(".", "_"), max(layers.values()))

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self._adapted(images) if self.is_adapted else self.network(images)
        features, mode = [], "bilinear" if self.is_adapted else "nearest"
        for level, stride in zip(self.levels, self.strides, strict=True):
            size = (images.shape[2] // stride, images.shape[3] // stride)
            feature = maps[level].permute(0, 3, 1, 2) if self.channels_last else maps[level]
            features.append(feature if feature.shape[2:] == size else F.interpolate(feature, size, mode=mode))
        return features

    def _adapted(self, images: Tensor) -> list[Tensor]:
        """The network's maps, for images in its own normalisation and at a size that it takes."""
        images = images * self.gain + self.offset
        if self.input_size or self.zoom != 1:
            size = self.input_size or [side * round(32 * self.zoom) // 32 for side in images.shape[2:]]
            images = F.interpolate(images, size, mode="bilinear")
        with ExportableResize() if torch.jit.is_tracing() else nullcontext():
            return self.network(images)


def _probe(name: str, arguments: Mapping[str, Any]) -> Any:
    """The feature extractor without memory for its weights."""
    try:
        with torch.device("meta"):
            return timm.create_model(name, features_only=True, **arguments)
    except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
        given = f" and the arguments {', '.join(arguments)}" if arguments else ""
        raise InputError(
            f"timm has no backbone {name!r} with feature maps{given}: {first_line(error)}"
        ) from None


def _any_size_arguments(name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in _ANY_SIZE:
        with suppress(InputError):
            _probe(name, {key: value, **arguments})
            return {key: value}
    return {}
