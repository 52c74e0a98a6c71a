"""The trackers that `eval sot` and `eval mot` score: results on disk, and overrides to run."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from zoo.cli.options import is_override
from zoo.errors import InputError
from zoo.evaluation.table_formats import one_line
from zoo.io.names import distinct

RUNS = "results"
"""The folder, in `--out`, that keeps the results of the runs."""
_NAMED_BY_VALUE = ("tracker", "association", "tracker.weights", "association.weights")
_RESULT_FILES = ("boxes.txt", "tracks.txt")


@dataclass(frozen=True)
class Entry:
    """The results in `path`; or, with `overrides`, a run that writes there, or to a temporary folder."""

    name: str
    path: Path | None
    overrides: tuple[str, ...] = ()


def entries(arguments: Sequence[str], names: Sequence[str], out: Path | None) -> list[Entry]:
    """The results among `arguments`, then a run for each combination of the overrides among them."""
    overrides = [one for one in arguments if is_override(one)]
    paths = [Path(one) for one in arguments if one not in overrides]
    found = [Entry(name, path) for name, path in zip(_path_names(paths), paths, strict=True)]
    if overrides:
        from zoo.api.sweeps import sweep_points

        for point in sweep_points(overrides):
            found.append(Entry(_run_name(point.swept or point.overrides), None, point.overrides))
    if names and len(names) != len(found):
        raise InputError(f"--name is given {len(names)} times, and there are {len(found)} results and runs")
    if names and len(found) == 1 and not (overrides and out):
        raise InputError("--name has no effect on a single result")
    if len({one_line(name).strip() for name in names} - {""}) < len(names):
        raise InputError("each --name must be different, and not empty")
    labels = distinct([one_line(name).strip() for name in names or [one.name for one in found]], " ({})")
    folders = distinct([re.sub(r"[^\w.=-]+", "_", one)[-60:].strip("._") or "run" for one in labels], "_{}")
    return [
        replace(entry, name=label, path=_run_folder(out, folder, paths) if entry.overrides else entry.path)
        for entry, label, folder in zip(found, labels, folders, strict=True)
    ]


def _path_names(paths: Sequence[Path]) -> list[str]:
    """What is left of each path without the end that all share, cut to the fewest parts that differ."""
    full = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (a link keeps its own name)
    parts = [list((one.parent if one.name in _RESULT_FILES else one).parts) for one in full]
    while len(set(map(tuple, parts))) > 1 and len({one[-1] for one in parts}) == 1:
        parts = [one[:-1] for one in parts]
    depth = 1
    while len({tuple(one[-depth:]) for one in parts}) < len(set(map(tuple, parts))):
        depth += 1
    return [re.sub(r"\.(txt|csv)$", "", Path(*one[-depth:]).as_posix()) for one in parts]


def _run_name(overrides: Sequence[str]) -> str:
    pairs = [override.lstrip("+").partition("=") for override in overrides]
    return " ".join(
        value.strip("'") if key in _NAMED_BY_VALUE else f"{key}={value}" for key, _, value in pairs
    )


def _run_folder(out: Path | None, name: str, inputs: Sequence[Path]) -> Path | None:
    if out is None:
        return None
    for path in inputs:
        if path.resolve().is_relative_to((out / RUNS / name).resolve()):
            raise InputError(f"{path} is an input and would be replaced; choose another output folder")
    return out / RUNS / name
