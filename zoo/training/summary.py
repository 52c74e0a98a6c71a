"""What a run trains: its model, size and initial weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from omegaconf import DictConfig
from torch import nn

from zoo.models.backbones.timm import TimmBackbone
from zoo.runtime.complexity import complexity

_NETWORK_GROUPS = ("backbone", "embedder", "mixer", "pooling", "activation", "ffn")


@dataclass(frozen=True)
class RunSummary:
    """`choices` is the node of each group in use. `flops` are those of one frame."""

    model: str
    choices: dict[str, str]
    parameters: int
    trained_parameters: int
    flops: int | None
    initial_weights: str

    @classmethod
    def of(cls, model: nn.Module, choices: Mapping[str, str | None], initial_weights: str) -> Self:
        """Count `model`, whose frozen parameters are frozen already."""
        counted, chosen = complexity(model), {group: node for group, node in choices.items() if node}
        if chosen.get("backbone") == "timm" and (backbone := _timm_backbone(model)):
            chosen["backbone"] = backbone.name
        trained = sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)
        return cls(type(model).__name__, chosen, counted.parameters, trained, counted.flops, initial_weights)

    def values(self) -> dict[str, Any]:
        """For the loggers and `run.json`."""
        return {name: value for name, value in vars(self).items() if name != "model"}

    def __str__(self) -> str:
        parts = " ".join(
            f"{group}={self.choices[group]}" for group in _NETWORK_GROUPS if group in self.choices
        )
        size = f"{self.parameters / 1e6:.2f} M parameters"
        if self.trained_parameters < self.parameters:
            size += f" ({self.trained_parameters / 1e6:.2f} M trained)"
        if self.flops:
            size += f", {self.flops / 1e9:.3g} GFLOPs"
        return f"{self.model}{f' ({parts})' if parts else ''}, {size}, from {self.initial_weights}"


def pretrained_parts(config: DictConfig, model: nn.Module) -> str:
    """The initial weights of a run without `init`, in words."""
    if config.model.get("pretrained"):
        return f"timm's pretrained {config.model.get('name')}"
    backbone = _timm_backbone(model)
    if backbone is None:
        return "random weights"
    if backbone.pretrained:
        return f"timm's pretrained {backbone.name} and a random head"
    return "random weights (backbone.pretrained=true loads timm's)"


def _timm_backbone(model: nn.Module) -> TimmBackbone | None:
    return next((layer for layer in model.modules() if isinstance(layer, TimmBackbone)), None)
