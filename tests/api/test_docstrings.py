"""Every docstring example in the package runs."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODULES = [
    ".".join(("zoo", *path.relative_to(ROOT).with_suffix("").parts[folder == "zoo" :])).removesuffix(
        ".__init__"
    )
    for folder in ("zoo", "callbacks", "datamodules")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(name), verbose=False)
    assert attempted and not failed


@pytest.mark.parametrize("name", ["follower", "tracker", "detector"])
def test_each_factorys_example_states_the_conventions(name):
    example = getattr(import_module(f"zoo.api.{name}"), name).__doc__.partition(">>>")[2]
    assert "RGB" in example and "x, y, w, h" in example
