"""`aerozoo eval sot`."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zoo import notices
from zoo.cli.options import EpisodeProtocol, Json, Names, Overwrite, PlotFolder, SotTruth, VisibleOnly

if TYPE_CHECKING:
    from zoo.cli.entries import Entry
    from zoo.evaluation.sot import SotReport
    from zoo.io.result_folder import Output
    from zoo.tracking.single.base import Follower

_HEADINGS = ("Sequence", "AUC", "Precision", "AP", "Mean overlap", "Failure rate", "Frames")
_LONG_TERM = (
    "Long term",
    "Precision",
    "Recall",
    "F-score",
    "False presence",
    "Frames to reacquire",
    "Reacquired",
)
_TRUST = {
    "wrong_subject_rate": "Wrong subject",
    "followed_while_absent": "Followed while absent",
    "calibration_error": "Calibration error",
}
_PLOTS = ("success", "precision")


def sot(
    truth: SotTruth,
    results: Annotated[
        list[str],
        typer.Argument(
            help="Boxes files, or folders of NAME.txt or NAME/boxes.txt; or overrides to run, such as "
            "tracker=mamba,kcf loop=none."
        ),
    ],
    visible_only: VisibleOnly = False,
    protocol: EpisodeProtocol = None,
    names: Names = None,
    as_json: Json = False,
    out: PlotFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """Score single-object trackers: success, precision, long-term scores and wrong subjects.

    Several results or runs give one table and one plot, with bootstrap intervals over the sequences.
    """
    from zoo.cli import comparison
    from zoo.cli.entries import entries
    from zoo.evaluation.sot import evaluate_sot

    def run(entry: "Entry") -> "tuple[SotReport, float | None]":
        from zoo.pipelines.scoring import follow_jobs, score_follower

        follow_jobs(truth, protocol)  # bad labels are refused before any model is loaded
        follower, settings = _build(entry)
        scored = score_follower(
            follower, truth, entry.path, visible_only, protocol, overwrite, settings=settings
        )
        return scored.report, scored.fps

    listed = entries(results, names or [], out)
    single = ["scores.json", *(f"{kind}.png" for kind in _PLOTS)]
    files = comparison.comparison_files("success") if len(listed) > 1 else single
    output = comparison.eval_output(out, files, overwrite, truth, listed)
    reports, speeds = comparison.score_entries(
        listed, lambda path: evaluate_sot(truth, path, visible_only, protocol), _build, run
    )
    if any(entry.overrides for entry in listed):
        notices.print_devices()
    report = reports[listed[0].name]
    settings = {"protocol": report.protocol} | comparison.run_settings(listed)
    if len(listed) > 1:
        from zoo.evaluation.comparison import compare_sot
        from zoo.viz.comparison_plots import plot_sot

        comparison.report_comparison(compare_sot(reports, speeds), plot_sot, output, as_json, settings)
        return
    text = json.dumps(report.scores(), indent=2)
    if output:
        _write(report, text, output, settings)
    if as_json:
        print(text)
    else:
        _print_tables(report)


def _build(entry: "Entry") -> "tuple[Follower, Any]":
    """An entry's follower, and its resolved settings."""
    from zoo.api.follower import build_follower, follow_config
    from zoo.config import resolved

    config = follow_config(entry.overrides)
    return build_follower(config), resolved(config)


def _write(report: "SotReport", text: str, output: "Output", settings: dict[str, Any]) -> None:
    from zoo.viz.sot_plots import plot_curves, plot_reliability

    calibrated = report.scores()["calibration_error"] is not None
    output = replace(output, names=[*output.names, *["reliability.png"] * calibrated])
    with output.open(settings=settings) as paths:
        paths["scores.json"].write_text(text + "\n", "utf-8")
        for kind in _PLOTS:
            plot_curves(report, kind, paths[f"{kind}.png"])
        if calibrated:
            plot_reliability(report, paths["reliability.png"])


def _print_tables(report: "SotReport") -> None:
    from zoo.cli.tables import print_table
    from zoo.evaluation.sot import PROTOCOLS

    scores = report.scores()
    attributes = [(f"  {name} ({curves.sequences})", curves) for name, curves in report.attributes.items()]
    rows = []
    for name, curves in (*report.sequences.items(), ("Mean", report.total), *attributes):
        *fractions, frames = curves.scores().values()
        rows.append((name, *(f"{value:.3f}" for value in fractions), str(frames)))
    print_table(_HEADINGS, rows)
    print(f"Protocol {report.protocol}: {PROTOCOLS[report.protocol]}.")
    print_table(_LONG_TERM, [_long_term(*row) for row in (*scores["sequences"].items(), ("Mean", scores))])
    pooled = (*scores["sequences"].items(), ("All frames", scores))
    print_table(
        ("While tracking", *_TRUST.values()),
        [[name, *(_cell(one[key]) for key in _TRUST)] for name, one in pooled],
    )


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _long_term(name: str, scores: dict[str, Any]) -> list[str]:
    fractions = (
        scores[key] for key in ("tracking_precision", "tracking_recall", "f_score", "false_presence")
    )
    row = [name, *map(_cell, fractions)]
    if not scores["returns"]:
        return [*row, "-", "-"]
    return [*row, f"{scores['frames_to_reacquire']:.1f}", f"{scores['reacquired']} of {scores['returns']}"]
