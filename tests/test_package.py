"""The project as installed: the wheel, --help, `models` and the demo."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import zoo
from zoo.hub.registry import WEIGHTS

FOLDERS = ("zoo", "callbacks", "checkpoints", "conf", "datamodules")


def python(code, *arguments, cwd=None):
    done = subprocess.run([sys.executable, "-c", code, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_wheel_holds_every_file_under_one_name_and_runs_beside_other_packages(wheel, tmp_path):
    source, site = wheel.parent / "source", tmp_path / "site"
    paths = (path for folder in FOLDERS for path in (source / folder).rglob("*"))
    files = {path.relative_to(source).as_posix() for path in paths if path.is_file()}
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
        archive.extractall(site)
    assert held == {name if name.startswith("zoo/") else f"zoo/{name}" for name in files}

    (site / "tools").mkdir()
    (site / "tools" / "__init__.py").write_text("OWNER = 'another'")
    (tmp_path / "empty").mkdir()
    code = (
        "import sys; sys.path.insert(0, sys.argv[1]); import tools, zoo.conf, zoo.config;"
        "config = zoo.config.compose('train', ['backbone=resnet50']);"
        "print(tools.OWNER, config.backbone.name, zoo.conf.__file__)"
    )
    assert python(code, site, cwd=tmp_path / "empty").startswith(f"another resnet50.a1_in1k {site}")


@pytest.mark.parametrize("arguments", [[], ["follow"], ["train"], ["eval", "sot"]])
def test_help_needs_no_torch(arguments):
    code = "import sys; sys.modules['torch'] = None; from zoo.cli import main; main()"
    assert "aerozoo" in python(code, *arguments, "--help")


def test_every_python_call_exists():
    assert all(callable(getattr(zoo, name)) for name in zoo.__all__)


def test_models_lists_checkpoints_that_load_and_their_cards(aerozoo):
    listing = json.loads(aerozoo("models", "--json").out)
    assert "resnet50" in listing["nodes"]["backbone"]
    assert "mamba_tracker (task=sot" in aerozoo("models").out
    assert {(one["name"], one["licence"]) for one in listing["weights"]} == {
        (one.name, one.licence) for one in WEIGHTS.values()
    }
    assert "yolox_nano (Apache-2.0)" in aerozoo("models").out
    for model in listing["checkpoints"]:
        assert zoo.load_model(model["name"])[1].task == model["task"]
        assert model["megabytes"] < 15 and Path(model["card"]).is_file()


@pytest.mark.slow
def test_the_demo_trains_exports_follows_and_scores(aerozoo, tmp_path):
    assert aerozoo("demo", "--out", tmp_path, "trainer.max_steps=2", "data.val_steps=1").status == 0
    for name in (
        "run/checkpoints/model.safetensors",
        "onnx/model.onnx",
        "trained/video.mp4",
        "swarm/video.mp4",
        "flight/video.mp4",
    ):
        assert (tmp_path / name).is_file()
    assert json.loads((tmp_path / "shipped/scores.json").read_text())["auc"] > 0.6
    assert aerozoo("demo", "--out", tmp_path).refused("--overwrite")
