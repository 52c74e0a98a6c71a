"""An export's folder: a file for each graph, and `report.json`."""

import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from zoo.export.preprocessing import preprocessing
from zoo.io.cache import sha256
from zoo.io.output import result_files
from zoo.progress import progress
from zoo.runtime import EXPORTS
from zoo.runtime.original import OPSET, TOLERANCES, Original

REPORT = "report.json"
Report = dict[str, Any]
Write = Callable[[str, Path], dict[str, float]]
"""Writes the named graph at the path, checks it, and returns its outputs' errors."""


def write_export(original: Original, out: str | Path, overwrite: bool, head: Report, write: Write) -> Report:
    """Write every graph, or nothing. `head` begins the report, with `format`, `precision` and `versions`."""
    versions = {name: version(name) for name in ("aerozoo", "torch", "onnx")} | head["versions"]
    report: Report = head | {
        "opset": OPSET,
        "checkpoint_sha256": original.digest,
        "description": original.info.to_metadata(),
        "settings": original.settings,
        "preprocessing": preprocessing(original.info.task),
        "tolerance": TOLERANCES[head["precision"]],
        "versions": versions,
        "files": {},
    }
    # Both formats' names, since one report cannot describe two exports.
    names = [f"{graph}{suffix}" for graph in original.graphs for suffix in EXPORTS]
    with result_files(out, [*names, REPORT], overwrite) as paths:
        try:
            for graph in progress(original.graphs, "Exporting"):
                name, feed = f"{graph}.{head['format']}", original.trials[0][graph]
                errors = write(graph, paths[name])
                report["files"][name] = {
                    "bytes": paths[name].stat().st_size,
                    "sha256": sha256(paths[name]),
                    "inputs": {key: list(feed[key].shape) for key in original.graphs[graph].inputs},
                    "outputs": {
                        key: list(value.shape) for key, value in original.answer(graph, feed).items()
                    },
                    "errors": errors,
                }
        except BaseException:
            for path in paths.values():
                path.unlink(missing_ok=True)
            raise
        paths[REPORT].write_text(json.dumps(report, indent=2) + "\n", "utf-8")
    return report
