"""`aerozoo eval sot`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from zoo.cli.options import EpisodeProtocol, Json, Overwrite, PlotFolder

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
    truth: Annotated[Path, typer.Argument(help="A label file, a sequence folder or a data set.")],
    results: Annotated[Path, typer.Argument(help="A boxes file, or a folder of NAME.txt or NAME/boxes.txt.")],
    visible_only: Annotated[
        bool, typer.Option("--visible-only", help="Score only the frames that show the subject.")
    ] = False,
    protocol: EpisodeProtocol = None,
    as_json: Json = False,
    out: PlotFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """Score single-object results: success, precision, long-term scores and wrong subjects."""
    from zoo.cli.tables import print_table
    from zoo.evaluation.sot import PROTOCOLS, evaluate_sot

    report = evaluate_sot(truth, results, visible_only, protocol)
    scores = report.scores()
    text = json.dumps(scores, indent=2)
    if out is not None:
        from zoo.io.result_folder import Output
        from zoo.viz.sot_plots import plot_curves, plot_reliability

        names = ["scores.json", *(f"{kind}.png" for kind in _PLOTS)]
        names += ["reliability.png"] * (scores["calibration_error"] is not None)
        output = Output(out, "eval", names, overwrite, [truth, results])
        with output.open(settings={"protocol": report.protocol}) as paths:
            paths["scores.json"].write_text(text + "\n", "utf-8")
            for kind in _PLOTS:
                plot_curves(report, kind, paths[f"{kind}.png"])
            if "reliability.png" in names:
                plot_reliability(report, paths["reliability.png"])
    if as_json:
        print(text)
        return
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
