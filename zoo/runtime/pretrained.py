"""timm's pretrained networks as checkpoints of embedders, to run and to export as any other."""

from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from zoo import notices
from zoo.cache import cache_entry, staged
from zoo.errors import Unavailable, file_errors
from zoo.hub.checkpoints import ModelInfo
from zoo.hub.downloads import download_timm
from zoo.runtime import Network, load_network


def load_embedder(name: str, size: int, device: str) -> Network:
    """timm's `name`. Without torch, that is a shipped graph with the weights from the Hugging Face hub."""
    if find_spec("torch") is not None:
        return load_network(pretrained_embedder(name, size), "reid", device)
    from zoo.runtime.weightless import FOLDER, assembled, find_graphs

    graphs = FOLDER / f"{name}-{size}.zip"
    if not graphs.is_file():
        raise Unavailable(f"{name} at {size} px needs PyTorch, or an export as embedder.weights")
    weights = download_timm(name)
    if find_graphs(weights) != graphs:
        raise Unavailable(f"{weights}: is not the version of {name} that the shipped graph was made for")
    network = assembled(graphs, weights, "reid", device)
    notices.device(network.metadata.kind, network.device)
    return network


def pretrained_embedder(name: str, size: int) -> Path:
    """The cached checkpoint of timm's `name`, for images of `size`."""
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
