"""The GPU check's own code, on the CPU's back ends."""

import runpy
import sys
from pathlib import Path

import pytest

from zoo.layers import scan

SCRIPT = Path(__file__).parents[2] / "tools/gpu_check.py"
ON_CPU = ["--device", "cpu", "--small", "--only"]


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.setattr("zoo.runtime.devices.has_gpu", lambda: False)
    return runpy.run_path(SCRIPT)


def test_without_a_gpu_it_says_so(tool, capsys):
    assert tool["main"]([]) == 0
    assert capsys.readouterr().out == "No CUDA GPU was found, so nothing was checked.\n"


@pytest.mark.slow
@pytest.mark.parametrize(("check", "lines"), [("scans", 2), ("precision", 4), ("onnx", 1)])
def test_a_check_passes_on_the_cpu(tool, capsys, check, lines):
    assert tool["main"]([*ON_CPU, check]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["pass"] * lines


@pytest.mark.slow
def test_a_scan_with_a_wrong_gradient_fails(tool, capsys, monkeypatch):
    right = scan.scan_log_steps
    monkeypatch.setattr(scan, "scan_log_steps", lambda x, *rest: right(x, *rest) + x - x.detach())
    assert tool["main"]([*ON_CPU, "scans"]) == 1
    assert "FAIL  scan, log steps" in capsys.readouterr().out


def test_a_check_that_crashes_or_hangs_fails(tool, capsys):
    assert tool["run_apart"]("fine", [sys.executable, "-c", ""], 600)
    assert not tool["run_apart"]("crash", [sys.executable, "-c", "raise SystemExit(3)"], 600)
    assert not tool["run_apart"]("hang", [sys.executable, "-c", "import signal; signal.pause()"], 0.1)
    assert capsys.readouterr().out.count("FAIL") == 2
    assert sum(limit for _, limit in tool["CHECKS"].values()) < 600
