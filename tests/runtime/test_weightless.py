"""The graphs in `checkpoints/graphs`. If a network has changed, `make graphs` writes them again."""

import sys
import zipfile

import numpy as np
import onnx
import pytest

import zoo
from zoo import notices
from zoo.export.weightless import sources
from zoo.hub.checkpoints import shipped
from zoo.runtime.reference import ReferenceModel
from zoo.runtime.weightless import FOLDER, assembled, find_graphs

EMBEDDER = "mobilenetv2_100.ra_in1k-64"


@pytest.mark.parametrize("name", [*shipped(), EMBEDDER])
def test_a_shipped_graph_gives_pytorchs_outputs(name):
    checkpoint, weights = sources()[name]
    assert find_graphs(weights) == FOLDER / f"{name}.zip"
    reference, network = (
        ReferenceModel.load(checkpoint, checks=1),
        assembled(find_graphs(weights), weights, None, "cpu"),
    )
    assert (network.settings, network.metadata) == (reference.settings, reference.metadata)
    with zipfile.ZipFile(FOLDER / f"{name}.zip") as archive:
        stored = onnx.load_from_string(archive.read("model.onnx")).metadata_props
    assert "metadata" in {entry.key for entry in stored}
    for graph in reference.graphs:
        errors = reference.check(graph, lambda feed, graph=graph: network.run(graph, *feed.values()))
        assert max(errors.values()) < 1e-3


def test_the_embedders_graph_holds_none_of_timms_weights():
    with zipfile.ZipFile(FOLDER / f"{EMBEDDER}.zip") as archive:
        tensors = onnx.load_from_string(archive.read("model.onnx")).graph.initializer
    assert (
        sum(np.prod(tensor.dims) for tensor in tensors if tensor.raw_data) == 6
    )  # the input's mean and standard deviation


@pytest.mark.parametrize("cause", ["needs PyTorch", "cannot be downloaded", "is not the version"])
def test_without_torch_an_embedder_that_is_unavailable_is_a_recorded_fallback(cause, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("offline")

    other = str(shipped()["goturn"]) if cause == "is not the version" else None
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: other)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with notices.collect() as noted:
        zoo.follower(
            "tracker=kcf", "detector=none", f"embedder.size={96 if cause == 'needs PyTorch' else 64}"
        )
    (fallback,) = noted.fallbacks
    assert cause in fallback and "by colour alone" in fallback
    assert noted.devices["embedder"] == "cpu (colour histograms)"
