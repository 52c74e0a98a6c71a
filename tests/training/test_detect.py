import csv

import numpy as np
import pytest
import torch

import zoo
from zoo.config import build, compose, nodes
from zoo.datasets.detection.layouts import read_set

QUICK = ("data.batch_size=2", "data.augmentation.size=64", "trainer.enable_progress_bar=false")


@pytest.mark.slow
@pytest.mark.parametrize("backbone", nodes()["backbone"])
def test_yolox_takes_any_backbone_down_to_stride_4(backbone):
    config = compose("train", ["task=detect", f"backbone={backbone}"])
    cells = build(config.model)(torch.zeros(2, 3, 64, 96))
    assert cells.shape == (2, sum(64 * 96 // stride**2 for stride in (4, 8, 16, 32)), 6)


def test_darknet53_has_its_52_convolutions_and_serves_the_tracker():
    make = build(compose("train", ["task=detect", "backbone=darknet53"]).backbone)
    with torch.device("meta"):
        assert sum(isinstance(layer, torch.nn.Conv2d) for layer in make(strides=(32,)).modules()) == 52
        maps = make(strides=(8, 16))(torch.zeros(2, 3, 128, 128))
    assert [tuple(level.shape[1:]) for level in maps] == [(256, 16, 16), (512, 8, 8)]


@pytest.mark.parametrize(
    "preset", [name for name in nodes()["experiment"] if name[:6] in ("table6", "drone_")]
)
@pytest.mark.parametrize("data", [[], ["data=detect_halmstad"]])
def test_presets_build(preset, data):
    overrides = [f"experiment={preset}", *data, "data.names=[drone]", "~backbone.pretrained"]
    config = compose("train", overrides if "rcnn" in preset else overrides[:-1])
    with torch.device("meta"):
        task = build(config.task, model=build(config.model))
    assert type(task.model).__name__ == ("FasterRCNN" if "rcnn" in preset else "YOLOX")
    assert task.make_optimizer([torch.zeros(2, 2)]).defaults["lr"] == config.optimizer.lr


@pytest.mark.slow
def test_yolox_learns_and_saves_the_average_that_it_validated(tiny_set, aerozoo, tmp_path):
    tiny, run = tiny_set("yolo"), tmp_path / "run"
    overrides = ("task=detect", "data=detect_yolo", f"data.root={tiny.root}", f"out={run}", *QUICK)
    plain = [f"data.augmentation.{key}=0" for key in ("mosaic", "mixup", "colour", "wide_zoom", "degrees")]
    budget = ("data.samples=300", "data.batch_size=4", "trainer.max_epochs=2", "model.strides=[8,16]")
    assert aerozoo("train", *overrides, *plain, *budget, "trainer.precision=32").status == 0
    with next(run.glob("metrics/*/metrics.csv")).open() as file:
        rows = list(csv.DictReader(file))
    best = max(float(row["val/ap50"]) for row in rows if row["val/ap50"])
    detector = zoo.detector(f"detector.weights={run}", "detector.threshold=0.01")
    assert detector.names == ("car", "bus")
    assert best > 0.9
    assert zoo.evaluate_detections(
        tiny.root / "val", detector, per_class=True
    ).by_class.ap50 == pytest.approx(best)
    assert {row["epoch"] for row in rows if row["train/l1"]} == {"1"}
    assert any(run.glob("pictures/*.jpg"))
    state = torch.load(run / "checkpoints/last.ckpt", weights_only=True)
    averaged, raw = (
        state[key]["model.backbone.stem.0.weight"] for key in ("state_dict", "current_model_state")
    )
    assert not torch.equal(averaged, raw)
    assert aerozoo("train", f"resume={run}", "trainer.max_epochs=3", "data.samples=8").status == 0
    assert torch.load(run / "checkpoints/last.ckpt", weights_only=True)["global_step"] > 150


@pytest.mark.slow
def test_faster_rcnn_trains_runs_and_exports(tiny_set, aerozoo, tmp_path):
    tiny, run = tiny_set("coco"), tmp_path / "run"
    overrides = (
        "task=detect",
        "detector=faster_rcnn",
        "data=detect_coco",
        f"data.root={tiny.root}",
        f"out={run}",
    )
    small = (
        "optimizer=adamw",  # Muon is slow on the box head's large matrices
        "model.width=16",
        "model.regions=16",
        "model.proposals=10",
        "data.samples=40",
        "trainer.max_epochs=1",
    )
    assert aerozoo("train", *overrides, *QUICK, *small).status == 0
    zoo.export_onnx(run, tmp_path / "onnx")
    image = next(iter(read_set(tiny.train)[0].source())).image
    ours, exported = (
        zoo.detector("detector=faster_rcnn", f"detector.weights={path}", "detector.threshold=0")(image)
        for path in (run, tmp_path / "onnx")
    )
    assert len(ours) and set(ours.classes) <= {0, 1}
    np.testing.assert_allclose(exported.boxes, ours.boxes, atol=0.05)
