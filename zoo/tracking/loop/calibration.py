"""The default loop's fitted weights, which `tools/fit_loop.py` writes, and the embedder that they are for."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from zoo import notices
from zoo.errors import InputError, file_errors
from zoo.structures.boxes import Array
from zoo.tracking.loop.embedding import Embed
from zoo.validation import check_choice, check_number, check_path

FOLDER = Path(__file__).with_name("calibrations")
MODELS = ("colour", "appearance", "candidate", "confidence")
FINGERPRINT_LENGTH, SAME_EMBEDDER = 32, 0.9


@dataclass(frozen=True)
class Logistic:
    """A logistic regression: a `bias`, and a weight for each named input."""

    weights: Mapping[str, float]

    def __call__(self, inputs: Mapping[str, float | np.ndarray]) -> Array:
        """The log odds. An input that is left out counts as 0."""
        weights = self.weights
        terms = (weights[name] * value for name, value in inputs.items() if name in weights)
        return np.asarray(sum(terms, weights["bias"]))


def read_weights(
    path: Path, overrides: Mapping[str, Mapping[str, float]], setting: str
) -> dict[str, Logistic]:
    """The models of a calibration file that `overrides` names, each with those weights replaced."""
    stored = _read(path)
    models = {}
    for model, changed in overrides.items():
        if not isinstance(stored.get(model), dict) or "bias" not in stored[model]:
            raise InputError(
                f"{path}: is not a calibration from tools/fit_loop.py; it has no {model} weights"
            )
        if not isinstance(changed, Mapping):
            raise InputError(f"{setting}.{model} maps inputs to weights, as in +{setting}.{model}.bias=1")
        for name in changed:
            check_choice(f"{setting}.{model}", name, stored[model])
        merged = stored[model] | dict(changed)
        models[model] = Logistic(
            {
                name: check_number(f"{setting}.{model}.{name}", value, -100, 100)
                for name, value in merged.items()
            }
        )
    return models


def fingerprint(embedder: Embed) -> Array:
    """A random projection of its output for a fixed image. An export of the same network has the same one."""
    rng = np.random.RandomState(0)  # unlike a Generator's, its stream is frozen
    image = rng.randint(0, 256, (8, 8, 3)).astype(np.uint8).repeat(16, 0).repeat(16, 1)
    vector = np.asarray(embedder(image, np.array([[16.0, 16, 96, 96]])), float)[0]
    projected = rng.standard_normal((FINGERPRINT_LENGTH, len(vector))) @ vector
    return np.asarray(projected / (np.linalg.norm(projected) or 1))


@dataclass(frozen=True)
class Calibration:
    """The `loop.judge` node: a `file` from `tools/fit_loop.py`, and replacements for any of its weights.

    Without a `file`, it is the shipped one for the embedder in use.
    """

    file: str | Path | None = None
    colour: Mapping[str, float] = field(default_factory=dict)
    appearance: Mapping[str, float] = field(default_factory=dict)
    candidate: Mapping[str, float] = field(default_factory=dict)
    confidence: Mapping[str, float] = field(default_factory=dict)

    def models(self, embedder: Embed | None) -> dict[str, Logistic]:
        """Each of `MODELS`, for `embedder`, or for colour histograms alone."""
        mark = None if embedder is None else fingerprint(embedder)
        paths = (
            sorted(FOLDER.glob("*.json")) if self.file is None else [check_path("loop.judge.file", self.file)]
        )
        overrides = {name: getattr(self, name) for name in MODELS}
        for path in paths:
            models = read_weights(path, overrides, "loop.judge") if _is_for(path, mark) else None
            if models:
                return models
        if self.file is not None:
            raise InputError(f"{self.file}: is a calibration for another embedder; run tools/fit_loop.py fit")
        notices.fallback(
            "this embedder has no calibration, so it has the weights of colour histograms; "
            "tools/fit_loop.py fit writes one, for loop.judge.file"
        )
        models = read_weights(FOLDER / "colours.json", overrides, "loop.judge")
        return models | {"appearance": _shared_with_embedding(models["appearance"])}


def _shared_with_embedding(model: Logistic) -> Logistic:
    """Half of the weight of each cue that does not depend on an embedder's scale goes to the embedding."""
    halves = {cue: model.weights[f"colour_{cue}"] / 2 for cue in ("margin", "regression")}
    shared = {f"{part}_{cue}": half for part in ("colour", "embedding") for cue, half in halves.items()}
    return Logistic({**model.weights, **shared})


def _is_for(path: Path, mark: Array | None) -> bool:
    stored = _read(path).get("embedder")
    if stored is None or mark is None:
        return stored is None and mark is None
    return np.shape(stored) == mark.shape and bool(mark @ stored > SAME_EMBEDDER)


def _read(path: Path) -> dict:
    with file_errors(path):
        content = path.read_bytes()
    try:
        return dict(json.loads(content))
    except (ValueError, TypeError):
        raise InputError(f"{path}: is not a calibration from tools/fit_loop.py, which is JSON") from None
