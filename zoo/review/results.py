"""The corrected tracks as a result folder, which `eval`, `convert` and `review` read like any other."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from zoo.analytics.counting import COUNT_COLUMNS, CROSSING_COLUMNS
from zoo.analytics.registration import CameraStep
from zoo.analytics.summary import summarise
from zoo.datasets.mot.motchallenge import format_rows
from zoo.errors import InputError
from zoo.geo.maps import files as map_files
from zoo.io.result_folder import Output, ResultFiles
from zoo.io.sheets import open_sheet, text_cell, write_sheet
from zoo.io.track_sheets import TRACK_COLUMNS, TRACKS, format_tracks
from zoo.pipelines.counts import COUNTS, CROSSINGS, Counts
from zoo.pipelines.mapping import with_positions, write_track_maps
from zoo.pipelines.recording import SUMMARY, Run, Step
from zoo.pipelines.track_video import VIDEO, TrackVideo
from zoo.review.camera import Camera
from zoo.review.contents import Contents
from zoo.review.counting import count
from zoo.review.jobs import Progress
from zoo.review.positions import Positions
from zoo.review.tracks import STATES
from zoo.structures.track_table import TrackTable
from zoo.structures.tracks import Tracks
from zoo.video.clip import Clip

_MOT = "tracks.txt"
_CHUNK = 10_000


@dataclass(frozen=True)
class Results:
    """Writers of one moment's `contents`. Each takes a new folder."""

    clip: Clip
    contents: Contents
    camera: Camera
    positions: Positions

    def write_tables(self, folder: Path) -> None:
        """`track`'s tables. `tracks.csv` also has each box's `state` and `set_by`, and its track's `name`."""
        info, full = self.contents.info, self.contents.table(self.clip.times)
        table = replace(full, columns={})
        if self.positions.poses and len(table):
            table = with_positions(table, self.positions.place(table.rows), self.positions.poses)
        with self._open(folder, table, TRACKS, _MOT, SUMMARY, COUNTS, CROSSINGS) as paths:
            with open_sheet(
                paths[TRACKS], [*TRACK_COLUMNS, *table.columns, "state", "set_by", "name"]
            ) as file:
                for part in (slice(at, at + _CHUNK) for at in range(0, len(table), _CHUNK)):
                    file.writelines(self._lines(table[part], full[part]))
            paths[_MOT].write_text(format_rows(table.rows), "utf-8")
            summary = summarise(table)
            rows = (
                [*row.values(), info[row["id"]].name, int(info[row["id"]].checked)] for row in summary.rows()
            )
            write_sheet(paths[SUMMARY], [*summary.columns, "name", "checked"], rows)
            crossings, counts = count(self.contents, self.camera, self.clip.times)
            if counts:
                write_sheet(paths[COUNTS], COUNT_COLUMNS, counts)
                crossed = ((c.frame, c.time, c.id, info[c.id].label, c.name, c.direction) for c in crossings)
                write_sheet(paths[CROSSINGS], CROSSING_COLUMNS, crossed)

    def write_maps(self, folder: Path) -> None:
        """`track`'s map files."""
        table, poses = replace(self.contents.table(self.clip.times), columns={}), self.positions.poses
        if poses is None or not len(table):
            raise InputError("the map files need tracks, and the camera's poses from telemetry")
        placed, title = self.positions.place(table.rows), self.clip.source.path.absolute().name
        with self._open(folder, table, *map_files.FILES) as paths:
            if write_track_maps(paths, title, with_positions(table, placed, poses), placed, poses) is None:
                raise InputError("no frame shows ground with a known position")

    def write_video(self, folder: Path, progress: Progress) -> Path:
        """`track`'s video, with the lines, the zones and their running counts."""
        clip, table = self.clip, self.contents.table(self.clip.times)
        counts = Counts(self.camera.regions(self.contents))
        video, moves = TrackVideo(clip.source.rate, [counts]), self.camera.moves(self.contents)
        with self._open(folder, table, VIDEO) as paths, video.open(Run(paths)):
            for number, frame in enumerate(clip.frames(1, clip.count), start=1):
                progress(number, clip.count)
                rows = table.rows.at(number)
                tracks = Tracks(rows.ids, rows.boxes, rows.scores, rows.classes, names=table.names)
                step = Step(number, frame.time, frame, tracks, self._camera_step(number) if moves else None)
                counts.observe(step)
                video.observe(step)
        return folder / VIDEO

    def _camera_step(self, number: int) -> CameraStep:
        before, now = (self.camera.to_first(self.contents, one) for one in (max(number - 1, 1), number))
        motion = np.linalg.solve(now, before) if np.isfinite(before + now).all() else None
        return CameraStep(None if motion is None else motion[:2] / motion[2, 2], now, True)

    def _lines(self, table: TrackTable, full: TrackTable) -> Iterator[str]:
        ids = table.rows.ids.tolist()
        names = {one: text_cell(self.contents.info[one].name) for one in set(ids)}
        states, by_person = (full.columns[key].astype(int).tolist() for key in ("state", "by_person"))
        # A class from a result's own table may hold a line break.
        lines = format_tracks(table).split("\n")[:-1]
        if len(lines) != len(table):
            lines = [format_tracks(table[row : row + 1])[:-1] for row in range(len(table))]
        for line, one, state, person in zip(lines, ids, states, by_person, strict=True):
            yield f"{line},{STATES[state]},{'person' if person else 'model'},{names[one]}\n"

    @contextmanager
    def _open(self, folder: Path, table: TrackTable, *names: str) -> Iterator[ResultFiles]:
        source = str(self.clip.source.path.absolute())
        with Output(folder, "review", names).open(source=source, class_names=list(table.names)) as paths:
            yield paths
