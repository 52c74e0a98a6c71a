"""Finding checkpoints, and the description that each carries of itself."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError, safe_open

from zoo import notices
from zoo.errors import InputError, first_line

FORMAT_VERSION = 1
RUN_WEIGHTS = "checkpoints/model.safetensors"
_MAIN_FILES = (RUN_WEIGHTS, "model.onnx", "model.bmodel")


@dataclass(frozen=True)
class ModelInfo:
    """What rebuilds a network: the task that trained it, and its resolved Hydra node."""

    task: str
    model: dict[str, Any]

    def to_metadata(self) -> dict[str, str]:
        """As the strings that safetensors, Lightning and ONNX files all can hold."""
        return {"format_version": str(FORMAT_VERSION), "task": self.task, "model": json.dumps(self.model)}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str] | None, path: Path) -> Self:
        """The reverse of `to_metadata`, for an untrusted file."""
        try:
            fields = dict(metadata or {})
            version = int(fields["format_version"])
            if version <= FORMAT_VERSION:
                return cls(fields["task"], dict(json.loads(fields["model"])))
        except (KeyError, ValueError, TypeError):
            raise InputError(f"{path}: not an aerozoo model: it does not describe its network") from None
        raise InputError(f"{path}: has format version {version}, which needs a newer aerozoo")

    @property
    def is_built_in(self) -> bool:
        """Whether the network is made of this package's classes and PyTorch's alone."""
        return set(re.findall(r'"_target_": "(\w+)', json.dumps(self.model))) <= {"zoo", "torch"}

    def require(self, task: str | None, path: Path) -> None:
        """Refuse a model that was trained for another task."""
        if task is not None and self.task != task:
            raise InputError(f"{path}: is a task={self.task} model, and a task={task} one is needed")


def shipped() -> dict[str, Path]:
    """The checkpoints that come with the package, by name."""
    return {path.stem: path for path in sorted(Path(str(files("zoo.checkpoints"))).glob("*.safetensors"))}


def shipped_for(*tasks: str) -> list[str]:
    """The names of the shipped checkpoints of these tasks."""
    return [name for name, path in shipped().items() if read_info(path).task in tasks]


def find_checkpoint(checkpoint: str | Path) -> Path:
    """The file behind a shipped name, a path or a training run's folder."""
    known = shipped()
    if not isinstance(checkpoint, str | PathLike | Real):  # Hydra reads a folder named 2026 as a number
        raise InputError(f"a checkpoint is a name or a path, not {type(checkpoint).__name__}")
    if checkpoint in known and any(Path(checkpoint, name).is_file() for name in _MAIN_FILES):
        notices.warn(
            f"{checkpoint} is the shipped checkpoint; for the folder of that name, write ./{checkpoint}"
        )
    path = known.get(checkpoint, Path(checkpoint)) if isinstance(checkpoint, str) else Path(str(checkpoint))
    path = path.expanduser()
    if path.is_dir():
        path = path / RUN_WEIGHTS
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint; the shipped ones are {', '.join(known)}")
    return path


def read_info(path: Path) -> ModelInfo:
    """A safetensors file's description, without loading its weights."""
    try:
        with safe_open(path, "np") as file:
            return ModelInfo.from_metadata(file.metadata(), path)
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path}: not a safetensors checkpoint ({first_line(error)})") from None
