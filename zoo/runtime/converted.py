"""A checkpoint converted for ONNX Runtime, which is several times as fast on a CPU and needs no torch."""

import hashlib
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from zoo import notices
from zoo.cache import cache_entry, sha256
from zoo.errors import InputError, first_line
from zoo.runtime.conversion_cache import reopen, store
from zoo.runtime.onnx import OnnxNetwork, open_session
from zoo.runtime.providers import providers

if TYPE_CHECKING:
    from zoo.runtime import Network
    from zoo.runtime.reference import ReferenceModel

_CODE = ("layers/**/*.py", "models/**/*.py", "runtime/reference.py")


def converted(checkpoint: Path, task: str, device: str) -> "Network":
    """`checkpoint` on ONNX Runtime. On `auto`, one that does not convert stays on PyTorch.

    A conversion is checked once and cached, for those weights and for the code that they ran on.
    """
    providers(device, checkpoint)  # a missing one is refused before the long work
    folder = cache_entry("converted", _key(checkpoint, task))
    if cached := reopen(folder, lambda: OnnxNetwork(folder / "model.onnx", task, device)):
        return cached
    from zoo.runtime.pytorch import TorchNetwork
    from zoo.runtime.reference import ReferenceModel

    reference = ReferenceModel.load(checkpoint, task, checks=1)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            _write(reference, Path(scratch))
        except Exception as error:  # a user's own layer can fail to convert in any number of ways
            if device != "auto":
                raise InputError(f"{checkpoint}: does not convert to ONNX: {first_line(error)}") from None
            notices.fallback(f"{checkpoint.name} runs on PyTorch, which is slower: {first_line(error)}")
            return TorchNetwork(reference.model, task, device)
        if reference.info.is_built_in:  # nothing tells when a user's own layers have changed
            store(Path(scratch), folder)
        return OnnxNetwork(Path(scratch, "model.onnx"), task, device)


def _key(checkpoint: Path, task: str) -> str:
    package = Path(__file__).parents[1]
    code = [sha256(path) for pattern in _CODE for path in sorted(package.glob(pattern))]
    libraries = [version(name) for name in ("torch", "torchvision", "timm")]
    return hashlib.sha256(repr((sha256(checkpoint), task, code, libraries)).encode()).hexdigest()[:32]


def _write(reference: "ReferenceModel", folder: Path) -> None:
    for name in reference.graphs:
        path = folder / f"{name}.onnx"
        path.write_bytes(reference.traced(name).SerializeToString())
        reference.check(name, partial(open_session(path).run, None))
