"""What `track` and `follow` write besides their benchmark files: the tables, and the files of `Recorder`s."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zoo.analytics.registration import CameraStep, GroundRegistration
from zoo.analytics.summary import Summary, summarise
from zoo.io import track_sheets
from zoo.io.result_folder import ResultFiles
from zoo.io.sheets import open_sheet, write_sheet
from zoo.io.track_sheets import REGISTRATION, TRACKS
from zoo.structures.frame import Frame
from zoo.structures.track_table import TrackTable
from zoo.structures.tracks import Tracks

SUMMARY = "summary.csv"
_JOIN_EVERY = 256  # frames: an array's overhead is larger than a few rows


@dataclass(frozen=True)
class Step:
    """One frame of a run. `number` counts the source's frames from 1; `frame` is None without images."""

    number: int
    time: float
    frame: Frame | None
    tracks: Tracks
    camera: CameraStep | None = None
    """None without images, or if no recorder `needs_camera`."""

    def table(self) -> TrackTable:
        """The tracks as rows of `tracks.csv`."""
        return TrackTable(
            self.tracks.rows(self.number), np.full(len(self.tracks), self.time), self.tracks.names
        )


@dataclass
class Run:
    """What a recorder may use of its run."""

    paths: ResultFiles
    summary: Summary = field(default_factory=Summary)
    """Of the frames so far."""


class Recorder:
    """Adds files to the result folder of one run. A subclass overrides what it needs."""

    files: Sequence[str] = ()
    """The names that it may look up in `Run.paths`; `*` stands for any text."""
    details: Mapping[str, Any] = {}
    """Its settings, for `run.json`. A folder of videos is resumed only if they are the same."""
    needs_camera = False
    """Whether `Step.camera` is measured, which also writes `registration.csv`."""
    needs_table = False
    """Whether `finish` is called. The run then keeps all its rows in memory, at 72 bytes each."""

    def check(self, first: Frame) -> None:
        """Raise an `InputError` if the footage does not suit it. No file has been made yet."""

    @contextmanager
    def open(self, run: Run) -> Iterator[None]:
        """Entered before the first frame, and left after the last, also of an interrupted run."""
        yield

    def observe(self, step: Step) -> None:
        """See the next frame."""

    def finish(self, tracks: TrackTable, run: Run) -> TrackTable:
        """See all tracks of a complete run. The `columns` of the result go into the tables."""
        return tracks


def recorded_files(recorders: Sequence[Recorder]) -> list[str]:
    """The files that a `recording` may write."""
    camera = [REGISTRATION] * any(one.needs_camera for one in recorders)
    return [TRACKS, SUMMARY, *camera, *(name for one in recorders for name in one.files)]


def recorded_details(recorders: Sequence[Recorder]) -> dict[str, Any]:
    """What the recorders add to `run.json`."""
    return {key: value for one in recorders for key, value in one.details.items()}


class Recording:
    """Writes `tracks.csv` frame by frame, and shows each frame to the recorders. Made by `recording`."""

    def __init__(self, paths: ResultFiles, recorders: Sequence[Recorder], files: ExitStack) -> None:
        self.run, self._recorders, self._files = Run(paths), recorders, files
        self._tracks = files.enter_context(open_sheet(paths[TRACKS], track_sheets.TRACK_COLUMNS))
        self._registration = GroundRegistration() if any(one.needs_camera for one in recorders) else None
        self._camera: Any = None
        self._keeps_table = any(one.needs_table for one in recorders)
        self._joined: list[TrackTable] = []
        self._latest: list[TrackTable] = []
        files.callback(self._write_summary)
        for recorder in recorders:
            files.enter_context(recorder.open(self.run))

    def add(self, number: int, time: float, frame: Frame | None, tracks: Tracks) -> None:
        """Record the next frame."""
        step = Step(number, time, frame, tracks, self._register(number, frame, tracks))
        table = step.table()
        self._tracks.write(track_sheets.format_tracks(table))
        self.run.summary.add(table)
        if self._keeps_table:
            self._latest.append(table)
            if len(self._latest) == _JOIN_EVERY:
                self._joined.append(TrackTable.joined(self._latest))
                self._latest.clear()
        for recorder in self._recorders:
            recorder.observe(step)

    def _register(self, number: int, frame: Frame | None, tracks: Tracks) -> CameraStep | None:
        if frame is None or self._registration is None:
            return None
        if self._camera is None:
            sheet = open_sheet(self.run.paths[REGISTRATION], track_sheets.REGISTRATION_COLUMNS)
            self._camera = self._files.enter_context(sheet)
        camera = self._registration(frame.image, tracks.boxes)
        self._camera.write(track_sheets.format_registration(number, camera.to_first))
        return camera

    def _finish(self) -> None:
        if not self._keeps_table:
            return
        tracks, self._joined = TrackTable.joined([*self._joined, *self._latest]), []
        for recorder in self._recorders:
            if recorder.needs_table:
                tracks = recorder.finish(tracks, self.run)
        self._tracks.close()
        track_sheets.write_track_table(self.run.paths[TRACKS], tracks)
        self.run.summary = summarise(tracks)

    def _write_summary(self) -> None:
        summary = self.run.summary
        write_sheet(self.run.paths[SUMMARY], summary.columns, (row.values() for row in summary.rows()))


@contextmanager
def recording(paths: ResultFiles, recorders: Sequence[Recorder]) -> Iterator[Recording]:
    """A `Recording` into `paths`, which lists the `recorded_files`."""
    with ExitStack() as files:
        started = Recording(paths, recorders, files)
        yield started
        started._finish()
