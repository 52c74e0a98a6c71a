"""SAM 2.1's graphs on PyTorch, or converted once for ONNX Runtime. A cached conversion needs no torch."""

import hashlib
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from zoo import notices
from zoo.cache import cache_entry, sha256
from zoo.errors import InputError, first_line
from zoo.extras import importing
from zoo.hub.downloads import download_from_hub
from zoo.hub.registry import hub_revision
from zoo.runtime.conversion_cache import reopen, store
from zoo.runtime.devices import ONNX_ONLY, SOPHGO, has_cuda, split, torch_device
from zoo.runtime.onnx import open_session
from zoo.runtime.providers import CPU, providers
from zoo.validation import check_choice

if TYPE_CHECKING:
    from zoo.models.graphs import Graph

GRAPHS = ("encode", "prompt", "propagate", "memorise")
_CODE = ("models/sam2.py", "runtime/sam2.py", "runtime/dynamic_int8.py")
_FILES = ("config.json", "model.safetensors")


class TorchSam2:
    """The graphs of `zoo.models.sam2` on PyTorch, in 32-bit floats."""

    def __init__(self, weights: str, side: int, device: str) -> None:
        graphs = _load_graphs(weights, side)
        self._device = torch_device(device)
        self.device = f"{self._device} (PyTorch)"
        try:
            self._modules = {name: graph.module.eval().to(self._device) for name, graph in graphs.items()}
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"tracker=sam2 cannot run on device {device}: {first_line(error)}") from None

    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs of the graph named `graph`."""
        import torch

        with torch.inference_mode():
            outputs = self._modules[graph](*(torch.from_numpy(array).to(self._device) for array in inputs))
        return [output.cpu().numpy() for output in outputs]


class OnnxSam2:
    """The converted graphs in `folder`, on ONNX Runtime."""

    def __init__(self, folder: Path, device: str) -> None:
        self._sessions = {name: open_session(folder / f"{name}.onnx", device) for name in GRAPHS}
        self.device = self._sessions["encode"].device

    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs of the graph named `graph`."""
        session = self._sessions[graph]
        return session.run(None, {node.name: one for node, one in zip(session.inputs, inputs, strict=True)})


Sam2Network = TorchSam2 | OnnxSam2


def open_sam2(weights: str | Path, side: int, device: str, precision: str) -> Sam2Network:
    """SAM 2.1 for inputs of `side` pixels. `precision=auto` is `int8` on ONNX Runtime's CPU, else `f32`."""
    check_choice("tracker.precision", precision, ("auto", "f32", "int8"))
    weights, kind = str(weights), split(device)[0]
    if kind in SOPHGO:
        raise InputError(f"tracker=sam2 cannot run on device={device}")
    on_onnx = kind in ONNX_ONLY or (kind == "auto" and not has_cuda())
    has_int8 = on_onnx and next(iter(providers(device, Path(weights)))) == CPU
    if precision == "int8" and not has_int8:
        raise InputError("tracker.precision=int8 runs only on ONNX Runtime's CPU: set tracker.device=onnx")
    network = (
        _converted(weights, side, device, has_int8 and precision != "f32")
        if on_onnx
        else TorchSam2(weights, side, device)
    )
    notices.device("tracker", network.device)
    return network


def _folder(weights: str) -> Path:
    """The folder that holds `weights`, which is one itself or a name on the Hugging Face hub."""
    if (folder := Path(weights).expanduser()).is_dir():
        if missing := [name for name in _FILES if not (folder / name).is_file()]:
            raise InputError(f"{weights}: has no {missing[0]}")
        return folder
    return [download_from_hub(weights, name) for name in _FILES][-1].parent


def _load_graphs(weights: str, side: int) -> "dict[str, Graph]":
    with importing("transformers", "tracker=sam2", "pip install 'aerozoo[sam2]'"):
        from transformers import Sam2VideoModel  # noqa: F401 (checked before the download)
    from zoo.models.sam2 import load_sam2, sam2_graphs

    folder = _folder(weights)
    try:
        model, missing = load_sam2(folder, side)
    except Exception as error:  # a foreign config and a damaged file each fail in their own ways
        raise InputError(f"{weights}: no SAM 2.1 video model can be loaded ({first_line(error)})") from None
    if missing:
        raise InputError(f"{weights}: has no weights for {missing[0]}, which would run untrained")
    return sam2_graphs(model)


def _converted(weights: str, side: int, device: str, int8: bool) -> OnnxSam2:
    folder = cache_entry("converted", _key(weights, side, int8))
    if cached := reopen(folder, lambda: OnnxSam2(folder, device)):
        return cached
    graphs = _load_graphs(weights, side)
    with tempfile.TemporaryDirectory() as scratch:
        for name, graph in graphs.items():
            # Prompts are rare, and the first mask sets every later one, so that graph stays in floats.
            _write(graph, Path(scratch, f"{name}.onnx"), int8 and name != "prompt")
        store(Path(scratch), folder)
        return OnnxSam2(Path(scratch), device)


def _key(weights: str, side: int, int8: bool) -> str:
    pinned = None if Path(weights).is_dir() else hub_revision(weights)
    identity = pinned or [sha256(_folder(weights) / name) for name in _FILES]
    code = [sha256(Path(__file__).parents[1] / name) for name in _CODE]
    return "sam2-" + hashlib.sha256(repr((identity, side, int8, code)).encode()).hexdigest()[:32]


def _write(graph: "Graph", path: Path, int8: bool) -> None:
    import onnx
    import torch

    from zoo.runtime.dynamic_int8 import quantise_linear_layers
    from zoo.runtime.reference import OPSET

    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer warns of each size that it freezes, and those are fixed
        torch.onnx.export(
            graph.module.eval(),
            tuple(graph.inputs.values()),
            path,
            input_names=list(graph.inputs),
            output_names=list(graph.outputs),
            dynamic_axes=graph.dynamic_axes,
            opset_version=OPSET,
            dynamo=False,
        )
    if int8:
        model = onnx.load(path)
        quantise_linear_layers(model)
        onnx.save(model, path)
