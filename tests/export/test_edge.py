"""The small install of docs/guides/deploy.md, in environments of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import zoo
from zoo.datasets.sot.box_files import read_boxes
from zoo.live.client import Client
from zoo.scenes.walk import walk
from zoo.structures.boxes import centres
from zoo.video.encoding import VideoWriter

ROOT = Path(__file__).parents[2]
ON_CPU = "cpu (ONNX Runtime)"
IMAGES, BOXES = zip(*walk(length=10), strict=True)
pytestmark = pytest.mark.slow


def environment(folder, *installs):
    uv = shutil.which("uv", path=ROOT / ".uv" / "bin") or pytest.skip("needs uv; run `make setup`")
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, "env"], cwd=folder, check=True)
    for what in installs:
        subprocess.run([uv, "pip", "install", "-q", "--python", "env", *what], cwd=folder, check=True)
    assert not list(folder.glob("env/lib/*/site-packages/torch*"))
    return folder / "env/bin"


@pytest.fixture(scope="module", params=["highest", "lowest-direct"])
def program(request, wheel, tmp_path_factory):
    """`aerozoo` with the newest libraries, and with the oldest that the `edge` group allows."""
    group = ["--resolution", request.param, "--only-binary", "numpy,scipy,pillow,av,onnx"]
    installs = [*group, "--group", f"{ROOT}/pyproject.toml:edge"], ["--no-deps", wheel]
    return environment(tmp_path_factory.mktemp("edge"), *installs) / "aerozoo"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """A clip, and a cache with a stand-in for Megvii's download: a raw 416 px YOLOX that sees nothing."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AEROZOO_CACHE", str(tmp_path / "cache"))
    with VideoWriter(tmp_path / "clip.mp4", 30) as writer:
        for number, image in enumerate(IMAGES):
            writer.write(image, number / 30)
    nodes, constants = [], {"shape": np.array([1, 85, -1]), "w": np.zeros((85, 3, 1, 1), np.float32)}
    for stride in (8, 16, 32):
        nodes += [
            helper.make_node("Conv", ["images", "w"], [f"c{stride}"], strides=[stride] * 2),
            helper.make_node("Reshape", [f"c{stride}", "shape"], [f"r{stride}"]),
        ]
    nodes += [
        helper.make_node("Concat", ["r8", "r16", "r32"], ["all"], axis=2),
        helper.make_node("Transpose", ["all"], ["output"], perm=[0, 2, 1]),
    ]
    ends = (("images", (1, 3, 416, 416)), ("output", (1, 3549, 85)))
    inputs, outputs = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, size)] for name, size in ends)
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "yolox", inputs, outputs, weights)
    (path := tmp_path / "cache/weights/yolox_nano.onnx").parent.mkdir(parents=True)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


def run(program, command, out, *overrides, **variables):
    """A command's `run.json`. It must print nothing on standard error but its detector and devices."""
    box = ["--box", ",".join(map(str, BOXES[0]))] * (command == "follow")
    line = [program, command, "clip.mp4", "--out", out, *box, *overrides]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    printed = [line for line in done.stderr.splitlines() if line and not line.startswith("Using detector.")]
    assert [line[:8] for line in printed] == ["Running "], done.stderr
    assert zoo.frames(Path(out, "video.mp4")).count == 10
    record = json.loads(Path(out, "run.json").read_text())
    assert record["fallbacks"] == []
    return record


def serve(program, *overrides):
    """The box in the second frame that a client sends, and what the server printed on standard error."""
    command = [program, "serve", "--port", "0", "silence=60", *overrides]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1:] or pytest.fail(server.stderr.read())
            with Client(address[0].rstrip(";"), timeout=120) as client:
                client.send(IMAGES[0], 0.0)  # by the clock, a slow machine's gap would break the track
                client.start(BOXES[0])
                stamp = client.send(IMAGES[1], 1 / 30)
                state = client.wait(lambda state: state["time"] == stamp and state["box"])
        finally:
            server.terminate()
        return state["box"], server.stderr.read()


def test_follow_track_and_serve_run_their_default_models_without_torch(program):
    roles = ("tracker", "detector", "embedder")
    assert run(program, "follow", "follow")["devices"] == dict.fromkeys(roles, ON_CPU)
    np.testing.assert_allclose(centres(read_boxes(Path("follow/boxes.txt"))), centres(BOXES), atol=5)
    assert run(program, "track", "track", "threshold=0.1")["devices"] == {"detector": ON_CPU}
    box, stderr = serve(program)
    assert box == pytest.approx(BOXES[1], abs=10)
    assert all(f"{role} on {ON_CPU}" in stderr for role in roles) and "warning" not in stderr


@pytest.mark.parametrize("program", ["highest"], indirect=True)
def test_follow_track_and_serve_run_exports_without_torch(program, aerozoo):
    for name in ("mamba_tracker", "drone", "embedder"):
        assert aerozoo("export", f"checkpoint={name}", f"out={name}-onnx").status == 0
    detector = "detector.weights=drone-onnx"
    models = ["tracker.weights=mamba_tracker-onnx", "embedder.weights=embedder-onnx", detector]
    run(program, "follow", "follow", *models)
    run(program, "track", "track", detector, "threshold=0.1")
    assert serve(program, *models)[0] == pytest.approx(BOXES[1], abs=10)


@pytest.mark.parametrize("program", ["highest"], indirect=True)
def test_the_models_run_in_another_python_with_jetpack_6s_libraries(program, tmp_path):
    """ONNX Runtime 1.23 and NumPy 1, here for the CPU and for this Python's version."""
    if sys.version_info >= (3, 13):
        pytest.skip("NumPy 1 needs Python 3.12 or older")
    python = environment(tmp_path, ["onnxruntime==1.23.*", "numpy<2"]) / "python"
    run(program, "follow", "follow", AEROZOO_ONNX_PYTHON=str(python))
    np.testing.assert_allclose(centres(read_boxes(Path("follow/boxes.txt"))), centres(BOXES), atol=5)
