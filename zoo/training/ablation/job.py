"""One job of an ablation's sweep: train, follow and score, going on from wherever it was stopped."""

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
from zoo.training.ablation.plan import RESULT, Run
from zoo.training.runner import AlreadyFinished, train


def is_done(run: Run, score: Path) -> bool:
    """Whether `run` has been scored on the sequences in `score`."""
    path = run.folder / RESULT
    Ownership(run.folder).require_owned([RESULT])
    return path.is_file() and json.loads(path.read_bytes())["scored_on"] == str(score)


def complete(run: Run, score: Path) -> None:
    """Leave `RESULT` in the run's folder."""
    config, last = compose("train", run.words), run.folder / run_folder.LAST
    config.out, config.overwrite, config.resume = str(run.folder), True, last.is_file()
    if "wandb" in config.logger:
        config.logger.wandb.name = run.folder.name
        config.logger.wandb.group = config.logger.wandb.group or run.folder.parent.name
    with suppress(AlreadyFinished):
        train(config, run.folder, run.words, sweep=True)
    # The whole window on every frame, since the small one is this project's addition to the paper.
    alone = follower(f"tracker.weights={run.folder}", "tracker.near=1", "loop=none")
    for sequence in find_sequences(score):
        write_results(
            alone, FollowJob.of(sequence), run.folder / "boxes" / sequence.name, False, overwrite=True
        )
    saved = read_lightning(last)[0]
    result = {
        "scored_on": str(score),
        "steps": saved["global_step"],
        "pair_iou": saved["callbacks"]["SaveModel"]["best"],
        "parameters": sum(weight.numel() for weight in load_model(run.folder)[0].parameters()),
        "ap": evaluate_sot(score, run.folder / "boxes", visible_only=True).total.scores()["ap"],
    }
    with Output(run.folder, "ablate", [RESULT], True, [score]).open(settings=list(run.words)) as paths:
        paths[RESULT].write_text(json.dumps(result, indent=2) + "\n", "utf-8")
