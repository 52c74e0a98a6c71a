"""Scoring detections against labels on disk: what `aerozoo eval detect` does."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from zoo import notices
from zoo.datasets.detection.clip import Clip, ClipResults, box_rows, class_names
from zoo.datasets.detection.layouts import read_set, recognise
from zoo.datasets.detection.results import SavedResults
from zoo.detection import Detector
from zoo.errors import InputError
from zoo.hub.checkpoints import locate, read_info
from zoo.metrics.detection import AveragePrecision, DetectionScores
from zoo.progress import progress
from zoo.structures.boxes import has_area
from zoo.structures.rows import UNKNOWN, Rows, join

_SCORES = ("ap50", "ap75", "ap", "recall50")


@dataclass(frozen=True)
class DetectionReport:
    """Scores with classes pooled; and, if they were asked for, `by_class` with each class and their mean."""

    total: DetectionScores
    sequences: dict[str, DetectionScores]
    by_class: DetectionScores | None
    protocol: str

    def scores(self) -> dict[str, Any]:
        """As JSON values. A sequence without objects has None."""
        report = {**_values(self.total), "protocol": self.protocol}
        report["sequences"] = {name: _values(scores) for name, scores in self.sequences.items()}
        if self.by_class:
            report["classes"] = {name: _values(scores) for name, scores in self.by_class.classes.items()}
            report["class_mean"] = _values(self.by_class)
        return report


def evaluate_detections(
    truth: str | Path,
    results: str | Path | Detector,
    per_class: bool = False,
    names: Sequence[str] | None = None,
    every: int = 1,
    layout: str = "auto",
) -> DetectionReport:
    """Score saved results, or a detector that is run here, on one frame in `every`.

    `names` says what the class numbers 0, 1, … of saved results mean. Without it they are the labels' own
    numbers (for Ultralytics' files, their order), or the shipped detector's where labels have names alone.
    """
    if every < 1:
        raise InputError(f"--every must be at least 1, not {every}")
    clips = read_set(truth, layout)
    layout = recognise(Path(truth).expanduser()) if layout == "auto" else layout
    labelled = class_names(clips)
    if not any(len(_scored(clip.objects, every)) for clip in clips):
        raise InputError(f"{truth}: holds no labelled object in the frames to score")
    source = SavedResults(Path(results).expanduser(), clips) if isinstance(results, str | Path) else results
    if names is not None and not (isinstance(source, SavedResults) and per_class):
        raise InputError("--names has an effect only on saved results, with --per-class")
    if not isinstance(source, SavedResults):
        names = source.names
    numbering = own = _numbering(clips, labelled, names, truth) if per_class else {}
    numbered = names is None and any(clip.class_ids for clip in clips)

    total, by_class, sequences = AveragePrecision(["all"]), AveragePrecision(labelled), {}
    left_out: Counter[int] = Counter()
    for clip in progress(clips, "Scoring"):
        read = source.read(clip) if isinstance(source, SavedResults) else _detect(source, clip, every)
        found = read.rows
        if unusable := len(found) - len(_scored(found, 1)):
            notices.warn(f"{clip.name}: results without area or a finite score are left out: {unusable:,}")
        clip = clip.with_names(labelled)
        found, objects, ignored = (_scored(rows, every) for rows in (found, clip.objects, clip.ignored))
        pooled = [replace(rows, classes=np.zeros_like(rows.classes)) for rows in (found, objects, ignored)]
        alone = AveragePrecision(["all"])
        alone.add_frames(*pooled)
        sequences[clip.name] = alone.compute()
        if len(clips) > 1:
            total.add_frames(*pooled)
        if per_class:
            if read.doubt and names is None:
                raise InputError(read.doubt)
            numbering = dict(enumerate(own[n] for n in sorted(own))) if read.from_zero and numbered else own
            if len(labelled) > 1 and len(found) and (found.classes == UNKNOWN).all():
                raise InputError(
                    f"{results}: has no classes for {clip.name}, so it cannot be scored by class"
                )
            unknown = 0 if len(labelled) == 1 else UNKNOWN
            kinds = [unknown if n == UNKNOWN else numbering.get(n, UNKNOWN) for n in found.classes.tolist()]
            left_out.update(found.classes[np.equal(kinds, UNKNOWN)].tolist())
            found = replace(found, classes=np.array(kinds, np.int64))
            by_class.add_frames(found[found.classes != UNKNOWN], objects, ignored)
    if isinstance(source, SavedResults):
        source.warn_of_unused()

    protocol = f"COCO AP on {layout} labels, with {sum(len(c.ignored) for c in clips)} ignored areas"
    protocol += f", on one frame in {every}" if every > 1 else ""
    if numbering:
        protocol += "; result classes " + ", ".join(f"{n}={labelled[i]}" for n, i in numbering.items())
    if left_out:
        others = ", ".join(map(str, sorted(left_out)))
        protocol += (
            f"; {left_out.total()} results of other classes ({others}) count only where classes are pooled"
        )
    overall = total.compute() if len(clips) > 1 else sequences[clips[0].name]
    return DetectionReport(overall, sequences, by_class.compute() if per_class else None, protocol)


def _values(scores: DetectionScores) -> dict[str, Any]:
    return {key: None if math.isnan(value := getattr(scores, key)) else value for key in _SCORES}


def _scored(rows: Rows, every: int) -> Rows:
    return rows[((rows.frames - 1) % every == 0) & has_area(rows.boxes) & np.isfinite(rows.scores)]


def _detect(detector: Detector, clip: Clip, every: int) -> ClipResults:
    parts, number = [], 0
    for number, frame in enumerate(clip.source(), start=1):
        if frame.index % every == 0:
            found = detector(frame.image)
            parts.append(box_rows(number, found.boxes, found.classes, found.scores))
    clip.require_frames(number)
    return ClipResults(join(parts))


def _numbering(
    clips: list[Clip], labelled: tuple[str, ...], names: Sequence[str] | None, truth: str | Path
) -> dict[int, int]:
    """For each class number of the results, its index in `labelled`."""
    if names is None and any(clip.class_ids for clip in clips):
        pairs = (pair for clip in clips for pair in zip(clip.class_ids, clip.names, strict=True))
        return {number: labelled.index(name) for number, name in pairs}
    lower = [name.lower() for name in labelled]
    if names is None:
        names = read_info(locate("drone")).model["names"]
        if not set(lower) <= set(names):
            raise InputError(
                f"{truth}: does not number its classes; pass --names, such as {','.join(labelled)}"
            )
    numbering = {n: lower.index(name.lower()) for n, name in enumerate(names) if name.lower() in lower}
    if not numbering:
        raise InputError(f"{truth}: its classes ({', '.join(labelled)}) are not among the results' names")
    return numbering
