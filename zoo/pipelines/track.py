"""The `track` pipeline: tracks every object in a sequence, and writes the result files."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from zoo import notices
from zoo.datasets.mot.motchallenge import format_rows
from zoo.datasets.mot.sequences import MotSequence
from zoo.errors import InputError
from zoo.io.result_folder import Output
from zoo.pipelines.adapting import adapt_detector, chosen_detector
from zoo.pipelines.recording import Recorder, Recording, recorded_details, recorded_files, recording
from zoo.pipelines.track_video import TrackVideo
from zoo.progress import progress
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.structures.rows import UNKNOWN, Rows, join
from zoo.structures.tracks import Tracks
from zoo.tracking.multi.base import trackable
from zoo.tracking.multi.gaps import fill_gaps
from zoo.tracking.multi.tracker import Tracker
from zoo.video.background import selected_frames
from zoo.video.selection import WHOLE, Selection

FILES = ("tracks.txt", "detections.txt")


@dataclass(frozen=True)
class TrackingStep:
    """One frame's detections and tracks. `number` counts from 1; `frame` is None without images."""

    number: int
    time: float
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
    names: tuple[str, ...] = ()
    """The class names."""

    def warnings(self) -> Iterator[str]:
        """Warnings about the detections, for the user."""
        if self.skipped:
            yield f"skipped {self.skipped} detections with an empty box or a non-finite value"
        if self.clipped:
            yield f"{self.clipped} scores are outside 0 to 1, and were taken as 0 or 1; rescale them"
        if self.detections and not self.classes:
            yield (
                f"none of the {self.detections} detections became a track to report; "
                f"the highest score is {self.best_score:.2g}; threshold= sets the score that starts one"
            )


def steps(
    tracker: Tracker,
    sequence: MotSequence,
    given: Rows | None = None,
    selection: Selection = WHOLE,
    names: tuple[str, ...] = (),
) -> Iterator[TrackingStep]:
    """Track the frames of `selection`, on `given` detections with class `names` if there are any.

    Without images, stretches that hold neither detections nor tracks are left out.
    """
    tracker.reset()
    if sequence.footage is not None:
        if given is None:
            adapt_detector(tracker.detector, sequence.footage, selection)
        number, total = 0, selection.count(sequence.rate, sequence.footage.count)
        for frame in progress(selected_frames(sequence.footage, selection), "Tracking", total):
            number = frame.index + 1
            tracks = tracker.update(frame, None if given is None else _at(given, number, names))
            yield TrackingStep(number, frame.time, frame, tracker.detections, tracks)
        if selection == WHOLE:
            _require_frames(given, number)
        return
    if given is None:
        raise InputError("a sequence without images needs detections")
    numbers = _numbers(sequence, given, selection)
    detected = [numbers.index(number) for number in np.unique(given.frames).tolist() if number in numbers]
    starts = sorted({0, *detected})
    for start, stop in progress(list(zip(starts, [*starts[1:], len(numbers)], strict=True)), "Tracking"):
        for number in numbers[start:stop]:
            if number > numbers[start] and tracker.association.idle:
                break
            found, time = _at(given, number, names), (number - 1) / sequence.rate
            tracks = tracker.association.update(found, time, None, sequence.size)
            yield TrackingStep(number, time, None, found, tracker.chosen(tracks))


def _numbers(sequence: MotSequence, given: Rows, selection: Selection) -> range:
    """The frames to track of a sequence without images."""
    length = sequence.length or given.last_frame
    _require_frames(given, length)
    numbers = selection.numbers(sequence.rate, length)
    if not numbers and selection != WHOLE:
        raise selection.nothing_in("the sequence")
    return numbers


def track_rows(tracker: Tracker, sequence: MotSequence, given: Rows | None = None) -> Rows:
    """A sequence's online tracks, in memory."""
    return join(step.tracks.rows(step.number) for step in steps(tracker, sequence, given))


def output(
    out: Path, video: bool, overwrite: bool, inputs: Iterable[Path] = (), recorders: Sequence[Recorder] = ()
) -> Output:
    """The result folder that `write_results` writes."""
    names = [*FILES, *recorded_files(recorders), *(TrackVideo.files if video else ())]
    return Output(out, "track", names, overwrite, list(inputs), keep_partial=True)


def run_details(longest_gap: float, selection: Selection, recorders: Sequence[Recorder]) -> dict[str, Any]:
    """What `write_results` adds to `run.json` before it tracks."""
    return {"fill_gaps": longest_gap, **selection.record(), **recorded_details(recorders)}


