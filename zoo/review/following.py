"""Following one track from one of its boxes, forward and backward."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from zoo.errors import InputError
from zoo.review.jobs import Cancelled, Progress, no_progress
from zoo.review.models import DEFAULT, Models
from zoo.review.project import Project
from zoo.review.tracks import NO_BOX, STATES, TrackRows
from zoo.structures.boxes import Array
from zoo.tracking.single.base import Follower, Result

GIVE_UP = 5.0
SAVE_INTERVAL = 1.0
"""Seconds of work between two saves."""


def follow(
    project: Project,
    models: Models,
    track: int,
    frame: int,
    directions: Sequence[int] = (1, -1),
    span: tuple[int, int] | None = None,
    give_up: float | None = GIVE_UP,
    detector: str = DEFAULT,
    progress: Progress = no_progress,
) -> int:
    """Replace the track's rows on each side of `frame`, and return how many frames were followed.

    Each direction ends with the frames `span`, before a row that a person set, or once the subject has been
    lost for `give_up` seconds. Rows are saved as they come, and any other edit of them cancels the work.
    """
    saver = _Saver(project, track)
    box = start_box(project, track, frame)
    low, high = span or (1, project.clip.count)
    anchors = saver.expected.frames[saver.expected.by_person]
    ends = {
        1: int((anchors[anchors > frame] - 1).min(initial=max(high, frame))),
        -1: int((anchors[anchors < frame] + 1).max(initial=min(low, frame))),
    }
    follower, followed, passed = models.follower(detector), 0, 0
    total = sum(abs(ends[direction] - frame) for direction in directions)
    try:
        for direction in directions:
            with closing(_results(project, follower, box, frame, ends[direction], give_up)) as results:
                for number, result in results:
                    saver.add(number, result)
                    followed += 1
                    progress(passed + abs(number - frame), total)
            passed += abs(ends[direction] - frame)
    finally:
        saver.save()
    return followed


def start_box(project: Project, track: int, frame: int) -> Array:
    """The track's box in that frame."""
    rows = project.contents.rows.get(track)
    row = rows.find(frame) if rows else None
    if rows is None or row is None or not rows.has_box[row]:
        raise InputError(f"track {track} has no box in frame {frame} to follow from; draw one")
    return rows.boxes[row]


def _results(
    project: Project, follower: Follower, box: Array, first: int, last: int, give_up: float | None
) -> Generator[tuple[int, Result], None, None]:
    if first == last:
        return
    frames = project.clip.frames(first, last)
    start, seen = next(frames), 0.0
    follower.start(start.image, box, time=0.0)
    for frame in frames:
        elapsed = abs(frame.time - start.time)
        result = follower.update(frame.image, time=elapsed)
        yield frame.index + 1, result
        seen = seen if result.box is None else elapsed
        if give_up is not None and elapsed - seen >= give_up:
            return


class _Saver:
    def __init__(self, project: Project, track: int) -> None:
        if track not in project.contents.rows:
            raise Cancelled
        self._project, self._track = project, track
        self.expected = project.contents.rows[track]
        self._rows: list[tuple[int, Any, float, int]] = []
        self._saved, self._continues = time.monotonic(), False

    def add(self, number: int, result: Result) -> None:
        state = STATES.index("lost" if result.box is None else result.state)
        self._rows.append((number, NO_BOX if result.box is None else result.box, result.confidence, state))
        if time.monotonic() - self._saved >= SAVE_INTERVAL and not self.save():
            raise Cancelled

    def save(self) -> bool:
        """False if another edit has changed the track's rows."""
        project, track, rows, self._rows = self._project, self._track, self._rows, []
        with project.lock:
            if project.contents.rows.get(track) is not self.expected:
                return False
            if rows:
                if project.contents.info[track].checked:  # nobody has seen the new boxes
                    project.edit({"op": "check", "tracks": [track], "checked": False})
                frames, boxes, scores, states = zip(*rows, strict=True)
                found = TrackRows.of(frames, boxes, scores, states)
                project.edit(
                    {"op": "follow", "track": track, "continues": self._continues, "rows": found.to_json()}
                )
                self.expected, self._continues = project.contents.rows[track], True
        self._saved = time.monotonic()
        return True
