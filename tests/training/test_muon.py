import pytest
import torch
from timm.optim import Muon

from zoo.training.muon import Float32Muon, _KeepFloat32


def step(optimizer_class):
    """One step's update, and the dtypes that its operations took."""
    torch.manual_seed(0)
    weight = torch.nn.Parameter(torch.zeros(8, 16))
    optimizer, target = optimizer_class([weight], lr=1), torch.randn(8, 16)
    with torch.profiler.profile(record_shapes=True) as profile:
        optimizer.step(lambda: (weight * target).sum().backward())
    return weight.detach(), {dtype for event in profile.events() for dtype in event.input_dtypes}


def test_float32_muon_takes_timms_step_without_bfloat16():
    (update, dtypes), (expected, timm_dtypes) = step(Float32Muon), step(Muon)
    assert "c10::BFloat16" in timm_dtypes - dtypes
    assert (update - expected).norm() < 0.1 * expected.norm()


@pytest.mark.parametrize("rank", [1, 100])
@pytest.mark.parametrize(
    "settings",
    [{"nesterov": True}, {"ns_steps": 12, "adjust_lr_fn": None}, {"ns_coefficients": "polar_express"}],
)
def test_later_steps_are_timms_in_float32(settings, rank):
    shapes, results = [(16, 8, 3, 3), (16, 72), (72, 16), (24, 24), (8, 1, 3, 3), (8,)], []
    for optimizer_class in (Float32Muon, Muon):
        torch.manual_seed(0)
        weights = [torch.nn.Parameter(0.1 * torch.randn(shape)) for shape in shapes]
        optimizer = optimizer_class(weights, lr=0.5, weight_decay=0.1, **settings)
        for _ in range(3):
            for weight in weights:
                gradient = torch.randn(len(weight), rank) @ torch.randn(rank, weight[0].numel())
                weight.grad = (gradient + 1e-3 * torch.randn_like(gradient)).view_as(weight)
            with _KeepFloat32():
                optimizer.step()
        results.append([*weights, *(weight.grad for weight in weights)])
    for found, expected in zip(*results, strict=True):
        assert (found - expected).norm() < 0.01 * expected.norm()


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "expected"), [("32", Float32Muon), ("bf16-mixed", Muon)])
def test_a_run_uses_it_in_float32_only(aerozoo, tmp_path, monkeypatch, precision, expected):
    def report(task):
        raise SystemExit(0 if type(task.trainer.optimizers[0]) is expected else 1)

    monkeypatch.setattr("zoo.tasks.sot.SotTask.on_train_start", report)
    assert aerozoo("train", f"trainer.precision={precision}", f"out={tmp_path}").status == 0
    assert "timm.optim.Muon" in (tmp_path / "config.yaml").read_text()
