"""One frame of the swarm tracker: predict, remove common motion, pair, correct, report."""

from operator import itemgetter

import numpy as np

from zoo.errors import InputError
from zoo.ops.matching import Indices, overlapping
from zoo.structures.boxes import Array, Image, centres
from zoo.structures.detections import Detections
from zoo.structures.tracks import Tracks
from zoo.tracking.camera import CameraMotion
from zoo.tracking.multi.base import Association, Size
from zoo.tracking.multi.swarm import common_motion, lifecycle
from zoo.tracking.multi.swarm.filter import correct, predict
from zoo.tracking.multi.swarm.pairing import pair
from zoo.tracking.multi.swarm.state import MODES, SCENE, TICKS_PER_SECOND, TRACK, Records
from zoo.tracking.multi.swarm.tuning import Tuning
from zoo.validation import check_number

_LONGEST_STEP = 10.0  # seconds; a prediction over more says nothing, and its variance would lose precision


class SwarmTracker(Association):
    """Pairs by likelihood, not overlap, and measures the detector's noise and the camera's motion.

    A lost object keeps its ID for `memory` seconds, and for at most `coast` of them its predicted box may
    be reported. Detections under `min_score` are passed over. `camera` finds motion in the images.
    """

    def __init__(
        self,
        memory: float,
        coast: float,
        min_score: float,
        camera: CameraMotion | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        check_number("association.memory", memory, 0, 600)
        check_number("association.coast", coast, 0, 600)
        check_number("association.min_score", min_score, 0, 1)
        if camera is not None and not callable(camera):
            raise InputError(f"association.camera is turned off by null, not by {camera!r}")
        self._memory, self._coast = memory * TICKS_PER_SECOND, coast * TICKS_PER_SECOND
        self._min_score, self._camera, self._tuning = min_score, camera, (tuning or Tuning()).record()
        super().__init__()

    def reset(self) -> None:
        super().reset()
        self._tracks, self._count = np.zeros(0, TRACK), 0
        self._scene = np.zeros(1, SCENE)
        self._scene["jitter"], self._scene["weak_jitter"], self._scene["carry"] = 0.04, 1.0, 0.4
        self._scene["usual_weights"], self._scene["sway"] = 1 / MODES, (2, 0.5, 0.5, 2, 0.5, 0.5, 0.01)
        self._flow: Array | None = None
        if self._camera is not None:
            self._camera.reset()

    @property
    def idle(self) -> bool:
        return not self._count

    def step(self, detections: Detections, elapsed: float, image: Image | None, size: Size | None) -> Tracks:
        found = detections[: np.count_nonzero(detections.scores >= self._min_score)]
        points = np.concatenate([centres(found.boxes), np.log(found.boxes[:, 2:])], axis=1)
        scores, classes, scene, tuning = found.scores, found.classes, self._scene, self._tuning
        if elapsed > max(_LONGEST_STEP, self._memory / TICKS_PER_SECOND):
            self._count = 0
        tracks, ticks = self._tracks[: self._count], min(elapsed, _LONGEST_STEP) * TICKS_PER_SECOND

        scene["picture"] = size or np.inf
        predict(tracks, ticks, scene, tuning)
        self._follow_camera(tracks, ticks, image, found.boxes)
        starts = common_motion.guesses(tracks, points, scores, ticks, scene, tuning)
        fits = (self._fit(tracks, points, found, ticks, *start) for start in starts)
        _, partners, terms, covariance = max(fits, key=itemgetter(0))
        common_motion.apply(tracks, terms, covariance, ticks, scene, tuning)
        correct(tracks, partners, points, scores, scene, tuning)

        count = lifecycle.age(tracks, partners, scores, classes, self._memory, scene, tuning)
        if count + len(found) > len(self._tracks):
            self._tracks = np.resize(self._tracks, 2 * (count + len(found)))
        overlaps = overlapping(found.boxes, found.boxes)
        self._count = lifecycle.begin(
            self._tracks, count, points, scores, classes, partners, overlaps, scene, tuning
        )
        return Tracks(*lifecycle.report(self._tracks[: self._count], self._coast, scene, tuning))

    def _fit(
        self, tracks: Records, points: Array, found: Detections, ticks: float, terms: Array, covariance: Array
    ) -> tuple[float, Indices, Array, Array]:
        """Pair and regress in turn. Returns the pairs' total gain, the partners, and the terms' posterior."""
        scene, tuning = self._scene, self._tuning
        for _ in range(2):
            common = common_motion.displacements(tracks, terms, covariance, ticks, scene)
            partners, gain = pair(tracks, common, points, found.scores, found.classes, scene, tuning)
            terms, covariance = common_motion.regress(
                tracks, partners, points, found.scores, terms, ticks, scene, tuning
            )
        return gain, partners, terms, covariance

    def _follow_camera(self, tracks: Records, ticks: float, image: Image | None, boxes: Array) -> None:
        """Velocities are those in the image, so only a change in the background's flow is news.

        They thus stay right when the background gives out, and when the camera follows an object.
        """
        warp = None if self._camera is None else self._camera(image, boxes)
        flow = None if warp is None or not ticks else (warp - np.eye(2, 3)) / ticks
        if flow is not None and self._flow is not None:
            common_motion.accelerate(tracks, flow - self._flow, ticks)
        self._flow = flow
