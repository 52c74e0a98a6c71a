"""Where a loop's networks come from, and what happens without them."""

import functools
import hashlib
import http.server
import threading
from dataclasses import replace

import numpy as np
import onnx
import pytest
import timm
import torch
from onnx import TensorProto, helper, numpy_helper

import zoo
from zoo import notices
from zoo.config import build, compose
from zoo.errors import Unavailable
from zoo.hub.registry import WEIGHTS


def convolutional_yolox():
    """A raw 128 px model, of which each stride-8 cell has its brightness as its object probability."""
    nodes, constants = [], {"shape": np.array([1, 6, -1]), "bias": np.float32([0.5, 0.5, 0, 0, 0, 1])}
    for stride in (8, 16, 32):
        constants[f"w{stride}"] = np.zeros((6, 3, stride, stride), np.float32)
        nodes += [
            helper.make_node("Conv", ["images", f"w{stride}", "bias"], [f"c{stride}"], strides=[stride] * 2),
            helper.make_node("Reshape", [f"c{stride}", "shape"], [f"r{stride}"]),
        ]
    constants["w8"][4] = 1 / (3 * 64 * 255)
    nodes += [
        helper.make_node("Concat", ["r8", "r16", "r32"], ["all"], axis=2),
        helper.make_node("Transpose", ["all"], ["output"], perm=[0, 2, 1]),
    ]
    ends = (("images", (1, 3, 128, 128)), ("output", (1, 336, 6)))
    inputs, outputs = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, size)] for name, size in ends)
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "yolox", inputs, outputs, weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server on loopback, whose yolox_nano.onnx counts as the published one."""
    path = tmp_path / "yolox_nano.onnx"
    onnx.save(convolutional_yolox(), path)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("AEROZOO_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("AEROZOO_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        monkeypatch.setitem(WEIGHTS, "yolox_nano", replace(WEIGHTS["yolox_nano"], sha256=digest))
        yield path
        server.shutdown()


def test_weights_are_fetched_by_name_once_and_run_on_a_crop_of_any_size(mirror):
    zoo.detector("detector=yolox_nano")
    mirror.unlink()
    image = np.zeros((40, 200, 3), np.uint8)
    image[16:24, 160:168] = 255
    found = zoo.detector("detector=yolox_nano").detect_crop(image)
    np.testing.assert_allclose(found.boxes, [[160, 16, 8, 8]], atol=1e-4)


def test_a_changed_file_is_refused_and_not_kept(mirror):
    mirror.write_bytes(mirror.read_bytes()[:-9])
    with pytest.raises(Unavailable, match="not the published one"):
        zoo.detector("detector=yolox_nano")
    assert not list((mirror.parent / "cache").rglob("*.onnx"))


def test_without_a_detector_it_follows_by_appearance_and_says_so_once(field, caplog):
    with notices.collect() as noted:
        follower = zoo.follower("tracker=kcf", "embedder=colours", "other_detectors=null")
    assert ["appearance alone" in message for message in noted.fallbacks] == [True]
    assert noted.devices == {"tracker": "cpu", "embedder": "cpu (colour histograms)"}
    for _ in range(2):
        follower.start(field.frame((100, 150, field.RED)), field.box(100, 150))
        assert follower.update(field.frame((102, 150, field.RED))).state == "tracking"
    assert caplog.text.count("appearance alone") == 1


def test_the_tracker_alone_asks_for_no_other_weights(caplog):
    zoo.follower("tracker=kcf", "loop=none", "embedder.name=magic")
    assert not caplog.text


def test_the_default_embedder_is_timms_mobilenetv2(field):
    image = field.frame((100, 150, field.RED)).image
    (found,) = build(compose("follow").embedder)(image, np.array([[80.0, 146, 64, 64]]))
    network = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True, num_classes=0).eval()
    scaled = (image[146:210, 80:144] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        (exact,) = network(torch.tensor(scaled).permute(2, 0, 1)[None].float()).numpy()
    assert found.shape == (1280,)
    np.testing.assert_allclose(found, exact / np.linalg.norm(exact), atol=1e-4)
