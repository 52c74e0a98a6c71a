"""Initial weights, freezing, learning rates for the backbone, and the detector's optional parts."""

import json
from pathlib import Path

import pytest
import torch

import zoo
from zoo.config import build, compose
from zoo.errors import InputError
from zoo.layers import KAN, DiTAC, MixPool
from zoo.models.weights import read_description
from zoo.training.fine_tuning import use_fine_tuning_defaults
from zoo.training.initial_weights import copy_weights
from zoo.training.overrides import RunOverrides
from zoo.training.run_folder import resumed_overrides

DETECT = (
    *(
        "task=detect",
        "data.batch_size=2",
        "data.augmentation.size=64",
        "data.val_samples=1",
        "optimizer=adamw",
    ),
    *("trainer.max_steps=2", "trainer.precision=32", "trainer.enable_progress_bar=false"),
)


def task_of(*overrides):
    config = compose("train", overrides)
    return build(config.task, model=build(config.model))


def rates(task):
    names = {parameter: name.removeprefix("model.") for name, parameter in task.named_parameters()}
    return {names[p]: group["lr"] for group in task.build_optimizer().param_groups for p in group["params"]}


@pytest.mark.slow
def test_the_detector_trains_and_exports_with_mixsppf_ditac_and_kan(aerozoo, tmp_path, monkeypatch):
    stale = []

    def validate(task, batch, index):
        layers = [layer for layer in task.model.modules() if isinstance(layer, DiTAC)]
        stale.extend(not torch.equal(layer.frozen, layer.table()) for layer in layers)

    monkeypatch.setattr("zoo.tasks.detect.DetectTask.validation_step", validate)
    parts = ("pooling=mixsppf", "activation=ditac", "ffn=kan", "model.strides=[16,32]", "model.width=8")
    assert aerozoo("train", *DETECT, *parts, f"out={tmp_path}").status == 0
    assert stale and not any(stale)  # the averaged weights are validated with their own table
    assert {DiTAC, KAN, MixPool} <= {type(layer) for layer in zoo.load_model(tmp_path)[0].modules()}
    assert max(zoo.export_onnx(tmp_path, tmp_path / "onnx")["files"]["model.onnx"]["errors"].values()) < 1e-3


@pytest.mark.slow
def test_init_gives_a_set_with_other_classes_a_new_head_and_the_run_resumes(aerozoo, tiny_set, tmp_path):
    run, data = tmp_path / "run", ("data=detect_yolo", f"data.root={tiny_set('yolo').root}")
    outcome = aerozoo("train", *DETECT, *data, "init=drone", "optimizer.lr=1e-9", f"out={run}")
    assert outcome.status == 0 and "from drone, with new class layers" in outcome.err
    model, drone = zoo.load_model(run)[0], zoo.load_model("drone")[0]
    assert (model.names, model.strides) == (("car", "bus"), drone.strides)
    kept = dict(drone.named_parameters())
    changed = {
        name
        for name, value in model.named_parameters()
        if value.shape != kept[name].shape or not torch.allclose(value, kept[name], atol=1e-6)
    }
    assert changed == {
        f"heads.{level}.classify.1.{part}" for level in range(3) for part in ("weight", "bias")
    }
    assert aerozoo("train", f"resume={run}", "trainer.max_steps=3", "init=thermal").refused("no effect")
    assert aerozoo("train", f"resume={run}", "trainer.max_steps=3").status == 0


def test_a_class_that_the_start_has_keeps_its_weights():
    drone = zoo.load_model("drone")[0]
    model = build(read_description("drone").model | {"names": ["kite", "Drone"]})
    untrained = {name: value.clone() for name, value in model.state_dict().items()}
    assert copy_weights("drone", model, None)
    images, column = 255 * torch.rand(1, 3, 64, 64), 5 + drone.names.index("drone")
    torch.testing.assert_close(model.eval()(images)[..., 6], drone(images)[..., column], atol=1e-4, rtol=1e-4)
    name = "heads.0.classify.1.weight"
    assert torch.equal(model.state_dict()[name][0], untrained[name][0])


@pytest.mark.parametrize(
    ("overrides", "earlier", "expected"),
    [
        ("data=detect_yolo", {}, (1200, 288)),
        ("data=detect_yolo data.samples=8000", {}, (8000, 288)),
        ("data=detect_yolo", {"data": {"samples": 8000, "augmentation": {"size": 192}}}, (8000, 192)),
        ("data=detect_rendered", {}, (800, 288)),
        ("experiment=thermal_detector", {}, (8000, 192)),
    ],
)
def test_fine_tuning_defaults_yield_to_overrides_resumed_runs_nodes_and_presets(overrides, earlier, expected):
    overrides = ["task=detect", *overrides.split()]
    config = compose("train", overrides)
    use_fine_tuning_defaults(config, RunOverrides(overrides), earlier)
    assert (config.data.samples, config.data.augmentation.size) == expected


