"""`test=FOLDER`: scoring a run's best weights on a labelled set, as `aerozoo eval` does."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from zoo.api.detector import detector
from zoo.api.follower import follower
from zoo.api.tracker import tracker
from zoo.datasets.detection.layouts import read_set
from zoo.errors import InputError
from zoo.evaluation.detection import evaluate_detections
from zoo.pipelines.scoring import follow_jobs, score_follower, score_tracker, track_jobs

Scores = dict[str, Any]
Test = Callable[[Path], tuple[Scores, Scores]]
"""From a run's folder to the total scores, and the whole report."""
DETECTIONS = Path("det/det.txt")


def prepare_test(task: str, truth: Path) -> Test:
    """The test of `task` on `truth`. The labels are read now, to refuse a bad set before training."""
    tests = {"sot": _single_object, "goturn": _single_object, "detect": _detection, "gnmot": _association}
    if task not in tests:
        raise InputError(f"test= is for task={'|'.join(tests)}, not task={task}")
    return tests[task](truth)


def _single_object(truth: Path) -> Test:
    follow_jobs(truth)

    def test(run: Path) -> tuple[Scores, Scores]:
        report = score_follower(follower(run, loop="none"), truth).report
        return report.total.scores(), report.scores()

    return test


def _detection(truth: Path) -> Test:
    read_set(truth)

    def test(run: Path) -> tuple[Scores, Scores]:
        scores = evaluate_detections(truth, detector(run)).scores()
        return {name: value for name, value in scores.items() if isinstance(value, float)}, scores

    return test


def _association(truth: Path) -> Test:
    jobs = track_jobs(truth, DETECTIONS)

    def test(run: Path) -> tuple[Scores, Scores]:
        report = score_tracker(tracker(run, detector="none"), truth, jobs=jobs).report
        return report.total.scores(), report.scores()

    return test
