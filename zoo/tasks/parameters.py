"""Which of a model's parameters train, and at what share of the learning rate."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from timm.models import group_parameters
from torch import nn

from zoo.errors import InputError
from zoo.validation import check_number

PRETRAINED_LR_SCALE = 0.1
"""The backbone's usual share of the learning rate when it starts from pretrained weights, as in DETR."""


def freeze_parameters(model: nn.Module, patterns: str | Sequence[str]) -> None:
    """Stop the gradients of the modules or parameters that `patterns` name, with `*` as a wildcard."""
    named = dict(model.named_parameters())
    if (backbone := getattr(model, "backbone", None)) is not None:  # which may have another path
        named |= backbone.named_parameters("backbone")
    for pattern in patterns if isinstance(patterns, list | tuple) else [patterns]:
        matches = [name for name in named if any(fnmatchcase(name, f"{pattern}{end}") for end in ("", ".*"))]
        if not matches:
            choices = ", ".join(_siblings(str(pattern), named))
            raise InputError(f"task.freeze: {type(model).__name__} has no {pattern}; choose from {choices}")
        for name in matches:
            named[name].requires_grad_(False)
    if patterns and not any(parameter.requires_grad for parameter in model.parameters()):
        raise InputError("task.freeze leaves nothing to train")


def _siblings(pattern: str, names: Iterable[str]) -> list[str]:
    """The children of the deepest module on `pattern`'s path that exists."""
    paths, parent = [name.split(".") for name in names], pattern.split(".")[:-1]
    while not (inside := [path for path in paths if path[: len(parent)] == parent]) and parent:
        parent.pop()
    return list(dict.fromkeys(".".join(path[: len(parent) + 1]) for path in inside))


def frozen_norms(model: nn.Module) -> list[nn.Module]:
    """The normalisation layers that keep running statistics, and whose parameters are all frozen."""
    return [
        layer
        for layer in model.modules()
        if getattr(layer, "track_running_stats", False)
        and {parameter.requires_grad for parameter in layer.parameters()} == {False}
    ]


def lr_scales(model: nn.Module, backbone_lr_scale: float | str, layer_decay: float) -> dict[str, float]:
    """The share of the learning rate for each of `model`'s parameters that does not get all of it.

    The backbone's last layer gets `backbone_lr_scale`, and each earlier one `layer_decay` times the next's.
    """
    backbone: Any = getattr(model, "backbone", None)
    is_trained = backbone is not None and any(p.requires_grad for p in backbone.parameters())
    if backbone_lr_scale == "auto":
        backbone_lr_scale = (
            PRETRAINED_LR_SCALE if is_trained and getattr(backbone, "pretrained", False) else 1
        )
    scale = check_number("task.backbone_lr_scale", backbone_lr_scale, 0, strict=True)
    decay = check_number("task.layer_decay", layer_decay, 0, 1, strict=True)
    if scale == decay == 1:
        return {}
    setting = "task.backbone_lr_scale" if decay == 1 else "task.layer_decay"
    if not is_trained:
        raise InputError(f"{setting} has no effect: {type(model).__name__} has no backbone that trains")
    if decay != 1 and not hasattr(backbone, "group_matcher"):
        raise InputError(f"{setting} needs {type(backbone).__name__}.group_matcher(), as timm's models have")
    layers = group_parameters(backbone, backbone.group_matcher(), reverse=True) if decay != 1 else {}
    last = max(layers.values(), default=0)
    scales = {p: scale * decay ** (last - layers.get(name, 0)) for name, p in backbone.named_parameters()}
    return {name: scales[parameter] for name, parameter in model.named_parameters() if parameter in scales}


def parameter_groups(module: nn.Module, scales: Mapping[str, float]) -> list[dict[str, Any]]:
    """Optimiser groups of the trained parameters, each with its `lr_scale`. Vectors get no weight decay."""
    trained = [(scales.get(name, 1.0), p) for name, p in module.named_parameters() if p.requires_grad]
    groups: list[dict[str, Any]] = []
    for scale in [1.0, *sorted({scale for scale, _ in trained} - {1.0}, reverse=True)]:
        part = "lr/" if scale == 1 else f"lr/backbone_{len(groups) // 2 - 1}_"
        chosen = [parameter for own, parameter in trained if own == scale]
        weights, biases = [p for p in chosen if p.ndim > 1], [p for p in chosen if p.ndim <= 1]
        groups += [
            {"params": weights, "name": f"{part}weights", "lr_scale": scale},
            {"params": biases, "name": f"{part}biases", "lr_scale": scale, "weight_decay": 0.0},
        ]
    return groups
