"""An export's folder: a file for each graph, and `report.json`."""

import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from zoo.cache import sha256
from zoo.io.result_folder import Output
from zoo.progress import progress
from zoo.runtime.reference import OPSET, TOLERANCES, ReferenceModel

REPORT = "report.json"
Report = dict[str, Any]
Write = Callable[[str, Path], dict[str, float]]
"""Writes the named graph at the path, checks it, and returns its outputs' errors."""


def write_export(
    reference: ReferenceModel, out: str | Path, overwrite: bool, header: Report, write: Write
) -> Report:
    """Write every graph, or nothing. `header` has the report's `format`, `precision` and `versions`."""
    versions = {name: version(name) for name in ("aerozoo", "torch", "onnx")} | header["versions"]
    report: Report = header | {
        "opset": OPSET,
        "checkpoint_sha256": reference.digest,
        "description": reference.info.to_metadata(),
        "settings": reference.settings,
        "metadata": reference.metadata.to_dict(),
        "preprocessing": reference.metadata.preprocessing_summary(),
        "tolerance": TOLERANCES[header["precision"]],
        "versions": versions,
        "files": {},
    }
    names = [f"{graph}.{header['format']}" for graph in reference.graphs]
    output = Output(Path(out), "export", [*names, REPORT], overwrite)
    with output.open(checkpoint_sha256=reference.digest, settings=header) as paths:
        for graph in progress(reference.graphs, "Exporting"):
            name, feed = f"{graph}.{header['format']}", reference.check_inputs[0][graph]
            errors = write(graph, paths[name])
            report["files"][name] = {
                "bytes": paths[name].stat().st_size,
                "sha256": sha256(paths[name]),
                "inputs": {key: list(feed[key].shape) for key in reference.graphs[graph].inputs},
                "outputs": {
                    key: list(value.shape) for key, value in reference.graphs[graph].run(feed).items()
                },
                "errors": errors,
            }
        paths[REPORT].write_text(json.dumps(report, indent=2) + "\n", "utf-8")
    return report
