"""`aerozoo eval mot`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zoo.cli.options import Json, Overwrite, PlotFolder

if TYPE_CHECKING:
    from zoo.evaluation.mot import MotReport

_PERCENT = {"hota": "HOTA", "deta": "DetA", "assa": "AssA", "mota": "MOTA", "motp": "MOTP", "idf1": "IDF1"}
_COUNTS = {"mt": "MT", "ml": "ML", "fp": "FP", "fn": "FN", "frag": "Frag", "idsw": "IDSW"}


def mot(
    truth: Annotated[Path, typer.Argument(help="A label file, a sequence folder, or a folder of either.")],
    results: Annotated[
        Path, typer.Argument(help="A tracks file, or a folder of NAME.txt or NAME/tracks.txt.")
    ],
    protocol: Annotated[
        str, typer.Option(help="auto, plain, mot17, mot20, mdmt, uavdt or visdrone.")
    ] = "auto",
    per_class: Annotated[bool, typer.Option("--per-class", help="Also score each class separately.")] = False,
    as_json: Json = False,
    out: PlotFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """Score multi-object tracks: HOTA, CLEAR MOT and IDF1, for each sequence and in total."""
    from zoo.evaluation.mot import evaluate_mot

    report = evaluate_mot(truth, results, protocol, per_class)
    text = json.dumps(report.scores(), indent=2)
    if out is not None:
        from zoo.io.result_folder import Output
        from zoo.viz.mot_plots import plot_hota, plot_sequences

        names = ("scores.json", "hota.png", "sequences.png")
        output = Output(out, "eval", names, overwrite, [truth, results])
        with output.open(settings={"protocol": protocol, "per_class": per_class}) as paths:
            paths["scores.json"].write_text(text + "\n", "utf-8")
            plot_hota(report, paths["hota.png"])
            plot_sequences(report, paths["sequences.png"])
    if as_json:
        print(text)
    else:
        _print_table(report)


def _print_table(report: "MotReport") -> None:
    from zoo.cli.tables import print_table
    from zoo.datasets.mot.labels import PROTOCOLS

    classes = ((f"class {name}", counts) for name, counts in report.classes.items())
    rows = []
    for name, counts in (*report.sequences.items(), ("Total", report.total), *classes):
        scores = counts.scores()
        rows.append([name, *(f"{100 * scores[k]:.1f}" for k in _PERCENT), *(str(scores[k]) for k in _COUNTS)])
    print_table(["Sequence", *(_PERCENT | _COUNTS).values()], rows)
    for used in sorted(set(report.protocols.values())):
        print(f"Protocol {used}: {PROTOCOLS[used]}.")
    pooled = "Classes are pooled in the sequences and the total. "
    print(f"{'' if 'visdrone' in report.protocols.values() else pooled}HOTA to IDF1 are percentages.")
