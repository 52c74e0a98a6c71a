"""`video.mp4` of `track`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from zoo.ops.homographies import project
from zoo.pipelines.counts import Counts
from zoo.pipelines.recording import Recorder, Run, Step
from zoo.tracking.camera import CameraMotion
from zoo.video.background import BackgroundWriter
from zoo.video.encoding import VideoWriter
from zoo.viz.regions import draw_region
from zoo.viz.trails import Trails

VIDEO = "video.mp4"


class TrackVideo(Recorder):
    """Draws the tracks, and the regions and running counts of any `Counts` among `recorders`."""

    files = (VIDEO,)

    def __init__(self, rate: float, recorders: Sequence[Recorder] = ()) -> None:
        self._rate = rate
        self._counter = next((one.counter for one in recorders if isinstance(one, Counts)), None)
        self._trails: Trails | None = None
        self._motion, self._start = CameraMotion(), 0.0

    @contextmanager
    def open(self, run: Run) -> Iterator[None]:
        with (
            VideoWriter(run.paths[VIDEO], self._rate) as self._writer,
            BackgroundWriter() as self._background,
        ):
            yield

    def observe(self, step: Step) -> None:
        self._background.do(self._write, step, dict(self._counter.totals) if self._counter else {})

    def _write(self, step: Step, totals: Mapping[tuple[str, str], int]) -> None:
        assert step.frame is not None
        if self._trails is None:
            self._trails, self._start = Trails(), step.time
        self._trails.names = step.tracks.names or self._trails.names  # a detector may choose its model late
        if step.camera:
            motion = step.camera.motion
        else:  # in a crowd, a trail behind every standing object would hide the moving ones
            motion = self._motion(step.frame.image if self._trails.crowded else None, step.tracks.boxes)
        image = self._trails.draw(step.frame, step.tracks.rows(step.number), motion)
        if self._counter and not (step.camera and step.camera.lost):
            from_first = np.linalg.inv(step.camera.to_first) if step.camera else np.eye(3)
            for region in self._counter.regions:
                counts = [totals.get((region.name, direction), 0) for direction in region.directions]
                draw_region(image, project(from_first, region.points), region.name, counts)
        self._writer.write(image, step.time - self._start, step.frame.pixel_aspect)