def write_results(
    tracker: Tracker,
    sequence: MotSequence,
    given: Rows | None,
    out: Path,
    video: bool = True,
    longest_gap: float = 0.0,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
    *,
    selection: Selection = WHOLE,
    names: tuple[str, ...] = (),
    recorders: Sequence[Recorder] = (),
    **details: Any,
) -> TrackingSummary:
    """Write `FILES`, the tables and the `recorders`' files into `out`, and `details` into `run.json`.

    A `longest_gap` in seconds turns on offline gap filling. `names` are the classes of `given`.
    """
    summary, buffer = TrackingSummary(names=names), _GapFillBuffer()
    video = video and sequence.footage is not None
    details |= run_details(longest_gap, selection, recorders)
    with output(out, video, overwrite, inputs, recorders).open(**details) as paths, ExitStack() as files:
        tracked = steps(tracker, sequence, given, selection, names)
        # Before any file is made: a source without frames is refused, and a detector may choose its model.
        first = list(itertools.islice(tracked, 1))
        for recorder in recorders:
            if first and first[0].frame:
                recorder.check(first[0].frame)
        summary.names = names or tuple(tracker.detector.names)
        paths.details |= {"class_names": list(summary.names)} | chosen_detector(tracker.detector)
        # Line-buffered, so that a killed process loses no frame.
        tracks, detections = (
            files.enter_context(paths[name].open("w", buffering=1, encoding="utf-8"))
            for name in ("tracks.txt", "detections.txt")
        )
        if video:
            recorders = [*recorders, TrackVideo(selection.rate(sequence.rate), recorders)]
        record = files.enter_context(recording(paths, recorders))
        for step in itertools.chain(first, tracked):
            found, rows = step.detections, step.tracks.rows(step.number)
            found = found[trackable(found.boxes, found.scores)]
            numbers, ids = np.full(len(found), step.number), np.full(len(found), UNKNOWN)
            detections.write(format_rows(Rows(numbers, ids, found.boxes, found.scores, found.classes)))
            tracks.write(format_rows(rows))
            summary.frames += 1
            summary.skipped += len(step.detections) - len(found)
            summary.detections += len(found)
            summary.clipped += int(np.count_nonzero((found.scores < 0) | (found.scores > 1)))
            summary.best_score = float(found.scores.max(initial=summary.best_score))
            summary.classes.update(zip(rows.ids.tolist(), rows.classes.tolist(), strict=True))
            summary.names = step.tracks.names or summary.names
            if longest_gap:
                buffer.add(step)
            else:
                record.add(step.number, step.time, step.frame, replace(step.tracks, names=summary.names))
        paths.details |= {"class_names": list(summary.names)} | chosen_detector(tracker.detector)
        every = _numbers(sequence, given, selection) if given is not None and not sequence.footage else None
        summary.frames = summary.frames if every is None else len(every)
        if longest_gap:
            # The online rows were written first, so that an interrupted run keeps them.
            filled = buffer.filled(longest_gap, every, sequence.rate)
            text = format_rows(filled)
            tracks.seek(0)
            tracks.write(text)
            tracks.truncate()
            footage = sequence.footage if recorders else None
            frames = footage and progress(selected_frames(footage, selection), "Drawing", summary.frames)
            buffer.record(record, filled, summary.names, frames)
        for warning in summary.warnings():
            notices.warn(warning)
    return summary


@dataclass
class _GapFillBuffer:
    """The observed rows and frame times that gap filling needs."""

    rows: list[Rows] = field(default_factory=list)
    times: dict[int, float] = field(default_factory=dict)
    """By frame number."""

    def add(self, step: TrackingStep) -> None:
        self.rows.append(step.tracks[step.tracks.seen].rows(step.number))
        self.times[step.number] = step.time

    def filled(self, longest: float, every: range | None, rate: float) -> Rows:
        """`every` has the frames of a sequence without images, whose steps leave some out."""
        numbers = (
            np.array(list(self.times), int)
            if every is None
            else np.arange(every.start, every.stop, every.step)
        )
        times = np.array(list(self.times.values())) if every is None else (numbers - 1) / rate
        rows = join(self.rows)
        # By position among the tracked frames, so that the frames that a stride skips are no gaps.
        rows = fill_gaps(replace(rows, frames=numbers.searchsorted(rows.frames) + 1), times, longest)
        self.times |= zip(numbers[rows.frames - 1].tolist(), times[rows.frames - 1].tolist(), strict=True)
        return replace(rows, frames=numbers[rows.frames - 1])

    def record(
        self, record: Recording, rows: Rows, names: tuple[str, ...], frames: Iterable[Frame] | None
    ) -> None:
        images = iter(frames or ())
        for number, time in sorted(self.times.items()):
            at = rows.at(number)
            tracks = Tracks(at.ids, at.boxes, at.scores, at.classes, names=names)
            record.add(number, time, next(images, None), tracks)


def _at(rows: Rows, number: int, names: tuple[str, ...]) -> Detections:
    span = rows.span(number)
    return Detections(rows.boxes[span], rows.scores[span], rows.classes[span], names)


def _require_frames(given: Rows | None, length: int) -> None:
    if given is not None and given.last_frame > length:
        raise InputError(
            f"the detections reach frame {given.last_frame}, and the source has only {length} frames"
        )
