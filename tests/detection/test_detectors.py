import inspect
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
import torch
from hydra.utils import get_class
from omegaconf import OmegaConf
from onnx import TensorProto, helper, numpy_helper

import zoo
from zoo import notices
from zoo.config import build, compose
from zoo.datasets.detection.layouts import read_set
from zoo.detection.base import BaseDetector, NoDetector
from zoo.detection.yolox import YoloxDetector
from zoo.errors import InputError
from zoo.hub.checkpoints import ModelInfo
from zoo.models.weights import save_model
from zoo.structures.boxes import centres, iou


@pytest.fixture(scope="module")
def drones():
    return zoo.detector("detector.threshold=0.3")


@pytest.fixture(scope="module")
def sky(data):
    """A real frame with one drone, and its label."""
    (clip,) = read_set(data / "halmstad/val/V_DRONE_025.csv")
    return next(iter(clip.source())).image, clip.objects.boxes[0]


def test_the_shipped_detector_finds_a_drone(drones, sky):
    found = drones(sky[0])
    assert [drones.names[kind] for kind in found.classes] == ["drone"]
    assert iou(found.boxes[0], sky[1]) > 0.5
    assert not len(zoo.detector("detector.classes=bird", "detector.threshold=0.3")(sky[0]))


@pytest.mark.parametrize("shift", [0, 150, 300])
def test_it_finds_the_drone_once_in_a_large_odd_frame(drones, sky, shift):
    image, box = sky
    left = 300 + shift
    large = cv2.copyMakeBorder(image, 401, 166, left, 1279 - left, cv2.BORDER_REPLICATE)
    found = drones(large)
    near = np.linalg.norm(centres(found.boxes) - centres(box) - (left, 401), axis=1) < 40
    assert near.sum() == 1


