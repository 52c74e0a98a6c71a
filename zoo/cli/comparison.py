"""What `eval sot` and `eval mot` do with several trackers."""

import itertools
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from zoo import notices
from zoo.cli.entries import Entry
from zoo.cli.tables import print_table
from zoo.evaluation.comparison import Report, ScoreTable
from zoo.evaluation.table_formats import FORMATS, cells
from zoo.io.result_folder import Output

Run = Callable[[Entry], tuple[Report, float | None]]
"""Runs an entry, and gives its report and its FPS."""


def score_entries(
    entries: Sequence[Entry],
    score: Callable[[Path], Report],
    check: Callable[[Entry], object],
    run: Run[Report],
) -> tuple[dict[str, Report], dict[str, float]]:
    """Each entry's report, and each run's FPS. Bad results and settings are refused before the first run."""
    runs, speeds = [entry for entry in entries if entry.overrides], {}
    reports = {entry.name: score(entry.path) for entry in entries if entry.path and not entry.overrides}
    for entry in runs[1:]:
        check(entry)
    for number, entry in enumerate(runs, 1):
        reports[entry.name], fps = run(entry)
        if len(runs) > 1:
            print(f"Finished run {number} of {len(runs)}: {entry.name}", file=sys.stderr)
        if fps:
            speeds[entry.name] = fps
    for first, second in itertools.combinations(runs, 2):
        if reports[first.name].scores() == reports[second.name].scores():
            notices.warn(f"{first.name} and {second.name} score alike; their difference may have no effect")
            break
    return reports, speeds


def comparison_files(plot: str) -> list[str]:
    """The files of a comparison whose figure is named `plot`."""
    return ["scores.json", *FORMATS, f"{plot}.png", f"{plot}.pdf"]


def eval_output(
    out: Path | None, files: Sequence[str], overwrite: bool, truth: Path, entries: Sequence[Entry]
) -> Output | None:
    """The result folder, if there is one. It is checked now, so that a long run cannot fail at its end."""
    if out is None:
        return None
    inputs = [truth, *(entry.path for entry in entries if entry.path and not entry.overrides)]
    output = Output(out, "eval", files, overwrite, inputs)
    output.check()
    return output


def report_comparison(
    table: ScoreTable[Report],
    plot: Callable[[ScoreTable[Report], Iterable[Path]], None],
    output: Output | None,
    as_json: bool,
    settings: dict[str, Any],
) -> None:
    """Write `comparison_files`, and print the table."""
    text = json.dumps(table.scores(), indent=2)
    if output:
        with output.open(settings=settings) as paths:
            paths["scores.json"].write_text(text + "\n", "utf-8")
            for name, render in FORMATS.items():
                paths[name].write_text(render(table), "utf-8")
            plot(table, [paths[name] for name in output.names if name.endswith((".png", ".pdf"))])
    if as_json:
        print(text)
    else:
        headings, *rows = cells(table)
        print_table(headings, rows)
        print(table.caption)


def run_settings(entries: Sequence[Entry]) -> dict[str, Any]:
    """For `run.json`: the overrides of each entry that was run."""
    runs = {entry.name: list(entry.overrides) for entry in entries if entry.overrides}
    return {"runs": runs} if runs else {}
