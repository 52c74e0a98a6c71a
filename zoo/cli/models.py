"""`aerozoo models`."""

import json
from dataclasses import asdict

from zoo.cli.options import Json


def models(as_json: Json = False) -> None:
    """List the shipped checkpoints, and every node that a KEY=VALUE word can choose."""
    from zoo.config import nodes
    from zoo.hub.catalogue import list_models

    if as_json:
        print(
            json.dumps(
                {"checkpoints": [asdict(model) for model in list_models()], "nodes": nodes()}, indent=2
            )
        )
        return
    print("Checkpoints")
    for model in list_models():
        print(f"  {model.name} (task={model.task}, {model.megabytes} MB)")
        print(f"    {model.summary}.\n    {model.card}")
    print("\nNodes")
    for group, names in nodes().items():
        print(f"  {group}={'|'.join(names)}")
