"""A network on ONNX Runtime. No torch is imported."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from zoo.errors import InputError, first_line
from zoo.io.checkpoints import ModelInfo


def open_session(
    path: Path, threads: int | None = None, edited: bytes | None = None
) -> onnxruntime.InferenceSession:
    """Any ONNX file, on `threads` CPU threads; by default, the cores that this process may use.

    `edited` is a model to open in the place of the file's own.
    """
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    options = onnxruntime.SessionOptions()
    # ONNX Runtime's own default counts the machine's cores, and not the ones that a container allows.
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    options.intra_op_num_threads = allowed if threads is None else threads
    options.log_severity_level = 4
    # Threads that spin after a run would take the cores from the next network.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(edited or str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's exceptions share no other base
        raise InputError(f"{path}: not an ONNX model that can run ({first_line(error)[-120:]})") from None


class Sessions:
    """A network's graphs, each in a session of its own."""

    def __init__(self, sessions: dict[str, onnxruntime.InferenceSession], settings: dict[str, Any]) -> None:
        self._sessions, self.settings = sessions, settings

    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs of the graph named `graph`."""
        session = self._sessions[graph]
        feed = {node.name: array for node, array in zip(session.get_inputs(), inputs, strict=True)}
        return list(session.run(None, feed))


class OnnxNetwork(Sessions):
    """An export of this zoo: `path` is its `model.onnx`, and its other graphs lie beside that."""

    def __init__(self, path: Path, task: str | None = None, threads: int | None = None) -> None:
        sessions = {"model": open_session(path, threads)}
        metadata = sessions["model"].get_modelmeta().custom_metadata_map
        ModelInfo.from_metadata(metadata, path).require(task, path)
        if metadata["graph"] != "model":
            raise InputError(f"{path}: is the {metadata['graph']} graph of an export; name its model.onnx")
        for name in set(json.loads(metadata["graphs"])) - {"model"}:
            other = path.with_name(f"{name}.onnx")
            sessions[name] = open_session(other, threads)
            if sessions[name].get_modelmeta().custom_metadata_map.get("weights") != metadata["weights"]:
                raise InputError(f"{other}: is not from the same export as {path.name}")
        super().__init__(sessions, json.loads(metadata["settings"]))
