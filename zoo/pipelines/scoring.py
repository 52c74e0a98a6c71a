"""Running a follower or a multi-object tracker on a labelled set, and scoring its results."""

import copy
import re
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from zoo.datasets.mot.labelled import LabelledSequence, labelled_sequences
from zoo.datasets.mot.motchallenge import read_detections
from zoo.datasets.mot.sequences import MotSequence, open_sequence
from zoo.datasets.sot.layouts import find_sequences
from zoo.errors import InputError
from zoo.evaluation.comparison import Report
from zoo.evaluation.mot import MotReport, evaluate_mot
from zoo.evaluation.sot import SotReport, evaluate_sot
from zoo.evaluation.sot_protocols import episodes
from zoo.io.ownership import locked
from zoo.pipelines import follow, track
from zoo.pipelines.follow import FollowJob
from zoo.structures.rows import Rows
from zoo.tracking.multi.tracker import Tracker
from zoo.tracking.single.base import Follower


@dataclass(frozen=True)
class Scored(Generic[Report]):
    """`fps` is from the time in the follower's or the association's `update`; None if that was not timed."""

    report: Report
    fps: float | None = None


def follow_jobs(truth: Path, protocol: str | None = None) -> dict[str, FollowJob]:
    """A job for each sequence or episode, by name. A set that cannot be run and scored is refused."""
    if protocol is not None:
        return {one.sequence.name: FollowJob.of_episode(one) for one in episodes(truth, protocol)}
    jobs = {}
    for sequence in find_sequences(truth):
        jobs[sequence.name] = FollowJob.of(sequence)
        sequence.require_labels(jobs[sequence.name].footage.count or 2)
    return jobs


def score_follower(
    follower: Follower,
    truth: Path,
    out: Path | None = None,
    visible_only: bool = False,
    protocol: str | None = None,
    overwrite: bool = False,
    **details: Any,
) -> Scored[SotReport]:
    """Follow every sequence in `truth`, and score it. `out` keeps the results, as `follow` writes them."""
    jobs, timed = follow_jobs(truth, protocol), _Timed(follower)
    with _results_folder(out) as folder:
        for name, job in jobs.items():
            follow.output(folder / name, False, overwrite, job).check()
        for name, job in jobs.items():
            follow.write_results(timed, job, folder / name, False, overwrite, **details)
        return Scored(evaluate_sot(truth, folder, visible_only, protocol), timed.fps)


@dataclass(frozen=True)
class TrackJob:
    """A labelled sequence to track, and the `given` detections that replace a detector."""

    labelled: LabelledSequence
    sequence: MotSequence
    given: Rows | None = None


def track_jobs(truth: Path, detections: Path | None = None) -> list[TrackJob]:
    """`detections` is a path inside each sequence folder, a file, or a folder of `NAME.txt`."""
    found, jobs = labelled_sequences(truth), []
    for one in found:
        if re.search(r"[/\\]|^\.*$", one.name):
            raise InputError(f"{one.path}: {one.name!r} cannot name a result folder; rename its task")
        source = one.source()
        sequence = open_sequence(source) if source else MotSequence()
        if detections is None and sequence.footage is None:
            raise InputError(f"{one.path}: has no video or images beside it; pass --detections")
        path = detections and one.detections(detections, len(found) == 1)
        jobs.append(TrackJob(one, sequence, read_detections(path, sequence.length) if path else None))
    return jobs


def score_tracker(
    tracker: Tracker,
    truth: Path,
    out: Path | None = None,
    jobs: Sequence[TrackJob] | None = None,
    protocol: str = "auto",
    per_class: bool = False,
    overwrite: bool = False,
    **details: Any,
) -> Scored[MotReport]:
    """Track every sequence in `truth`, and score it. `out` keeps the results, as `track` writes them.

    `jobs` are the `track_jobs` of `truth`, with detections; without them the tracker's detector runs.
    """
    tracker, timed = copy.copy(tracker), _Timed(tracker.association)
    tracker.association = timed  # type: ignore[assignment]
    named: Mapping[str, TrackJob] = {job.labelled.name: job for job in jobs or track_jobs(truth)}
    with _results_folder(out) as folder:
        for name in named:
            track.output(folder / name, False, overwrite).check()
        for name, job in named.items():
            track.write_results(
                tracker, job.sequence, job.given, folder / name, False, 0, overwrite, **details
            )
        return Scored(evaluate_mot(truth, folder, protocol, per_class), timed.fps)


@contextmanager
def _results_folder(out: Path | None) -> Iterator[Path]:
    if out is None:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
    else:
        with locked(out):
            yield out


class _Timed:
    """Stands in for `target`, and times its `update`."""

    def __init__(self, target: Any) -> None:
        self._target, self._seconds = target, list[float]()

    def update(self, *arguments: Any, **keywords: Any) -> Any:
        started = time.perf_counter()
        result = self._target.update(*arguments, **keywords)
        self._seconds.append(time.perf_counter() - started)
        return result

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)

    @property
    def fps(self) -> float | None:
        """Without the first two calls, in which code is compiled or loaded."""
        seconds = self._seconds[2:]
        return len(seconds) / sum(seconds) if any(seconds) else None
