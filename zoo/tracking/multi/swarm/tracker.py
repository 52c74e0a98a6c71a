"""One frame of the swarm tracker: predict, remove common motion, match, correct, report."""

from operator import itemgetter

import numpy as np

from zoo.ops.matching import Indices, overlapping
from zoo.structures.boxes import Array, Image, centres
from zoo.structures.detections import Detections
from zoo.structures.tracks import Tracks
from zoo.tracking.camera import CameraMotion, CameraSetting, check_camera
from zoo.tracking.multi.base import Association, Size
from zoo.tracking.multi.swarm import calibration, common_motion, lifecycle
from zoo.tracking.multi.swarm.appearance import Appearance, Embedder, colour_histograms, covered_shares
from zoo.tracking.multi.swarm.filter import correct, predict
from zoo.tracking.multi.swarm.pairing import candidates, pair
from zoo.tracking.multi.swarm.state import MODES, SCENE, TICKS_PER_SECOND, TRACK, Records
from zoo.tracking.multi.swarm.tuning import Tuning
from zoo.validation import check_bool, check_number

_LONGEST_STEP = 10.0  # seconds; a prediction over more says nothing, and its variance would lose precision


class SwarmTracker(Association):
    """Matches by likelihood, not overlap, and measures the detector's noise and the camera's motion.

    A lost object keeps its ID for `memory` seconds, and for at most `coast` of them its predicted box may
    be reported. Detections under `min_score` are ignored. `camera` estimates camera motion from the
    images; with None, it is estimated from the boxes alone. `appearance` matches by colour too, or by
    an `Embedder`'s vectors. Without a `threshold`, it learns what the detector's scores mean.
    """

    def __init__(
        self,
        memory: float = 2.0,
        coast: float = 1.0,
        min_score: float = 0.1,
        camera: CameraSetting = "auto",
        tuning: Tuning | None = None,
        appearance: bool | Embedder = True,
    ) -> None:
        check_number("association.memory", memory, 0, 600)
        check_number("association.coast", coast, 0, 600)
        check_number("association.min_score", min_score, 0, 1)
        self._camera = check_camera("association.camera", camera, CameraMotion())
        self._memory, self._coast = memory * TICKS_PER_SECOND, coast * TICKS_PER_SECOND
        self._min_score, self._tuning = min_score, (tuning or Tuning()).record()
        self._embedder: Embedder | None = appearance if callable(appearance) else None
        self._needs_image = self._embedder is None
        if self._needs_image and check_bool("association.appearance", appearance):
            self._embedder = colour_histograms
        super().__init__()

    def reset(self) -> None:
        super().reset()
        self._tracks, self._count = np.zeros(0, TRACK), 0
        self._scene = np.zeros(1, SCENE)
        self._scene["jitter"], self._scene["low_score_jitter"], self._scene["carry"] = 0.04, 1.0, 0.4
        self._scene["prior_weights"], self._scene["motion_variance"] = (
            1 / MODES,
            (2, 0.5, 0.5, 2, 0.5, 0.5, 0.01),
        )
        self._scene["score_scale"] = 1.0
        self._appearance = Appearance(self._embedder, self._tuning) if self._embedder else None
        self._flow: Array | None = None
        if self._camera is not None:
            self._camera.reset()

    @property
    def idle(self) -> bool:
        return not self._count

    @property
    def birth_score(self) -> float:
        return float(self._tuning[0]["neutral_score"])

    def step(self, detections: Detections, elapsed: float, image: Image | None, size: Size | None) -> Tracks:
        found = detections[: np.count_nonzero(detections.scores >= self._min_score)]
        points = np.concatenate([centres(found.boxes), np.log(found.boxes[:, 2:])], axis=1)
        raw_scores, classes, scene, tuning = found.scores, found.classes, self._scene, self._tuning
        scores = calibration.calibrated(raw_scores, scene)
        if elapsed > max(_LONGEST_STEP, self._memory / TICKS_PER_SECOND):
            self._count = 0
        tracks, ticks = self._tracks[: self._count], min(elapsed, _LONGEST_STEP) * TICKS_PER_SECOND

        scene["image_size"] = size or np.inf
        predict(tracks, ticks, scene, tuning)
        self._compensate_camera(tracks, ticks, image, found.boxes)
        starts = common_motion.hypotheses(tracks, points, scores, ticks, scene, tuning)
        fits = (self._fit(tracks, points, scores, classes, ticks, *start) for start in starts)
        _, matches, terms, covariance = max(fits, key=itemgetter(0))
        overlaps = overlapping(found.boxes, found.boxes)
        if self._appearance and not (image is None and self._needs_image):
            common = common_motion.displacements(tracks, terms, covariance, ticks, scene)
            margin = tuning[0]["appearance_gain"]
            pairs = candidates(tracks, common, points, scores, classes, margin, scene, tuning)
            covered = covered_shares(found.boxes, scores >= self.birth_score, overlaps)
            matches = self._appearance.match(tracks, pairs, matches, image, found.boxes, covered)
        common_motion.apply(tracks, terms, covariance, ticks, scene, tuning)
        correct(tracks, matches, points, scores, scene, tuning)

        count = lifecycle.age(tracks, matches, scores, raw_scores, classes, self._memory, scene, tuning)
        if self.threshold is None:
            calibration.learn(self._tracks[:count], ticks, scene, tuning)
        if count + len(found) > len(self._tracks):
            self._tracks = np.resize(self._tracks, 2 * (count + len(found)))
        self._count = lifecycle.initiate(
            self._tracks, count, points, scores, raw_scores, classes, matches, overlaps, scene, tuning
        )
        return Tracks(*lifecycle.report(self._tracks[: self._count], self._coast, scene, tuning))

    def _fit(
        self,
        tracks: Records,
        points: Array,
        scores: Array,
        classes: Indices,
        ticks: float,
        terms: Array,
        covariance: Array,
    ) -> tuple[float, Indices, Array, Array]:
        """Alternate matching and regression. Returns the total gain, the matches and the posterior."""
        scene, tuning = self._scene, self._tuning
        for _ in range(2):
            common = common_motion.displacements(tracks, terms, covariance, ticks, scene)
            matches, gain = pair(tracks, common, points, scores, classes, scene, tuning)
            terms, covariance = common_motion.regress(
                tracks, matches, points, scores, terms, ticks, scene, tuning
            )
        return gain, matches, terms, covariance

    def _compensate_camera(self, tracks: Records, ticks: float, image: Image | None, boxes: Array) -> None:
        """Velocities are in image coordinates, so only a change in the background's flow is applied.

        They thus stay valid when the background has no texture, and when the camera follows an object.
        """
        warp = None if self._camera is None else self._camera(image, boxes)
        if warp is not None:
            calibration.move_anchors(tracks, warp)
        flow = None if warp is None or not ticks else (warp - np.eye(2, 3)) / ticks
        if flow is not None and self._flow is not None:
            common_motion.accelerate(tracks, flow - self._flow, ticks)
        self._flow = flow
