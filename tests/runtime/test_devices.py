"""GPUs. ONNX Runtime's CUDA and TensorRT providers are mocked, and its CPU does their work."""

import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import TensorProto, numpy_helper

import zoo
from zoo import notices
from zoo.errors import InputError
from zoo.export.weightless import sources
from zoo.runtime import devices, load_network, worker
from zoo.runtime.int8 import for_cpu
from zoo.runtime.onnx import open_session
from zoo.runtime.providers import CPU, CUDA, TENSORRT
from zoo.runtime.reference import difference
from zoo.runtime.remote import runtime_for
from zoo.runtime.weightless import FOLDER, assembled
from zoo.scenes.walk import walk

IMAGES = 255 * np.random.default_rng(0).random((1, 3, 64, 96), np.float32)


@pytest.fixture(scope="module")
def drone(tmp_path_factory):
    zoo.export_onnx("drone", folder := tmp_path_factory.mktemp("drone"))
    return folder


@pytest.fixture(scope="module")
def int8(tmp_path_factory):
    folder = tmp_path_factory.mktemp("int8")
    cv2.imwrite(str(folder / "0.png"), next(iter(walk(length=1)))[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("zoo.export.preparation.CALIBRATION_SAMPLES", 4)
        zoo.export_onnx("drone", folder / "out", precision="int8", calibration=folder, size=[96, 64])
    return folder / "out/model.onnx"


@pytest.fixture
def gpu(monkeypatch):
    """A machine with a GPU and onnxruntime-gpu, whose CUDA libraries are found only after `preload_dlls`."""
    machine = SimpleNamespace(libraries=True, loaded=False, error=None, sessions=[])

    class Session(onnxruntime.InferenceSession):
        def __init__(self, model, options, providers, **more):
            self.asked, self.level = dict(providers), options.graph_optimization_level
            if machine.error and TENSORRT in self.asked:
                raise RuntimeError(machine.error)
            super().__init__(model, options, [CPU])
            machine.sessions.append(self)

        def get_providers(self):
            return list(self.asked) if machine.loaded else [CPU]

    def preload_dlls():
        machine.loaded = machine.libraries
        print("" if machine.loaded else "Failed to load libcublas.so.13")

    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [TENSORRT, CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", preload_dlls)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(worker, "preload", worker.preload.__wrapped__)
    return machine


def loaded(weights, device="auto", task="detect", **more):
    with notices.collect() as noted:
        network = load_network(weights, task, device, **more)
    return network, *noted.devices.values(), noted.fallbacks


def test_onnx_models_use_the_gpu(drone, gpu, capsys):
    assert loaded(drone)[1:] == ("cuda (ONNX Runtime)", [])
    assert loaded(drone, "cuda:1")[1:] == ("cuda:1 (ONNX Runtime)", [])
    assert loaded(drone, "cpu")[1:] == ("cpu (ONNX Runtime)", [])
    assert not capsys.readouterr().out


def test_missing_cuda_libraries_are_a_fallback_on_auto_and_else_an_error(drone, gpu):
    gpu.libraries = False
    _, device, (fallback,) = loaded(drone)
    assert device == "cpu (ONNX Runtime)" and "on the CPU" in fallback and "libcublas" in fallback
    with pytest.raises(InputError, match=r"could not start its CUDA.*libcublas"):
        loaded(drone, "cuda")


@pytest.mark.parametrize(
    ("installed", "cause"),
    [(["onnxruntime"], "in the place of"), (["onnxruntime", "onnxruntime-gpu"], "overwrite each other")],
)
def test_the_cpus_wheel_on_a_gpu_machine_is_a_fallback(drone, monkeypatch, installed, cause):
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    monkeypatch.setattr(worker, "available", lambda: [CPU])
    monkeypatch.setattr(worker, "installed", lambda: installed)
    _, device, (fallback,) = loaded(drone)
    assert device == "cpu (ONNX Runtime)" and "onnxruntime-gpu" in fallback and cause in fallback
    with pytest.raises(InputError, match=cause):
        loaded(drone, "cuda")


@pytest.mark.parametrize("has_gpu", [False, True])
def test_pytorch_on_the_cpu_is_a_fallback_only_beside_a_gpu(monkeypatch, has_gpu):
    monkeypatch.setattr(devices, "has_gpu", lambda: has_gpu)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    _, device, fallbacks = loaded("drone", convert=False)
    assert device == "cpu (PyTorch)" and len(fallbacks) == has_gpu


def test_tensorrt_gets_one_profile_and_larger_inputs_go_to_cuda(drone, gpu):
    network, device, fallbacks = loaded(drone, "tensorrt")
    assert (device, fallbacks) == ("tensorrt (ONNX Runtime)", [])
    options = gpu.sessions[0].asked[TENSORRT]
    shapes = [options[f"trt_profile_{bound}_shapes"] for bound in ("min", "opt", "max")]
    assert shapes == ["images:1x3x32x32", "images:1x3x512x512", "images:1x3x2048x2048"]
    assert options["trt_engine_cache_enable"] and Path(options["trt_engine_cache_path"]).is_dir()
    assert "trt_int8_enable" not in options
    with notices.collect() as noted:
        network.run("model", IMAGES)
        assert len(gpu.sessions) == 1
        for _ in range(2):
            network.run("model", np.zeros((1, 3, 32, 2080), np.float32))
    assert [list(one.asked) for one in gpu.sessions[1:]] == [[CUDA, CPU]] and len(noted.fallbacks) == 1


@pytest.mark.parametrize("archive", sorted(FOLDER.glob("*.zip")), ids=lambda path: path.stem)
def test_every_shipped_graph_runs_at_the_bottom_of_its_profile(archive, gpu):
    assembled(archive, sources()[archive.stem][1], None, "tensorrt")
    for session in gpu.sessions:
        profile = session.asked[TENSORRT].get("trt_profile_min_shapes", "")
        shapes = dict(entry.split(":") for entry in profile.split(",") if entry)
        feed = {
            node.name: np.zeros(
                [*map(int, shapes[node.name].split("x"))] if node.name in shapes else node.shape,
                np.int64 if "int64" in node.type else np.float32,
            )
            for node in session.get_inputs()
        }
        assert all(output.size for output in session.run(None, feed))


def test_a_graph_that_tensorrt_splits_runs_on_cuda_and_a_missing_tensorrt_is_an_error(drone, gpu):
    gpu.error = "Following input(s) has no associated shape profiles provided: /Add_output_0"
    _, device, (fallback,) = loaded(drone, "tensorrt")
    assert device == "cuda (ONNX Runtime)" and "only parts" in fallback
    gpu.error = "Please install TensorRT libraries"
    with pytest.raises(InputError, match=r"could not start its Tensorrt.*install TensorRT"):
        loaded(drone, "tensorrt")


def test_int8_is_symmetric_with_float_biases(int8, gpu):
    graph = onnx.load(int8).graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    zeros = [constants[node.input[2]] for node in graph.node if node.op_type.endswith("uantizeLinear")]
    assert {zero.data_type for zero in zeros} == {TensorProto.INT8}
    assert not any(numpy_helper.to_array(zero).any() for zero in zeros)
    biases = [constants[node.input[2]] for node in graph.node if node.op_type == "Conv"]
    assert {bias.data_type for bias in biases} == {TensorProto.FLOAT}
    assert loaded(int8, "tensorrt")[1:] == ("tensorrt (ONNX Runtime)", [])
    assert gpu.sessions[0].asked[TENSORRT]["trt_int8_enable"]
    assert gpu.sessions[0].level == onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL


def test_int8_convolutions_run_in_integers_on_the_cpu(int8, tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "fused.onnx"), 3
    onnxruntime.InferenceSession(for_cpu(int8.read_bytes()), options, [CPU])
    kinds = [node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node]
    assert kinds.count("QLinearConv") > 25 and kinds.count("QuantizeLinear") < 5
    ours, literal = (
        open_session(int8, edited=e).run(None, {"images": IMAGES}) for e in (None, int8.read_bytes())
    )
    assert 0 < difference(literal, ours, elementwise=False) < 0.35


def test_an_older_asymmetric_export_still_runs(int8, gpu, tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(for_cpu(int8.read_bytes()))
    network, device, (fallback,) = loaded(path, "tensorrt")
    assert device == "cuda (ONNX Runtime)" and "export it again" in fallback
    for one in (network, loaded(path, "cpu")[0]):
        np.testing.assert_array_equal(one.run("model", IMAGES), loaded(int8, "cpu")[0].run("model", IMAGES))


def test_another_python_runs_the_same_graph_until_it_dies(drone, monkeypatch, tmp_path):
    exact = loaded(drone, "cpu")[0].run("model", IMAGES)
    (python := tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setenv("AEROZOO_ONNX_PYTHON", str(python))
    monkeypatch.setattr(devices, "has_gpu", lambda: False)
    monkeypatch.setattr(onnxruntime, "InferenceSession", None)
    network = loaded(drone)[0]
    np.testing.assert_array_equal(network.run("model", IMAGES), exact)
    (tmp_path / "model.onnx").write_text("damaged")
    with pytest.raises(InputError, match="not an ONNX model"):
        loaded(tmp_path)
    runtime_for("auto").close()
    with pytest.raises(InputError, match="cannot run ONNX Runtime"):
        network.run("model", IMAGES)


@pytest.mark.parametrize(("script", "cause"), [(None, "No such file"), ("echo No module >&2", "No module")])
def test_another_python_that_cannot_run_is_refused(drone, monkeypatch, tmp_path, script, cause):
    monkeypatch.setenv("AEROZOO_ONNX_PYTHON", str(python := tmp_path / "python"))
    if script:
        python.write_text(f"#!/bin/sh\n{script}\n")
        python.chmod(0o755)
    with pytest.raises(InputError, match=f"AEROZOO_ONNX_PYTHON.*{cause}"):
        loaded(drone)
