"""A default lives in the constructor, and the node's YAML repeats it."""

import inspect

import numpy as np
import pytest

from zoo.config import build, compose, nodes, target_of
from zoo.detection.base import NoDetector
from zoo.tracking.loop.embedding import ColourEmbedder
from zoo.tracking.single.filters.kcf import Kcf

NODES = nodes()
PRESETS = {("embedder", "mobilenetv2"), ("tracker", "mamba_hybrid")}
CASES = [
    (group, name)
    for group in ("tracker", "loop", "association", "embedder")
    for name in NODES[group]
    if (group, name) not in PRESETS
]


def state(value):
    """The attributes of this package's tracking objects, recursively. Of a network, only its type."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, list | tuple):
        return [state(item) for item in value]
    if type(value).__module__.startswith("zoo.tracking"):
        return type(value), {name: state(item) for name, item in vars(value).items()}
    return value if isinstance(value, int | float | str | None) else type(value)


@pytest.mark.parametrize(("group", "name"), CASES)
def test_the_constructors_defaults_are_the_yamls(group, name):
    node = compose("track" if group == "association" else "follow", [f"{group}={name}"])[group]
    target = target_of(node)
    parameters = inspect.signature(target).parameters
    for key, value in node.items():
        if key != "_target_" and target_of(value) is None:
            assert parameters[key].default == value, key
    if "name" in parameters or name == "sam2":  # it would download its weights
        return
    required = {"tracker": Kcf()} if group == "loop" else {}
    helpers = {"detector": NoDetector(), "embedder": ColourEmbedder()} if "detector" in parameters else {}
    assert state(target(**required)) == state(build(node, _partial_=True)(**required, **helpers))
