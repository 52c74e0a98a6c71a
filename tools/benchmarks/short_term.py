"""Short-term trackers alone: AUC as the mean over several starts, and speed beside OpenCV's ViTTrack.

    python tools/benchmarks/short_term.py ["OVERRIDES" ...] [--sets NAME ...] [--starts N] [--segment FRAMES]

Each quoted argument is one tracker. They take turns at each frame, on one core; times exclude decoding.
ViTTrack needs AEROZOO_VITTRACK.
"""

import argparse
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from _shared import DATA, VITTRACK, OpenCvTracker, header, one_core, row

import zoo
from zoo.datasets.sot.labels import SotSequence
from zoo.datasets.sot.layouts import find_sequences
from zoo.evaluation.sot_protocols import episodes
from zoo.metrics.sot import SotCurves, compare
from zoo.structures.boxes import Array, has_area
from zoo.tracking.single.base import ShortTermTracker

SETS = {"val": "sot/val", "davis": "sot_davis", "pets": "mot/pets/val", "test": "sot/test"}
SHIFTS = ((1, 0), (0, 1), (-1, 0), (0, -1))
"""Each start moves the first box by a pixel."""
MIN_FRAMES, PEER = 10, "ViTTrack"


@dataclass
class Run:
    """One tracker over the frames from `first`, which have these `labels`."""

    name: str
    first: int
    labels: Array
    shift: tuple[int, int]


class Trackers:
    """Builds each tracker only as often as runs of it overlap in time."""

    def __init__(self) -> None:
        self.idle: dict[str, list[ShortTermTracker]] = defaultdict(list)

    def take(self, name: str) -> ShortTermTracker:
        if self.idle[name]:
            return self.idle[name].pop()
        return (
            OpenCvTracker(PEER) if name == PEER else vars(zoo.follower(*name.split(), "loop=none"))["tracker"]
        )


def _sequences(name: str) -> list[SotSequence]:
    root = DATA / SETS[name]
    return [one.sequence for one in episodes(root, "ids")] if name == "pets" else find_sequences(root)


def _segments(sequence: SotSequence, length: int | None) -> Iterator[tuple[int, Array]]:
    for start in range(0, len(sequence.boxes), length or len(sequence.boxes)):
        labels = sequence.boxes[start : start + length if length else None]
        if len(visible := np.flatnonzero(has_area(labels))) >= MIN_FRAMES:
            yield sequence.first + start + int(visible[0]), labels[visible[0] : visible[-1] + 1]


def _follow(footage: Path, runs: list[Run], trackers: Trackers) -> Iterator[tuple[Run, Array, float]]:
    """Each run with its boxes and its CPU seconds."""
    active: dict[int, ShortTermTracker] = {}
    boxes, seconds = [run.labels.copy() for run in runs], np.zeros(len(runs))
    for frame in itertools.islice(zoo.frames(footage), max(run.first + len(run.labels) for run in runs)):
        for number, run in enumerate(runs):
            if (index := frame.index - run.first) == 0:
                active[number] = trackers.take(run.name)
                active[number].start(frame.image, run.labels[0] + [*run.shift, 0, 0])
            elif number in active:
                began = time.thread_time()
                boxes[number][index] = active[number].update(frame.image).box
                seconds[number] += time.thread_time() - began
                if index == len(run.labels) - 1:
                    trackers.idle[run.name].append(active.pop(number))
                    yield run, boxes[number], seconds[number]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trackers", nargs="*", default=["tracker=mamba", "tracker=mamba_hybrid"])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=["val", "davis", "pets"])
    parser.add_argument("--starts", type=int, choices=range(1, len(SHIFTS) + 1), default=3)
    parser.add_argument("--segment", type=int, help="start again from the label after this many frames")
    options, trackers = parser.parse_args(), Trackers()
    names = [PEER] * bool(VITTRACK) + options.trackers
    one_core()
    header("Set", "Tracker", "AUC", "Each start's", "Failure rate", "ms a frame", "Speed ÷ the first's")
    for data in options.sets:
        runs: dict[Path | None, list[Run]] = defaultdict(list)
        curves, times = defaultdict(list), defaultdict(list)
        for sequence, name, shift in itertools.product(_sequences(data), names, SHIFTS[: options.starts]):
            runs[sequence.footage] += [
                Run(name, *part, shift) for part in _segments(sequence, options.segment)
            ]
        for footage, planned in runs.items():
            assert footage
            for run, boxes, seconds in _follow(footage, planned, trackers):
                scored = SotCurves.of(compare(run.labels, boxes, visible_only=True))
                assert scored
                curves[run.name, run.shift].append(scored)
                times[run.name].append((seconds, len(boxes) - 1))
        milliseconds = {name: 1000 * np.divide(*np.sum(times[name], axis=0)) for name in names}
        for name in names:
            starts = [SotCurves.mean(curves[name, shift]).scores() for shift in SHIFTS[: options.starts]]
            auc, failures = (np.mean([start[key] for start in starts]) for key in ("auc", "failure_rate"))
            each, speed = (
                ", ".join(f"{start['auc']:.3f}" for start in starts),
                milliseconds[names[0]] / milliseconds[name],
            )
            row(
                data, name, f"{auc:.3f}", each, f"{failures:.3f}", f"{milliseconds[name]:.1f}", f"{speed:.2f}"
            )


if __name__ == "__main__":
    main()
