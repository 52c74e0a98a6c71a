"""The `follow` pipeline: follows one subject through a source, and writes the result files."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from zoo import notices
from zoo.datasets.sot import frame_logs
from zoo.datasets.sot.box_files import box_row
from zoo.datasets.sot.labels import SotSequence
from zoo.errors import InputError
from zoo.evaluation.sot_protocols import Episode
from zoo.io.result_folder import Output
from zoo.pipelines.recording import Recorder, recorded_details, recorded_files, recording
from zoo.progress import progress
from zoo.structures.boxes import Array, has_area
from zoo.structures.checks import check_prompt
from zoo.structures.frame import Frame
from zoo.structures.rows import UNKNOWN
from zoo.structures.tracks import Tracks
from zoo.tracking.loop.default import DefaultLoop
from zoo.tracking.single.base import Follower, Result
from zoo.video.background import BackgroundWriter, selected_frames
from zoo.video.encoding import VideoWriter
from zoo.video.files import Source, frames
from zoo.video.selection import NoFrames, Seconds, Selection
from zoo.video.stream import Stream
from zoo.viz.drawing import AMBER, GREEN, draw_box, draw_caption, draw_mask

BOXES, LOG, VIDEO = "boxes.txt", frame_logs.NAME, "video.mp4"
_NO_BOX = box_row(None)


@dataclass(frozen=True)
class FollowJob:
    """Follow the subject at `box`, or at an `x, y` click, in frame `start` of `footage`, counted from 0."""

    footage: Source | Stream
    box: Array
    start: int = 0
    episode: Episode | None = None
    """The evaluation protocol's episode, which may alter the frames."""
    end: int | Seconds | None = None
    stride: int | Seconds = 1
    name: str = ""
    """The subject's class, if it is known."""

    @property
    def selection(self) -> Selection:
        """The frames that get a result. Those before the start are `waiting`."""
        return Selection(self.start + 1, self.end, self.stride, lead_in=True)

    @classmethod
    def of_episode(cls, episode: Episode) -> Self:
        """A job for exactly the episode's frames."""
        return replace(cls.of(episode.sequence), box=episode.start, episode=episode)

    @classmethod
    def of(cls, sequence: SotSequence) -> Self:
        """A job for the labelled frames, from the first box. A single label, as in GOT-10k, means all."""
        if sequence.footage is None:
            raise InputError(f"{sequence.path}: has no video or images beside it")
        footage = frames(sequence.footage)
        sequence = sequence.fitted(footage.count)
        visible = np.flatnonzero(has_area(sequence.boxes))
        if not len(visible):
            raise InputError(f"{sequence.path}: holds no box to start from")
        if len(sequence.boxes) > 1:
            stop = sequence.first + len(sequence.boxes)
            # Only decoding gives a video's true length, so frames are counted if the header disagrees.
            trusted = footage.images or footage.count == stop
            sequence.check_length(footage.count or 0 if trusted else sum(1 for _ in footage))
            footage = footage.part(sequence.first, stop)
        return cls(footage, sequence.boxes[visible[0]], int(visible[0]))


def results(follower: Follower, job: FollowJob) -> Iterator[tuple[Frame, Result]]:
    """Run the follower, and yield each frame with its result."""
    if isinstance(job.footage, Source):
        first = _check_start(job.footage, job.box, job.selection)
        try:
            if len(job.box) == 2:  # a click on nothing is refused before any frame is written
                follower.start(first, job.box)
        except InputError as error:
            if job.episode is None:
                raise InputError(f"{job.footage.path}, frame {job.start + 1}: {error}") from None
            notices.warn(f"{job.episode.sequence.name} counts as lost: {error}")
            yield from ((frame, Result("lost", None, 0.0)) for frame in job.footage)
            return
    for frame in selected_frames(job.footage, job.selection):
        if job.episode:
            frame = replace(frame, image=job.episode.image(frame.index, frame.image))
        if frame.index < job.start:
            yield frame, Result("waiting", None, 0.0)
        elif frame.index == job.start:
            yield frame, follower.start(frame, job.box)
        else:
            yield frame, follower.update(frame)


def _check_start(footage: Source, box: Array, selection: Selection) -> Frame:
    """The start frame. It and the box are validated before the frames that precede it are written."""
    first = start_frame(footage, selection.start)
    if selection.is_past(first.index, first.time):
        raise selection.nothing_in(footage.path)
    try:
        check_prompt(box, first.image)
    except InputError as error:
        raise InputError(f"{footage.path}, frame {first.index + 1}: {error}") from None
    return first


