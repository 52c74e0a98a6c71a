"""The check that a data node yields the batches that the task trains on."""

from collections.abc import Sequence

from omegaconf import DictConfig

from zoo.config import compose, nodes, search_path_overrides, target_of
from zoo.errors import InputError


def check_data_fits_task(config: DictConfig, overrides: Sequence[str] = ()) -> None:
    """Compare the `batch_format` of the two classes. A class that declares none fits any other."""
    task, data = target_of(config.task), target_of(config.data)
    wanted, given = (getattr(target, "batch_format", None) for target in (task, data))
    if wanted is None or given in (None, wanted):
        return
    search_path = search_path_overrides(overrides)
    formats = _batch_formats(nodes(search_path)["data"], search_path)
    fitting = [name for name, batch_format in formats.items() if batch_format == wanted]
    chosen = next((one for one in reversed(overrides) if one.startswith("data=")), data.__name__)
    raise InputError(
        f"{chosen} yields {given}, and task={task.name} trains on {wanted}; choose data={'|'.join(fitting)}"
    )


def _batch_formats(names: Sequence[str], search_path: Sequence[str]) -> dict[str, str | None]:
    """The `batch_format` of each data node, from one composition, which is far quicker than one each."""
    keys = {name: f"node_{index}" for index, name in enumerate(names)}
    try:
        config = compose("train", [*search_path, *(f"+data@{key}={name}" for name, key in keys.items())])
    except InputError:  # another package's node may not compose: find it, and leave it out
        halves = (names[: len(names) // 2], names[len(names) // 2 :]) if len(names) > 1 else ()
        return {name: one for half in halves for name, one in _batch_formats(half, search_path).items()}
    return {name: getattr(target_of(config.get(key)), "batch_format", None) for name, key in keys.items()}
