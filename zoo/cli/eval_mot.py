"""`aerozoo eval mot`."""

import json
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from zoo import notices
from zoo.cli.options import GivenDetections, Json, MotProtocol, MotTruth, Names, Overwrite, PlotFolder
from zoo.errors import InputError
from zoo.validation import check_choice

if TYPE_CHECKING:
    from zoo.api.replay import Replay
    from zoo.cli.entries import Entry
    from zoo.evaluation.mot import MotReport

_PERCENT = {"hota": "HOTA", "deta": "DetA", "assa": "AssA", "mota": "MOTA", "motp": "MOTP", "idf1": "IDF1"}
_COUNTS = {"mt": "MT", "ml": "ML", "fp": "FP", "fn": "FN", "frag": "Frag", "idsw": "IDSW"}


def mot(
    truth: MotTruth,
    results: Annotated[
        list[str],
        typer.Argument(
            help="Tracks files, or folders of NAME.txt or NAME/tracks.txt; or overrides to run, such as "
            "association=swarm,bytetrack."
        ),
    ],
    protocol: MotProtocol = "auto",
    per_class: Annotated[bool, typer.Option("--per-class", help="Also score each class separately.")] = False,
    detections: GivenDetections = None,
    names: Names = None,
    as_json: Json = False,
    out: PlotFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """Score multi-object trackers: HOTA, CLEAR MOT and IDF1, for each sequence and in total.

    Several results or runs give one table and one plot, with bootstrap intervals over the sequences.
    """
    from zoo.cli import comparison
    from zoo.cli.entries import entries
    from zoo.datasets.mot.labels import PROTOCOLS
    from zoo.evaluation.mot import evaluate_mot

    @cache
    def replay() -> "Replay":
        from zoo.api.replay import Replay

        made = Replay(truth, detections, overrides)
        for job in made.jobs:  # bad labels are refused before the first run
            job.labelled.labels(protocol)
        return made

    def check(entry: "Entry") -> None:
        replay().tracker(replay().config(entry.overrides))

    def run(entry: "Entry") -> "tuple[MotReport, float | None]":
        from zoo.config import resolved
        from zoo.pipelines.scoring import score_tracker

        config = replay().config(entry.overrides)
        tracker, jobs = replay().tracker(config), replay().detected(config)
        scored = score_tracker(
            tracker, truth, entry.path, jobs, protocol, per_class, overwrite, settings=resolved(config)
        )
        return scored.report, scored.fps

    check_choice("protocol", protocol, ["auto", *PROTOCOLS])
    listed = entries(results, names or [], out)
    overrides = [override for entry in listed for override in entry.overrides]
    if detections and not overrides:
        raise InputError("--detections has no effect on results; name what to run, as association=swarm")
    single = ["scores.json", "hota.png", "sequences.png"]
    files = comparison.comparison_files("hota") if len(listed) > 1 else single
    output = comparison.eval_output(out, files, overwrite, truth, listed)
    reports, speeds = comparison.score_entries(
        listed, lambda path: evaluate_mot(truth, path, protocol, per_class), check, run
    )
    settings = {"protocol": protocol, "per_class": per_class} | comparison.run_settings(listed)
    if overrides:
        notices.print_devices()
        settings["detections"] = replay().detections
    if len(listed) > 1:
        from zoo.evaluation.comparison import compare_mot
        from zoo.viz.comparison_plots import plot_mot

        comparison.report_comparison(compare_mot(reports, speeds), plot_mot, output, as_json, settings)
        return
    report = reports[listed[0].name]
    text = json.dumps(report.scores(), indent=2)
    if output:
        from zoo.viz.mot_plots import plot_hota, plot_sequences

        with output.open(settings=settings) as paths:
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
