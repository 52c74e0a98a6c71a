"""W&B, offline: what a run would upload is read back from its transaction log."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from tracking_sets import sot_set
from wandb.proto.wandb_internal_pb2 import Record

import zoo

SESSION = """
import sys
from zoo.cli import main

resumed = ["resume=sweep/1", "trainer.max_steps=3", "+trainer.profiler=simple"]
for arguments in (["-m", *sys.argv[1:]], resumed):
    try:
        main(["train", *arguments])
    except SystemExit as stop:
        assert not stop.code
"""
BLOCK, HEADER = 2**15, 7
pytestmark = pytest.mark.slow


def records(folder):
    """The log is in LevelDB's format: blocks of chunks, each with a checksum, a length and a type."""
    log, at, whole = next(folder.glob("*.wandb")).read_bytes(), HEADER, b""
    while at + HEADER <= len(log):
        if (left := -at % BLOCK) and left < HEADER:
            at += left
            continue
        length, kind = int.from_bytes(log[at + 4 : at + 6], "little"), log[at + 6]
        whole, at = whole + log[at + HEADER : at + HEADER + length], at + HEADER + length
        if kind in (1, 4):  # a whole record, or the last part of one
            yield Record.FromString(whole)
            whole = b""


def read(folder):
    run = {"config": {}, "history": {}, "artifacts": []}
    for record in records(folder):
        if record.HasField("run"):
            run["run"] = record.run
        if record.HasField("artifact"):
            run["artifacts"].append(record.artifact)
        for kind, items in (("config", record.config.update), ("history", record.history.item)):
            run[kind] |= {
                item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items
            }
    return run


@pytest.fixture(scope="module")
def session(tmp_path_factory, brief):
    """A sweep of two jobs, the second of which is then resumed. One process, since imports are slow."""
    root = tmp_path_factory.mktemp("wandb")
    homes = {f"WANDB_{name}_DIR": str(root / name) for name in ("CACHE", "CONFIG", "DATA")}
    arguments = (
        "ffn=kan,mlp backbone=darknet_nano model.widths=[8] model.depths=[1] optimizer=adamw logger=wandb "
        "logger.wandb.offline=true trainer.max_steps=2 trainer.log_every_n_steps=1 test=set out=sweep"
    )
    sot_set(root / "set", 1, 4)
    command = [sys.executable, "-c", SESSION, *brief, *arguments.split()]
    done = subprocess.run(command, cwd=root, env=os.environ | homes, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return root / "sweep", done.stderr


def test_a_sweep_and_a_resume_log_what_people_compare_runs_by(session):
    sweep, stderr = session
    folders = sorted(sweep.glob("*/wandb/offline-run-*"))
    kan, mlp, resumed = map(read, folders)
    assert [one["run"].display_name for one in (kan, mlp, resumed)] == ["ffn=kan", "ffn=mlp", "ffn=mlp"]
    assert {one["run"].run_group for one in (kan, mlp, resumed)} == {"sweep"}
    assert {*mlp["run"].tags} == {"task=sot", "backbone=darknet_nano", "ffn=mlp", "optimizer=adamw"}
    assert kan["run"].run_id != mlp["run"].run_id == resumed["run"].run_id
    assert [one["history"]["trainer/global_step"] for one in (mlp, resumed)] == [1, 2]

    config, model = kan["config"], zoo.load_model(sweep / "0")[0]
    assert (config["choices"]["ffn"], config["choices"]["activation"]) == ("kan", "ditac")
    assert "mixer" not in config["choices"] and "Darknet" in config["model"]["backbone"]["_target_"]
    assert config["parameters"] == sum(weight.numel() for weight in model.parameters())
    assert config["flops"] > 0 and config["flops"] != mlp["config"]["flops"]

    assert {"train/loss", "val/iou"} <= kan["history"].keys()
    assert any(key.startswith("val/predictions") for key in kan["history"])
    assert list(folders[0].glob("files/media/images/**/*.jpg"))
    assert kan["history"]["test/auc"] == json.loads((sweep / "0/test.json").read_text())["auc"]

    (artifact,) = resumed["artifacts"]
    (entry,) = artifact.manifest.contents
    assert (artifact.name, artifact.type) == (f"model-{mlp['run'].run_id}", "model")
    assert Path(entry.local_path).read_bytes() == (sweep / "1/checkpoints/model.safetensors").read_bytes()

    assert stderr.count("FIT Profiler Report") == 1  # Lightning's, which the resume asked for
