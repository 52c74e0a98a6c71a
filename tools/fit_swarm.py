"""Fit the swarm tracker's constants, `zoo.tracking.multi.swarm.Tuning`, by the search of `aerozoo tune`.

The objective is the mean HOTA over the sets, so that no set's size or detector dominates. Each constant is
searched within a factor of its present value. The last 30% of each set's sequences are held out. Adopt the
printed values only if they also gain there, and run it again to move further. Overrides set another start.
"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from omegaconf import DictConfig

from zoo.api.replay import Replay
from zoo.api.tracker import track_config
from zoo.cli import exit_on_input_error
from zoo.training.tuning.holdout import Holdout, Objective, Split
from zoo.training.tuning.mot import MotClip, objective, read_clips
from zoo.training.tuning.search import Budget, tune
from zoo.training.tuning.space import search_space

DATA = Path(os.environ.get("AEROZOO_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
SETS = (
    ("uavswarm/train", "det/det.txt"),
    ("uavswarm/train", "det/noisy.txt"),
    ("mdmt/train", "det/noisy.txt"),
    ("mot17/val", "det/det.txt"),
    ("pets/val", "det/det.txt"),
)
"""Training and validation sets, and their detections. `noisy.txt` is simulated, and only PETS has images."""
NODE = "association.tuning"


def _split(truth: Path, detections: str) -> Split[MotClip]:
    return Holdout().split(truth, lambda path: read_clips(Replay(path, Path(detections), [])))


def _mean_hota(parts: dict[str, Sequence[MotClip]]) -> Objective:
    objectives = {name: objective(clips, quick=True) for name, clips in parts.items()}

    def score(config: DictConfig) -> dict[str, float]:
        each = {name: one(config)["hota"] for name, one in objectives.items()}
        return each | {"mean": float(np.mean(list(each.values())))}

    return score


def main(arguments: Sequence[str] | None = None) -> None:
    """Print each set's HOTA before and after, and the constants."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help=f"such as +{NODE}.confirming=0.6")
    parser.add_argument("--data", type=Path, default=DATA / "mot", help="the folder of the sets")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--timeout", type=float, help="start no trial after this many seconds")
    parser.add_argument("--factor", type=float, default=1.25, help="how far a constant may move")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    budget = Budget(options.trials, options.timeout, options.seed)
    space = search_space(track_config, ["detector=none", *options.overrides], [NODE], options.factor)
    splits = {f"{name}, {file}": _split(options.data / name, file) for name, file in SETS}
    fitted = _mean_hota({name: split.fitted for name, split in splits.items()})
    held_out = _mean_hota({name: split.held_out for name, split in splits.items()})
    result = tune(space, "mean", fitted, held_out, budget)
    print("| HOTA | Fitted, before | after | Held out, before | after |\n|---|---|---|---|---|")
    for name in result.fitted["initial"]:
        cells = (
            f"{100 * one[name]:.2f}" for part in (result.fitted, result.held_out) for one in part.values()
        )
        print(f"| {name} | {' | '.join(cells)} |")
    print("\nThe fields of Tuning:" if result.best else "\nNo trial is better than the present constants.")
    for key, value in result.best.items():
        print(f"    {key.removeprefix(f'{NODE}.')}: float = {value}")


if __name__ == "__main__":
    with exit_on_input_error():
        main()
