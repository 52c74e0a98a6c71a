"""Model families that the package has never seen export and run, from what they say about themselves."""

import json
import sys

import cv2
import numpy as np
import onnx
import pytest
import torch
from torch import nn

import zoo
from zoo import notices
from zoo.errors import InputError
from zoo.export.preparation import prepare
from zoo.hub.checkpoints import ModelInfo
from zoo.models.graphs import Graph
from zoo.models.inputs import WHOLE_IMAGE, random_box
from zoo.models.metadata import ImageSize, InputSpec, ModelMetadata, Preprocessing
from zoo.models.weights import save_model
from zoo.ops.crops import as_batch, crop
from zoo.runtime import load_network
from zoo.runtime.reference import difference
from zoo.runtime.tensorrt import EnginePlan
from zoo.scenes.walk import walk

IMAGE = next(iter(walk(length=1)))[0]


class Undescribed(nn.Module):
    """A network with `graphs()` and `settings()` alone."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Conv2d(8, 8, 2, 2), nn.ReLU(), nn.Conv2d(8, 6, 1)
        )

    def forward(self, images):
        return (self.layers(images / 255),)

    def settings(self):
        return {"size": 32}

    def graphs(self):
        return {"model": Graph(self, {"images": 255 * torch.rand(1, 3, 32, 32)}, ("output",))}


class Segmenter(Undescribed):
    """Whole images to class maps."""

    def graphs(self):
        height, width = (24 * torch.randint(2, 5, (2,))).tolist()
        axes = {"frame": {0: "batch", 2: "height", 3: "width"}, "maps": {0: "batch", 2: "rows", 3: "columns"}}
        return {"model": Graph(self, {"frame": 255 * torch.rand(1, 3, height, width)}, ("maps",), axes)}

    def metadata(self):
        preprocessing = Preprocessing(notes={"frame": "padded to a multiple"})
        return ModelMetadata("segmenter", "Segmenter", tuple("abcdef"), preprocessing, ImageSize(24))


class GridDetector(Segmenter):
    """A detector with YOLOX's outputs."""

    def forward(self, images):
        return (super().forward(images)[0].flatten(2).transpose(1, 2).sigmoid(),)

    def settings(self):
        return {"strides": [8]}

    def metadata(self):
        return ModelMetadata("detector", "Grid", ("kite",), WHOLE_IMAGE, ImageSize(8), decoder="yolox")


class Unsampled(Undescribed):
    """Takes crops, and does not say how to make them."""

    def metadata(self):
        return ModelMetadata("classifier", "Classifier")


class Classifier(Unsampled):
    def calibration_sample(self, image, rng):
        return {"model": {"images": as_batch(crop(image, *random_box(image, rng), 32))}}


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    """Saves a family as a user's own class, beside a folder of footage."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "my_models", sys.modules[__name__])
    monkeypatch.setattr("zoo.export.preparation.CALIBRATION_SAMPLES", 8)
    (tmp_path / "footage").mkdir()
    cv2.imwrite("footage/0.png", IMAGE)

    def save(family, task):
        torch.manual_seed(0)
        path = tmp_path / "model.safetensors"
        save_model(family(), ModelInfo(task, {"_target_": f"my_models.{family.__name__}"}), path)
        return path

    return save


def is_int8(path):
    return "QuantizeLinear" in {node.op_type for node in onnx.load(path).graph.node}


@pytest.mark.parametrize("size", [None, [96, 72]])
@pytest.mark.parametrize(("precision", "tolerance"), [("f32", 1e-5), ("int8", 0.05)])
def test_a_new_kind_of_model_exports_and_runs(checkpoint, precision, tolerance, size):
    path = checkpoint(Segmenter, "segment")
    calibration = "footage" if precision == "int8" else None
    report = zoo.export_onnx(path, "out", precision=precision, calibration=calibration, size=size)
    with notices.collect() as noted:
        network = load_network("out", "segment", "cpu")
    assert noted.devices == {"segmenter": "cpu (ONNX Runtime)"}
    assert is_int8("out/model.onnx") == (precision == "int8")
    assert network.metadata.to_dict() == report["metadata"] and network.metadata.classes == tuple("abcdef")
    assert network.metadata.image_size == ImageSize(24, fixed=size and (96, 72))
    shape = (1, 3, 72, 96) if size else ("batch", 3, "height", "width")
    assert network.metadata.inputs == {"model": (InputSpec("frame", shape),)}
    assert report["preprocessing"]["frame"] == "padded to a multiple"
    batch = as_batch(IMAGE[:72, :96])
    exact = load_network(path, "segment", "cpu").run("model", batch)
    assert difference(exact, network.run("model", batch), elementwise=False) < tolerance


def test_bmodel_sizes_and_tensorrt_profiles_follow_from_the_metadata(checkpoint):
    reference, samples = prepare(
        path := checkpoint(Segmenter, "segment"), "int8", "footage", None, fixed=True
    )
    assert (
        reference.metadata.inputs["model"][0].shape == samples[0]["model"]["frame"].shape == (1, 3, 528, 648)
    )
    traced = prepare(path, "f32", None, None)[0].traced("model")
    assert EnginePlan.of(traced.SerializeToString(), path).ranges["frame"][2] == (24, 528, 2064)
    with pytest.raises(InputError, match="steps of 24"):
        zoo.export_onnx(path, "out", size=[64, 64])


def test_a_new_detector_runs_on_the_decoder_that_it_names(checkpoint):
    zoo.export_onnx(path := checkpoint(GridDetector, "detect"), "out", size=[96, 72])
    exact, exported = (
        zoo.detector(f"detector.weights={weights}", "+detector.device=cpu")(IMAGE[:72, :96])
        for weights in (path, "out")
    )
    assert exported.names == ("kite",) and len(exported) > 0
    np.testing.assert_allclose(exported.scores[0], exact.scores[0], atol=1e-5)
    with pytest.raises(InputError, match=r"is a Grid model.*use detector=yolox"):
        zoo.detector("detector=faster_rcnn", "detector.weights=out")


def test_a_model_of_crops_is_calibrated_by_its_own_method(checkpoint):
    zoo.export_onnx(checkpoint(Classifier, "classify"), "out", precision="int8", calibration="footage")
    assert is_int8("out/model.onnx")
    path = checkpoint(Unsampled, "classify")
    with pytest.raises(InputError, match="needs a calibration_sample"):
        zoo.export_onnx(path, "refused", precision="int8", calibration="footage")
    with pytest.raises(InputError, match="input size cannot be set"):
        zoo.export_onnx(path, "refused", size=[64, 64])


def test_a_network_without_metadata_exports_as_its_task_does(checkpoint, tmp_path):
    zoo.export_onnx(checkpoint(Undescribed, "reid"), "out", precision="int8", calibration="footage")
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["preprocessing"]["images"] == "each box, stretched to size" and is_int8("out/model.onnx")
    zoo.export_onnx(path := checkpoint(Undescribed, "mine"), "other")
    network = load_network("other", "mine", "cpu")
    assert network.settings == {"size": 32}
    assert network.run("model", as_batch(IMAGE[:32, :32]))[0].shape == (1, 6, 4, 4)
    with pytest.raises(InputError, match="precision=f32 and no calibration only"):
        zoo.export_onnx(path, "refused", precision="int8", calibration="footage")
