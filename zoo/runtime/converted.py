"""A PyTorch network moved to ONNX Runtime, which is up to ten times as quick for small pictures on a CPU."""

import hashlib
import logging

import torch
from onnxruntime import InferenceSession
from torch import nn

from zoo.errors import first_line
from zoo.io.cache import cache_entry, staged
from zoo.models.graphs import Deployable, Graph
from zoo.runtime.onnx import Sessions, open_session
from zoo.runtime.pytorch import TorchNetwork
from zoo.runtime.tracing import TOLERANCE, differences, trace


def fastest(model: nn.Module, device: str) -> Sessions | TorchNetwork:
    """`model` on ONNX Runtime if `device` is `auto` and there is no CUDA; otherwise on PyTorch.

    The conversion is cached, and checked against `model` at every use, since a layer's code may have changed.
    """
    if device != "auto" or torch.cuda.is_available() or not isinstance(model, Deployable):
        return TorchNetwork(model, device)
    digest = hashlib.sha256(repr((model, model.settings())).encode())
    for value in model.state_dict().values():
        digest.update(value.numpy().tobytes())
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        graphs, trials = model.eval().graphs(), model.graphs()
        try:
            sessions = {
                name: _session(f"{digest.hexdigest()[:32]}-{name}.onnx", graph, trials[name])
                for name, graph in graphs.items()
            }
        except Exception as error:  # a user's own layer can fail to convert in any number of ways
            logging.getLogger(__name__).warning(
                "%s runs on PyTorch, which is slower: %s", type(model).__name__, first_line(error)
            )
            return TorchNetwork(model, device)
    return Sessions(sessions, model.settings())


def _session(name: str, graph: Graph, trial: Graph) -> InferenceSession:
    path = cache_entry("converted", name)
    if path.is_file() and _agrees(session := open_session(path), trial):
        return session
    with staged(path) as scratch:
        scratch.write_bytes(trace(graph).SerializeToString())
    if not _agrees(session := open_session(path), trial):
        raise ValueError("its ONNX form gives other results")
    return session


def _agrees(session: InferenceSession, trial: Graph) -> bool:
    return all(error <= TOLERANCE for error in differences(session, [trial]).values())
