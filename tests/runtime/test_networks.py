import sys

import numpy as np
import onnxruntime
import pytest
import torch

import zoo
from zoo import notices
from zoo.errors import InputError
from zoo.hub.checkpoints import ModelInfo, find_checkpoint
from zoo.models.graphs import Graph
from zoo.runtime import load_network
from zoo.runtime.onnx import OnnxNetwork
from zoo.runtime.providers import providers
from zoo.runtime.pytorch import TorchNetwork


def test_a_folder_does_not_take_a_shipped_names_place(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mamba_tracker").mkdir()
    (tmp_path / "mamba_tracker" / "model.onnx").write_text("another export")
    assert isinstance(load_network("mamba_tracker", "sot", "cpu"), TorchNetwork)
    assert "write ./mamba_tracker" in caplog.text
    with pytest.raises(InputError, match="not an ONNX model"):
        load_network("./mamba_tracker", "sot")


def test_a_checkpoint_without_torch_asks_for_an_export(monkeypatch, tmp_path):
    """A shipped one runs as it is; see test_edge.py."""
    (path := tmp_path / "mamba_tracker.safetensors").write_bytes(
        find_checkpoint("mamba_tracker").read_bytes()[:-1] + b"?"
    )
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="PyTorch is not installed"):
        load_network(path, "sot")


class Gain(torch.nn.Module):
    """With `frozen`, its main graph traces to a wrong one."""

    gain, frozen = 2, False

    def forward(self, x):
        return (x * (float(x.sum()) if self.frozen and len(x) == 3 else self.gain),)

    def settings(self):
        return {}

    def graphs(self):
        return {name: Graph(self, {"x": torch.rand(n)}, ("y",)) for name, n in (("other", 2), ("model", 3))}


@pytest.fixture
def loads(monkeypatch, tmp_path):
    """Every checkpoint holds a `Gain`, whose loadings are counted."""
    calls = []

    def load(*arguments):
        calls.append(arguments)
        return Gain(), ModelInfo("sot", {"_target_": "zoo.Gain"})

    monkeypatch.setenv("AEROZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("zoo.runtime.reference.load_model", load)
    monkeypatch.setattr("zoo.runtime.has_cuda", lambda: False)
    return calls


def test_a_failed_export_leaves_none_of_its_graphs(loads, tmp_path, monkeypatch):
    monkeypatch.setattr(Gain, "frozen", True)
    with pytest.raises(InputError, match="differs from PyTorch"):
        zoo.export_onnx("mamba_tracker", tmp_path / "out")
    assert list(tmp_path.glob("out/*")) == []


def test_a_conversion_is_kept_until_its_weights_change_or_it_is_damaged(loads, tmp_path):
    for name, count in (("mamba_tracker", 1), ("mamba_tracker", 1), ("goturn", 2)):
        network = load_network(name, "sot")
        assert isinstance(network, OnnxNetwork) and len(loads) == count
    for path in tmp_path.rglob("model.onnx"):
        path.write_bytes(b"cut")
    assert load_network("goturn", "sot").run("model", np.ones(3, np.float32))[0].tolist() == [2] * 3


def test_what_does_not_convert_stays_on_pytorch(loads, monkeypatch, caplog):
    monkeypatch.setattr(Gain, "frozen", True)
    with notices.collect() as noted:
        assert (
            isinstance(load_network("mamba_tracker", "sot"), TorchNetwork)
            and "runs on PyTorch" in caplog.text
        )
    assert "runs on PyTorch" in noted.fallbacks[0] and noted.devices == {"tracker": "cpu (PyTorch)"}
    with pytest.raises(InputError, match="does not convert"):
        load_network("mamba_tracker", "sot", "onnx")


def test_device_overrides_become_providers(tmp_path, monkeypatch):
    (path := tmp_path / "model.onnx").write_bytes(b"weights")
    with pytest.raises(InputError, match="needs onnxruntime-openvino"):
        providers("openvino", path)
    monkeypatch.setattr(onnxruntime, "get_available_providers", onnxruntime.get_all_providers)
    chosen = providers("TensorRT:1", path)
    assert [name.removesuffix("ExecutionProvider") for name in chosen] == ["Tensorrt", "CUDA", "CPU"]
    assert chosen["CUDAExecutionProvider"] == {"device_id": 1, "cudnn_conv_algo_search": "HEURISTIC"}
    assert providers("openvino:gpu", path)["OpenVINOExecutionProvider"]["device_type"] == "GPU"
    for device, cause in (("cuda:first", "number"), ("magic", "choose from")):
        with pytest.raises(InputError, match=cause):
            providers(device, path)


def test_a_runs_own_export_gives_way_to_its_newer_weights(loads, tmp_path):
    (weights := tmp_path / "checkpoints/model.safetensors").parent.mkdir()
    weights.write_bytes(find_checkpoint("goturn").read_bytes())
    zoo.export_onnx(tmp_path, tmp_path)
    load_network(tmp_path, "sot")
    assert len(loads) == 1
    weights.write_bytes(find_checkpoint("mamba_tracker").read_bytes())
    load_network(tmp_path, "sot")
    assert len(loads) == 2
