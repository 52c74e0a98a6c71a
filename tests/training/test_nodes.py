"""Every component of the tracker trains, saves, reloads and exports."""

import json

import numpy as np
import pytest
import torch
from omegaconf import OmegaConf

import zoo
from zoo.config import build, compose, nodes
from zoo.runtime import load_network
from zoo.structures.boxes import iou
from zoo.tasks.sot import best_boxes, losses

COMPONENTS = ("backbone", "mixer", "pooling", "activation", "ffn", "optimizer")
DEFAULTS = {"mixer=dwrfem", "pooling=mixsppf", "activation=ditac", "ffn=kan", "optimizer=muon"}
OVERRIDES = [
    f"{group}={name}" for group in COMPONENTS for name in nodes()[group] if f"{group}={name}" not in DEFAULTS
]


@pytest.mark.slow
@pytest.mark.parametrize("override", [*OVERRIDES, "backbone.states=3"])
def test_node_trains_saves_reloads_and_exports(aerozoo, brief, tmp_path, override):
    run = tmp_path / "my run [1]"
    # Muon's matrix products are slow for the big backbones, and change nothing that is tested here.
    optimizer = ["optimizer=adam"] if "net" in override else []
    assert aerozoo("train", *brief, *optimizer, override, "trainer.max_steps=2", f"out={run}").status == 0
    assert torch.load(run / "checkpoints/last.ckpt", weights_only=True)["global_step"] == 2
    assert aerozoo("export", f"checkpoint={run}", "format=onnx", f"out={run / 'onnx'}").status == 0
    report = json.loads((run / "onnx/report.json").read_text())
    assert max(report["files"]["model.onnx"]["errors"].values()) < 1e-3

    inputs = [value.numpy() for value in zoo.load_model(run)[0].graphs()["model"].inputs.values()]
    exported, lightning = (
        load_network(run / name, "sot").run("model", *inputs) for name in ("onnx", "checkpoints/last.ckpt")
    )
    np.testing.assert_allclose(exported[1], lightning[1], atol=0.05)


@pytest.mark.slow
def test_the_default_model_overfits_a_small_batch():
    torch.manual_seed(0)
    config = compose("train", ["data.batch_size=4", "data.absent=0"])
    model, batch = build(config.model), next(iter(build(config.data).train_dataloader()))
    optimizer, inputs = (
        build(config.optimizer)(model.parameters()),
        [batch[k] for k in ("template", "size", "search")],
    )

    def overlap():
        with torch.no_grad():
            return iou(best_boxes(model.eval()(*inputs))[0], batch["box"]).mean()

    before, steps = overlap(), 60
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    model.train()
    for _ in range(steps):
        terms = losses(model(*inputs), batch["box"], batch["present"], 256)
        optimizer.zero_grad()
        sum(config.task.weights[name] * term for name, term in terms.items()).backward()
        optimizer.step()
        schedule.step()
    assert before < 0.3
    assert overlap() >= 0.8
    assert [name for name, parameter in model.named_parameters() if parameter.grad is None] == []


@pytest.mark.parametrize(
    "preset", [name for name in nodes()["experiment"] if name[:6] in {f"table{n}" for n in "12345"}]
)
def test_a_table_row_is_the_papers_recipe_with_one_component_changed(preset):
    row, paper = (compose("train", [f"experiment={name}"]) for name in (preset, "tracker_paper"))
    group = COMPONENTS[int(preset[5]) - 1]
    assert row == compose("train", ["experiment=tracker_paper", f"{group}={preset[7:]}"])
    assert (paper.data.batch_size, paper.trainer.max_epochs) == (16, 500)
    assert build(paper.task.optimizer).func is torch.optim.Adam
    assert (paper.optimizer.lr, paper.optimizer.weight_decay) == (1e-4, 1e-4)


@pytest.mark.parametrize("name", [name for name in nodes()["data"] if "rendered" not in name])
def test_a_real_data_node_has_no_default_root(name):
    """Hydra's `???` does not override an inherited value, so a slip here would train on other data."""
    assert OmegaConf.is_missing(compose("train", [f"data={name}"]).data, "root")
