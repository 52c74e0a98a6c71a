"""A network on ONNX Runtime. No torch is imported."""

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from zoo import notices
from zoo.errors import InputError, first_line
from zoo.hub.checkpoints import ModelInfo
from zoo.models.metadata import InputSpec
from zoo.runtime import devices, export_metadata
from zoo.runtime.devices import split
from zoo.runtime.providers import CPU, CUDA, TENSORRT, Providers, install_hint, providers
from zoo.runtime.remote import runtime_for

if TYPE_CHECKING:
    from zoo.runtime.tensorrt import EnginePlan

_SPLIT_GRAPH = "no associated shape profile"
"""In the provider's error when it can run only parts of a graph, whose inputs no profile names."""


class Session:
    """One ONNX graph on `device`. Any other device that it ends up on is reported as a fallback."""

    def __init__(self, path: Path, device: str, edited: bytes | None) -> None:
        self._path, self._requested, self._runtime = path, device, runtime_for(device)
        self._model, self._providers = edited or str(path), providers(device, path)
        self._plan: EnginePlan | None = None
        try:
            if edited is None and next(iter(self._providers)) == CPU:
                self._model = _for_cpu(path)
            self._session = self._on_tensorrt() if TENSORRT in self._providers else self._start()
        except InputError:
            raise
        except Exception as error:  # ONNX Runtime's exceptions share no other base
            raise InputError(f"{path}: not an ONNX model that can run ({first_line(error)[-120:]})") from None
        self.inputs: list[Any] = self._session.get_inputs()
        self.properties: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        used, which = self._session.get_providers()[0], split(device)[1]
        kind = used.removesuffix("ExecutionProvider").lower()
        self.device = f"{kind}{f':{which}' if which and used != CPU else ''} (ONNX Runtime)"

    def run(self, outputs: None, feed: dict[str, np.ndarray]) -> list[np.ndarray]:
        """All of the graph's outputs."""
        session = self._session if self._plan is None or self._plan.covers(feed) else self._outside_profile
        return list(session.run(outputs, feed))

    def _start(self, chosen: Providers | None = None, optimise: bool = True) -> Any:
        chosen, kind = chosen or self._providers, split(self._requested)[0]
        wanted, session, cause = next(iter(chosen)), None, ""
        try:
            # OpenVINO does better on a graph that nothing has fused.
            session = self._runtime.start(self._model, chosen, optimise and kind != "openvino")
        except Exception as error:
            if wanted == CPU or isinstance(error, InputError) or _SPLIT_GRAPH in str(error):
                raise
            cause = first_line(error)[-200:]
        # ONNX Runtime drops a provider whose libraries are missing, and lets the next one do its work.
        if session is None or wanted not in session.get_providers():
            session = session or self._runtime.start(self._model, {CPU: {}}, True)  # or the file is at fault
            cause = cause or (self._runtime.preload() if CUDA in chosen else "")
            failure = f"could not start its {wanted}" + (f" ({cause})" if cause else "")
            if kind != "auto":
                raise InputError(f"device={self._requested}: ONNX Runtime {failure}")
            notices.fallback(f"ONNX models run on the CPU: ONNX Runtime {failure}")
        elif kind == "auto" and wanted == CPU and devices.has_gpu():
            notices.fallback(
                f"ONNX models run on the CPU: the GPU {install_hint('onnxruntime-gpu', self._requested)}"
            )
        return session

    def _on_tensorrt(self) -> Any:
        from zoo.runtime.tensorrt import EnginePlan

        serialised = self._model if isinstance(self._model, bytes) else self._path.read_bytes()
        plan = EnginePlan.of(serialised, self._path)
        if not plan.symmetric:
            return self._on_cuda("its INT8 is asymmetric, which TensorRT rejects; export it again")
        options = self._providers[TENSORRT] | plan.options(self._runtime.version())
        try:
            # ONNX Runtime's own passes over Q/DQ pairs leave forms that TensorRT does not read.
            session = self._start(self._providers | {TENSORRT: options}, optimise=not plan.int8)
        except Exception as error:
            if _SPLIT_GRAPH not in str(error):
                raise
            return self._on_cuda("TensorRT takes only parts of it, whose engines would be rebuilt as it runs")
        # The file may be a temporary one, and an input outside the profile needs it later.
        self._plan, self._model = plan, serialised
        return session

    @cached_property
    def _outside_profile(self) -> Any:
        return self._on_cuda("for inputs outside the shapes that its TensorRT engine was built for")

    def _on_cuda(self, reason: str) -> Any:
        session = self._start({name: self._providers[name] for name in (CUDA, CPU)})
        notices.fallback(f"{self._path} runs on CUDA's provider: {reason}")
        return session


def _for_cpu(path: Path) -> str | bytes:
    if b"QuantizeLinear" not in (serialised := path.read_bytes()):
        return str(path)
    from zoo.runtime.int8 import for_cpu

    changed = for_cpu(serialised)
    return str(path) if changed is serialised else changed


def _input_spec(node: Any) -> InputSpec:
    dtype = node.type.removeprefix("tensor(").removesuffix(")")
    return InputSpec(
        node.name, tuple(node.shape), {"float": "float32", "double": "float64"}.get(dtype, dtype)
    )


def open_session(path: Path, device: str = "cpu", edited: bytes | None = None) -> Session:
    """Any ONNX file. `edited` is a model to open as it is, in the place of the file's own."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return Session(path, device, edited)


class OnnxNetwork:
    """An export of this zoo: `path` is its `model.onnx`, and its other graphs lie beside that."""

    def __init__(self, path: Path, task: str | None = None, device: str = "auto") -> None:
        sessions = {"model": open_session(path, device)}
        properties = sessions["model"].properties
        ModelInfo.from_metadata(properties, path).require(task, path)
        if properties["graph"] != "model":
            raise InputError(f"{path}: is the {properties['graph']} graph of an export; name its model.onnx")
        for name in set(json.loads(properties["graphs"])) - {"model"}:
            other = path.with_name(f"{name}.onnx")
            sessions[name] = open_session(other, device)
            if sessions[name].properties.get("weights") != properties["weights"]:
                raise InputError(f"{other}: is not from the same export as {path.name}")
        self.settings: dict[str, Any] = json.loads(properties["settings"])
        specs = {name: tuple(map(_input_spec, one.inputs)) for name, one in sessions.items()}
        self.metadata = export_metadata.from_onnx(properties, path, specs)
        self.device = sessions["model"].device
        self._sessions = sessions
        self._inputs = {name: [node.name for node in one.inputs] for name, one in sessions.items()}

    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs of the graph named `graph`."""
        return self._sessions[graph].run(None, dict(zip(self._inputs[graph], inputs, strict=True)))
