"""Where each frame lies on the first, so that a line drawn there stays on the ground.

Frame-to-frame motion only predicts that. Each frame is then registered to the oldest keyframe that it
overlaps, so the error does not accumulate while the camera stays over the same ground, or returns to it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from zoo.ops.background import background_mask
from zoo.ops.crops import block_means
from zoo.ops.homographies import from_affine, project
from zoo.structures.boxes import Array, Image
from zoo.tracking.camera import CameraMotion
from zoo.tracking.cuts import SceneCuts

SIDE = 640
"""Images are reduced to at most this many pixels."""
MAX_KEYFRAMES = 16
_CORNERS, _MIN_INLIERS, _MIN_INLIER_SHARE = 200, 16, 0.35
_MIN_OVERLAP, _NEW_KEYFRAME_OVERLAP = 0.4, 0.7
_SEARCH_INTERVAL = 30  # frames between descriptor searches for an old keyframe that optical flow misses
_GRID = np.stack(np.meshgrid(*[np.linspace(0.05, 0.95, 7)] * 2), axis=-1).reshape(-1, 2)


@dataclass(frozen=True)
class CameraStep:
    """The camera's motion up to one frame, in pixels."""

    motion: Array | None
    """The `(2, 3)` similarity from the previous frame to this one, or None if it could not be measured."""
    to_first: Array
    """The `(3, 3)` homography to the first frame. `NaN` after a scene cut, until that ground shows again."""
    measured: bool
    """False if the image has too little texture, and the camera is taken to have stood still."""

    @property
    def lost(self) -> bool:
        """Whether `to_first` is unknown."""
        return bool(np.isnan(self.to_first).any())


class _View:
    """A reduced frame. `to_full` maps its pixels to the frame's, and `to_first` those to the first's."""

    def __init__(self, image: Image, boxes: Array) -> None:
        step = min(int(np.ceil(max(image.shape[:2]) / SIDE)), *image.shape[:2])
        height, width = image.shape[0] // step, image.shape[1] // step
        self.grey = block_means(
            cv2.cvtColor(image[: height * step, : width * step], cv2.COLOR_RGB2GRAY), step
        )
        self.size, self._boxes = (width, height), boxes / step
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        self.to_full = np.array([[step, 0, step / 2], [0, step, step / 2], [0, 0, 1]])
        self.to_first: Array = np.eye(3)

    @cached_property
    def detail(self) -> np.ndarray:
        """Local contrast, which a change of exposure or a passing cloud leaves nearly as it is."""
        grey = self.grey.astype(np.float32)
        detail = grey - cv2.blur(grey, (15, 15))
        detail /= cv2.blur(np.abs(detail), (15, 15)) + 4  # the constant keeps noise from counting
        return cv2.convertScaleAbs(np.maximum(detail, -2.6), alpha=48, beta=128)

    @cached_property
    def corners(self) -> np.ndarray:
        found, quality = cv2.goodFeaturesToTrackWithQuality(self.detail, _CORNERS, 0.01, 16, self._mask())
        return np.zeros((0, 2)) if found is None else found[quality.ravel() > 3e-3].reshape(-1, 2)

    @cached_property
    def features(self) -> tuple[Any, Any]:
        return cv2.ORB.create(800).detectAndCompute(self.grey, self._mask())

    def _mask(self) -> np.ndarray:
        return background_mask(self.grey, self._boxes)

    def onto(self, other: "_View") -> Array:
        """The homography from this view's reduced pixels to another's."""
        return np.linalg.solve(other.to_first @ other.to_full, self.to_first @ self.to_full)

    def place(self, onto_key: Array, key: "_View") -> None:
        """Set `to_first` from the homography to a keyframe's reduced pixels."""
        to_first = key.to_first @ key.to_full @ onto_key @ np.linalg.inv(self.to_full)
        self.to_first = to_first / np.cbrt(np.linalg.det(to_first))

    def contains(self, points: Array) -> np.ndarray:
        return np.asarray(((points >= 0) & (points < self.size)).all(axis=1))

    def overlap(self, other: "_View") -> float:
        """The smaller of the fractions of each view that the other shows."""
        pairs = ((self, other), (other, self))
        return min(float(b.contains(project(a.onto(b), _GRID * a.size)).mean()) for a, b in pairs)


