"""`aerozoo eval detect`."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from zoo import notices
from zoo.cli.options import Json, Overwrite, PlotFolder
from zoo.errors import InputError

_HEADINGS = {"ap50": "AP50", "ap75": "AP75", "ap": "AP", "recall50": "Recall50"}


def detect(
    truth: Annotated[Path, typer.Argument(help="A label file, or a split's folder.")],
    results: Annotated[
        list[str],
        typer.Argument(
            help="A detections file, or a folder of NAME.txt or NAME/detections.txt; or a detector to run, "
            "as detector=yolox and its overrides."
        ),
    ],
    per_class: Annotated[bool, typer.Option("--per-class", help="Also score each class separately.")] = False,
    names: Annotated[
        str | None, typer.Option(help="What the results' classes 0, 1, ... are called: drone,bird.")
    ] = None,
    every: Annotated[int, typer.Option(help="Score one frame in this many.")] = 1,
    layout: Annotated[
        str, typer.Option(help="auto, video_csv, mot, mdmt, visdrone, uavdt, coco, yolo or cvat.")
    ] = "auto",
    as_json: Json = False,
    out: PlotFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """Score detections: COCO's average precision, for each sequence and in total."""
    from zoo.api.detector import detector
    from zoo.evaluation.detection import evaluate_detections
    from zoo.io.result_folder import Output
    from zoo.viz.detection_plots import plot_precision

    run = all("=" in argument and not Path(argument).exists() for argument in results)
    if not run and len(results) > 1:
        raise InputError(f"RESULTS is one file or folder, or detector settings, not {' '.join(results)}")
    listed = None if names is None else [name.strip() for name in names.split(",")]
    with ExitStack() as stack:
        # The folder is locked first, so that a long run cannot fail at the end for an existing result.
        files = ("scores.json", "precision.png")
        inputs = [truth] if run else [truth, Path(results[0])]
        settings = {"overrides": results if run else [], "names": listed, "every": every, "layout": layout}
        output = Output(out, "eval", files, overwrite, inputs) if out else None
        paths = stack.enter_context(output.open(settings=settings)) if output else None
        source = detector(*results) if run else results[0]
        report = evaluate_detections(truth, source, per_class, listed, every, layout)
        text = json.dumps(report.scores(), indent=2)
        if paths:
            paths["scores.json"].write_text(text + "\n", "utf-8")
            plot_precision(report, paths["precision.png"])
    notices.print_devices()
    if as_json:
        print(text)
    else:
        _print_table(report.scores())


def _print_table(report: dict[str, Any]) -> None:
    from zoo.cli.tables import print_table

    rows = [*report["sequences"].items(), ("Total", report)]
    if "classes" in report:
        rows += [(f"class {name}", scores) for name, scores in report["classes"].items()]
        rows.append(("Mean of classes", report["class_mean"]))
    print_table(
        ["Sequence", *_HEADINGS.values()],
        [[name, *("-" if s[k] is None else f"{100 * s[k]:.1f}" for k in _HEADINGS)] for name, s in rows],
    )
    print(f"Protocol: {report['protocol']}.")
    print("Classes are pooled in the sequences and the total. Scores are percentages.")
