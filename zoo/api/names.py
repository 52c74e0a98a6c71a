"""From a name that a user passes, a node or a checkpoint, to Hydra overrides."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path

from zoo.config import override_key, quoted
from zoo.errors import InputError
from zoo.hub.checkpoints import RUN_WEIGHTS, ModelInfo, read_info, shipped, shipped_for
from zoo.hub.downloads import is_downloadable
from zoo.hub.registry import WEIGHTS
from zoo.validation import check_path

Name = str | os.PathLike[str]
_NODES_BY_TASK = {
    "tracker": {"sot": "mamba", "goturn": "goturn"},
    "detector": {"detect": "yolox"},
    "association": {"gnmot": "gnmot"},
    "embedder": {"reid": "timm"},
}
"""For each group that loads weights, the node that runs a task's checkpoints. The first is the default."""
_HUB_NAME = re.compile(r"(?!runs/)(\w[\w.-]*)/\w[\w.-]*")
_MODEL_SUFFIXES = (".safetensors", ".ckpt", ".onnx", ".bmodel", ".pt", ".pth", ".yaml")


def name_overrides(group: str, name: Name, nodes: Collection[str], node_is_set: bool = False) -> list[str]:
    """Select `name` in `group`: one of its `nodes`, a shipped checkpoint, a file or a run folder.

    With `node_is_set`, an override already selects the node, so `name` can only be its weights.
    """
    text = os.fspath(name)
    if isinstance(name, str) and name in nodes:
        if node_is_set:
            raise InputError(f"{group} is given twice: as {name!r} and in an override")
        return [f"{group}={name}"]
    tasks = _NODES_BY_TASK.get(group, {})
    published = [one for one in WEIGHTS if is_downloadable(one)] if group == "detector" else []
    if not isinstance(name, str) and text in shipped():
        text = f"./{text}"
    if not tasks or not (text in shipped() or text in published or _looks_like_path(text)):
        usable = shipped_for(*tasks)
        choices = list(dict.fromkeys([*nodes, *usable, *published]))
        raise InputError(f"unknown {group} {text!r}; {suggestion(text, choices)}")
    weights = quoted(f"{group}.weights={text}", f"{group}.weights")
    return [weights] if node_is_set else [f"{group}={_node_for(group, text)}", weights]


def detector_overrides(overrides: Sequence[str]) -> list[str]:
    """Select `detector=detr` where `detector=`, or `detector.weights=` alone, names a transformers model."""
    values = {override_key(one): one.partition("=")[2].strip("'\"") for one in overrides}
    if _is_transformers_model(name := values.get("detector", "")):
        if "detector.weights" in values:
            raise InputError(f"detector={name} names its weights already; leave out detector.weights")
        others = [one for one in overrides if override_key(one) != "detector"]
        return ["detector=detr", quoted(f"detector.weights={name}", "detector.weights"), *others]
    is_implied = "detector" not in values and _is_transformers_model(values.get("detector.weights", ""))
    return ["detector=detr"] * is_implied + list(overrides)


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """The end of an error message: the nearest of `choices`, if one is near, and all of them."""
    listed = list(choices)
    nearest = get_close_matches(wrong, listed, 1, 0.5)
    return (f"did you mean {nearest[0]!r}? Choose" if nearest else "choose") + f" from {', '.join(listed)}"


def _looks_like_path(text: str) -> bool:
    return bool(text) and (os.path.lexists(text) or bool(Path(text).suffix) or Path(text).name != text)


def _is_transformers_model(text: str) -> bool:
    """A folder that `save_pretrained` wrote, or `OWNER/NAME`. A mistyped path must not be sent to the hub."""
    if text and (check_path("detector", text) / "preprocessor_config.json").is_file():
        return True
    name = _HUB_NAME.fullmatch(text)
    return bool(name and not os.path.lexists(name[1]) and not text.lower().endswith(_MODEL_SUFFIXES))


def _node_for(group: str, weights: str) -> str:
    if group == "detector" and _is_transformers_model(weights):
        return "detr"
    if group == "detector" and weights.endswith((".pt", ".yaml")):
        return "ultralytics"
    tasks, info = _NODES_BY_TASK[group], _model_info(weights)
    if info is None:
        return next(iter(tasks.values()))
    if info.task not in tasks:
        raise InputError(f"{weights}: is a task={info.task} model, and a {group} needs {' or '.join(tasks)}")
    return "faster_rcnn" if str(info.model.get("_target_")).endswith(".FasterRCNN") else tasks[info.task]


def _model_info(weights: str) -> ModelInfo | None:
    """None for a missing, foreign or compiled model, which the default node then loads or refuses."""
    path = shipped().get(weights, Path(weights).expanduser())
    path = next((file for file in (path / RUN_WEIGHTS, path / "model.onnx") if file.is_file()), path)
    if not path.is_file():
        return None
    if path.suffix == ".safetensors":
        return read_info(path)
    if path.suffix == ".ckpt":
        from zoo.models.weights import read_lightning

        return read_lightning(path)[1]
    if path.suffix == ".onnx":
        import onnx

        try:
            entries = onnx.load(path, load_external_data=False).metadata_props
            return ModelInfo.from_metadata({entry.key: entry.value for entry in entries}, path)
        except Exception:  # protobuf's errors, or a file without this package's metadata
            return None
    return None
