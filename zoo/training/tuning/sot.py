"""A follower's scores on labelled clips, as an objective."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from omegaconf import DictConfig

from zoo.api.follower import build_follower
from zoo.datasets.sot.labels import SotSequence
from zoo.datasets.sot.layouts import find_sequences
from zoo.errors import InputError
from zoo.evaluation.sot_protocols import episodes, from_first_label
from zoo.metrics.long_term import LongTerm
from zoo.metrics.sot import SotCurves, compare
from zoo.pipelines.follow import FollowJob, results
from zoo.progress import progress
from zoo.structures.boxes import has_area
from zoo.training.tuning.holdout import Objective

METRICS = ("auc", "precision", "f_score")


@dataclass(frozen=True)
class SotClip:
    """A `job`, and the `sequence` whose labels score it."""

    origin: tuple[Path, str]
    sequence: SotSequence
    job: FollowJob

    def divided(self, share: float) -> tuple[Self, Self]:
        """The second part starts from its own first label."""
        if self.job.episode:
            raise InputError("a --protocol's episodes stay whole; pass --split sequences or --holdout-set")
        visible = np.flatnonzero(has_area(self.sequence.boxes))
        fitted = round((1 - share) * len(visible))
        if not 2 <= fitted <= len(visible) - 2:
            raise InputError(f"{self.sequence.path}: has too few labelled frames to hold some out")
        cut = int(visible[fitted])
        head = replace(self.sequence, boxes=self.sequence.boxes[:cut], excerpt=True, empty=None)
        first, last = (
            replace(self, sequence=part, job=FollowJob.of(part))
            for part in (head, from_first_label(self.sequence, cut))
        )
        return first, last


def read_clips(truth: Path, protocol: str | None = None) -> list[SotClip]:
    """A clip for each sequence, or for each episode of a `protocol`."""
    clips = []
    if protocol is not None:
        for episode in episodes(truth, protocol):
            origin = episode.sequence.path.resolve(), episode.sequence.name.rpartition("-")[0]
            clips.append(SotClip(origin, episode.sequence, FollowJob.of_episode(episode)))
        return clips
    for sequence in find_sequences(truth):
        job = FollowJob.of(sequence)
        sequence.require_labels(job.footage.count or 2)
        clips.append(
            SotClip((sequence.path.resolve(), sequence.name), sequence.fitted(job.footage.count), job)
        )
    return clips


def objective(clips: Sequence[SotClip], visible_only: bool = False) -> Objective:
    """`eval sot`'s `METRICS` over `clips`."""

    def score(config: DictConfig) -> dict[str, float]:
        follower, curves, long_term = build_follower(config), [], []
        for clip in progress(clips, "Following"):
            found = (result.box for _, result in results(follower, clip.job))
            boxes = np.array([np.full(4, np.nan) if box is None else box for box in found], float)
            labels = clip.sequence.boxes
            curves.append(SotCurves.of(compare(labels, boxes, visible_only or clip.job.episode is not None)))
            long_term.append(LongTerm.of(labels, boxes))
        scores = SotCurves.mean([one for one in curves if one]).scores() | LongTerm.mean(long_term).scores()
        return {name: scores[name] for name in METRICS}

    return score
