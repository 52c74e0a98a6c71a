"""A multi-object tracker's scores on labelled clips, as an objective."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Self

import numpy as np
from omegaconf import DictConfig

from zoo.api.replay import Replay
from zoo.errors import InputError
from zoo.metrics.mot import MotCounts, evaluate
from zoo.pipelines.track import track_rows
from zoo.progress import progress
from zoo.structures.rows import Labels, Rows
from zoo.tracking.multi.tracker import Tracker
from zoo.training.tuning.footage_record import FootageRecord, can_replay
from zoo.training.tuning.holdout import Objective
from zoo.video.files import Source

METRICS = ("hota", "deta", "assa", "mota", "idf1")
_ROW_FIELDS = ("objects", "distractors", "regions", "others")


@dataclass(frozen=True)
class MotClip:
    """The frames after `start` and up to `stop` of sequence `index` of `replay`; all, without a `stop`."""

    replay: Replay
    index: int
    labels: Labels
    """They are numbered from the clip's first frame."""
    start: int = 0
    stop: int | None = None
    _records: dict[str, FootageRecord] = field(default_factory=dict, init=False, repr=False)

    @property
    def origin(self) -> tuple[Path, str]:
        """Its label file and its sequence's name."""
        labelled = self.replay.jobs[self.index].labelled
        return labelled.path.resolve(), labelled.name

    def divided(self, share: float) -> tuple[Self, Self]:
        """The tracker starts anew on the second part."""
        frames = np.unique(self.labels.objects.frames).tolist()
        fitted = round((1 - share) * len(frames))
        if not 2 <= fitted <= len(frames) - 2:
            raise InputError(f"{self.origin[0]}: has too few labelled frames to hold some out")
        return self._part(0, frames[fitted - 1]), self._part(frames[fitted - 1], frames[-1])

    def _part(self, start: int, stop: int) -> Self:
        rows = {name: _between(getattr(self.labels, name), start, stop) for name in _ROW_FIELDS}
        frames = None if self.labels.frames is None else self.labels.frames - start
        return replace(self, labels=replace(self.labels, frames=frames, **rows), start=start, stop=stop)  # type: ignore[arg-type]

    def counts(self, tracker: Tracker, config: DictConfig, quick: bool) -> MotCounts:
        """Track the detections of `config`'s detector, and score the labelled frames."""
        job = self.replay.detected(config)[self.index]
        sequence, given = job.sequence, job.given or Rows()
        if self.stop is not None:
            footage = sequence.footage
            footage = footage.part(self.start, self.stop) if isinstance(footage, Source) else None
            sequence = replace(sequence, footage=footage, length=self.stop - self.start)
            given = _between(given, self.start, self.stop)
        if quick and sequence.footage is not None and can_replay(config):
            key = str(
                [config.association.get("camera"), config.association.get("appearance"), config.detector]
            )
            if key not in self._records:
                frames = progress(sequence.footage, "Measuring the frames", sequence.footage.count)
                self._records[key] = FootageRecord.of(frames, given, config)
            tracks = self._records[key].tracks(tracker, config, given)
        else:
            tracks = track_rows(tracker, sequence, given)
        if self.labels.frames is not None:
            tracks = tracks[np.isin(tracks.frames, self.labels.frames)]
        return evaluate(self.labels, tracks)


def read_clips(replay: Replay, protocol: str = "auto") -> list[MotClip]:
    """A clip for each sequence."""
    clips = []
    for index, job in enumerate(replay.jobs):
        labels = job.labelled.labels(protocol)
        frames = labels.frames
        if frames is not None and job.sequence.length == len(frames):  # CVAT exported just those images
            rows = {name: getattr(labels, name) for name in _ROW_FIELDS}
            rows = {
                name: replace(one, frames=frames.searchsorted(one.frames) + 1) for name, one in rows.items()
            }
            labels = replace(labels, frames=None, **rows)
        clips.append(MotClip(replay, index, labels))
    return clips


def objective(clips: Sequence[MotClip], quick: bool = False) -> Objective:
    """`eval mot`'s `METRICS` over `clips`. With `quick`, a `FootageRecord` replaces the images if it can."""
    if not any(len(clip.labels.objects) for clip in clips):
        raise InputError(f"{clips[0].origin[0]}: holds no labels that count")

    def score(config: DictConfig) -> dict[str, float]:
        tracker = clips[0].replay.tracker(config)
        scores = reduce(operator.add, (clip.counts(tracker, config, quick) for clip in clips)).scores()
        return {name: scores[name] for name in METRICS}

    return score


def _between(rows: Rows, start: int, stop: int) -> Rows:
    kept = rows[(rows.frames > start) & (rows.frames <= stop)]
    return replace(kept, frames=kept.frames - start)
