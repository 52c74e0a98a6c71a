"""Writes `checkpoints/graphs`, which `zoo.runtime.weightless` reads. `make graphs` runs it."""

import zipfile
from pathlib import Path

from onnx import numpy_helper
from safetensors.numpy import load_file

from zoo.cache import sha256
from zoo.config import compose
from zoo.hub.checkpoints import shipped
from zoo.hub.downloads import download_timm
from zoo.runtime.pretrained import pretrained_embedder
from zoo.runtime.reference import ReferenceModel
from zoo.runtime.weightless import FOLDER


def sources() -> dict[str, tuple[Path, Path]]:
    """For each archive's name, the checkpoint to trace and the file that an install without torch has."""
    found = {name: (path, path) for name, path in shipped().items()}
    embedder = compose("follow").embedder
    name, size = embedder.name, embedder.size
    return found | {f"{name}-{size}": (pretrained_embedder(name, size), download_timm(name))}


def write_graphs(checkpoint: Path, weights: Path, path: Path) -> None:
    """`checkpoint`'s graphs, without any tensor that the file `weights` holds."""
    reference = ReferenceModel.load(checkpoint, checks=0)
    names = {(value.dtype, value.tobytes()): name for name, value in sorted(load_file(weights).items())}
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = sha256(weights).encode()
        for graph in reference.graphs:
            # Folding would mix weights into new constants. ONNX Runtime folds them when it loads the graph.
            model = reference.traced(graph, fold=False)
            for tensor in model.graph.initializer:
                value = numpy_helper.to_array(tensor)
                if name := names.get((value.dtype, value.tobytes())):
                    tensor.ClearField("raw_data")
                    tensor.doc_string = name
            # An entry without a date keeps the archive the same from run to run.
            archive.writestr(
                zipfile.ZipInfo(f"{graph}.onnx"), model.SerializeToString(), zipfile.ZIP_DEFLATED
            )


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for stem, files in sources().items():
        write_graphs(*files, FOLDER / f"{stem}.zip")
