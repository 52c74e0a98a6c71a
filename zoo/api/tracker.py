"""`zoo.tracker`."""

from collections.abc import Sequence
from typing import Any

from omegaconf import DictConfig, OmegaConf

from zoo.api.arguments import Parts, parse
from zoo.api.names import Name, detector_overrides
from zoo.config import compose, explained, override_key, quoted
from zoo.errors import InputError
from zoo.tracking.multi.tracker import Tracker, check_threshold


def tracker(*overrides: Name, **keywords: Any) -> Tracker:
    """Build a multi-object tracker from an optional name, then "key=value" overrides and keywords.

    The name is an `association` node, or a GNMOT checkpoint. A keyword is `detector` or `association`, each
    a name or an object; `classes`; `threshold`; or an argument of the association. Images are RGB uint8,
    and boxes are `x, y, w, h` in pixels.

    >>> import numpy as np, zoo
    >>> image = np.zeros((96, 128, 3), np.uint8)  # RGB
    >>> found = zoo.Detections.from_xyxy([[10, 20, 50, 80]], [0.9])
    >>> tracks = zoo.tracker("bytetrack", detector="none").update(image, found)
    >>> tracks.ids.tolist(), tracks.boxes.round().tolist()  # x, y, w, h
    ([1], [[10.0, 20.0, 40.0, 60.0]])
    """
    if (threshold := keywords.pop("threshold", None)) is not None:  # as an override, it reaches the detector
        if any(isinstance(one, str) and one.startswith("threshold=") for one in overrides):
            raise InputError("threshold is given twice; keep one")
        overrides = (*overrides, f"threshold={check_threshold(threshold)}")
    groups, settings = ["association", "detector"], ["classes", "threshold"]
    return _assemble(parse(track_config, groups, overrides, keywords, settings))


def track_config(overrides: Sequence[str]) -> DictConfig:
    """`conf/track.yaml` with `overrides`, whose paths need no quoting.

    A detector whose own default would hide the boxes that `threshold` asks for gets half of that.
    """
    overrides = detector_overrides(overrides)
    config = compose("track", [quoted(one, "detector.weights", "association.weights") for one in overrides])
    with explained():
        threshold, own = config.threshold, OmegaConf.select(config, "detector.threshold")
    if threshold is not None and isinstance(own, float) and own >= check_threshold(threshold):
        if "detector.threshold" not in map(override_key, overrides):
            config.detector.threshold = threshold / 2
        elif own > threshold:
            raise InputError(f"threshold={threshold} needs boxes that detector.threshold={own} leaves out")
    return config


def build_tracker(config: DictConfig) -> Tracker:
    """From a composed config."""
    return _assemble(Parts(config))


def _assemble(parts: Parts) -> Tracker:
    with explained():
        association, classes = parts.build("association"), parts.settings.get("classes", parts.config.classes)
        return Tracker(parts.build("detector"), association, classes, parts.config.threshold)
