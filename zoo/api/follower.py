"""`zoo.follower`."""

import inspect
from collections.abc import Sequence, Set
from typing import Any

import numpy as np
from omegaconf import DictConfig

from zoo import notices
from zoo.api.arguments import Parts, parse
from zoo.api.names import Name, detector_overrides
from zoo.config import build, compose, explained, quoted
from zoo.detection.base import Detector, NoDetector
from zoo.detection.choice import MODELS
from zoo.detection.yolox import YoloxDetector
from zoo.errors import InputError, Unavailable
from zoo.tracking.loop.embedding import ColourEmbedder
from zoo.tracking.single.base import Follower
from zoo.validation import check_choice

_FALLBACKS = {
    "detector": (
        NoDetector,
        "using a shipped detector or appearance alone; detector.weights=FILE names a copy",
    ),
    "embedder": (ColourEmbedder, "telling subjects apart by colour alone"),
}
PATH_KEYS = ("tracker.weights", "detector.weights", "embedder.weights", "loop.judge.file")


def follower(*overrides: Name, **keywords: Any) -> Follower:
    """Build a single-object follower from an optional name, then "key=value" overrides and keywords.

    The name is a `tracker` node, a shipped checkpoint, a file or a run folder. A keyword is `loop`, a name;
    `tracker`, `detector` or `embedder`, each a name or an object; or an argument of the tracker. Images are
    RGB uint8, and boxes are `x, y, w, h` in pixels.

    >>> import numpy as np, zoo
    >>> image = np.zeros((120, 160, 3), np.uint8)  # RGB
    >>> image[40:80, 60:90] = (200, 40, 40)
    >>> follower = zoo.follower("csrdcf", loop="none")
    >>> follower.start(image, (60, 40, 30, 40)).state  # x, y, w, h
    'tracking'
    >>> round(follower.update(np.roll(image, 5, axis=1)).box[0])
    65
    """
    parts = parse(follow_config, ["tracker", "loop", *_FALLBACKS], overrides, keywords)
    return _assemble(parts, required=parts.objects.keys() & _FALLBACKS)


def follow_config(overrides: Sequence[str]) -> DictConfig:
    """`conf/follow.yaml` with `overrides`, whose paths need no quoting."""
    return compose("follow", [quoted(override, *PATH_KEYS) for override in detector_overrides(overrides)])


def build_follower(config: DictConfig, **built: Any) -> Follower:
    """From a composed config. `built` may hold a `detector` or an `embedder`, for a loop that takes one."""
    return _assemble(Parts(config, built))


def _assemble(parts: Parts, required: Set[str] = frozenset()) -> Follower:
    # Bound afterwards, since Hydra would copy a tracker that is a dataclass into a config.
    loop = build(parts.config.loop, _partial_=True)
    wanted = _FALLBACKS.keys() & inspect.signature(loop).parameters
    if unused := sorted(required - wanted):
        raise InputError(f"{unused[0]} has no effect, since this loop uses none")
    tracker = parts.build("tracker")
    # A network records its own device, and that of a user's class is unknown.
    if type(tracker).__module__.startswith("zoo.") and not hasattr(tracker, "network"):
        notices.device("tracker", "cpu")
    helpers = {
        name: parts.objects[name] if name in parts.objects else build_helper(parts.config, name)
        for name in sorted(wanted)
    }
    if "other_detectors" in inspect.signature(loop).parameters:
        helpers["other_detectors"] = _other_detectors(parts.config, "detector" in required)
    with explained(TypeError, ValueError):
        return loop(tracker=tracker, **helpers)


def _other_detectors(config: DictConfig, has_own: bool) -> dict[str, Detector]:
    """`auto` leaves a user's choice of detector or of classes as it is."""
    names = config.other_detectors
    if names == "auto":
        is_default = config.detector.get("weights") == "yolox_nano" and config.detector.get("classes") is None
        names = MODELS if is_default and not has_own else ()
    device = config.detector.get("device", "auto")
    return {
        name: YoloxDetector(check_choice("other_detectors", name, MODELS), device=device)
        for name in map(str, np.atleast_1d(names or []))
    }


def build_helper(config: DictConfig, name: str) -> Any:
    """The `detector` or the `embedder`. If its weights are unavailable, a fallback, with a warning."""
    try:
        helper = build(config[name])
    except Unavailable as error:
        fallback, effect = _FALLBACKS[name]
        notices.fallback(f"{error}: {effect}")
        helper = fallback()
    if isinstance(helper, ColourEmbedder):
        notices.device(name, "cpu (colour histograms)")
    return helper
