"""`init=CHECKPOINT`: a run that starts from a checkpoint's network and weights."""

import re
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from omegaconf import DictConfig, OmegaConf, open_dict
from torch import Tensor, nn

from zoo.config import build, target_of
from zoo.errors import InputError
from zoo.hub.checkpoints import ModelInfo
from zoo.models.detectors.yolox import YOLOX
from zoo.models.weights import load_model, read_description
from zoo.training import megvii_weights
from zoo.training.overrides import RunOverrides

_REFERENCE = re.compile(r"\$\{(?:oc\.select:)?(\w[\w.]*)(?:,null)?\}")
_NORM_IMAGES = 32  # on which the batch norms of Megvii's weights are measured


def adopt_network(config: DictConfig, checkpoint: str | Path, overrides: RunOverrides) -> list[str]:
    """Give `config.model` those of the checkpoint's settings that the run does not set itself.

    The classes stay the data's. Returns the groups whose node is now the checkpoint's.
    """
    info, task = _description(checkpoint), getattr(target_of(config.task), "name", None)
    if isinstance(task, str) and info.task != task:
        raise InputError(
            f"{checkpoint}: is a task={info.task} model; to start from it, pass task={info.task}"
        )
    if info.model.get("_target_") == megvii_weights.TARGET and target_of(config.model) is YOLOX:
        _use_megvii_shape(config, checkpoint, info, overrides)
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


def copy_weights(checkpoint: str | Path, model: nn.Module, data: Any) -> bool:
    """Give `model` the weights of a checkpoint of the same network. Returns whether its class layers are new.

    They are if the two have different class `names`. A class that both have then keeps its rows, and the
    others start random. The data module gives the images on which Megvii's weights get their batch norms.
    """
    megvii = megvii_weights.megvii_file(checkpoint)
    trained, info = (
        megvii_weights.load_megvii(megvii)
        if megvii
        else (load_model(checkpoint)[0], read_description(checkpoint))
    )
    source, target = trained.state_dict(), model.state_dict()
    is_renamed = list(getattr(trained, "names", ())) != list(getattr(model, "names", ()))
    if is_renamed:
        for name in target.keys() & _class_weights(info, source):
            source[name] = _with_shared_classes(source[name], target[name], trained, model)
    for name in sorted(source.keys() | target.keys()):
        if name not in target or name not in source or target[name].shape != source[name].shape:
            raise InputError(f"{checkpoint}: holds another network than these settings describe, at {name}")
    model.load_state_dict(source)
    if megvii:
        data.setup("fit")
        samples = islice(chain.from_iterable(data.train_dataloader()), _NORM_IMAGES)
        images = torch.from_numpy(np.stack([sample.image for sample in samples]))
        megvii_weights.unfold_norms(model, images.permute(0, 3, 1, 2))
    return is_renamed


def _with_shared_classes(old: Tensor, new: Tensor, trained: nn.Module, model: nn.Module) -> Tensor:
    """`new` with the rows of `old` for the classes of the same name, if both have one row for each class."""
    before, after = ([name.casefold() for name in getattr(one, "names", ())] for one in (trained, model))
    merged = new.clone()
    if old.shape[1:] == new.shape[1:] and (len(old), len(new)) == (len(before), len(after)):
        for row, name in enumerate(after):
            if name in before:
                merged[row] = old[before.index(name)]
    return merged


def _description(checkpoint: str | Path) -> ModelInfo:
    megvii = megvii_weights.megvii_file(checkpoint)
    return megvii_weights.load_megvii(megvii)[1] if megvii else read_description(checkpoint)


def _use_megvii_shape(
    config: DictConfig, checkpoint: str | Path, info: ModelInfo, overrides: RunOverrides
) -> None:
    """Replace the zoo's own YOLOX, whose parts Megvii's has no place for."""
    written: Any = OmegaConf.to_container(config.model)
    kept = {key: written.pop(key) for key in ("names", "max_side")}
    if chosen := [key for key in written if overrides.sets(config, f"model.{key}")]:
        raise InputError(f"{checkpoint}: has Megvii's own shape, so the choice of {chosen[0]} has no effect")
    config.model = info.model | kept


def _class_weights(info: ModelInfo, state: dict[str, Tensor]) -> list[str]:
    """The tensors whose shape depends on the number of classes."""
    node = info.model
    if "names" not in node:
        return []
    wider = build(node | {"names": [*node["names"], "another"]}).state_dict()
    return [name for name, value in state.items() if name not in wider or wider[name].shape != value.shape]
