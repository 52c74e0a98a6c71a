"""`zoo.follower`."""

import inspect
from collections.abc import Sequence
from typing import Any

from omegaconf import DictConfig

from zoo import notices
from zoo.config import build, compose, explained, quoted
from zoo.detection.base import NoDetector
from zoo.errors import Unavailable
from zoo.tracking.loop.embedding import ColourEmbedder
from zoo.tracking.single.base import Follower

_STAND_INS = {
    "detector": (NoDetector, "following by appearance alone; detector.weights=FILE names a copy"),
    "embedder": (ColourEmbedder, "telling subjects apart by colour alone"),
}
PATH_KEYS = ("tracker.weights", "detector.weights", "embedder.weights")


def follower(*overrides: str) -> Follower:
    """A follower from the command line's words, such as `tracker=csrdcf` and `detector.weights=FILE`."""
    return build_follower(follow_config(overrides))


def follow_config(overrides: Sequence[str]) -> DictConfig:
    """`conf/follow.yaml` with `overrides`, whose paths need no quoting."""
    return compose("follow", [quoted(override, *PATH_KEYS) for override in overrides])


def build_follower(config: DictConfig, **built: Any) -> Follower:
    """From a composed config. `built` has the helpers that exist already."""
    # Bound afterwards, since Hydra would copy a tracker that is a dataclass into a config.
    loop, tracker = build(config.loop, _partial_=True), build(config.tracker)
    # A network records its own device, and that of a user's class is unknown.
    if type(tracker).__module__.startswith("zoo.") and not hasattr(tracker, "network"):
        notices.device("tracker", "cpu")
    wanted = _STAND_INS.keys() & inspect.signature(loop).parameters
    helpers = {name: built.get(name) or build_helper(config, name) for name in sorted(wanted)}
    with explained(TypeError, ValueError):
        return loop(tracker=tracker, **helpers)


def build_helper(config: DictConfig, name: str) -> Any:
    """The `detector` or the `embedder`, or with a warning its stand-in if its weights cannot be had."""
    try:
        helper = build(config[name])
    except Unavailable as error:
        stand_in, effect = _STAND_INS[name]
        notices.fallback(f"{error}: {effect}")
        helper = stand_in()
    if isinstance(helper, ColourEmbedder):
        notices.device(name, "cpu (colour histograms)")
    return helper
