import json
import subprocess
import sys
from pathlib import Path

import pytest

import zoo
from zoo.datasets.sot.box_files import box_row
from zoo.scenes.walk import walk
from zoo.video.encoding import VideoWriter

ABLATE = Path(__file__).parents[2] / "tools" / "ablate.py"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("a set")
    for seed, split in enumerate(("train", "val")):
        (folder := root / split / f"walk{seed}").mkdir(parents=True)
        images, boxes = zip(*walk(seed, 6), strict=True)
        (folder / "groundtruth.txt").write_text("".join(map(box_row, boxes)))
        with VideoWriter(folder / "video.mp4", 30) as writer:
            for number, image in enumerate(images):
                writer.write(image, number / 30)
    return root


@pytest.mark.slow
def test_a_sweep_runs_through_submitit_resumes_and_reports(aerozoo, brief, root, tmp_path, monkeypatch):
    pytest.importorskip("submitit")
    out = tmp_path / "mes résultats"
    overrides = [f"data.root={root}", f"out={out}", *brief, "trainer.max_epochs=1", "seeds=1", "only=[mlp]"]
    subprocess.run(
        [sys.executable, ABLATE, *overrides, "hydra/launcher=submitit_local"], cwd=tmp_path, check=True
    )
    assert len(list(out.glob(".submitit/*/*_result.pkl"))) == 2
    first = json.loads((out / "table.json").read_text())
    assert [(row["name"], row["steps"], row["pretrained"]) for row in first] == [
        ("baseline", 3, "no"),
        ("mlp", 3, "no"),
    ]
    assert first[1]["parameters"] < first[0]["parameters"]
    scores = zoo.evaluate_sot(root / "val", out / "mlp-0" / "boxes", visible_only=True).scores()
    assert first[1]["ap"] == [scores["ap"]]

    weights = [out / f"{name}-0/checkpoints/model.safetensors" for name in ("baseline", "mlp")]
    times = [path.stat().st_mtime_ns for path in weights]
    (out / "mlp-0" / "result.json").unlink()
    for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    more = ["seeds=2", "logger=wandb", "logger.wandb.offline=true"]
    subprocess.run([sys.executable, ABLATE, *overrides, *more], cwd=tmp_path, check=True)
    second = json.loads((out / "table.json").read_text())
    assert [path.stat().st_mtime_ns for path in weights] == times
    assert second[1]["ap"] == first[1]["ap"] and len(second[0]["pair_iou"]) == 2
    assert weights[0].read_bytes() != (out / "baseline-1/checkpoints/model.safetensors").read_bytes()
    assert (out / "plot.png").is_file() and " to " in (out / "table.md").read_text()
    assert list(out.glob("wandb/offline-*/files/media/table/*")) and list(
        out.glob("wandb/offline-*/files/media/images/*")
    )
    assert aerozoo("ablate", *overrides, "optimizer.lr=1").refused("was started with other overrides")


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("only=[magic]", "unknown row"),
        ("seeds=0", "seeds"),
        ("score=nowhere", "nowhere"),
        ("ffn=magic", "ffn=magic"),
    ],
)
def test_bad_overrides_are_refused_before_anything_runs(aerozoo, root, tmp_path, override, cause):
    assert aerozoo("ablate", f"data.root={root}", f"out={tmp_path / 'out'}", override).refused(cause)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_teacher_small_windows_and_unlabelled_frames(aerozoo, brief, root, tmp_path):
    overrides = [
        "train",
        *brief[2:],
        "trainer.max_epochs=1",
        "trainer.log_every_n_steps=1",
        f"out={tmp_path}",
    ]
    more = ["task.teacher=mobilenetv2_100.ra_in1k", "data.near=1", f"data.unlabelled={root}"]
    assert aerozoo(*overrides, *more).status == 0
    assert "train/teacher" in (tmp_path / "metrics/version_0/metrics.csv").read_text()
    state = zoo.load_model(tmp_path)[0].state_dict()
    assert not any(value for name, value in state.items() if name.endswith("num_batches_tracked"))
    assert aerozoo("train", f"resume={tmp_path}", "trainer.max_epochs=2").status == 0