def test_init_refuses_another_task_and_settings_that_do_not_fit(aerozoo, tmp_path):
    assert aerozoo("train", "init=drone", f"out={tmp_path}").refused("pass task=detect")
    arguments = (*DETECT, "init=drone", "model.strides=[4,8,16,32]", f"out={tmp_path}")
    assert aerozoo("train", *arguments).refused("another network")


@pytest.mark.slow
def test_a_frozen_backbone_keeps_its_weights_and_statistics(aerozoo, brief, tmp_path):
    arguments = (
        *brief,
        "task.freeze=[backbone]",
        "init=mamba_tracker",
        "trainer.max_epochs=2",
        "data.steps=1",
    )
    arguments = [one for one in arguments if not one.startswith("model.")]
    outcome = aerozoo("train", *arguments, "optimizer=adamw", f"out={tmp_path}")
    assert outcome.status == 0 and "M trained)" in outcome.err
    before = zoo.load_model("mamba_tracker")[0].state_dict()
    after = zoo.load_model(tmp_path / "checkpoints/last.ckpt")[0].state_dict()
    changed = {name.partition(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert "head" in changed and "backbone" not in changed
    resumed = (f"resume={tmp_path}", "trainer.max_epochs=3")
    assert aerozoo("train", *resumed, "task.freeze=[]").refused("frozen layers")


def test_freeze_takes_paths_and_wildcards_and_finds_faster_rcnns_backbone():
    small = ("task=detect", "detector=faster_rcnn", "model.width=2")
    task = task_of(*small, "task.freeze=[backbone.stem,'*.rpn.*.bias']")
    frozen = {name for name, parameter in task.model.named_parameters() if not parameter.requires_grad}
    assert {name.split(".")[1] for name in frozen} == {"backbone", "rpn"} and len(frozen) == 6
    assert not task.train().model.backbone.stem[1].training and task.model.backbone.stages[0][0][1].training


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("task.freeze=[backbone.stage]", "has no backbone.stage; choose from backbone.stages"),
        ("task.freeze='*'", "nothing to train"),
        ("task.freeze=backbone task.layer_decay=0.5", "task.layer_decay has no effect"),
        ("task=gnmot task.backbone_lr_scale=0.5", "has no backbone"),
        ("task.backbone_lr_scale=0", "must be a number above 0"),
    ],
)
def test_settings_that_cannot_apply_are_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        task_of(*overrides.split())


@pytest.mark.parametrize(
    ("backbone", "layers"),
    [
        (
            "darknet_nano",
            ["stem.0", "stages.0.0.0", *(f"stages.{s}.{b}.0" for s in (1, 2) for b in range(3))],
        ),
        (
            "timm backbone.name=test_vit",
            ["network.model.patch_embed", *(f"network.model.blocks.{n}." for n in range(6))],
        ),
        ("timm backbone.name=test_convnext", ["network.stem_0", "network.stages_0.blocks.0"]),
    ],
)
def test_layer_decay_lowers_the_rate_from_each_layer_to_the_one_before(backbone, layers):
    settings = ("task=goturn", "optimizer.lr=1", "task.backbone_lr_scale=0.25", "task.layer_decay=0.5")
    found = rates(task_of(*settings, *f"backbone={backbone}".split()))
    inside = {name: rate for name, rate in found.items() if name.startswith("backbone.")}
    assert max(inside.values()) == 0.25 and {found[name] for name in found.keys() - inside.keys()} == {1}
    for depth, layer in enumerate(layers):
        own = {rate for name, rate in inside.items() if name.startswith(f"backbone.{layer}")}
        assert own == {min(inside.values()) * 2**depth}, layer


@pytest.mark.slow
def test_a_pretrained_backbone_gets_a_tenth_of_the_rate():
    for pretrained, expected in (("true", 0.1), ("false", 1)):
        task = task_of(
            "task=goturn", "optimizer.lr=1", "backbone=mobilenetv2", f"backbone.pretrained={pretrained}"
        )
        found = rates(task)
        assert (found["backbone.network.conv_stem.weight"], found["regress.3.weight"]) == (expected, 1)


@pytest.mark.slow
def test_an_older_run_resumes_with_the_training_that_its_overrides_gave(aerozoo, version_1):
    path = Path("train_detect/overrides.json")
    older = ["+activation=ditac", "+backbon=resnet50", "task.schedule=constant", "+task.warmup=0"]
    path.write_text(json.dumps([*json.loads(path.read_text()), *older]))
    for steps in (3, 4):
        assert aerozoo("train", "resume=train_detect", f"trainer.max_steps={steps}").status == 0
    saved = torch.load("train_detect/checkpoints/last.ckpt", weights_only=True)
    assert saved["optimizer_states"][0]["param_groups"][0]["lr"] == 4e-3
    assert "DiTAC" not in str(zoo.load_model("train_detect")[0])

    config = Path("train_sot/config.yaml")
    config.write_text(config.read_text().replace("\nbackbone:\n", "\nbackbone:\n  pretrained: true\n"))
    assert compose("train", resumed_overrides(Path("train_sot"), [])).task.backbone_lr_scale == 1
