"""Each format, from the command line to boxes on real frames."""

import itertools
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

import zoo
from zoo.datasets.sot.box_files import read_boxes
from zoo.errors import InputError
from zoo.export.bmodel import _float_tensors
from zoo.io.result_folder import Output
from zoo.runtime import load_network
from zoo.runtime.int8 import is_symmetric
from zoo.runtime.sophgo import toolchain
from zoo.structures.boxes import iou


@pytest.fixture(scope="module")
def bike(data):
    return data / "sot/val/uav123_bike1"


@pytest.fixture
def compiler():
    if not toolchain.is_ready():
        pytest.skip("needs Sophgo's compiler; run `make sophgo`")


def boxes(sequence, count, *overrides):
    follower, (first, *rest) = (
        zoo.follower("loop=none", *overrides),
        itertools.islice(zoo.frames(sequence), count),
    )
    follower.start(first, read_boxes(sequence / "groundtruth.txt")[0])
    return np.array([follower.update(frame).box for frame in rest])


@pytest.mark.slow
def test_the_tracker_as_a_bm1684_bmodel_gives_pytorchs_boxes(compiler, aerozoo, bike, tmp_path):
    out = tmp_path / "an éxport"
    assert (
        aerozoo("export", "checkpoint=mamba_tracker", "format=bmodel", "chip=bm1684", f"out={out}").status
        == 0
    )
    report = json.loads((out / "report.json").read_text())
    assert set(report["files"]) == {"template.bmodel", "model.bmodel", "near.bmodel"}
    assert report["versions"]["tpu-mlir"] == toolchain.VERSION
    simulated = boxes(bike, 4, f"tracker.weights={out}", "tracker.device=simulator")
    np.testing.assert_allclose(simulated, boxes(bike, 4, "tracker.device=cpu"), atol=1)


@pytest.mark.slow
def test_the_tracker_in_int8_keeps_its_subject(aerozoo, bike, tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.export.preparation.CALIBRATION_SAMPLES", 24)
    overrides = "checkpoint=mamba_tracker", "precision=int8", f"calibration={bike}", f"out={tmp_path}"
    assert aerozoo("export", *overrides).status == 0
    model = onnx.load(tmp_path / "model.onnx")
    assert "QuantizeLinear" in {node.op_type for node in model.graph.node}
    assert is_symmetric(model)
    assert {node.domain for node in model.graph.node} == {""}
    assert (
        json.loads({entry.key: entry.value for entry in model.metadata_props}["preprocessing"])["colour"]
        == "RGB"
    )
    assert iou(boxes(bike, 30, f"tracker.weights={tmp_path}"), boxes(bike, 30)).mean() > 0.85


@pytest.mark.slow
@pytest.mark.parametrize(("overrides", "overlap"), [(["size=[320,256]"], 0.7), (["precision=int8"], 0.8)])
def test_the_detector_finds_the_same_drone(aerozoo, data, tmp_path, monkeypatch, overrides, overlap):
    monkeypatch.setattr("zoo.export.preparation.CALIBRATION_SAMPLES", 16)
    clip = data / "halmstad/val/V_DRONE_027.mp4"
    assert (
        aerozoo("export", "checkpoint=drone", *overrides, f"calibration={clip}", f"out={tmp_path}").status
        == 0
    )
    images = [frame.image for frame in itertools.islice(zoo.frames(clip), 0, None, 40)]
    detector = zoo.detector()
    image = max(images, key=lambda image: detector(image).scores.max(initial=0))
    exact, found = (
        zoo.detector(override)(image) for override in ("+detector.device=cpu", f"detector.weights={tmp_path}")
    )
    assert iou(exact.boxes[0], found.boxes[0]) > overlap


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("format=bmodel chip=bm1684 precision=f16", "choose from f32, int8"),
        ("format=bmodel chip=rk3588", "bm1684, bm1684x"),
        ("chip=bm1684", "format=bmodel"),
        ("precision=int8", "calibration="),
        ("precision=int8 calibration=nowhere", "nowhere"),
        ("size=[100,100]", "steps of 32"),
        ("size=[[640],512]", "steps of 32"),
        ("overwrite=no", "true or false"),
    ],
)
def test_what_cannot_be_made_is_refused(aerozoo, tmp_path, overrides, cause):
    assert aerozoo("export", "checkpoint=drone", f"out={tmp_path}/out", *overrides.split()).refused(cause)
    assert not (tmp_path / "out").exists()


