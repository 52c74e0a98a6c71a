"""Scoring multi-object results on disk: what `aerozoo eval mot` does."""

import operator
from collections import Counter
from dataclasses import dataclass, replace
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from zoo import notices
from zoo.datasets.mot.labelled import labelled_sequences
from zoo.datasets.mot.labels import PROTOCOLS
from zoo.datasets.mot.motchallenge import read_tracks
from zoo.datasets.mot.sequences import find_result
from zoo.errors import InputError
from zoo.metrics.mot import MotCounts, evaluate, evaluate_classes
from zoo.metrics.mot_pairs import matches
from zoo.progress import progress
from zoo.structures.rows import UNKNOWN, Labels, Rows
from zoo.validation import check_bool, check_choice, check_path


@dataclass(frozen=True)
class MotReport:
    """Each sequence's counts and protocol and, with `per_class`, each class's counts."""

    sequences: dict[str, MotCounts]
    protocols: dict[str, str]
    classes: dict[str, MotCounts]

    @property
    def total(self) -> MotCounts:
        """All sequences together, each weighted by its boxes."""
        return reduce(operator.add, self.sequences.values())

    def scores(self) -> dict[str, Any]:
        """The total's scores, then `protocol`, `sequences` and perhaps `classes`, as JSON values."""
        each = {name: {**c.scores(), "protocol": self.protocols[name]} for name, c in self.sequences.items()}
        classes = {"classes": {name: c.scores() for name, c in self.classes.items()}} if self.classes else {}
        protocol = ", ".join(sorted(set(self.protocols.values())))
        return {**self.total.scores(), "protocol": protocol, "sequences": each, **classes}


def evaluate_mot(
    truth: str | PathLike[str], results: str | PathLike[str], protocol: str = "auto", per_class: bool = False
) -> MotReport:
    r"""Score a result file against a label file, or a folder of each. Every sequence needs a result.

    Rows are MOTChallenge's `frame, id, x, y, w, h, ...`. `protocol` selects a benchmark's rules for
    distractors and ignore regions: `auto`, `plain`, `mot17`, `mot20`, `mdmt`, `uavdt` or `visdrone`.

    >>> import pathlib, tempfile, zoo
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     truth, results = pathlib.Path(folder, "gt.txt"), pathlib.Path(folder, "tracks.txt")
    ...     _ = truth.write_text("1,1,10,10,20,20\n2,1,12,10,20,20\n")
    ...     _ = results.write_text("1,1,10,10,20,20\n2,2,12,10,20,20\n")
    ...     scores = zoo.evaluate_mot(truth, results).scores()
    >>> scores["idsw"], scores["idf1"]
    (1, 0.5)
    """
    truth, results = check_path("truth", truth), check_path("results", results)
    check_choice("protocol", protocol, ["auto", *PROTOCOLS])
    check_bool("per_class", per_class)
    labelled = labelled_sequences(truth)
    found = {one.name: find_result(results, one.name, len(labelled) == 1) for one in labelled}
    report = MotReport({}, {}, {})
    unscored: Counter[str] = Counter()
    for sequence in progress(labelled, "Scoring"):
        name, path, labels = sequence.name, sequence.path, sequence.labels(protocol)
        tracks = _in_labelled_frames(labels, read_tracks(found[name]), found[name])
        counts = report.sequences[name] = evaluate(labels, tracks)
        report.protocols[name] = labels.protocol
        if labels.protocol == "visdrone":
            unscored.update(labels=len(labels.objects) - counts.labels, results=len(tracks) - counts.results)
        if per_class:
            for file, rows in ((path, labels.objects), (found[name], tracks)):
                if len(rows) and (rows.classes == UNKNOWN).all():
                    raise InputError(f"{file}: has no classes in column 8, so it cannot be scored by class")
            for number, counts in evaluate_classes(labels, tracks).items():
                key = labels.names.get(number, str(number))
                report.classes[key] = report.classes[key] + counts if key in report.classes else counts
    if not report.total.labels:
        raise InputError(
            f"{truth}: holds no labels that count under the {report.scores()['protocol']} protocol"
        )
    if unscored.total():
        notices.warn(
            f"protocol visdrone leaves out {unscored['labels']} labels and {unscored['results']} results: "
            "other classes, boxes in ignored regions, and frames after the last label"
        )
    return report


def _in_labelled_frames(labels: Labels, tracks: Rows, path: Path) -> Rows:
    """The results in the frames that were labelled, numbered as the labels are.

    The tracker ran on either the task's original footage or the labelled frames that CVAT exports.
    """
    frames = labels.frames
    if frames is None or not len(frames):
        return tracks
    kept = tracks[np.isin(tracks.frames, frames)]
    if tracks.last_frame <= len(frames) < frames[-1]:
        renumbered = replace(tracks, frames=frames[tracks.frames - 1])
        if len(matches(labels.objects, renumbered)[0]) > len(matches(labels.objects, kept)[0]):
            notices.warn(f"{path}: its frames are taken to count the {len(frames)} labelled frames alone")
            return renumbered
    if len(kept) < len(tracks):
        notices.warn(
            f"{path}: left out {len(tracks) - len(kept)} boxes in frames that were not labelled: "
            "outside the task's range, between its steps, or deleted"
        )
    return kept
