"""`aerozoo models`."""

import json
from dataclasses import asdict

from zoo.cli.options import Json, Overrides
from zoo.errors import InputError


def models(overrides: Overrides = None, as_json: Json = False) -> None:
    """List the shipped checkpoints, the downloadable weights, and every node that an override can choose.

    Installed packages' nodes are included, and those that a hydra.searchpath override adds.
    """
    from zoo.config import nodes, search_path_overrides
    from zoo.hub.catalogue import list_models
    from zoo.hub.registry import WEIGHTS

    search_path = search_path_overrides(overrides or [])
    if others := [override for override in overrides or [] if override not in search_path]:
        raise InputError(f"{others[0]} has no effect here; models takes only hydra.searchpath=[...]")
    checkpoints, groups = list_models(), nodes(search_path)
    if as_json:
        weights = [{"name": w.name, "source": w.source, "licence": w.licence} for w in WEIGHTS.values()]
        listing = {"checkpoints": list(map(asdict, checkpoints)), "weights": weights, "nodes": groups}
        print(json.dumps(listing, indent=2))
        return
    print("Checkpoints")
    for model in checkpoints:
        print(f"  {model.name} (task={model.task}, {model.megabytes} MB)")
        print(f"    {model.summary}.\n    {model.card}")
    print("\nWeights downloaded on first use")
    for entry in WEIGHTS.values():
        print(f"  {entry.name} ({entry.licence})\n    {entry.source}")
    print("\nNodes")
    for group, names in groups.items():
        print(f"  {group}={'|'.join(names)}")
