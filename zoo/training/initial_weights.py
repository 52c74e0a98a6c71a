"""`init=CHECKPOINT`: a run that starts from a checkpoint's network and weights."""

import re
from pathlib import Path

import torch
from omegaconf import DictConfig, OmegaConf, open_dict
from torch import nn

from zoo.config import build, target_of
from zoo.errors import InputError
from zoo.models.weights import load_model, read_description
from zoo.training.overrides import RunOverrides

_REFERENCE = re.compile(r"\$\{(?:oc\.select:)?(\w[\w.]*)(?:,null)?\}")


def adopt_network(config: DictConfig, checkpoint: str | Path, overrides: RunOverrides) -> list[str]:
    """Give `config.model` those of the checkpoint's settings that the run does not set itself.

    The classes stay the data's. Returns the groups whose node is now the checkpoint's.
    """
    info, task = read_description(checkpoint), getattr(target_of(config.task), "name", None)
    if isinstance(task, str) and info.task != task:
        raise InputError(
            f"{checkpoint}: is a task={info.task} model; to start from it, pass task={info.task}"
        )
    if info.model.get("_target_") != config.model._target_:
        return []
    written = dict(OmegaConf.to_container(config.model))  # type: ignore[arg-type]
    inherited = [key for key in info.model if key != "names" and not overrides.sets(config, f"model.{key}")]
    groups = []
    for key in inherited:
        value = info.model[key]
        if OmegaConf.to_container(config.model, resolve=True).get(key) == value:  # type: ignore[union-attr]
            continue
        # Written where the model's key points, so that the data and the stored config agree with it.
        reference = _REFERENCE.fullmatch(str(written.get(key)))
        target = reference[1] if reference else f"model.{key}"
        with open_dict(config):
            OmegaConf.update(config, target, value, merge=False, force_add=True)
        groups.append(target.partition(".")[0])
    return [group for group in groups if group not in ("model", "data")]


def copy_weights(checkpoint: str | Path, model: nn.Module) -> bool:
    """Give `model` the weights of a checkpoint of the same network. Returns whether its class layers are new.

    They are if the two have different class `names`, and then keep their random weights.
    """
    trained = load_model(checkpoint)[0]
    source, target = trained.state_dict(), model.state_dict()
    is_renamed = list(getattr(trained, "names", ())) != list(getattr(model, "names", ()))
    if is_renamed:
        source |= {name: target[name] for name in _class_weights(checkpoint, source) if name in target}
    for name in sorted(source.keys() | target.keys()):
        if name not in target or name not in source or target[name].shape != source[name].shape:
            raise InputError(f"{checkpoint}: holds another network than these settings describe, at {name}")
    model.load_state_dict(source)
    return is_renamed


def _class_weights(checkpoint: str | Path, state: dict[str, torch.Tensor]) -> list[str]:
    """The tensors whose shape depends on the number of classes."""
    node = read_description(checkpoint).model
    if "names" not in node:
        return []
    wider = build(node | {"names": [*node["names"], "another"]}).state_dict()
    return [name for name, value in state.items() if name not in wider or wider[name].shape != value.shape]
