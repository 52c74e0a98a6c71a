"""Shipped ONNX graphs without their weights, with which checkpoints run where PyTorch is not installed.

`checkpoints/graphs/NAME.zip` holds a network's graphs. A weight in them is empty, and names its tensor in
one safetensors file, whose SHA-256 is the archive's comment. Only those that tracing derives, such as YOLOX's
fused convolutions, are stored. `zoo.export.weightless` writes the archives.
"""

import tempfile
import zipfile
from importlib.resources import files
from pathlib import Path

import onnx
from safetensors.numpy import load_file

from zoo.cache import sha256
from zoo.errors import file_errors
from zoo.hub.checkpoints import ModelInfo
from zoo.runtime.onnx import OnnxNetwork

FOLDER = Path(str(files("zoo.checkpoints")), "graphs")


def find_graphs(weights: Path) -> Path | None:
    """The archive that was traced from exactly these weights."""
    digest = sha256(weights).encode()
    for path in sorted(FOLDER.glob("*.zip")):
        with zipfile.ZipFile(path) as archive:
            if archive.comment == digest:
                return path
    return None


def assembled(graphs: Path, weights: Path, task: str | None, device: str) -> OnnxNetwork:
    """The archive `graphs`, filled with `weights`, on ONNX Runtime."""
    tensors = load_file(weights)
    with zipfile.ZipFile(graphs) as archive, tempfile.TemporaryDirectory(prefix=f"{graphs.stem}-") as scratch:
        for name in archive.namelist():
            model = onnx.load_from_string(archive.read(name))
            properties = {entry.key: entry.value for entry in model.metadata_props}
            ModelInfo.from_metadata(properties, weights).require(task, weights)
            for tensor in model.graph.initializer:
                if tensor.doc_string:
                    tensor.raw_data = tensors[tensor.doc_string].tobytes()
            with file_errors(Path(scratch)):
                Path(scratch, name).write_bytes(model.SerializeToString())
        return OnnxNetwork(Path(scratch, "model.onnx"), task, device)
