import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import zoo

TRAIN = Path(__file__).parents[2] / "train.py"
pytestmark = pytest.mark.slow


def weights(run):
    return load_file(run / "checkpoints/model.safetensors")


def last(run):
    return torch.load(run / "checkpoints/last.ckpt", weights_only=True)


def script(*arguments, cwd, **variables):
    command = [sys.executable, TRAIN, *arguments]
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_run_folder_is_complete_repeatable_and_protected(aerozoo, brief, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        aerozoo("train", *brief, "trainer.max_epochs=1", f"seed={seed}", f"out={tmp_path / name}")
    run = tmp_path / "a"
    torch.testing.assert_close(weights(run), weights(tmp_path / "b"), rtol=0, atol=0)
    assert not torch.equal(weights(run)["marker"], weights(tmp_path / "c")["marker"])
    assert "search_size: 128" in (run / "config.yaml").read_text()
    assert (run / "pictures/step_0000003.jpg").is_file()
    with (run / "metrics/version_0/metrics.csv").open() as file:
        assert [row["step"] for row in csv.DictReader(file) if row["val/iou"]] == ["2"]
    assert aerozoo("train", *brief, f"out={run}").refused(run, "resume=")
    assert aerozoo("train", *brief, f"out={run}", "overwrite=no").refused("true or false")


def test_overwriting_keeps_a_users_files_and_the_older_run_until_it_finishes(
    aerozoo, brief, tmp_path, monkeypatch
):
    arguments = ["train", *brief, "trainer.max_steps=1", f"out={tmp_path}", "overwrite=true"]
    aerozoo(*arguments)
    older, mine = weights(tmp_path), [tmp_path / "checkpoints/best.safetensors", tmp_path / "pictures/a.jpg"]
    for path in mine:
        path.write_text("mine")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("zoo.tasks.sot.SotTask.training_step", lambda *_: 1 / 0)
        aerozoo(*arguments, "seed=1")
    torch.testing.assert_close(weights(tmp_path / "replaced"), older)
    assert aerozoo(*arguments, "seed=1").status == 0
    assert not (tmp_path / "replaced").exists() and [path.read_text() for path in mine] == ["mine"] * 2
    assert not torch.equal(weights(tmp_path)["marker"], older["marker"])


def test_init_starts_from_a_checkpoints_weights_if_they_fit(aerozoo, brief, tmp_path):
    first, second = tmp_path / "first run", tmp_path / "second"
    arguments = ["train", *brief, "trainer.max_steps=1"]
    aerozoo(*arguments, f"out={first}")
    assert aerozoo(*arguments, f"init={first}", "seed=1", "optimizer.lr=1e-9", f"out={second}").status == 0
    torch.testing.assert_close(weights(second)["marker"], weights(first)["marker"])
    assert aerozoo(*arguments, f"init={first}", "ffn=mlp", f"out={tmp_path / 'x'}").refused("another network")


def test_resume_restores_step_optimiser_and_settings(aerozoo, brief, tmp_path):
    arguments = [
        *brief,
        "model.widths=[32,64,64]",
        "optimizer=adam",
        "scheduler=constant",
        "scheduler.warmup=0",
        "pooling=sppf",
    ]
    aerozoo("train", *arguments, "trainer.max_epochs=2", f"out={tmp_path / 'whole'}")
    run = tmp_path / "in two"
    aerozoo("train", *arguments, "trainer.max_epochs=1", f"out={run}")
    assert aerozoo("train", f"resume={run}", "trainer.max_epochs=2").status == 0
    assert last(run)["global_step"] == last(run)["optimizer_states"][0]["state"][0]["step"] == 6
    torch.testing.assert_close(last(run)["state_dict"], last(tmp_path / "whole")["state_dict"])
    assert aerozoo("train", f"resume={run}", "ffn=mlp").refused("another model")


def test_resume_refuses_overrides_that_would_have_no_effect(aerozoo, brief, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    aerozoo("train", *brief, "data.steps=1", "trainer.max_steps=1", "trainer.max_epochs=2", "out=~/run")
    run, longer = tmp_path / "run", ("trainer.max_steps=-1", "trainer.max_epochs=5")
    recorded = (run / "overrides.json").read_text()
    for arguments, message in [
        (["trainer.max_epochs=5"], "has reached trainer.max_steps=1"),
        ([*longer, "optimizer.lr=0.5"], "own optimizer settings"),
        ([*longer, "optimizer=adam"], "own optimizer settings"),
        ([*longer, "out=elsewhere"], "use init="),
    ]:
        assert aerozoo("train", "resume=~/run", *arguments).refused(message), arguments
    assert (run / "overrides.json").read_text() == recorded
    assert aerozoo("train", "resume=run", "trainer.max_steps=-1").status == 0
    assert last(run)["global_step"] == 2
    assert aerozoo("train", "resume=run").refused("has reached trainer.max_epochs=2")


def test_a_folder_that_cannot_be_made_gets_one_line(aerozoo, tmp_path):
    (tmp_path / "file").touch()
    assert aerozoo("train", f"out={tmp_path / 'file' / 'run'}").refused(tmp_path / "file", "Not a directory")


def test_wandb_without_a_key_gets_one_line(aerozoo, brief, tmp_path, monkeypatch):
    import wandb

    def refuse(**settings):
        raise wandb.errors.UsageError("No API key configured. Use `wandb login` to log in.")

    monkeypatch.setattr(wandb, "init", refuse)
    assert aerozoo("train", *brief, "logger=wandb", f"out={tmp_path}").refused("wandb login")


def test_mixed_precision_trains_finite_float32_weights(aerozoo, brief, tmp_path):
    aerozoo("train", *brief, "trainer.precision=bf16-mixed", "trainer.max_steps=2", f"out={tmp_path}")
    assert weights(tmp_path)["marker"].dtype == torch.float32
    assert all(value.isfinite().all() for value in weights(tmp_path).values())


def test_two_ranks_make_one_run_from_different_batches(aerozoo, brief, tmp_path):
    arguments = [*brief, "trainer.accelerator=cpu", "trainer.max_epochs=1"]
    script(*arguments, "trainer.devices=2", cwd=tmp_path)
    (run,) = (tmp_path / "runs").iterdir()
    aerozoo("train", *arguments, f"out={tmp_path / 'one'}")
    assert last(run)["global_step"] == 3
    assert not torch.equal(weights(run)["marker"], weights(tmp_path / "one")["marker"])


def test_a_sweep_on_two_ranks_makes_a_whole_folder_for_each_job(brief, tmp_path):
    arguments = [
        *brief,
        "trainer.accelerator=cpu",
        "trainer.devices=2",
        "trainer.max_steps=1",
        "optimizer=adam",
    ]
    script("-m", "backbone=resnet18,mamba", *arguments, "out=sweep", cwd=tmp_path)
    for job, key in enumerate(("backbone.network.conv1.weight", "backbone.stages.0.0.0.weight")):
        run = tmp_path / "sweep" / str(job)
        assert key in weights(run)
        assert last(run)["global_step"] == 1


def test_a_run_starts_by_saying_what_it_trains_and_from_what(aerozoo, brief, tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.tasks.sot.SotTask.training_step", lambda *_: sys.exit(0))
    first = aerozoo(
        "train", *brief, "backbone=resnet50", "trainer.accelerator=cpu", f"out={tmp_path}"
    ).err.splitlines()[0]
    summary = json.loads((tmp_path / "run.json").read_text())["summary"]
    assert first == (
        "Training on cpu (PyTorch, 32-true): TemplateTracker (backbone=resnet50 pooling=mixsppf "
        f"activation=ditac ffn=kan), {summary['parameters'] / 1e6:.2f} M parameters, "
        f"{summary['flops'] / 1e9:.3g} GFLOPs, from random weights (backbone.pretrained=true loads timm's)"
    )
    assert 8.5e6 < summary["parameters"] < 10e6  # ResNet-50 has 8.5 M up to stride 16


def test_a_users_own_node_works_from_outside_the_package(aerozoo, brief, tmp_path, monkeypatch):
    (tmp_path / "own_parts.py").write_text("import torch\n\nclass Softsign(torch.nn.Softsign):\n    pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    arguments = [*brief, "activation._target_=own_parts.Softsign", "trainer.max_steps=1"]
    assert aerozoo("train", *arguments, f"out={tmp_path / 'run'}").status == 0
    assert "Softsign" in str(zoo.load_model(tmp_path / "run")[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["backbone=resnet51"], "unknown node backbone=resnet51; choose from"),
        (["trainer.epochs=3"], "unknown setting trainer.epochs"),
        (["data=otb"], "data.root has no default"),
        (["data=otb", "data.root=nowhere"], "nowhere: no such file"),
        (["backbone=timm", "backbone.name=nothing"], "timm has no backbone"),
        (["model.search_size=100"], "multiples of 64"),
        (["trainer.precision=7"], "Precision"),
        (["seed=-1"], "seed must be"),
        (["optimizer=adam", "optimizer.lr=-1"], "Invalid learning rate"),
        (["+optimizer.rate=1"], "bad optimizer settings"),
        (["+scheduler.rate=1"], "bad scheduler settings"),
        (["scheduler.warmup=2"], "scheduler.warmup must be"),
        (["scheduler._target_=torch.optim.lr_scheduler.ReduceLROnPlateau"], "needs a validation score"),
        (["+box_loss.rate=1"], "bad box_loss settings"),
        (["test=nowhere"], "nowhere"),
        (["resume=nowhere"], "nothing to resume"),
        (["task=detect", "task.ema=2"], "task.ema must be"),
        (["data.absent=2"], "data.absent must be"),
    ],
)
def test_bad_settings_get_one_line_and_write_nothing(aerozoo, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert aerozoo("train", *arguments, "trainer.max_steps=1").refused(message)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_score_that_is_always_nan_saves_the_last_weights_and_warns(aerozoo, brief, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "zoo.tasks.sot.SotTask.validation_step", lambda task, _: task.log("val/iou", torch.nan, batch_size=1)
    )
    assert aerozoo("train", *brief, "trainer.max_steps=1", f"out={tmp_path}").status == 0
    assert torch.equal(weights(tmp_path)["marker"], last(tmp_path)["state_dict"]["model.marker"])
    (warning,) = json.loads((tmp_path / "run.json").read_text())["warnings"]
    assert "val/iou was NaN" in warning
