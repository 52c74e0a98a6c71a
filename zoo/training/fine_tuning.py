"""The data settings of a detector that starts from `init=`."""

from collections.abc import Mapping
from typing import Any

from omegaconf import DictConfig, OmegaConf

from zoo.config import compose, override_key, target_of, walk
from zoo.datamodules.detect.module import DetectionData
from zoo.training.overrides import RunOverrides


def use_fine_tuning_defaults(config: DictConfig, given: RunOverrides, earlier: Mapping[str, Any]) -> None:
    """Apply `conf/data/detect/fine_tuning.yaml` where no override, preset or data node has a say.

    A resumed run keeps the values of its `earlier` config.
    """
    data = target_of(config.data)
    if "experiment" in given.choices or not (isinstance(data, type) and issubclass(data, DetectionData)):
        return
    common, tuned = (
        dict(walk(OmegaConf.to_container(compose(f"data/detect/{name}"))))
        for name in ("common", "fine_tuning")
    )
    named, stored = {override_key(one) for one in given.overrides} - {"data"}, dict(walk(earlier))
    for key, value in tuned.items():
        is_named = bool(named & {key, key.rpartition(".")[0]})
        if not (isinstance(value, dict) or is_named) and OmegaConf.select(config, key) == common[key]:
            OmegaConf.update(config, key, stored.get(key, value))