@pytest.mark.parametrize("shape", [(1, 1), (7, 1500), (33, 31), (480, 640)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_image_of_any_size_holds_nothing(drones, shape, level):
    assert not len(drones(np.full((*shape, 3), level, np.uint8)))


@pytest.mark.slow
def test_the_export_agrees_and_runs_without_torch(drones, sky, tmp_path):
    zoo.export_onnx("drone", tmp_path)
    exported = zoo.detector(f"detector.weights={tmp_path / 'model.onnx'}", "detector.threshold=0.3")
    np.testing.assert_allclose(exported(sky[0]).boxes, drones(sky[0]).boxes, atol=0.05)
    script = (
        "import sys, numpy, zoo;"
        "zoo.detector('detector.weights=' + sys.argv[1])(numpy.zeros((9, 9, 3), 'u1'));"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, str(tmp_path)], check=True)


def takes_the_shared_settings(overrides, count, image, device):
    """Every setting of docs/reference/detectors.md, on a `count`-class model that fires on `image`."""
    names = [f"c{index}" for index in range(count)]
    shared = [
        *("detector.nms=0.4", "detector.tile=auto", "+detector.overlap=32", "+detector.limit=1"),
        *(
            "+detector.device=cpu",
            f"+detector.names=[{','.join(names)}]",
            f"detector.classes=[{','.join(names)}]",
        ),
    ]
    with notices.collect() as noted:
        detector = zoo.detector(*overrides, *shared)
    assert (detector.names, detector.nms, len(detector(image))) == (tuple(names), 0.4, 1)
    assert detector(image).names == tuple(names)
    assert noted.devices == {"detector": device}
    with pytest.raises(InputError, match=r"detector\.nms"):
        zoo.detector(*overrides, "detector.nms=2")
    with pytest.raises(InputError, match="magic"):
        zoo.detector(*overrides, "+detector.device=magic")


def test_yolox_takes_the_shared_settings(sky):
    takes_the_shared_settings([], 4, sky[0], "cpu (PyTorch)")
    assert len(zoo.detector("detector.nms=null")(sky[0])) > len(zoo.detector()(sky[0]))


def test_faster_rcnn_takes_the_shared_settings(tmp_path):
    torch.manual_seed(0)
    overrides = ["task=detect", "detector=faster_rcnn", "model.width=8", "model.proposals=20"]
    node = OmegaConf.to_container(compose("train", [*overrides, "model.names=[a,b]"]).model, resolve=True)
    save_model(build(node), ModelInfo("detect", node), tmp_path / "m.safetensors")
    overrides = ["detector=faster_rcnn", f"detector.weights={tmp_path / 'm.safetensors'}"]
    image = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    takes_the_shared_settings(overrides, 2, image, "cpu (PyTorch)")
    with pytest.raises(InputError, match=r"is a Faster R-CNN model.*use detector=faster_rcnn"):
        zoo.detector(overrides[1], "+detector.device=cpu")
    assert len(zoo.detector(*overrides, "detector.nms=0.1")(image)) < len(zoo.detector(*overrides)(image))


def megvii_file(path, decoded, transposed=False):
    """A 64 px model that sees class 1 at (20, 12), 16 × 8, scored by the first channel's brightness."""
    places = [(x, y, s) for s in (8, 16, 32) for y in range(64 // s) for x in range(64 // s)]
    cells, gain = np.zeros((2, 1, len(places), 7), np.float32)
    cells[0, 10] = (0.5, 0.5, np.log(2), 0, 0, 0, 1)
    gain[0, 10, 4] = 1 / 255
    if decoded:
        grid = np.array(places)
        cells[0, :, :2] = (cells[0, :, :2] + grid[:, :2]) * grid[:, 2:]
        cells[0, :, 2:4] = np.exp(cells[0, :, 2:4]) * grid[:, 2:]
    if transposed:
        cells, gain = cells.transpose(0, 2, 1), gain.transpose(0, 2, 1)
    constants = {"cells": cells, "gain": gain, "flat": np.array([-1]), "first": np.array(0)}
    nodes = [
        helper.make_node("Reshape", ["images", "flat"], ["pixels"]),
        helper.make_node("Gather", ["pixels", "first"], ["pixel"]),
        helper.make_node("Mul", ["pixel", "gain"], ["score"]),
        helper.make_node("Add", ["cells", "score"], ["output"]),
    ]
    ends = [("images", (1, 3, 64, 64)), ("output", cells.shape)]
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name, shape in ends
    )
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "yolox", inputs, outputs, weights)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return f"detector.weights={path}"


@pytest.mark.parametrize("decoded", [False, True])
def test_a_megvii_export_gets_bgr_and_its_boxes_are_scaled_back(tmp_path, decoded):
    detector = zoo.detector(megvii_file(tmp_path / "m.onnx", decoded), "+detector.names=[cat,dog]")
    found = detector(np.full((96, 128, 3), (0, 0, 204), np.uint8))
    np.testing.assert_allclose(found.boxes, [[24, 16, 32, 16]], atol=1e-3)
    assert (found.scores[0], detector.names[found.classes[0]]) == (pytest.approx(0.8), "dog")


def test_another_onnx_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a YOLOX export"):
        zoo.detector(megvii_file(tmp_path / "m.onnx", False, transposed=True))


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["detector=faster_rcnn"], "no Faster R-CNN is shipped"),
        (["detector=faster_rcnn", "detector.weights=drone"], "is a YOLOX model.*use detector=yolox"),
        (["detector=ultralytics", "detector.weights=yolo11n.yaml"], "untrained"),
        (["detector.weights=missing.onnx"], "no such file"),
        (["detector.classes=[cat]"], "classes=cat; choose from drone"),
        (["detector.threshold=50"], "from 0 to 1"),
        (["detector.tile=100"], "overlap"),
        (["detector.tile=big"], "auto or null"),
        (["detector.nms=0"], "above 0"),
        (["+detector.names=[cat]"], "has 4 classes"),
    ],
)
def test_bad_settings_are_refused(overrides, cause):
    with pytest.raises(InputError, match=cause):
        zoo.detector(*overrides)


