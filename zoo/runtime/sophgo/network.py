"""A bmodel export as a network. Its metadata is in its `report.json`."""

import json
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from zoo import notices
from zoo.cache import sha256
from zoo.errors import InputError, file_errors
from zoo.hub.checkpoints import ModelInfo
from zoo.runtime import export_metadata
from zoo.runtime.devices import SOPHGO, device_index, split
from zoo.runtime.sophgo.engines import Engine, in_order, in_simulator, on_board


class BmodelNetwork:
    """`path` is an export's `model.bmodel`, and `start` opens each of its graphs' files."""

    def __init__(self, path: Path, task: str | None, start: Callable[[Path], Engine], device: str) -> None:
        self.device = f"{device} (Sophgo)"
        if path.stem != "model":
            raise InputError(f"{path}: name an export's folder, or its model.bmodel")
        manifest = path.with_name("report.json")
        try:
            report = json.loads(manifest.read_bytes())
            self.settings: dict[str, Any] = report["settings"]
            self._files = {Path(name).stem: file for name, file in report["files"].items()}
            digests = {name: file["sha256"] for name, file in self._files.items()}
            description = report["description"]
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path}: needs the report.json of its export beside it") from None
        ModelInfo.from_metadata(description, manifest).require(task, path)
        self.metadata = export_metadata.from_report(report, manifest)
        self._engines = {}
        for name, digest in digests.items():
            file = path.with_name(f"{name}.bmodel")
            with file_errors():
                if sha256(file) != digest:
                    raise InputError(f"{file}: is not the file that {manifest.name} describes")
            self._engines[name] = start(file)

    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs of the graph named `graph`. A bmodel takes a batch one image at a time."""
        file, rows = self._files[graph], []
        for row in range(len(inputs[0])):
            pairs = zip(file["inputs"], inputs, strict=True)
            feed = {name: np.ascontiguousarray(batch[row : row + 1], np.float32) for name, batch in pairs}
            rows.append(in_order(self._engines[graph](feed), file["outputs"]))
        return [np.concatenate(parts) for parts in zip(*rows, strict=True)]


def open_bmodel(path: Path, task: str | None, device: str) -> BmodelNetwork:
    """`auto` is the board where Sophgo's runtime is installed, and else the simulator."""
    kind = split(device)[0]
    if kind not in ("auto", *SOPHGO):
        raise InputError(f"{path}: cannot run on device={device}; choose from auto, {', '.join(SOPHGO)}")
    if kind == "tpu" or (kind == "auto" and find_spec("sophon")):
        return BmodelNetwork(
            path, task, lambda file: on_board(file, device_index(device)), f"tpu:{device_index(device)}"
        )
    network = BmodelNetwork(path, task, in_simulator, "simulator")
    if kind == "auto":
        notices.fallback(
            f"{path} runs in the simulator, at seconds a frame: Sophgo's sophon-sail is not installed"
        )
    return network
