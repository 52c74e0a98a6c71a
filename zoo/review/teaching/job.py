"""Teaching: the training set of a clip's checked tracks, and a detector that is fine-tuned on it."""

import math
import re
import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from zoo.config import quoted
from zoo.errors import InputError, file_errors
from zoo.review.teaching.annotations import Annotations
from zoo.review.teaching.coco_set import examples, write_set
from zoo.review.teaching.process import read_metrics, run_command
from zoo.review.teaching.split import split_by_time
from zoo.review.teaching.start import best_start, load_detector
from zoo.structures.boxes import Array, mean_sides
from zoo.validation import check_integer, check_number
from zoo.video.clip import Clip

SET, RUN, LOG = "set", "run", "train.log"
STEPS, EPOCHS, BATCH = 600, 5, 4
MAX_MINUTES = 1440
OBJECT_SIDE, MIN_OBJECT_SIDE = 40, 16
"""Frames are shrunk until the median object has the first size, or the smallest tenth the second."""


@dataclass(frozen=True)
class Progress:
    """How much of a stage is done. The training has a `command`, and an `ap50` once it has validated."""

    stage: Literal["set", "training"]
    fraction: float
    command: str = ""
    ap50: float | None = None


@dataclass(frozen=True)
class Taught:
    """A finished training. Commands are quoted for a POSIX shell."""

    weights: Path
    """The run folder."""
    command: str
    commands: dict[str, str]
    """Those that `track` the clip with the weights, and `export` them."""
    ap50: float
    """On the validation frames, against the checked boxes. A box in an unknown region is not counted."""
    training_frames: int
    validation_frames: int
    boxes: int


def teach(
    clip: Clip,
    annotations: Annotations,
    folder: Path,
    init: str | None = None,
    minutes: float = 10.0,
    steps: int = STEPS,
    report: Callable[[Progress], None] = lambda progress: None,
) -> Taught:
    """Write the set, the run and its log into `folder`. The training ends after `steps` or `minutes`.

    `init` is a shipped detector, a run folder or a file; by default, the shipped one that fits best.
    Whatever `report` raises cancels the work.
    """
    minutes = check_number("minutes", minutes, 0, MAX_MINUTES, strict=True)
    steps = check_integer("steps", steps, 1)
    folder, annotations = folder.absolute(), annotations.cleaned(clip.size)
    training, validation = split_by_time(annotations, clip.times)
    if taken := [name for name in (SET, RUN, LOG) if (folder / name).exists()]:
        raise InputError(f"{folder / taken[0]}: exists already; teach into a new folder")
    report(Progress("set", 0.0))
    if init is None:
        init = best_start(examples(clip, annotations.checked, training)[::2])
    detector = load_detector(init)
    write_set(
        clip,
        annotations,
        training,
        validation,
        detector,
        folder / SET,
        lambda done: report(Progress("set", done)),
    )
    arguments = train_arguments(folder, init, minutes, steps, _max_side(annotations.checked.boxes, clip.size))
    command, run, started = _shown(*arguments), folder / RUN, math.inf

    def poll() -> None:
        nonlocal started
        metrics = read_metrics(run)
        started = min(started, time.monotonic()) if metrics.steps else started
        done = max(metrics.steps / steps, (time.monotonic() - started) / (60 * minutes))
        report(Progress("training", min(done, 1.0), command, metrics.ap50))

    with file_errors(folder):
        run_command(arguments, folder / LOG, poll)
    commands = {
        "track": _shown(
            "track", str(clip.source.path), "--out", str(folder / "tracks"), weights_override(run)
        ),
        "export": _shown(
            "export", _path_override("checkpoint", run), _path_override("out", folder / "export")
        ),
    }
    boxes = int(np.isin(annotations.checked.frames, training).sum())
    return Taught(
        run, command, commands, read_metrics(run).ap50 or 0.0, len(training), len(validation), boxes
    )


def train_arguments(folder: Path, init: str, minutes: float, steps: int, max_side: int | None) -> list[str]:
    """What follows `aerozoo`. Class names stay in the set's files, out of reach of Hydra and of a shell."""
    seconds, epochs = math.ceil(60 * minutes), min(EPOCHS, steps)
    return [
        *("train", "task=detect", _path_override("init", init), "data=detect_coco"),
        _path_override("data.root", folder / SET),
        f"data.max_side={max_side or 'null'}",
        f"data.samples={math.ceil(steps / epochs) * BATCH}",
        f"trainer.max_epochs={epochs}",
        f"trainer.max_time=00:{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}",
        "+task.monitor=val/ap",  # AP50 on a few checked tracks saturates within the first epoch
        "+logger.csv.flush_logs_every_n_steps=10",
        _path_override("out", folder / RUN),
    ]


def weights_override(weights: Path) -> str:
    """The override with which `track` and `follow` use a taught model."""
    return _path_override("detector.weights", weights)


def _path_override(key: str, path: Path | str) -> str:
    override = f"{key}={path}"
    return override if re.fullmatch(r"[\w/.-]+", str(path), re.ASCII) else quoted(override, key)


def _max_side(boxes: Array, size: tuple[int, int]) -> int | None:
    small, median = np.percentile(mean_sides(boxes), (10, 50))
    side = 32 * math.ceil(max(size) * max(OBJECT_SIDE / median, MIN_OBJECT_SIDE / small) / 32)
    return side if side < max(size) else None


def _shown(*arguments: str) -> str:
    return shlex.join(["aerozoo", *arguments])
