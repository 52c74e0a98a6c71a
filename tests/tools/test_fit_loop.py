"""tools/fit_loop.py: its regression, and a calibration from a real run."""

import importlib
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import zoo
from zoo import notices


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    return importlib.import_module("fit_loop")


def test_the_regression_is_scikit_learns_within_its_signs(tool):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2))
    y, rows = x @ [2, -1] + rng.logistic(size=400) > 0.5, [{"a": a, "b": b} for a, b in x]
    oracle = LogisticRegression(C=1 / tool.RIDGE, tol=1e-8).fit(x, y)
    fitted = tool.regression(rows, y, {"a": 1, "b": -1})
    np.testing.assert_allclose([*fitted.values()], [*oracle.coef_[0], *oracle.intercept_], atol=2e-3)
    assert tool.regression(rows, y, {"a": 1, "b": 1})["b"] == 0


def test_an_offset_takes_the_place_of_a_known_weight(tool):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 2))
    y, rows = x @ [3, 1] + rng.logistic(size=4000) > 0, [{"b": b} for b in x[:, 1]]
    assert tool.regression(rows, y, {"b": 1}, offset=3 * x[:, 0])["b"] == pytest.approx(1, abs=0.1)
    assert tool.regression(rows, y, {"b": 1})["b"] < 0.7


def quarters(image, boxes):
    """A user's embedder."""
    from zoo.ops.crops import crop

    vectors = np.array([crop(image, box[:2] + box[2:] / 2, box[2:], 2).ravel() - 127.5 for box in boxes])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.slow
def test_another_embedder_is_calibrated_and_the_loop_takes_the_file(tool, data, tmp_path):
    (clip,) = (one for one in tool.GROUPS["painted"](data) if "2014_ball" in one.name)
    runs = [tool.follow(zoo.follower("kcf", detector="none", embedder=quarters), clip, tool._probe)]
    parts, start = ["colour", "embedding"], {}
    weights = tool.candidate_models(runs, parts, start) | tool.confidence_model(runs, parts)
    weights["embedder"] = tool.fingerprint(quarters).tolist()
    (tmp_path / "c.json").write_text(json.dumps(weights))
    with notices.collect() as noted:
        follower = zoo.follower(
            "kcf", f"loop.judge.file={tmp_path / 'c.json'}", detector="none", embedder=quarters
        )
    assert not noted.fallbacks and follower.scorer.models["appearance"].weights == weights["appearance"]
    assert any(value for name, value in weights["appearance"].items() if name.startswith("embedding"))
