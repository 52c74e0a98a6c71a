"""The API as a user's file meets it: at run time, under mypy, and at import."""

import ast
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import zoo

EXAMPLE = Path(__file__).with_name("example.py")
ROOT = EXAMPLE.parents[2]
MISTAKES = [
    ("zoo.folower()", "attr-defined"),
    ("zoo.follower().start(image)", "call-arg"),
    ("zoo.follower().update(image).boxes", "attr-defined"),
    ("zoo.tracker().update('image.jpg')", "arg-type"),
    ("zoo.tracker().update(image).id", "attr-defined"),
    ("zoo.detector()(image).confidence", "attr-defined"),
    ("name: str = zoo.create_model('goturn')", "assignment"),
]


def test_the_example_runs():
    import torch

    names = runpy.run_path(str(EXAMPLE))
    assert names["result"].state == "tracking"
    np.testing.assert_allclose(names["result"].box, (412, 220, 38, 90), atol=1)
    np.testing.assert_allclose(names["tracks"].boxes, [(412, 220, 38, 90)])
    assert "drone" in names["found"].names and (names["found"].scores >= 0.3).all()
    assert all(isinstance(one, torch.nn.Module) for one in (names["model"], *names["layers"]))


@pytest.mark.slow
def test_strict_mypy_passes_the_example_and_finds_mistakes(tmp_path):
    (tmp_path / "example.py").write_text(EXAMPLE.read_text())
    lines = ["import zoo", "from example import image", *(code for code, _ in MISTAKES)]
    (tmp_path / "mistakes.py").write_text("\n".join(lines))
    # As for an installed package, errors inside `zoo` are not the user's.
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--follow-imports=silent",
        "example.py",
        "mistakes.py",
    ]
    environment = os.environ | {"MYPYPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    errors = re.findall(r"^(\S+):(\d+): error: .*\[([\w-]+)\]$", done.stdout, re.MULTILINE)
    expected = [("mistakes.py", str(line), kind) for line, (_, kind) in enumerate(MISTAKES, 3)]
    assert errors == expected, done.stdout + done.stderr


def test_the_static_exports_are_the_lazy_ones():
    imports = [
        n for n in ast.walk(ast.parse(Path(zoo.__file__).read_text())) if isinstance(n, ast.ImportFrom)
    ]
    static = {name.asname: node.module for node in imports for name in node.names if name.asname}
    assert static == zoo._MODULES and set(static) <= set(dir(zoo))


def test_imports_are_lazy():
    code = """if True:
        import sys, zoo
        assert "numpy" not in sys.modules
        zoo.Detections.from_xyxy([[0, 0, 5, 5]]), zoo.Tracks(), zoo.follower("kcf", loop="none")
        assert not {"torch", "supervision", "ultralytics"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", code], check=True)
