"""The learning rate under `trainer.max_time`, on a clock that ticks one second at each step."""

import math
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from zoo.errors import InputError
from zoo.tasks import schedules
from zoo.tasks.detect import DetectTask

RUN = (
    *("task=detect", "model.strides=[32]", "model.width=2", "data.batch_size=1", "data.val_samples=1"),
    *("data.augmentation.size=64", "optimizer=sgd", "optimizer.lr=1e-3", "scheduler=linear"),
    *("scheduler.warmup=0", "scheduler.final=0", "trainer.enable_progress_bar=false"),
)


@pytest.fixture
def rates(monkeypatch):
    seen = []

    def record(task, optimizer):
        seen.append(1000 * optimizer.param_groups[0]["lr"])

    monkeypatch.setattr(DetectTask, "on_before_optimizer_step", record)
    monkeypatch.setattr(
        "lightning.pytorch.callbacks.timer.time", SimpleNamespace(monotonic=lambda: len(seen))
    )
    return seen


@pytest.mark.slow
def test_the_rate_falls_with_the_time_also_across_a_resume(aerozoo, rates, tmp_path):
    assert aerozoo("train", *RUN, "trainer.max_time=00:00:00:04", f"out={tmp_path}").status == 0
    assert rates == pytest.approx([1, 0.75, 0.5, 0.25])
    assert aerozoo("train", f"resume={tmp_path}").refused("has reached trainer.max_time")
    assert aerozoo("train", f"resume={tmp_path}", "trainer.max_time=00:00:00:08").status == 0
    assert len(rates) == 8 and rates[5:] == pytest.approx([3 / 8, 2 / 8, 1 / 8])


def curve(schedule, total_steps, seconds, steps, **settings):
    optimizer, rates = torch.optim.SGD([torch.zeros(1)], lr=1), []
    scheduler = schedule(optimizer, total_steps, clock=seconds and (lambda: len(rates) / seconds), **settings)
    for _ in range(steps):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return rates


@given(
    st.sampled_from([schedules.cosine, schedules.linear, schedules.step]),
    st.integers(1, 20),
    st.integers(1, 20),
)
def test_a_schedule_spans_whichever_limit_comes_first(schedule, total_steps, seconds):
    first = min(total_steps, seconds)
    assert curve(schedule, total_steps, seconds, first, warmup=0) == curve(
        schedule, first, None, first, warmup=0
    )


def test_without_a_limit_of_steps_the_warm_up_follows_the_time():
    assert curve(schedules.constant, math.inf, 10, 6, warmup=0.4) == pytest.approx([0, 0.25, 0.5, 0.75, 1, 1])
    with pytest.raises(InputError, match="max_time"):
        curve(schedules.cosine, math.inf, None, 1)
