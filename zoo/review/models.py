"""The followers and trackers of a review, from the same configs as the commands'."""

import threading
from collections.abc import Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from zoo.api.follower import build_follower, build_helper, follow_config
from zoo.api.tracker import build_tracker, track_config
from zoo.config import override_key
from zoo.detection.base import Detector, NoDetector
from zoo.errors import InputError
from zoo.hub.checkpoints import shipped_for
from zoo.structures.boxes import Array, Image
from zoo.tracking.multi.tracker import Tracker
from zoo.tracking.selection import box_at_point
from zoo.tracking.single.base import Follower

DEFAULT = "default"
"""Stands for the detector that each command would use with the user's overrides."""
_ONLY_FOR = {
    "follow": ("tracker", "loop", "embedder", "other_detectors"),
    "track": ("association", "classes", "threshold"),
}


class Models:
    """Builds each model on first use. `detector` names one of `detectors`."""

    def __init__(self, overrides: Sequence[str] = ()) -> None:
        self._overrides = list(overrides)
        self.detectors: dict[str, str | Path | None] = {DEFAULT: None} | {
            name: name for name in shipped_for("detect")
        }
        self._building = threading.Lock()  # Hydra composes in global state
        self._clicking = threading.Lock()
        self._followers: dict[str, Follower] = {}
        self._for_clicks: dict[str, Detector] = {}
        follow_config(self.overrides("follow"))  # a bad override is refused before the page opens
        track_config(self.overrides("track"))

    def overrides(self, command: str, detector: str = DEFAULT) -> list[str]:
        """Those of the command `follow` or `track`."""
        weights = self.detectors[detector]
        left_out = [*_ONLY_FOR["track" if command == "follow" else "follow"], *["detector"] * bool(weights)]
        own = [one for one in self._overrides if override_key(one).split(".")[0] not in left_out]
        group = ["detector=yolox"] if command == "follow" else []  # track's default takes any weights
        return own + ([*group, f"detector.weights={weights}"] if weights else [])

    def follower(self, detector: str = DEFAULT) -> Follower:
        """For one job at a time."""
        with self._building:
            if detector not in self._followers:
                self._followers = {
                    detector: build_follower(follow_config(self.overrides("follow", detector)))
                }
            return self._followers[detector]

    def tracker(self, detector: str = DEFAULT) -> Tracker:
        """A new one."""
        with self._building:
            tracker = build_tracker(track_config(self.overrides("track", detector)))
        if isinstance(tracker.detector, NoDetector):
            raise InputError("detector=none finds nothing; choose another detector")
        return tracker

    def box_at(self, image: Image, point: ArrayLike, detector: str = DEFAULT) -> Array:
        """The box of the object under a click, as `follow --point` finds it."""
        with self._clicking:
            if detector not in self._for_clicks:
                with self._building:
                    config = follow_config(self.overrides("follow", detector))
                    self._for_clicks = {detector: build_helper(config, "detector")}
            return box_at_point(image, point, self._for_clicks[detector])
