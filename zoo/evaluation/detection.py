"""Scoring detections against labels on disk: what `aerozoo eval detect` does."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from zoo import notices
from zoo.datasets.detection.clip import Clip, ClipResults, box_rows, class_names
from zoo.datasets.detection.layouts import read_set, recognise
from zoo.datasets.detection.results import SavedResults
from zoo.detection import Detector
from zoo.errors import InputError
from zoo.hub.checkpoints import find_checkpoint, read_info
from zoo.metrics.detection import AveragePrecision, DetectionScores
from zoo.progress import progress
from zoo.structures.boxes import has_area
from zoo.structures.rows import UNKNOWN, Rows, join
from zoo.validation import check_bool, check_integer, check_path

_SCORES = ("ap50", "ap75", "ap", "recall50")


@dataclass(frozen=True)
class DetectionReport:
    """Scores with classes pooled. With `per_class`, `by_class` has each class and their mean."""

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
    truth: str | PathLike[str],
    results: str | PathLike[str] | Detector,
    per_class: bool = False,
    names: Sequence[str] | None = None,
    every: int = 1,
    layout: str = "auto",
) -> DetectionReport:
    r"""Score saved results, or a detector that is run here, on one frame in `every`.

    `names` says what the class numbers 0, 1, … of saved results mean. Without it they are the labels' own
    numbers (for Ultralytics' files, their order), or the shipped detector's where labels have names alone.

    >>> import pathlib, tempfile, zoo
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     truth, results = pathlib.Path(folder, "gt.txt"), pathlib.Path(folder, "detections.txt")
    ...     _ = truth.write_text("frame,id,x,y,w,h\n1,1,10,10,20,20\n2,1,12,10,20,20\n")
    ...     _ = results.write_text("frame,x,y,w,h,score\n1,10,10,20,20,0.9\n")
    ...     zoo.evaluate_detections(truth, results).scores()["recall50"]
    0.5
    """
    truth, every = check_path("truth", truth), check_integer("every", every, 1)
    check_bool("per_class", per_class)
    if isinstance(results, str | PathLike):
        results = check_path("results", results)
    elif not (callable(results) and hasattr(results, "names")):
        raise InputError(f"results must be a path or a detector, not {type(results).__name__}")
    if names is not None and not _is_list_of_strings(names):
        raise InputError(f"names must be a list of class names, not {str(names)[:60]!r}")
    clips = read_set(truth, layout)
    layout = recognise(truth) if layout == "auto" else layout
    labelled = class_names(clips)
    if not any(len(_scored(clip.objects, every)) for clip in clips):
        raise InputError(f"{truth}: holds no labelled object in the frames to score")
    source = SavedResults(results, clips) if isinstance(results, Path) else results
    if names is not None and not (isinstance(source, SavedResults) and per_class):
        raise InputError("--names has an effect only on saved results, with --per-class")
    if names is None:
        names = source.names
    numbering = own = _numbering(clips, labelled, names, truth) if per_class else {}
    numbered = names is None and any(clip.class_ids for clip in clips)

    total, by_class, sequences = AveragePrecision(["all"]), AveragePrecision(labelled), {}
    left_out: Counter[int] = Counter()
    for clip in progress(clips, "Scoring"):
        loaded = source.read(clip) if isinstance(source, SavedResults) else _detect(source, clip, every)
        detections = loaded.rows
        if unusable := len(detections) - len(_scored(detections, 1)):
            notices.warn(f"{clip.name}: results without area or a finite score are left out: {unusable:,}")
        clip = clip.with_names(labelled)
        detections, objects, ignored = (
            _scored(rows, every) for rows in (detections, clip.objects, clip.ignored)
        )
        pooled = [
            replace(rows, classes=np.zeros_like(rows.classes)) for rows in (detections, objects, ignored)
        ]
        per_clip = AveragePrecision(["all"])
        per_clip.add_frames(*pooled)
        sequences[clip.name] = per_clip.compute()
        if len(clips) > 1:
            total.add_frames(*pooled)
        if per_class:
            if loaded.ambiguity and names is None:
                raise InputError(loaded.ambiguity)
            numbering = dict(enumerate(own[n] for n in sorted(own))) if loaded.from_zero and numbered else own
            if len(labelled) > 1 and len(detections) and (detections.classes == UNKNOWN).all():
                raise InputError(
                    f"{results}: has no classes for {clip.name}, so it cannot be scored by class"
                )
            unknown = 0 if len(labelled) == 1 else UNKNOWN
            classes = [
                unknown if n == UNKNOWN else numbering.get(n, UNKNOWN) for n in detections.classes.tolist()
            ]
            left_out.update(detections.classes[np.equal(classes, UNKNOWN)].tolist())
            detections = replace(detections, classes=np.array(classes, np.int64))
            by_class.add_frames(detections[detections.classes != UNKNOWN], objects, ignored)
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


def _is_list_of_strings(value: object) -> bool:
    return (
        isinstance(value, Collection)
        and not isinstance(value, str)
        and all(isinstance(v, str) for v in value)
    )


def _values(scores: DetectionScores) -> dict[str, Any]:
    return {key: None if math.isnan(value := getattr(scores, key)) else value for key in _SCORES}


def _scored(rows: Rows, every: int) -> Rows:
    return rows[((rows.frames - 1) % every == 0) & has_area(rows.boxes) & np.isfinite(rows.scores)]


def _detect(detector: Detector, clip: Clip, every: int) -> ClipResults:
    parts, number = [], 0
    for number, frame in enumerate(clip.source(), start=1):
        if frame.index % every == 0:
            detections = detector(frame.image)
            parts.append(box_rows(number, detections.boxes, detections.classes, detections.scores))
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
        names = read_info(find_checkpoint("drone")).model["names"]
        if not set(lower) <= set(names):
            raise InputError(
                f"{truth}: does not number its classes; pass --names, such as {','.join(labelled)}"
            )
    numbering = {n: lower.index(name.lower()) for n, name in enumerate(names) if name.lower() in lower}
    if not numbering:
        raise InputError(f"{truth}: its classes ({', '.join(labelled)}) are not among the results' names")
    return numbering
