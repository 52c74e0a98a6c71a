"""Saving a network with its description, and rebuilding it from that alone."""

from pathlib import Path
from typing import Any

import torch
from hydra.utils import get_object
from safetensors.torch import load_file, save
from torch import nn

from zoo.config import build
from zoo.errors import InputError
from zoo.hub.checkpoints import ModelInfo, find_checkpoint, read_info
from zoo.io.ownership import partial_path
from zoo.validation import check_bool

LIGHTNING_KEY = "aerozoo"


def save_model(model: nn.Module, info: ModelInfo, path: Path) -> None:
    """Write `model` as safetensors."""
    state = {name: value.detach().cpu().contiguous().clone() for name, value in model.state_dict().items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path(path).write_bytes(save(state, info.to_metadata()))
    partial_path(path).replace(path)


def read_lightning(path: Path) -> tuple[dict[str, Any], ModelInfo]:
    """A Lightning checkpoint's contents and description. No code in the file is run."""
    try:
        contents = dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception:  # a foreign file fails inside pickle or zip in any number of ways
        raise InputError(f"{path}: not a Lightning checkpoint of aerozoo, or a cut-off one") from None
    return contents, ModelInfo.from_metadata(contents.get(LIGHTNING_KEY), path)


def create_model(name: str | Path, pretrained: bool = True) -> nn.Module:
    """A network on the CPU: one that `zoo.list_models()` names, a checkpoint file, or a run folder.

    It is trained and in eval mode. With `pretrained=False` it has the same architecture and random weights,
    and is in training mode.

    >>> create_model("goturn").size
    96
    """
    if check_bool("pretrained", pretrained):
        return load_model(name)[0]
    model: nn.Module = build(read_description(name).model)
    return model


def read_description(checkpoint: str | Path) -> ModelInfo:
    """A checkpoint's task, and a node of its network that is safe to build and downloads nothing."""
    path = find_checkpoint(checkpoint)
    info = read_lightning(path)[1] if path.suffix == ".ckpt" else read_info(path)
    return ModelInfo(info.task, _sanitised(info.model, path))


def load_model(checkpoint: str | Path, task: str | None = None) -> tuple[nn.Module, ModelInfo]:
    """Rebuild a trained network, in eval mode on the CPU, from a shipped name, a file or a run folder."""
    path = find_checkpoint(checkpoint)
    if path.suffix == ".ckpt":
        contents, info = read_lightning(path)
        items = contents["state_dict"].items()
        state = {name.removeprefix("model."): value for name, value in items if name.startswith("model.")}
    else:
        info = read_info(path)
        state = load_file(path)
    info.require(task, path)
    model = build(_sanitised(info.model, path))
    try:
        model.load_state_dict(state)
    except (RuntimeError, AttributeError):
        raise InputError(f"{path}: its weights do not fit the network that it describes") from None
    return model.eval(), info


def _sanitised(node: Any, path: Path) -> Any:
    """The node without downloads. A file is not trusted, so it may name network classes and nothing else."""
    if isinstance(node, list):
        return [_sanitised(item, path) for item in node]
    if isinstance(node, str) and "${" in node:
        raise InputError(f"{path}: its description holds an interpolation, {node!r}")
    if not isinstance(node, dict):
        return node
    if "_target_" in node:
        try:
            target = get_object(str(node["_target_"]))
        except (ImportError, ValueError):
            raise InputError(f"{path}: needs {node['_target_']}, which cannot be imported") from None
        if not (isinstance(target, type) and issubclass(target, nn.Module)):
            raise InputError(f"{path}: names {node['_target_']}, which is not a torch.nn.Module class")
    return {key: False if key == "pretrained" else _sanitised(value, path) for key, value in node.items()}