@pytest.mark.parametrize("image", [np.zeros((32, 32, 3)), "frame.jpg", None])
def test_an_image_that_is_not_rgb_bytes_is_refused(drones, image):
    for detect in (drones, drones.detect_crop, NoDetector()):
        with pytest.raises(InputError, match="uint8"):
            detect(image)


@pytest.mark.parametrize("name", ["yolox", "faster_rcnn", "detr", "ultralytics"])
def test_a_config_has_its_constructors_defaults(name):
    node = OmegaConf.to_container(compose("detect", [f"detector={name}"]).detector)
    own, shared = (
        inspect.signature(cls).parameters for cls in (get_class(node.pop("_target_")), BaseDetector)
    )
    assert node == {key: {**shared, **own}[key].default for key in node}


def test_yolox_builds_with_its_defaults(sky):
    found = YoloxDetector()(sky[0])
    np.testing.assert_array_equal(found.boxes, zoo.detector()(sky[0]).boxes)
    assert found.names[found.classes[0]] == "drone"


@pytest.mark.slow
def test_ultralytics_gives_its_own_boxes(tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    monkeypatch.setattr(torch, "save", torch.save)  # undoes its patch afterwards
    pytest.importorskip("ultralytics")
    from zoo.detection.ultralytics import import_yolo

    torch.manual_seed(0)
    model = import_yolo()("yolo11n.yaml")
    # Without real statistics in its batch norms, an untrained network gives one output for every image.
    for norm in (m for m in model.model.modules() if isinstance(m, torch.nn.BatchNorm2d)):
        norm.momentum = 1
    model.model.train()(torch.rand(2, 3, 128, 128))
    model.save(tmp_path / "m.pt")
    image = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
    cv2.imwrite(str(tmp_path / "p.png"), image[..., ::-1])
    overrides = (f"detector.weights={tmp_path / 'm.pt'}", "detector.size=128", "detector.threshold=1e-5")
    found = zoo.detector("detector=ultralytics", *overrides)(image)
    own = import_yolo()(tmp_path / "m.pt").predict(tmp_path / "p.png", imgsz=128, conf=1e-5)[0].boxes
    np.testing.assert_allclose(found.scores[:3], own.conf[:3], rtol=1e-4)
    np.testing.assert_allclose(centres(found.boxes[:3]), own.xywh[:3, :2], atol=1e-3)
    takes_the_shared_settings(["detector=ultralytics", *overrides], 80, image, "cpu (Ultralytics)")


@pytest.mark.slow
def test_detr_gives_its_own_boxes(tmp_path):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8], depths=[1, 1])
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 4}
    config = transformers.DetrConfig(backbone_config=backbone, id2label={0: "a", 1: "b"}, **sizes)
    model = transformers.DetrForObjectDetection(config).eval()
    processor = transformers.DetrImageProcessor(size={"shortest_edge": 64, "longest_edge": 128})
    for part in (model, processor):
        part.save_pretrained(tmp_path)
    image = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    detector = zoo.detector("detector=detr", f"detector.weights={tmp_path}", "detector.threshold=0")
    found = detector(image)
    with torch.no_grad():
        own = model(**processor(image, return_tensors="pt"))
    scores = own.logits[0].softmax(-1)[:, :-1].max(-1).values
    assert detector.names == ("a", "b")
    np.testing.assert_allclose(found.scores, scores.sort(descending=True).values, rtol=1e-4)
    np.testing.assert_allclose(
        centres(found.boxes[0]), own.pred_boxes[0, scores.argmax(), :2].numpy() * (60, 40), atol=0.1
    )
    overrides = ["detector=detr", f"detector.weights={tmp_path}", "detector.threshold=0"]
    takes_the_shared_settings(overrides, 2, image, "cpu (PyTorch)")
    # An untrained DETR's queries all give about one box, as a trained one's sometimes do for one person.
    assert (len(found), len(zoo.detector(*overrides, "detector.nms=0.5")(image))) == (4, 1)
    model.model.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="untrained"):
        zoo.detector("detector=detr", f"detector.weights={tmp_path}")
