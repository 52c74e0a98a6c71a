"""Scoring result files against label files: `aerozoo eval` and `zoo.evaluate_*`."""
