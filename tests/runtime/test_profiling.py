"""`aerozoo profile`."""

import itertools
import json

import pytest

import zoo
from zoo.runtime.complexity import complexity
from zoo.runtime.profiling import profile


def test_a_checkpoint_is_counted_and_its_export_is_timed(aerozoo, tmp_path):
    zoo.export_onnx("gnmot", tmp_path)
    rows = json.loads(aerozoo("profile", "gnmot", tmp_path, "--runs", 2, "--device", "cpu", "--json").out)[
        "graphs"
    ]
    counted = complexity(zoo.create_model("gnmot"))
    assert {row["graph"]: row["flops"] for row in rows[:2]} == counted.graphs
    assert [row["parameters"] for row in rows] == [counted.parameters] * 2 + [None] * 2
    assert [row["device"] for row in rows[1:3]] == ["cpu (PyTorch)", "cpu (ONNX Runtime)"]
    assert rows[0]["input_shape"] == rows[2]["input_shape"]


def test_warm_up_calls_are_not_timed():
    durations = [9, 9, 9, 0.001, 0.002, 0.003, 0.004, 0.005, 0.006, 0.007]
    clock = itertools.chain.from_iterable((0, seconds) for seconds in durations)
    (row,) = profile(["goturn"], "cpu", runs=7, clock=clock.__next__)
    assert (row.median_ms, row.p95_ms) == pytest.approx((4, 6.7))


def test_a_size_is_rounded_up_or_refused(aerozoo):
    quick = ("--device", "cpu", "--runs", 1)
    assert "1×3×64×128" in aerozoo("profile", "drone", "--size", "100,64", *quick).out
    assert aerozoo("profile", "goturn", "--size", "64,64", *quick).refused("--size", "fixed size")
    assert aerozoo("profile", "drone", "--size", "64").refused("W,H")
    assert aerozoo("profile", "drone", "--size", "64,99999").refused("4096")
    assert aerozoo("profile", "nothing").refused("no such checkpoint")
    assert aerozoo("profile", "nothing.onnx").refused("no such file")
