"""`steady.mp4`: a clip that stays centred on the followed subject."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from zoo.ops.crops import crop
from zoo.ops.homographies import from_affine, project
from zoo.pipelines.recording import Recorder, Run, Step
from zoo.structures.boxes import Array, centres
from zoo.structures.frame import Frame
from zoo.tracking.camera import CameraMotion
from zoo.video.background import BackgroundWriter
from zoo.video.encoding import VideoWriter
from zoo.viz.drawing import AMBER, draw_caption

STEADY = "steady.mp4"
SIZE = 480
"""The clip's side, in pixels."""
CONTEXT, MIN_SPAN = 3.0, 120
"""The window's side: this many times the box's longer side, and at least this many of the source's pixels."""
LOOK_AHEAD = 8
"""The frames on each side over which the centre is smoothed."""
_SIGMA, _ZOOM_TIME = 0.15, 1.0  # seconds: of that smoothing, and the time constant of the window's size
_MAX_OFFSET = 0.15  # of the window's side: how far smoothing may leave the subject from the middle


@dataclass
class _Sample:
    frame: Frame | None
    time: float
    box: Array | None
    centre: Array
    """The box's centre, moved with the ground into the newest frame; `NaN` without a box."""
    to_newest: Array


class SteadyClip(Recorder):
    """Smooths the subject's path over the ground, which hides the camera's shake and the box's jitter."""

    files = (STEADY,)

    def __init__(self, rate: float) -> None:
        self._rate, self._motion = rate, CameraMotion()
        self._samples: deque[_Sample] = deque(maxlen=2 * LOOK_AHEAD + 1)
        self._centre, self._span = np.zeros(2), 0.0
        self._start = self._time = math.nan

    @contextmanager
    def open(self, run: Run) -> Iterator[None]:
        with (
            VideoWriter(run.paths[STEADY], self._rate) as self._writer,
            BackgroundWriter() as self._background,
        ):
            try:
                yield
            finally:
                for sample in self._samples:
                    self._emit(sample)

    def observe(self, step: Step) -> None:
        if step.frame is None or not (self._samples or len(step.tracks)):
            return
        if (motion := self._motion(step.frame.image, step.tracks.boxes)) is not None:
            warp = from_affine(motion)
            for sample in self._samples:
                sample.centre, sample.to_newest = project(warp, sample.centre), warp @ sample.to_newest
        box = step.tracks.boxes[0] if len(step.tracks) else None
        centre = np.full(2, np.nan) if box is None else centres(box)
        self._samples.append(_Sample(step.frame, step.time, box, centre, np.eye(3)))
        if len(self._samples) > LOOK_AHEAD:
            self._emit(self._samples[-1 - LOOK_AHEAD])

    def _emit(self, sample: _Sample) -> None:
        frame, sample.frame = sample.frame, None
        if frame is None:
            return
        aspect = float(frame.pixel_aspect)
        if sample.box is not None:
            span = max(CONTEXT * max(sample.box[2] * aspect, sample.box[3]), MIN_SPAN)
            rate = 1 - math.exp((self._time - sample.time) / _ZOOM_TIME) if self._span else 1
            self._span += rate * (span - self._span)
            limit, centre = _MAX_OFFSET * self._span, centres(sample.box)
            self._centre = centre + np.clip(self._smoothed(sample) - centre, -limit, limit)
        self._start, self._time = sample.time if math.isnan(self._start) else self._start, sample.time
        image = crop(frame.image, self._centre, (self._span / aspect, self._span), SIZE, border=(0, 0, 0))
        if sample.box is None:
            draw_caption(image, "lost", (8, 24), AMBER)
        self._background.do(self._writer.write, image, sample.time - self._start)

    def _smoothed(self, sample: _Sample) -> Array:
        """A local linear fit, which has no lag at a constant velocity, even at the ends of the clip."""
        known = [one for one in self._samples if one.box is not None]
        offsets = np.array([one.time - sample.time for one in known])
        weights = np.exp(-((offsets / _SIGMA) ** 2) / 4)[:, None]
        design = np.column_stack([np.ones(len(known)), offsets])
        fit = np.linalg.lstsq(weights * design, weights * [one.centre for one in known], rcond=None)[0]
        return project(np.linalg.inv(sample.to_newest), fit[0])
