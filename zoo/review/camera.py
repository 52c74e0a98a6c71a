"""The camera's motion over the ground, which keeps lines and zones in their place."""

from dataclasses import replace

import numpy as np

from zoo.analytics.regions import Region
from zoo.analytics.registration import GroundRegistration
from zoo.cache import staged
from zoo.io.sheets import open_sheet
from zoo.io.track_sheets import REGISTRATION, REGISTRATION_COLUMNS, format_registration, read_registration
from zoo.ops import homographies
from zoo.review.contents import Contents
from zoo.review.jobs import Progress
from zoo.review.project import Project
from zoo.structures.boxes import Array


class Camera:
    """From the result's `registration.csv`, or measured once and kept in the review's folder."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._registered: tuple[np.ndarray, Array] | None = None
        self._load()

    @property
    def is_measured(self) -> bool:
        return self._registered is not None

    @property
    def first_frame(self) -> int:
        """The frame to whose pixels the others are registered."""
        return int(self._registered[0][0]) if self._registered else 1

    def moves(self, contents: Contents) -> bool:
        """Whether regions move with the ground. Until that is measured, they stay in the image."""
        return self.is_measured and not contents.fixed_camera

    def measure(self, progress: Progress) -> None:
        """Register every frame, as `track --line` does."""
        clip, register = self._project.clip, GroundRegistration()
        boxes = self._project.table().rows
        with (
            staged(self._project.folder / REGISTRATION) as path,
            open_sheet(path, REGISTRATION_COLUMNS) as sheet,
        ):
            for number, frame in enumerate(clip.frames(1, clip.count), start=1):
                progress(number, clip.count)
                sheet.write(
                    format_registration(number, register(frame.image, boxes.at(number).boxes).to_first)
                )
        self._load()

    def to_first(self, contents: Contents, frame: int) -> Array:
        """The homography to the first frame. `NaN` outside the registered frames, and after a scene cut."""
        if self._registered is None or contents.fixed_camera:
            return np.eye(3)
        numbers, matrices = self._registered
        if not numbers[0] <= frame <= numbers[-1]:
            return np.full((3, 3), np.nan)
        return matrices[numbers.searchsorted(frame, "right") - 1]  # a stride skips frames

    def regions(self, contents: Contents, frame: int | None = None) -> list[Region]:
        """In the pixels of `frame`, or of the first. One whose place is unknown there is left out."""
        to_first = np.eye(3) if frame is None else self.to_first(contents, frame)
        if np.isnan(to_first).any():
            return []
        placed: list[Region] = []
        for region in contents.regions:
            drawn_in = contents.drawn_in.get(region.name)
            from_drawn = self.to_first(contents, drawn_in) if drawn_in else np.eye(3)
            points = homographies.project(np.linalg.inv(to_first) @ from_drawn, region.points)
            if np.isfinite(points).all():
                placed.append(replace(region, points=points.round(1)))
        return placed

    def _load(self) -> None:
        originals = self._project.originals
        files = [(originals.run.path.with_name(REGISTRATION), originals.skipped)] if originals.run else []
        for path, skipped in [*files, (originals.folder / REGISTRATION, 0)]:
            if path.is_file() and (read := sorted(read_registration(path).items(), key=lambda row: row[0])):
                numbers, matrices = map(np.array, zip(*read, strict=True))
                self._registered = numbers + skipped, matrices
                return