@pytest.fixture
def fake_compiler(tmp_path, monkeypatch):
    """A toolchain whose programs abort."""
    monkeypatch.setenv("AEROZOO_SOPHGO", str(tmp_path))
    (programs := tmp_path / f"tpu-mlir-{toolchain.VERSION}" / "bin").mkdir(parents=True)
    (tmp_path / f"tpu-mlir-{toolchain.VERSION}.ready").touch()
    (programs / "model_transform").write_text("#!/bin/sh\necho unsupported op; exit 134\n")
    (programs / "model_transform").chmod(0o755)


def test_a_compiler_that_aborts_names_its_stage_and_log_and_leaves_the_old_model(
    fake_compiler, aerozoo, tmp_path
):
    with Output(out := tmp_path / "out", "export", ["model.bmodel"]).open() as paths:
        paths["model.bmodel"].write_text("old")
    before = {path.name: path.read_text() for path in out.iterdir()}
    outcome = aerozoo("export", "checkpoint=goturn", "format=bmodel", f"out={out}", "--overwrite")
    assert outcome.refused("model_transform failed") and not outcome.out
    assert "unsupported op" in Path(outcome.err.split()[-1]).read_text()
    assert {path.name: path.read_text() for path in out.iterdir()} == before


def test_a_board_is_driven_through_sail(fake_compiler, tmp_path, monkeypatch):
    """Sophgo's runtime is mocked, by PyTorch under the compiler's names."""
    exact, opened = load_network("goturn", "goturn", "cpu"), []

    def run_pytorch(feed):
        return {f"{name}_Add": y for name, y in zip(outputs, exact.run("model", *feed.values()), strict=True)}

    def compiled(reference, graph, chip, precision, feeds, folder):
        outputs.extend(reference.graphs[graph].outputs)
        (folder / "file").write_text("compiled")
        return folder / "file"

    def engine(*arguments):
        opened.append(arguments)
        return SimpleNamespace(
            get_graph_names=lambda: ["model"], process=lambda graph, feed: run_pytorch(feed)
        )

    outputs, out = [], tmp_path / "out"
    monkeypatch.setattr("zoo.export.bmodel._compile", compiled)
    monkeypatch.setattr("zoo.export.bmodel.in_simulator", lambda path: run_pytorch)
    zoo.export_bmodel("goturn", out)
    sail = SimpleNamespace(Engine=engine, IOMode=SimpleNamespace(SYSIO="SYSIO"))
    monkeypatch.setitem(sys.modules, "sophon", SimpleNamespace(sail=sail))
    pair = 255 * np.random.default_rng(0).random((2, 3, 3, 96, 96), np.float32)
    found = load_network(out, "goturn", "tpu:1").run("model", *pair)
    assert opened == [(str(out / "model.bmodel"), 1, "SYSIO")]
    for ours, theirs in zip(found, exact.run("model", *pair), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    report = json.loads((out / "report.json").read_text())
    assert load_network(out, "goturn", "tpu").metadata.to_dict() == report.pop("metadata")
    (out / "report.json").write_text(json.dumps(report))  # as the first release wrote it
    assert load_network(out, "goturn", "tpu").metadata == exact.metadata
    (out / "model.bmodel").write_text("another")
    with pytest.raises(InputError, match="not the file"):
        load_network(out, "goturn", "tpu")


def test_an_int8_bmodel_keeps_floats_from_its_first_tokens_on():
    trunk, tokens = ["search", "a_Conv", "b_Relu"], ["c_Transpose", "d_LayerNormalization", "e_Conv"]

    def table(names):
        return "# name threshold min max\n\n" + "".join(f"{name} 1 -1 1\n" for name in names)

    assert _float_tensors(table(trunk + tokens)) == tokens
    assert _float_tensors(table([*trunk, "c_Transpose"])) == []
