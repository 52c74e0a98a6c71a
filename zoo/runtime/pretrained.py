"""timm's pretrained networks as checkpoints of embedders, to run and to export as any other."""

from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from zoo.errors import Unavailable, file_errors
from zoo.io.cache import cache_entry, staged
from zoo.io.checkpoints import ModelInfo


def pretrained_embedder(name: str, size: int) -> Path:
    """The cached checkpoint of timm's `name`, for pictures of `size`."""
    if find_spec("torch") is None:
        raise Unavailable(f"{name} needs PyTorch, or an export as embedder.weights")
    path = cache_entry("embedders", quote(f"{name}-{size}.safetensors", safe=""))
    # A name with a source, such as local-dir:FOLDER, may hold other weights by now.
    if ":" in name or not path.is_file():
        from zoo.models.embedder import Embedder
        from zoo.models.weights import save_model

        node = {"_target_": "zoo.models.embedder.Embedder", "name": name, "size": size}
        model = Embedder(name, size, pretrained=True)
        with file_errors(path), staged(path) as scratch:
            save_model(model, ModelInfo("reid", node), scratch)
    return path
