"""The `track` pipeline: tracks every object in a sequence, and writes the result files."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from zoo import notices
from zoo.datasets.mot.motchallenge import format_rows
from zoo.datasets.mot.sequences import MotSequence
from zoo.errors import InputError
from zoo.io.result_folder import Output
from zoo.progress import progress
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.structures.rows import UNKNOWN, Rows, join
from zoo.structures.tracks import Tracks
from zoo.tracking.multi.base import trackable
from zoo.tracking.multi.gaps import fill_gaps
from zoo.tracking.multi.tracker import Tracker
from zoo.video.background import BackgroundWriter, prefetch
from zoo.video.encoding import VideoWriter
from zoo.viz.trails import Trails

FILES = ("tracks.txt", "detections.txt", "video.mp4")


@dataclass(frozen=True)
class TrackingStep:
    """One frame's detections and tracks. `number` counts from 1; `frame` is None without images."""

    number: int
    frame: Frame | None
    detections: Detections
    tracks: Tracks


@dataclass
class TrackingSummary:
    """Counts of a run's frames, tracks and detections."""

    frames: int = 0
    classes: dict[int, int] = field(default_factory=dict)
    """Each ID's last class."""
    skipped: int = 0
    """Detections that were skipped for an empty or non-finite box, or a non-finite score."""
    detections: int = 0
    """Detections that were used."""
    clipped: int = 0
    """Used detections whose score is outside 0 to 1."""
    best_score: float = 0.0

    def warnings(self) -> Iterator[str]:
        """Warnings about the detections, for the user."""
        if self.skipped:
            yield f"skipped {self.skipped} detections with an empty box or a non-finite value"
        if self.clipped:
            yield f"{self.clipped} scores are outside 0 to 1, and were taken as 0 or 1; rescale them"
        if self.detections and not self.classes:
            yield (
                f"none of the {self.detections} detections became a track to report; "
                f"the highest score is {self.best_score:.2g}"
            )


def steps(tracker: Tracker, sequence: MotSequence, given: Rows | None = None) -> Iterator[TrackingStep]:
    """Track from the start, on `given` detections if there are any.

    Without images, stretches that hold neither detections nor tracks are left out.
    """
    tracker.reset()
    if sequence.footage is not None:
        number = 0
        for number, frame in enumerate(
            progress(prefetch(sequence.footage), "Tracking", sequence.footage.count), start=1
        ):
            tracks = tracker.update(frame, None if given is None else _at(given, number))
            yield TrackingStep(number, frame, tracker.detections, tracks)
        _require_frames(given, number)
        return
    if given is None:
        raise InputError("a sequence without images needs detections")
    length = sequence.length or given.last_frame
    _require_frames(given, length)
    starts = np.union1d(given.frames, [1]).tolist()
    for start, stop in progress(list(zip(starts, [*starts[1:], length + 1], strict=True)), "Tracking"):
        for number in range(start, stop):
            if number > start and tracker.association.idle:
                break
            found = _at(given, number)
            tracks = tracker.association.update(found, (number - 1) / sequence.rate, None, sequence.size)
            yield TrackingStep(number, None, found, tracker.chosen(tracks))


def track_rows(tracker: Tracker, sequence: MotSequence, given: Rows | None = None) -> Rows:
    """A sequence's online tracks, in memory."""
    return join(step.tracks.rows(step.number) for step in steps(tracker, sequence, given))


def output(out: Path, video: bool, overwrite: bool, inputs: Iterable[Path] = ()) -> Output:
    """The result folder that `write_results` writes."""
    names = [name for name in FILES if video or name != "video.mp4"]
    return Output(out, "track", names, overwrite, list(inputs), keep_partial=True)


def write_results(
    tracker: Tracker,
    sequence: MotSequence,
    given: Rows | None,
    out: Path,
    video: bool = True,
    longest_gap: float = 0.0,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
    **details: Any,
) -> TrackingSummary:
    """Write `FILES` into `out`, and `details` into `run.json`.

    A `longest_gap` in seconds turns on offline gap filling.
    """
    summary, trails, buffer = TrackingSummary(), Trails(tracker.detector.names), _GapFillBuffer()
    footage = sequence.footage if video else None
    details |= {"class_names": list(tracker.detector.names), "fill_gaps": longest_gap}
    with output(out, footage is not None, overwrite, inputs).open(**details) as paths, ExitStack() as files:
        # Line-buffered, so that a killed process loses no frame.
        tracks, detections = (
            files.enter_context(paths[name].open("w", buffering=1, encoding="utf-8"))
            for name in ("tracks.txt", "detections.txt")
        )
        writer = files.enter_context(VideoWriter(paths["video.mp4"], sequence.rate)) if footage else None
        background = files.enter_context(BackgroundWriter())
        for step in steps(tracker, sequence, given):
            found, rows = step.detections, step.tracks.rows(step.number)
            found = found[trackable(found.boxes, found.scores)]
            numbers, ids = np.full(len(found), step.number), np.full(len(found), UNKNOWN)
            detections.write(format_rows(Rows(numbers, ids, found.boxes, found.scores, found.classes)))
            tracks.write(format_rows(rows))
            summary.frames = step.number if step.frame else sequence.length or step.number
            summary.skipped += len(step.detections) - len(found)
            summary.detections += len(found)
            summary.clipped += int(np.count_nonzero((found.scores < 0) | (found.scores > 1)))
            summary.best_score = float(found.scores.max(initial=summary.best_score))
            summary.classes.update(zip(rows.ids.tolist(), rows.classes.tolist(), strict=True))
            if longest_gap:
                buffer.add(step)
            elif writer and step.frame:
                background.do(_write_frame, writer, trails, step.frame, rows)
        if longest_gap:
            # The online rows were written first, so that an interrupted run keeps them.
            filled = buffer.filled(sequence.rate, longest_gap)
            text = format_rows(filled)
            tracks.seek(0)
            tracks.write(text)
            tracks.truncate()
            if writer and footage:
                for number, frame in enumerate(progress(footage, "Drawing", summary.frames), start=1):
                    background.do(_write_frame, writer, trails, frame, filled.at(number))
        for warning in summary.warnings():
            notices.warn(warning)
    return summary


@dataclass
class _GapFillBuffer:
    """The observed rows and frame times that gap filling needs."""

    rows: list[Rows] = field(default_factory=list)
    times: list[float] = field(default_factory=list)

    def add(self, step: TrackingStep) -> None:
        self.rows.append(step.tracks[step.tracks.seen].rows(step.number))
        if step.frame:
            self.times.append(step.frame.time)

    def filled(self, rate: float, longest: float) -> Rows:
        rows = join(self.rows)
        return fill_gaps(
            rows, np.array(self.times) if self.times else np.arange(rows.last_frame) / rate, longest
        )


def _write_frame(writer: VideoWriter, trails: Trails, frame: Frame, rows: Rows) -> None:
    writer.write(trails.draw(frame, rows), frame.time, frame.pixel_aspect)


def _at(rows: Rows, number: int) -> Detections:
    span = rows.span(number)
    return Detections(rows.boxes[span], rows.scores[span], rows.classes[span])


def _require_frames(given: Rows | None, length: int) -> None:
    if given is not None and given.last_frame > length:
        raise InputError(
            f"the detections reach frame {given.last_frame}, and the source has only {length} frames"
        )
