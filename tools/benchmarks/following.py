"""The closed-loop paper's Tables 2 and 3: each tracker alone, in the paper's loop and in the default one.

    python tools/benchmarks/following.py [--data FOLDER] [--trackers NAME ...] [--loops NAME ...] [overrides]

Everything runs on one core, interleaved with OpenCV's CSRT on each sequence. Times exclude decoding.
"""

import argparse
import os
import pickle
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from _shared import CONTRIB, DATA, OpenCvTracker, one_core

import zoo
from zoo.datasets.sot.layouts import find_sequences
from zoo.metrics.long_term import LongTerm
from zoo.metrics.sot import SotCurves, compare
from zoo.metrics.trust import Trust
from zoo.pipelines.follow import FollowJob
from zoo.structures.boxes import Array, Image
from zoo.tracking.loop.base import Loop
from zoo.tracking.single.base import Follower, Result
from zoo.video.files import Source

TRACKERS, LOOPS = ("csrdcf", "kcf", "mil", "goturn", "mamba", "mamba_hybrid"), ("none", "paper", "default")
PEER = "OpenCV's CSRT"


@dataclass
class TrackerResults:
    curves: list[SotCurves] = field(default_factory=list)
    long_term: list[LongTerm] = field(default_factory=list)
    trust: list[Trust] = field(default_factory=list)
    frames: int = 0
    seconds: float = 0.0

    def add(self, labels: Array, boxes: Array, confidences: Array, seconds: float) -> None:
        curves = SotCurves.of(compare(labels, boxes, visible_only=True))
        assert curves is not None
        self.curves.append(curves)
        self.long_term.append(LongTerm.of(labels, boxes))
        self.trust.append(Trust.of(labels, boxes, np.isfinite(confidences), confidences))
        self.frames, self.seconds = self.frames + len(boxes), self.seconds + seconds

    def scores(self) -> dict[str, Any]:
        parts = SotCurves.mean(self.curves), LongTerm.mean(self.long_term), Trust.total(self.trust)
        return {key: value for part in parts for key, value in part.scores().items()}


class Peer(Loop):
    """OpenCV's CSRT, with no check of ours on its boxes."""

    def begin(self, image: Image, box: Array) -> None:
        self.tracker = OpenCvTracker("CSRT")
        self.tracker.start(image, box)

    def step(self, image: Image, elapsed: float) -> Result:
        return Result("tracking", self.tracker.update(image).box, 1.0)


def _follow(follower: Follower, job: FollowJob) -> tuple[Array, Array, float]:
    """The boxes, the confidences of the frames that say `tracking` or else NaN, and the time taken."""
    cv2.setNumThreads(1)
    boxes, confidences, seconds = [], [], 0.0
    for frame in job.footage:
        began = time.process_time()
        result = follower.start(frame, job.box) if frame.index == 0 else follower.update(frame)
        seconds += time.process_time() - began
        boxes.append(np.full(4, np.nan) if result.box is None else result.box)
        confidences.append(result.confidence if result.state == "tracking" else np.nan)
    return np.array(boxes), np.array(confidences), seconds


def _peer(job: FollowJob) -> tuple[Array, Array, float]:
    command, paths = [sys.executable, __file__, "--peer"], os.environ | {"PYTHONPATH": str(CONTRIB)}
    done = subprocess.run(command, input=pickle.dumps(job), env=paths, stdout=subprocess.PIPE, check=True)
    return pickle.loads(done.stdout)


def _print(rows: dict[str, TrackerResults], trackers: Sequence[str], loops: Sequence[str]) -> None:
    columns = "| Overrides | AUC | Overlap | Failures | F-score | Wrong | ECE | FPS | Speed ÷ CSRT's |"
    print(columns + "\n" + "|---" * 9 + "|")
    for name, row in rows.items():
        keys = ("auc", "mean_overlap", "failure_rate", "f_score", "wrong_subject_rate", "calibration_error")
        scores = (f"{row.scores()[key]:.3f}" for key in keys)
        speeds = f"{row.frames / row.seconds:.0f}", f"{rows[PEER].seconds / row.seconds:.2f}"
        print("|", " | ".join([name, *scores, *speeds]), "|")
    for loop in loops[1:] if loops[0] == "none" else ():
        pairs = [
            [rows[f"tracker={name} loop={kind}"].scores() for kind in ("none", loop)] for name in trackers
        ]
        for key in ("mean_overlap", "failure_rate"):
            changes = [looped[key] / max(alone[key], 1e-9) - 1 for alone, looped in pairs]
            print(f"loop={loop}, {key}: {np.mean(changes):+.1%} =", *(f"{change:+.1%}" for change in changes))


def main(data: Path, trackers: Sequence[str], loops: Sequence[str], overrides: Sequence[str]) -> None:
    one_core()
    runs = {f"tracker={name} loop={loop}": overrides for name in trackers for loop in loops}
    if "mamba" in trackers:
        runs["tracker=mamba detector=none"] = [
            override for override in overrides if not override.startswith("detector")
        ]
    followers = {name: zoo.follower(*name.split(), *more) for name, more in runs.items()}
    rows: dict[str, TrackerResults] = defaultdict(TrackerResults)
    sequences = find_sequences(data)
    opening = FollowJob.of(sequences[0])
    for follower in followers.values():  # Numba compiles on first use
        assert isinstance(opening.footage, Source)
        _follow(follower, replace(opening, footage=opening.footage.part(0, 3)))
    for sequence in sequences:
        job = FollowJob.of(sequence)
        rows[PEER].add(sequence.boxes, *_peer(job))
        for name, follower in followers.items():
            rows[name].add(sequence.boxes, *_follow(follower, job))
        aucs = (f"{row.curves[-1].scores()['auc']:.2f}" for row in rows.values())
        print(sequence.name, *aucs, file=sys.stderr, flush=True)
    _print(rows, trackers, loops)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--data", type=Path, default=DATA / "sot/test")
    parser.add_argument("--trackers", nargs="+", default=TRACKERS)
    parser.add_argument("--loops", nargs="+", default=LOOPS)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        pickle.dump(_follow(Peer(), pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    else:
        main(arguments.data, arguments.trackers, arguments.loops, arguments.overrides)
