"""A training run's folder: what it holds, and how a run starts or goes on in it."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from zoo.errors import InputError
from zoo.io.output import result_files
from zoo.io.tables import read_text

CONFIG = "config.yaml"
WORDS = "overrides.json"
LAST = "checkpoints/last.ckpt"
PATH_KEYS = ("out", "resume", "init", "data.root", "data.clips", "data.unlabelled")
"""The training words whose values are paths."""
_CONTENTS = (CONFIG, WORDS, "checkpoints", "metrics", "pictures")
_NOT_REPEATED = ("out", "resume", "overwrite")


def _key(word: str) -> str:
    return word.partition("=")[0].lstrip("+~")


def claim(folder: Path, overwrite: bool) -> None:
    """Make sure that a new run neither destroys an older one unasked, nor mixes with it."""
    existing = [folder / name for name in _CONTENTS if (folder / name).exists()]
    if existing and not (folder / WORDS).exists():
        raise InputError(f"{existing[0]} exists and is not from a training run; choose another out=")
    if existing and not overwrite:
        raise InputError(
            f"{folder} holds a run; choose another out=, or pass resume={folder} or overwrite=true"
        )
    for path in existing:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def record(folder: Path, config: str, words: Sequence[str]) -> None:
    """Write the resolved config, and the command-line words that `resumed_words` repeats."""
    with result_files(folder, [WORDS, CONFIG], overwrite=True) as paths:
        paths[WORDS].write_text(json.dumps([w for w in words if _key(w) not in _NOT_REPEATED]), "utf-8")
        paths[CONFIG].write_text(config, "utf-8")


def resumed_words(folder: Path, words: Sequence[str]) -> list[str]:
    """The words that the run in `folder` began with, but for those that `words` set anew."""
    if not (folder / LAST).is_file():
        raise InputError(f"{folder}: nothing to resume; a run folder holds {LAST}")
    try:
        earlier = [str(word) for word in json.loads(read_text(folder / WORDS))]
    except (json.JSONDecodeError, TypeError):
        raise InputError(f"{folder / WORDS}: not a JSON list of words") from None
    renewed = {_key(word) for word in words}
    return [word for word in earlier if _key(word) not in renewed]
