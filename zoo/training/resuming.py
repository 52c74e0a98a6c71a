"""The checks of `resume=RUN`: a setting that the saved state would override is refused."""

from pathlib import Path
from typing import Any

from zoo.errors import InputError
from zoo.hub.checkpoints import ModelInfo
from zoo.models.weights import read_lightning
from zoo.tasks import schedules
from zoo.tasks.base import Task


class AlreadyFinished(InputError):
    """The run that was to be resumed has nothing left to train."""


def check_resume(
    last: Path, task: Task, info: ModelInfo, settings: dict[str, Any], seconds: float | None = None
) -> None:
    """Reject settings that the state in `last` would override, or that leave nothing to train.

    `seconds` is the run's time limit.
    """
    saved, saved_info = read_lightning(last)
    if saved_info.task != info.task or _network(saved_info.model) != _network(info.model):
        raise InputError(f"{last}: holds another model than these settings describe")
    before, now = saved["hyper_parameters"]["task"], settings["task"]
    groups = saved["optimizer_states"][0]["param_groups"], task.build_optimizer().param_groups
    stored, built = ([(len(group["params"]), group.get("lr_scale", 1)) for group in one] for one in groups)
    schedulers = [one.get("scheduler") for one in (before, now)]
    is_stateless = all(not one or one["_target_"].startswith(f"{schedules.__name__}.") for one in schedulers)
    for changed, what in (
        (before.get("optimizer") != now.get("optimizer"), "optimizer settings"),
        (
            stored != built or (before.get("freeze") or []) != (now.get("freeze") or []),
            "frozen layers and learning rate scales",
        ),
        (schedulers[0] != schedulers[1] and not is_stateless, "scheduler settings"),
    ):
        if changed:
            raise InputError(f"{last}: restores its own {what}; to change them, start a run with init=")
    # The count that Lightning compares with max_epochs; the checkpoint's "epoch" lags behind it.
    epochs = saved["loops"]["fit_loop"]["epoch_progress"]["current"]["processed"]
    for key, done in (("max_steps", saved["global_step"]), ("max_epochs", epochs)):
        limit = settings["trainer"].get(key)
        if limit is not None and 0 <= limit <= done:
            raise AlreadyFinished(f"{last}: has reached trainer.{key}={limit}; pass a larger one to continue")
    spent = saved["callbacks"].get("Timer", {}).get("time_elapsed", {}).get("train", 0)
    if seconds is not None and spent >= seconds:
        limit = settings["trainer"].get("max_time")
        raise AlreadyFinished(f"{last}: has reached trainer.max_time={limit}; pass a larger one to continue")


def _network(node: Any) -> Any:
    """A model's node without its unset parts, and without the source of its first weights."""
    if not isinstance(node, dict):
        return node
    return {key: _network(value) for key, value in node.items() if value is not None and key != "pretrained"}
