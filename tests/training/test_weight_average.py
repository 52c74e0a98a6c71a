import signal

import pytest
import torch

import zoo
from zoo.tasks.detect import DetectTask, YoloxTask

pytestmark = pytest.mark.slow
TINY = (
    *("task=detect", "task.ema=0.2", "trainer.precision=32-true", "trainer.enable_progress_bar=false"),
    *("data.batch_size=2", "data.augmentation.size=64", "data.val_samples=1", "model.strides=[16,32]"),
    *("backbone.stem=4", "backbone.widths=[8,8,8,8]", "backbone.depths=[0,0,0,0]", "model.width=8"),
)


def floats(model):
    return {name: value.clone() for name, value in model.state_dict().items() if value.is_floating_point()}


@pytest.fixture
def history(monkeypatch):
    """The raw weights after each optimiser step."""
    states, step = [], DetectTask.optimizer_step

    def record(task, *arguments, **options):
        step(task, *arguments, **options)
        states.append(floats(task.model))

    monkeypatch.setattr(DetectTask, "optimizer_step", record)
    return states


def average(states):
    """In closed form: a step's weight is its 1 - decay, times every later step's decay."""
    decays = torch.tensor([0, 1 / 10, 2 / 11, *[0.2] * len(states)])[: len(states)]
    weights = [(1 - decay) * decays[index + 1 :].prod() for index, decay in enumerate(decays)]
    return {
        name: sum(w * state[name] for w, state in zip(weights, states, strict=True)) for name in states[0]
    }


def assert_saved(run, history):
    for path in (run, run / "checkpoints/last.ckpt"):
        torch.testing.assert_close(floats(zoo.load_model(path)[0]), average(history), rtol=1e-5, atol=1e-6)
    raw = torch.load(run / "checkpoints/last.ckpt", weights_only=True)["current_model_state"]
    assert all(torch.equal(raw[f"model.{name}"], value) for name, value in history[-1].items())


def test_the_average_is_validated_drawn_and_saved(aerozoo, tmp_path, monkeypatch, history):
    used, detect = [], YoloxTask.detect
    monkeypatch.setattr(YoloxTask, "detect", lambda *a: used.append(floats(a[0].model)) or detect(*a))
    steps = ("data.samples=20", "trainer.accumulate_grad_batches=2", "trainer.max_epochs=1")
    assert aerozoo("train", *TINY, *steps, f"out={tmp_path}").status == 0
    assert len(history) == 5
    torch.testing.assert_close(used, [average(history)] * 2, rtol=1e-5, atol=1e-6)  # validated, then drawn
    assert_saved(tmp_path, history)


def test_a_stop_saves_the_average_and_a_resume_continues_it(aerozoo, tmp_path, monkeypatch, history):
    def stop(task, *_):
        if task.global_step == 2:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(DetectTask, "on_train_batch_start", stop)
    outcome = aerozoo("train", *TINY, "data.samples=10", "trainer.max_epochs=1", f"out={tmp_path}")
    assert (outcome.status, len(history)) == (128 + signal.SIGTERM, 3)
    assert_saved(tmp_path, history)
    assert aerozoo("train", f"resume={tmp_path}").status == 0 and len(history) == 5
    assert_saved(tmp_path, history)


def test_a_stop_inside_validation_does_not_swap_the_weights(aerozoo, tmp_path, monkeypatch, history):
    def stop(*_):
        signal.raise_signal(signal.SIGTERM)
        raise RuntimeError("DataLoader worker exited")

    monkeypatch.setattr(DetectTask, "validation_step", stop)
    assert aerozoo("train", *TINY, "data.samples=6", f"out={tmp_path}").status == 128 + signal.SIGTERM
    assert_saved(tmp_path, history)
