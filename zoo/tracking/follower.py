"""`zoo.follower`."""

import inspect
import logging
from typing import Any

from omegaconf import DictConfig

from zoo.config import build, compose, explained, quoted
from zoo.detection.base import NoDetector
from zoo.errors import Unavailable
from zoo.tracking.loop.embedding import ColourEmbedder
from zoo.tracking.single.base import Follower

_STAND_INS = {
    "detector": (NoDetector, "following by appearance alone; detector.weights=FILE names a copy"),
    "embedder": (ColourEmbedder, "telling subjects apart by colour alone"),
}


def follower(*overrides: str) -> Follower:
    """A follower from the command line's words, such as `tracker=csrdcf` and `detector.weights=FILE`."""
    paths = ("tracker.weights", "detector.weights", "embedder.weights")
    config = compose("follow", [quoted(word, *paths) for word in overrides])
    # Bound afterwards, since Hydra would copy a tracker that is a dataclass into a config.
    loop, tracker = build(config.loop, _partial_=True), build(config.tracker)
    wanted = inspect.signature(loop).parameters
    helpers = {name: _helper(config, name) for name in _STAND_INS if name in wanted}
    with explained(TypeError, ValueError):
        return loop(tracker=tracker, **helpers)


def _helper(config: DictConfig, name: str) -> Any:
    try:
        return build(config[name])
    except Unavailable as error:
        stand_in, effect = _STAND_INS[name]
        logging.getLogger(__name__).warning("%s: %s", error, effect)
        return stand_in()
