"""An export's folder: a file for each graph, and `report.json`."""

import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from zoo.cache import sha256
from zoo.export.preprocessing import preprocessing
from zoo.io.result_folder import Output
from zoo.progress import progress
from zoo.runtime.reference import OPSET, TOLERANCES, ReferenceModel

REPORT = "report.json"
Report = dict[str, Any]
Write = Callable[[str, Path], dict[str, float]]
"""Writes the named graph at the path, checks it, and returns its outputs' errors."""


def write_export(
    original: ReferenceModel, out: str | Path, overwrite: bool, head: Report, write: Write
) -> Report:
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
    names = [f"{graph}.{head['format']}" for graph in original.graphs]
    output = Output(Path(out), "export", [*names, REPORT], overwrite)
    with output.open(checkpoint_sha256=original.digest, settings=head) as paths:
        for graph in progress(original.graphs, "Exporting"):
            name, feed = f"{graph}.{head['format']}", original.trials[0][graph]
            errors = write(graph, paths[name])
            report["files"][name] = {
                "bytes": paths[name].stat().st_size,
                "sha256": sha256(paths[name]),
                "inputs": {key: list(feed[key].shape) for key in original.graphs[graph].inputs},
                "outputs": {key: list(value.shape) for key, value in original.answer(graph, feed).items()},
                "errors": errors,
            }
        paths[REPORT].write_text(json.dumps(report, indent=2) + "\n", "utf-8")
    return report
