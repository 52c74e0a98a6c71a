"""Weighted means of detectors that were fine-tuned from one start, and of that start.

These are model soups and WiSE-FT (Wortsman and others, 2022). Batch norms are folded into their convolutions
first, since two runs may split the same function differently between the two.
"""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn

from zoo.errors import InputError
from zoo.layers.conv import ConvNormAct
from zoo.models.detectors.megvii import MegviiYOLOX


@torch.no_grad()
def average(
    models: Sequence[MegviiYOLOX], shares: Sequence[float], synonyms: dict[str, str] | None = None
) -> MegviiYOLOX:
    """A network with the first one's classes. One that lacks a class gives that of `synonyms`."""
    if min(shares) < 0 or abs(sum(shares) - 1) > 1e-6:
        raise InputError(f"the shares must be at least 0 and add up to 1; got {list(shares)}")
    result = deepcopy(models[0])
    layers = [_folded(model, _class_rows(model, result.names, synonyms or {})) for model in models]
    shapes = [[weight.shape for weight, _ in one] for one in layers]
    if any(one != shapes[0] for one in shapes):
        raise InputError("the networks differ in shape, so their weights cannot be averaged")
    for (convolution, norm), same in zip(_layers(result), zip(*layers, strict=True), strict=True):
        weight, bias = (
            torch.stack(part, -1) @ torch.tensor(shares, dtype=part[0].dtype)
            for part in zip(*same, strict=True)
        )
        _assign(convolution, norm, weight, bias)
    return result


def _class_rows(model: MegviiYOLOX, names: Sequence[str], synonyms: dict[str, str]) -> list[int]:
    own = list(model.names)
    wanted = [name if name in own else synonyms.get(name, name) for name in names]
    if missing := [name for name in wanted if name not in own]:
        raise InputError(f"one of the networks has no class {missing[0]!r}")
    return [own.index(name) for name in wanted]


def _layers(model: nn.Module) -> list[tuple[nn.Conv2d, nn.Module | None]]:
    """Each convolution, with its batch norm if it has one."""
    norms = {block[0]: block[1] for block in model.modules() if isinstance(block, ConvNormAct)}
    return [(one, norms.get(one)) for one in model.modules() if isinstance(one, nn.Conv2d)]


def _statistics(norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    assert norm.running_mean is not None and norm.running_var is not None
    return norm.running_mean, (norm.running_var + norm.eps).sqrt()


def _folded(model: MegviiYOLOX, rows: list[int]) -> list[tuple[Tensor, Tensor]]:
    """Each layer's weight and bias, with those `rows` of the class layers."""
    classifiers = [one[-1] for name, one in model.named_modules() if name.endswith(".classify")]
    layers = []
    for convolution, norm in _layers(model):
        if isinstance(norm, nn.BatchNorm2d):
            mean, deviation = _statistics(norm)
            gain = norm.weight / deviation
            layers.append((convolution.weight * gain[:, None, None, None], norm.bias - gain * mean))
        else:
            assert convolution.bias is not None
            kept = rows if convolution in classifiers else slice(None)
            layers.append((convolution.weight[kept], convolution.bias[kept]))
    return layers


def _assign(convolution: nn.Conv2d, norm: nn.Module | None, weight: Tensor, bias: Tensor) -> None:
    """Filters keep their lengths and signs, so that the norm's statistics still suit further training."""
    if not isinstance(norm, nn.BatchNorm2d):
        convolution.load_state_dict({"weight": weight, "bias": bias})
        return
    old, new = (one.flatten(1).norm(dim=1).clamp(min=1e-8) for one in (convolution.weight, weight))
    gain = (new / old).copysign(norm.weight)
    mean, deviation = _statistics(norm)
    convolution.weight.copy_(weight / gain[:, None, None, None])
    norm.weight.copy_(gain * deviation)
    norm.bias.copy_(bias + gain * mean)