class GroundRegistration:
    """Call it on one video's frames, in order. It takes the ground to be a plane."""

    def __init__(self) -> None:
        self._motion, self._cuts = CameraMotion(), SceneCuts()
        self._keyframes: list[_View] = []
        self._to_first: Array = np.eye(3)
        self._lost, self._frames = False, 0

    def __call__(self, image: Image, boxes: Array) -> CameraStep:
        """`boxes` are the image's objects, whose corners are not the ground's."""
        view, motion = _View(image, boxes), self._motion(image, boxes)
        if self._cuts(image):
            self._lost, motion = bool(self._keyframes), None
        predicted = motion is not None and not self._lost
        view.to_first = self._to_first
        if motion is not None and predicted:
            view.to_first = self._to_first @ np.linalg.inv(from_affine(motion))
        overlaps = [view.overlap(key) for key in self._keyframes]
        near = [key for key, share in zip(self._keyframes, overlaps, strict=True) if share >= _MIN_OVERLAP]
        keys = near if predicted else self._keyframes
        search = not predicted or self._frames % _SEARCH_INTERVAL == 0
        registered = any(
            _align(view, key) or (search and _search(view, key))
            for key in dict.fromkeys(keys[:1] + keys[-1:])
        )
        self._frames += 1
        if self._lost and not registered:
            return CameraStep(motion, np.full((3, 3), np.nan), False)
        measured = registered or predicted or self._frames == 1
        self._lost, self._to_first = False, view.to_first
        is_new = not registered or max(overlaps) < _NEW_KEYFRAME_OVERLAP
        if is_new and len(view.corners) >= _MIN_INLIERS:
            self._keyframes = [*self._keyframes[:1], *self._keyframes[1:][2 - MAX_KEYFRAMES :], view]
        return CameraStep(motion, view.to_first, measured)


def _align(view: _View, key: _View) -> bool:
    """Refine the view's position by optical flow from a keyframe, if enough corners agree."""
    guess = view.onto(key)
    corners = key.corners[view.contains(project(np.linalg.inv(guess), key.corners))].astype(np.float32)
    if len(corners) < _MIN_INLIERS:
        return False
    warped = cv2.warpPerspective(view.detail, guess, key.size, borderValue=(128,))
    moved, status, errors = cv2.calcOpticalFlowPyrLK(
        key.detail, warped, corners, np.empty_like(corners), winSize=(15, 15), maxLevel=2
    )
    # Unrelated patches of local contrast differ by about 50 grey levels, and a blank one by about 35.
    kept = (status.ravel() == 1) & (errors.ravel() < 25)
    correction = _fit(moved[kept], corners[kept], key, 1.0, _MIN_INLIER_SHARE * len(corners))
    if correction is not None:
        view.place(correction @ guess, key)
    return correction is not None


def _search(view: _View, key: _View) -> bool:
    """Find the view on a keyframe by descriptors, wherever it is."""
    if min(*view.size, *key.size) < 64 or len(view.corners) < _MIN_INLIERS:
        return False
    (points, descriptors), (key_points, key_descriptors) = view.features, key.features
    if min(len(points), len(key_points)) < _MIN_INLIERS:
        return False
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(descriptors, key_descriptors)
    pairs = np.array([(points[one.queryIdx].pt, key_points[one.trainIdx].pt) for one in matches], np.float32)
    found, before = _fit(pairs[:, 0].copy(), pairs[:, 1].copy(), key, 3.0, 0), view.to_first
    if found is None:
        return False
    view.place(found, key)
    if _align(view, key):
        return True
    view.to_first = before
    return False


def _fit(source: np.ndarray, target: np.ndarray, key: _View, tolerance: float, least: float) -> Array | None:
    """The homography on which at least `least` pairs agree; a similarity if they are too bunched for one."""
    least = max(least, _MIN_INLIERS)
    if len(source) < least:
        return None
    homography, inliers = cv2.findHomography(source, target, cv2.RANSAC, tolerance, maxIters=500)
    if homography is None or inliers.sum() < least or np.linalg.det(homography) < 1e-3:
        return None
    kept = inliers.ravel() == 1
    covered = cv2.contourArea(cv2.convexHull(target[kept])) / np.prod(key.size)
    if covered >= 0.2:
        return np.asarray(homography, float)
    similarity = cv2.estimateAffinePartial2D(source[kept], target[kept])[0] if covered >= 0.02 else None
    return None if similarity is None else from_affine(np.asarray(similarity, float))
