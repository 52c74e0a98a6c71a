import doctest

import numpy as np
import pytest

import zoo

CALLS = ("frames", "evaluate_sot", "evaluate_mot", "evaluate_detections")


@pytest.mark.parametrize("name", CALLS)
def test_the_docstring_example_runs(name):
    (example,) = doctest.DocTestFinder().find(getattr(zoo, name), globs={})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        *(("frames", [source], "source must be a path") for source in (None, 1.5, b"a", ["a"], np.zeros(3))),
        *(("frames", [index], "index must be a whole number") for index in (-1, True)),
        *((name, [None, "a"], "truth must be a path, not NoneType") for name in CALLS[1:]),
        *((name, ["a", np.zeros((2, 4))], "results must be a path") for name in CALLS[1:]),
        ("evaluate_sot", ["a", "b", "no"], "visible_only must be true or false"),
        ("evaluate_mot", ["a", "b", ["mot17"]], "unknown protocol"),
        ("evaluate_mot", ["a", "b", "auto", "no"], "per_class must be true or false"),
        ("evaluate_detections", ["a", "b", True, "car,bus"], "names must be a list"),
        ("evaluate_detections", ["a", "b", False, None, "2"], "every must be a whole number"),
        ("evaluate_detections", ["a", "b", False, None, 1, ["coco"]], "unknown layout"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(name, arguments, message):
    with pytest.raises(zoo.InputError, match=message):
        getattr(zoo, name)(*arguments)


def test_got10k_result_folders_are_scored_under_a_home_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("set/A/groundtruth.txt", "results/A/A_001.txt", "results/A/A_time.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("1,2,30,40\n1,2,30,40\n")
    assert zoo.evaluate_sot("~/set", "~/results").scores()["mean_overlap"] == 1
    (tmp_path / "results/A/A_002.txt").write_text("1,2,30,40\n1,2,30,40\n")
    with pytest.raises(zoo.InputError, match="both results for A"):
        zoo.evaluate_sot("~/set", "~/results")
