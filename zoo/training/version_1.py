"""The overrides of a run from before the scheduler and the losses were nodes, in today's terms."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from zoo.config import override_key

_RENAMED = {
    "task.schedule": "scheduler",
    "task.warmup": "scheduler.warmup",
    "task.temperature": "embedding_loss.temperature",
}
_OPTIONAL_PARTS = ("pooling", "activation", "ffn")


def migrate_overrides(overrides: Sequence[str], config: Mapping[str, Any]) -> Iterator[str]:
    """Overrides that give the same training as `overrides` did, whose resolved config was `config`."""
    if "scheduler" in config:
        yield from overrides
        return
    model = config.get("model", {})
    is_built_in = str(model.get("_target_")).startswith("zoo.")
    for override in overrides:
        key, value = override_key(override), override.partition("=")[2]
        group = key.partition(".")[0]
        if key in _RENAMED and (key != "task.temperature" or is_built_in):
            yield f"{_RENAMED[key]}={value}"
        elif group in _OPTIONAL_PARTS and is_built_in and group not in model:
            continue  # it had no effect
        elif (
            key in ("mixer", *_OPTIONAL_PARTS)
            and "backbone" in model
            and (is_built_in or "detector" in config)
        ):
            yield f"{key}={value}"  # the task has that group now, so Hydra refuses a +
        else:
            yield override
    if config.get("backbone", {}).get("pretrained"):
        yield "++task.backbone_lr_scale=1"
