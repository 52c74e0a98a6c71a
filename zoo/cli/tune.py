"""`aerozoo tune sot` and `aerozoo tune mot`."""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zoo import notices
from zoo.cli.options import (
    EpisodeProtocol,
    GivenDetections,
    Json,
    MotProtocol,
    MotTruth,
    Overwrite,
    PlotFolder,
    SotTruth,
    VisibleOnly,
)
from zoo.extras import importing
from zoo.validation import check_choice

if TYPE_CHECKING:
    from zoo.io.result_folder import ResultFiles
    from zoo.training.tuning.search import TuningResult

Ranges = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KEY=VALUE]...",
        help="Hydra overrides. Those such as 'KEY=interval(0.1,0.9)' or KEY=A,B replace the default ranges.",
        show_default=False,
    ),
]
Around = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY", help="Search this number, or all of this node's, from half to twice its value."
    ),
]
Trials = Annotated[int, typer.Option(help="How many settings to try.")]
Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", help="Start no trial after this time.")]
Seed = Annotated[int, typer.Option(help="The sampler's seed.")]
Share = Annotated[float, typer.Option("--holdout", help="The share of the sequences or frames to hold out.")]
SplitBy = Annotated[str, typer.Option(help="Hold out sequences, or frames. auto: sequences, from four on.")]
HoldoutSet = Annotated[Path | None, typer.Option(help="Fit all of TRUTH, and check on this labelled set.")]


def sot(
    truth: SotTruth,
    overrides: Ranges = None,
    around: Around = None,
    metric: Annotated[str, typer.Option(help="auc, precision or f_score.")] = "auc",
    trials: Trials = 50,
    timeout: Timeout = None,
    seed: Seed = 0,
    holdout: Share = 0.3,
    split: SplitBy = "auto",
    holdout_set: HoldoutSet = None,
    visible_only: VisibleOnly = False,
    protocol: EpisodeProtocol = None,
    as_json: Json = False,
    out: PlotFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit a single-object tracker's and its loop's settings to labelled clips, and check on held-out ones."""
    _require_optuna()
    from zoo.api.follower import follow_config
    from zoo.training.tuning.holdout import Holdout
    from zoo.training.tuning.search import Budget, tune
    from zoo.training.tuning.sot import METRICS, objective, read_clips
    from zoo.training.tuning.space import search_space

    check_choice("--metric", metric, METRICS)
    budget, space = Budget(trials, timeout, seed), search_space(follow_config, overrides or [], around or [])
    clips = Holdout(holdout, split, holdout_set).split(truth, lambda path: read_clips(path, protocol))
    fitted, held_out = (objective(part, visible_only) for part in (clips.fitted, clips.held_out))
    settings: dict[str, Any] = {"overrides": overrides, "around": around, "seed": seed}
    settings |= {"protocol": protocol, "visible_only": visible_only}
    with _result_files(out, overwrite, [truth, holdout_set], settings) as paths:
        result = tune(space, metric, fitted, held_out, budget)
        _report(result, clips.description, paths, as_json)


def mot(
    truth: MotTruth,
    overrides: Ranges = None,
    around: Around = None,
    metric: Annotated[str, typer.Option(help="hota, deta, assa, mota or idf1.")] = "hota",
    trials: Trials = 100,
    timeout: Timeout = None,
    seed: Seed = 0,
    holdout: Share = 0.3,
    split: SplitBy = "auto",
    holdout_set: HoldoutSet = None,
    detections: GivenDetections = None,
    protocol: MotProtocol = "auto",
    as_json: Json = False,
    out: PlotFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit an association method's settings to labelled clips, and check on held-out ones."""
    _require_optuna()
    from zoo.api.replay import Replay
    from zoo.training.tuning.holdout import Holdout
    from zoo.training.tuning.mot import METRICS, objective, read_clips
    from zoo.training.tuning.search import Budget, tune
    from zoo.training.tuning.space import search_space

    check_choice("--metric", metric, METRICS)
    budget, replay = (
        Budget(trials, timeout, seed),
        Replay(truth, detections, [*(overrides or []), *(around or [])]),
    )
    space = search_space(replay.config, overrides or [], around or [])
    clips = Holdout(holdout, split, holdout_set).split(
        truth, lambda path: read_clips(replay if path == truth else replay.of_set(path), protocol)
    )
    fitted, held_out = objective(clips.fitted), objective(clips.held_out)
    settings: dict[str, Any] = {"overrides": overrides, "around": around, "seed": seed}
    settings |= {"protocol": protocol, "detections": replay.detections}
    with _result_files(out, overwrite, [truth, holdout_set], settings) as paths:
        result = tune(space, metric, fitted, held_out, budget, objective(clips.fitted, quick=True))
        _report(result, clips.description, paths, as_json)


def _require_optuna() -> None:
    with importing("optuna", "aerozoo tune", "pip install 'aerozoo[tune]'"):
        import optuna  # noqa: F401


@contextmanager
def _result_files(
    out: Path | None, overwrite: bool, inputs: Sequence[Path | None], settings: dict[str, Any]
) -> "Iterator[ResultFiles | None]":
    """The folder is locked throughout, so that a long search cannot fail at its end."""
    from zoo.io.result_folder import Output
    from zoo.training.tuning.report import FILES

    if out is None:
        yield None
        return
    with Output(out, "tune", FILES, overwrite, [one for one in inputs if one]).open(
        settings=settings
    ) as paths:
        yield paths


def _report(result: "TuningResult", holdout: str, paths: "ResultFiles | None", as_json: bool) -> None:
    from zoo.cli.tables import print_table
    from zoo.training.tuning.report import HEADINGS, summary, write_report
    from zoo.training.tuning.space import value_text

    notices.print_devices()
    name = HEADINGS[result.metric]
    if not result.best:
        notices.warn(f"no trial has a higher {name} than the initial settings")
    elif result.gain <= 0:
        notices.warn(f"the tuned settings do not raise {name} on the held-out clips; keep the initial ones")
    if paths:
        write_report(result, holdout, paths)
    scores = summary(result, holdout)
    if as_json:
        print(json.dumps(scores, indent=2, default=str))
        return
    if result.best:
        changes = [[key, *map(value_text, pair.values())] for key, pair in scores["settings"].items()]
        print_table(["Setting", "Initial", "Tuned"], changes)
    rows = [
        [f"{part}, {settings}", *(f"{value:.3f}" for value in values.values())]
        for part, both in (("Fitted", result.fitted), ("Held out", result.held_out))
        for settings, values in both.items()
    ]
    print_table(["Clips, settings", *(HEADINGS[key] for key in result.fitted["initial"])], rows)
    print(f"Held out: {holdout}. {name} there changes by {result.gain:+.3f}.")
    if result.best:
        print(f"Overrides: {shlex.join(scores['overrides'])}")
