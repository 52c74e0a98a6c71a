"""A chosen node changes the saved network or is refused, and so is a key that nothing reads."""

import pytest
import torch
from safetensors.torch import load_file

from zoo.cli import main
from zoo.config import compose, nearest_key
from zoo.errors import InputError
from zoo.training.overrides import RunOverrides

STEPS = (
    "trainer.max_steps=2 trainer.limit_val_batches=0 trainer.precision=32 trainer.enable_progress_bar=false"
)
DARKNET = "backbone.stem=4 backbone.widths=[8,8,8,8] backbone.depths=[0,0,0,0]"
MAMBA = "backbone=mamba backbone.widths=[8,8,8,8] backbone.depths=[0,0,1,0]"
DETECT = "task=detect data.batch_size=2 data.samples=4 data.augmentation.size=64 model.width=8"
TASKS = {
    "sot": "model.template_size=64 model.search_size=64 model.widths=[8] model.depths=[1] data.batch_size=2",
    "goturn": "task=goturn model.size=32 model.width=8 data.batch_size=2",
    "yolox": f"{DETECT} model.strides=[16,32]",
    "faster_rcnn": f"{DETECT} detector=faster_rcnn model.regions=8 model.proposals=4",
    "reid": "task=reid embedder=timm embedder.name=test_resnet embedder.size=32 model.pretrained=false "
    "data.identities=2 data.views=2 task.illumination=0",
    "gnmot": "task=gnmot data.scenes=2 data.batch_size=1 model.width=8",
}
WITH_BACKBONE = {"sot", "goturn", "yolox", "faster_rcnn"}
# For each group, a node that is the default of no task, or else one for each; and the tasks that take it.
CHOICES = {
    "backbone": (f"backbone=darknet_nano {DARKNET}", WITH_BACKBONE),
    "mixer": ("mixer=dwconv", WITH_BACKBONE),
    "pooling": ("pooling=sppf", WITH_BACKBONE),
    "activation": ("activation=hardswish", WITH_BACKBONE),
    "ffn": ("ffn=mlp", WITH_BACKBONE),
    "embedder": ("embedder=timm embedder.name=test_efficientnet", {"reid"}),
    "optimizer": ("optimizer=sgd", {*TASKS}),
    "scheduler": ("scheduler=constant", {*TASKS}),
    "box_loss": ("box_loss=ciou", {"sot", "goturn", "yolox"}),
    "class_loss": ("class_loss=focal", {"sot", "goturn", "yolox", "gnmot"}),
    "embedding_loss": ("embedding_loss=triplet", {"reid"}),
}


def overrides(task, choice=""):
    backbone = MAMBA if task in WITH_BACKBONE and not choice.startswith("backbone") else ""
    listed = f"{STEPS} optimizer=adamw {TASKS[task]} {backbone} {choice}".split()
    return list({one.partition("=")[0]: one for one in listed}.values())


def trained(arguments, folder):
    with pytest.raises(SystemExit) as stop:
        main(["train", *arguments, f"out={folder}"])
    assert not stop.value.code
    return load_file(folder / "checkpoints/model.safetensors")


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_each_groups_choice_changes_the_saved_network(task, tmp_path, monkeypatch):
    # Counting a detector's FLOPs takes longer than these runs.
    monkeypatch.setattr("zoo.runtime.complexity.count_flops", lambda *_: 1)
    baseline = trained(overrides(task), tmp_path / "baseline")
    assert same(baseline, trained(overrides(task), tmp_path / "again"))
    for group, (choice, tasks) in CHOICES.items():
        if task in tasks:
            assert not same(baseline, trained(overrides(task, choice), tmp_path / group)), choice


def check(arguments):
    RunOverrides(arguments).check_read(compose("train", arguments))


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_a_group_that_a_task_does_not_take_is_refused_with_or_without_a_plus(task):
    unused = [choice.split()[0] for choice, tasks in CHOICES.values() if task not in tasks]
    for choice in [*unused, "association=bytetrack"]:
        for plus in ("", "+"):
            with pytest.raises(InputError, match=f"{choice.partition('=')[0]}=? has no effect"):
                check([*overrides(task), plus + choice])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "+backbon=resnet50",
            "backbon has no effect: nothing in task=sot reads it; the nearest key is backbone",
        ),
        ("backbon=resnet50", "unknown setting backbon; the nearest is backbone\n"),
        ("+ckpt_path=last.ckpt", "the nearest key is resume"),
        ("+lr=0.1", "the nearest key is optimizer.lr"),
        ("task.warmup=0", "the nearest is scheduler.warmup"),
        ("task=detect backbone=mamba +activation=ditac +ffn=kan", "write ffn=... without a +"),
        ("task=gnmot ffn=mlp", "ffn= has no effect here"),
        ("backbone=resnet18 mixer=dwrfem", "nothing in task=sot backbone=resnet18 reads it"),
        ("experiment=table2_dwconv backbone=resnet18", "mixer has no effect"),
        ("mixer=dwconv backbone.scan_from=32", "the network has no such layer"),
        ("pooling=none +pooling.kernel=3", "pooling.kernel has no effect with pooling=none"),
        ("task=detect detector.weights=drone", "the nearest key is init"),
        ("task=detect detector=faster_rcnn detector.nms=0.3", "detector.nms has no effect"),
        ("task=reid embedder.device=cpu", "embedder.device has no effect"),
        ("+task.weights.iou=1", "unknown loss term task.weights.iou"),
        ("+trainer.logger=false", "use logger="),
    ],
)
def test_a_key_without_effect_gets_one_line_and_writes_nothing(aerozoo, tmp_path, arguments, message):
    assert aerozoo("train", *arguments.split(), "trainer.max_steps=1", f"out={tmp_path}").refused(message)
    assert not list(tmp_path.iterdir())


def test_a_key_of_the_users_own_is_accepted_once_something_reads_it():
    check(["+sizes.side=128", "+half=${sizes.side}", "model.search_size=${half}"])
    check(["task=detect", "detector.nms=0.6"])
    with pytest.raises(InputError, match=r"sizes\.other has no effect"):
        check(["+sizes.side=128", "+sizes.other=1", "model.search_size=${sizes.side}"])


def test_no_key_is_suggested_when_none_is_near():
    assert nearest_key("banana", ["backbone", "data.root"]) is None
