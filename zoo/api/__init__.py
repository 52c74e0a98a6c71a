"""The factories behind `zoo.follower`, `zoo.tracker` and `zoo.detector`."""