def start_frame(footage: Source, start: int | Seconds) -> Frame:
    """The frame with this number, or the first from this time."""
    try:
        return next(iter(footage.selected(Selection(start))))
    except NoFrames:
        raise InputError(f"{footage.path}: has too few frames, so it cannot start at {start}") from None


def output(
    out: Path, video: bool, overwrite: bool, job: FollowJob | None = None, recorders: Sequence[Recorder] = ()
) -> Output:
    """The result folder that `write_results` writes."""
    inputs = [job.footage.path] if job and isinstance(job.footage, Source) else []
    names = [BOXES, LOG, *recorded_files(recorders), *[VIDEO] * video]
    return Output(out, "follow", names, overwrite, inputs, keep_partial=True)


def write_results(
    follower: Follower,
    job: FollowJob,
    out: Path,
    video: bool = True,
    overwrite: bool = False,
    *,
    recorders: Sequence[Recorder] = (),
    **details: Any,
) -> Counter[str]:
    """Write the result files into `out`, and `details` into `run.json`. Returns the frames in each state."""
    states: Counter[str] = Counter()
    source = job.footage.name if isinstance(job.footage, Stream) else str(job.footage.path.absolute())
    details = {
        "source": source,
        "box" if len(job.box) == 4 else "point": job.box.tolist(),
        **job.selection.record(),
        "skipped_frames": job.footage.skipped if isinstance(job.footage, Source) else 0,
        "class_names": [job.name] if job.name else [],
        **recorded_details(recorders),
    } | details
    rate, written = job.selection.rate(job.footage.rate), 0
    with output(out, video, overwrite, job, recorders).open(**details) as paths, ExitStack() as files:
        steps = results(follower, job)
        # A bad box is refused before any file is made.
        first = next(steps)
        for recorder in recorders:
            recorder.check(first[0])
        steps = itertools.chain([first], steps)
        # Line-buffered, so that a killed process loses no row.
        boxes, log = (
            files.enter_context(paths[name].open("w", buffering=1, encoding="utf-8")) for name in (BOXES, LOG)
        )
        writer = files.enter_context(VideoWriter(paths[VIDEO], rate)) if video else None
        background = files.enter_context(BackgroundWriter())
        tables = files.enter_context(recording(paths, recorders))
        for frame, result in progress(
            steps, "Following", job.selection.count(job.footage.rate, job.footage.count)
        ):
            states[result.state] += 1
            # Row n is frame n, also where a stride skips frames.
            boxes.write(_NO_BOX * (frame.index - written) + box_row(result.box))
            written = frame.index + 1
            record: dict[str, Any] = {
                "frame": frame.index + 1,
                "time": round(frame.time, 6),
                "state": result.state,
                "confidence": round(float(result.confidence), 4),
                "box": None if result.box is None else np.round(result.box, 2).tolist(),
            }
            if result.mask:
                record["mask"] = result.mask.run_lengths(frame.image.shape[1], frame.image.shape[0])
            log.write(json.dumps(record) + "\n")
            if writer:
                background.do(_write_frame, writer, frame, result)
            tables.add(frame.index + 1, frame.time, frame, _as_tracks(result, job.name))
        if isinstance(follower, DefaultLoop) and follower.chosen_detector:
            paths.details["chosen_detector"] = {"weights": follower.chosen_detector, "size": None}
    return states


def _as_tracks(result: Result, name: str) -> Tracks:
    """The subject as the track with ID 1, while it has a box."""
    names = (name,) if name else ()
    if result.box is None:
        return Tracks(names=names)
    columns = [1], np.asarray([result.box], float), [float(result.confidence)], [0 if name else UNKNOWN]
    ids, boxes, scores, classes = map(np.array, columns)
    return Tracks(ids, boxes, scores, classes, np.array([result.state == "tracking"]), names=names)


def _write_frame(writer: VideoWriter, frame: Frame, result: Result) -> None:
    image = frame.image.copy()
    if result.mask:
        draw_mask(image, result.mask, GREEN)
    if result.box is not None and result.state == "occluded":
        draw_box(image, result.box, AMBER, "occluded")
    elif result.box is not None:
        draw_box(image, result.box, GREEN if result.confidence >= 0.5 else AMBER, f"{result.confidence:.2f}")
    elif result.state == "lost":
        draw_caption(image, "lost", (8, 24), AMBER)
    writer.write(image, frame.time, frame.pixel_aspect)
