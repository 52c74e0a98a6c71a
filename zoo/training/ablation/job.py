"""One job of an ablation's sweep: train, follow and score, resuming if it was interrupted."""

import json
from contextlib import suppress
from pathlib import Path

from zoo.api.follower import follower
from zoo.config import compose
from zoo.datasets.sot.layouts import find_sequences
from zoo.evaluation.sot import evaluate_sot
from zoo.io.ownership import Ownership
from zoo.io.result_folder import Output
from zoo.models.weights import load_model, read_lightning
from zoo.pipelines.follow import FollowJob, write_results
from zoo.training import run_folder
from zoo.training.ablation.plan import RESULT, AblationRun
from zoo.training.resuming import AlreadyFinished
from zoo.training.runner import train


def is_done(run: AblationRun, score: Path) -> bool:
    """Whether `run` has been scored on the sequences in `score`."""
    path = run.folder / RESULT
    Ownership(run.folder).require_owned([RESULT])
    return path.is_file() and json.loads(path.read_bytes())["scored_on"] == str(score)


def complete(run: AblationRun, score: Path) -> None:
    """Train and score `run`, and write `RESULT` in its folder."""
    config, last = compose("train", run.overrides), run.folder / run_folder.LAST
    config.out, config.overwrite, config.resume = str(run.folder), True, last.is_file()
    if "wandb" in config.logger:
        config.logger.wandb.name = run.folder.name
        config.logger.wandb.group = config.logger.wandb.group or run.folder.parent.name
    with suppress(AlreadyFinished):
        train(config, run.folder, run.overrides, sweep=True)
    # The full search window on every frame, since the reduced one is this project's addition to the paper.
    open_loop = follower(f"tracker.weights={run.folder}", "tracker.near=1", "loop=none", "loop.lost_below=0")
    for sequence in find_sequences(score):
        write_results(
            open_loop, FollowJob.of(sequence), run.folder / "boxes" / sequence.name, False, overwrite=True
        )
    saved = read_lightning(last)[0]
    result = {
        "scored_on": str(score),
        "steps": saved["global_step"],
        "pair_iou": saved["callbacks"]["SaveModel"]["best"],
        "parameters": sum(weight.numel() for weight in load_model(run.folder)[0].parameters()),
        "ap": evaluate_sot(score, run.folder / "boxes", visible_only=True).total.scores()["ap"],
    }
    with Output(run.folder, "ablate", [RESULT], True, [score]).open(settings=list(run.overrides)) as paths:
        paths[RESULT].write_text(json.dumps(result, indent=2) + "\n", "utf-8")
