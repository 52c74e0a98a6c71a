"""What an ablation will run, checked before any run starts."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from omegaconf import DictConfig, OmegaConf

from zoo.config import compose, explained, override_key
from zoo.datasets.sot.layouts import find_sequences
from zoo.errors import InputError
from zoo.io.tables import read_text
from zoo.training.compatibility import check_data_fits_task
from zoo.training.overrides import RunOverrides
from zoo.training.run_folder import OVERRIDES
from zoo.validation import check_integer

BASELINE = "baseline"
RESULT = "result.json"


@dataclass(frozen=True)
class AblationRun:
    """One training in `folder`, from `overrides`. `row_overrides` is the part that its row adds."""

    row: str
    row_overrides: str
    overrides: tuple[str, ...]
    folder: Path
    pretrained: str
    table: str
    paper_ap: float | None
    paper_fps: float | None


@dataclass(frozen=True)
class AblationPlan:
    """The runs by name, and the sequences that each is scored on."""

    out: Path
    score: Path
    runs: dict[str, AblationRun]

    @classmethod
    def of(cls, config: DictConfig, overrides: Sequence[str]) -> Self:
        """From `conf/ablate.yaml`, and the training overrides that all rows share."""
        with explained():
            out, only = Path(str(config.out)).absolute(), config.only
        check_integer("seeds", config.seeds, 1, 100)
        names = list(config.rows) if only is None else list(only) if OmegaConf.is_list(only) else [only]
        if unknown := [
            name for name in names if not re.fullmatch(r"\w+", str(name)) or name not in config.rows
        ]:
            raise InputError(f"unknown row {unknown[0]}; choose from {', '.join(config.rows)}")
        if not any(override.partition("=")[0] in ("data", "experiment") for override in overrides):
            overrides = ["data=folder", *overrides]
        shared = compose("train", overrides)
        check_integer("seed", shared.seed, 0, 2**31)
        runs = [
            _run(name, config.rows[name], shared.seed + seed, overrides, out)
            for name in dict.fromkeys([BASELINE, *names])
            for seed in range(int(config.seeds) if name == BASELINE else 1)
        ]
        root = shared.data.root
        if not (config.score or root):
            raise InputError("name the labelled sequences to score on, with score=FOLDER")
        score = Path(config.score or Path(str(root), "val")).absolute()
        if not (config.score or score.is_dir()):
            raise InputError(f"{score}: no such folder; name the sequences to score on, with score=FOLDER")
        find_sequences(score)
        return cls(out, score, {run.folder.name: run for run in runs})


def _run(name: str, row: DictConfig, seed: int, shared: Sequence[str], out: Path) -> AblationRun:
    with explained():
        row_overrides = str(row.words)
        overrides = (*shared, *shlex.split(row_overrides), f"seed={seed}")
        config = compose("train", overrides)
        check_data_fits_task(config, overrides)
        if not (out / f"{name}-{seed}" / OVERRIDES).is_file():
            RunOverrides(overrides).check_read(config)
        OmegaConf.to_container(config.data, resolve=True, throw_on_missing=True)
    if not config.task._target_.endswith("SotTask"):
        raise InputError("an ablation trains task=sot")
    folder = out / f"{name}-{seed}"
    stored = folder / OVERRIDES
    if stored.is_file() and _essential(json.loads(read_text(stored))) != _essential(overrides):
        raise InputError(
            f"{folder}: was started with other overrides, which its {OVERRIDES} lists; choose another out="
        )
    sources = {
        "all": config.init,
        "backbone": config.backbone.get("pretrained"),
        "teacher": config.task.teacher,
    }
    pretrained = ", ".join(part for part, used in sources.items() if used) or "no"
    paper = str(row.get("table", "")), row.get("paper_ap"), row.get("paper_fps")
    return AblationRun(name, row_overrides, overrides, folder, pretrained, *paper)


def _essential(overrides: Sequence[str]) -> set[str]:
    """The overrides that affect a result."""
    return {
        override
        for override in overrides
        if not override_key(override).startswith(("logger", "data.workers"))
    }
