"""A network on ONNX Runtime. No torch is imported."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from zoo.errors import InputError, first_line
from zoo.io.checkpoints import ModelInfo
from zoo.runtime.devices import split
from zoo.runtime.providers import providers


def open_session(
    path: Path, device: str = "cpu", edited: bytes | None = None
) -> onnxruntime.InferenceSession:
    """Any ONNX file. `edited` is a model to open in the place of the file's own."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    options, chosen = onnxruntime.SessionOptions(), providers(device, path)
    # ONNX Runtime's own default counts the machine's cores, and not the ones that a container allows.
    options.intra_op_num_threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    options.log_severity_level = 4
    # Threads that spin after a run would take the cores from the next network.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if split(device)[0] == "openvino":  # it does better on a graph that nothing has fused
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(edited or str(path), options, list(chosen.items()))
    except Exception as error:  # ONNX Runtime's exceptions share no other base
        raise InputError(f"{path}: not an ONNX model that can run ({first_line(error)[-120:]})") from None
    # A provider that cannot start is dropped, and the next one does its work.
    if split(device)[0] != "auto" and (wanted := next(iter(chosen))) not in session.get_providers():
        raise InputError(f"device={device}: ONNX Runtime could not start its {wanted}")
    return session


class OnnxNetwork:
    """An export of this zoo: `path` is its `model.onnx`, and its other graphs lie beside that."""

    def __init__(self, path: Path, task: str | None = None, device: str = "auto") -> None:
        sessions = {"model": open_session(path, device)}
        metadata = sessions["model"].get_modelmeta().custom_metadata_map
        ModelInfo.from_metadata(metadata, path).require(task, path)
        if metadata["graph"] != "model":
            raise InputError(f"{path}: is the {metadata['graph']} graph of an export; name its model.onnx")
        for name in set(json.loads(metadata["graphs"])) - {"model"}:
            other = path.with_name(f"{name}.onnx")
            sessions[name] = open_session(other, device)
            if sessions[name].get_modelmeta().custom_metadata_map.get("weights") != metadata["weights"]:
                raise InputError(f"{other}: is not from the same export as {path.name}")
        self.settings: dict[str, Any] = json.loads(metadata["settings"])
        self._sessions = sessions
        self._inputs = {name: [node.name for node in one.get_inputs()] for name, one in sessions.items()}

    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs of the graph named `graph`."""
        return list(self._sessions[graph].run(None, dict(zip(self._inputs[graph], inputs, strict=True))))
