"""The ground's motion through a video: homographies from keyframes to a few frames a second."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from zoo.geo.pose.features import Features, enlarged, reduced
from zoo.ops.background import background_mask
from zoo.structures.boxes import Array, Image

SIDE = 480
INTERVAL = 0.3
"""Seconds between registered frames, unless the view moves fast."""
_CORNERS, _MIN_INLIERS = 120, 15
_MIN_QUALITY = 1e-6  # cornerMinEigenVal's units: below it lies the rounding of grey levels
_FAST = 0.06 * SIDE  # pixels between registered frames
_KEY_SHIFT = 0.25 * SIDE
_KEY_AGE = 10.0
_PATIENCE = 1.0  # seconds for which a keyframe is tried again, through a blur or a passing obstacle
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


@dataclass(frozen=True)
class ImageMotion:
    """`n` frames, each tied to an earlier one by four points that stand for their homography."""

    times: Array
    parents: np.ndarray
    """The index of each one's keyframe, or -1. A frame and its descendants are consecutive."""
    points: Array
    """`(n, 2, 4, 2)` pixels in the keyframe and in the frame."""
    errors: Array
    """The points' standard deviation in pixels."""

    @classmethod
    def unknown(cls, times: Array) -> "ImageMotion":
        """For frames without images: a few of `times` a second, with nothing between them."""
        times = np.union1d(times[np.unique(times // INTERVAL, return_index=True)[1]], times[-1:])
        return cls(times, np.full(len(times), -1), np.zeros((len(times), 2, 4, 2)), np.ones(len(times)))


@dataclass
class _Sample:
    time: float
    grey: np.ndarray
    boxes: Array
    index: int = 0
    corners: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.float32))


class Registration:
    """Give it every frame with `update`, then call `finish`. Memory grows by about 1 kB a second."""

    def __init__(self) -> None:
        self._rows: list[tuple[float, int, Array, float]] = []
        self._size = (0, 0)
        self._skipped: tuple[float, Image, Array] | None = None
        self._key: _Sample | None = None
        self._last: _Sample | None = None
        """The newest frame that is registered, or is the keyframe."""
        self._warp = np.eye(3)
        """From the keyframe to that frame."""
        self._velocity = np.zeros((3, 3))
        self._interval = 0.0

    def update(self, time: float, image: Image, boxes: Array) -> None:
        """Take the next frame. `boxes` are its objects, which are not part of the ground."""
        self._skipped = (time, image, boxes)
        if not self._rows or time - self._rows[-1][0] >= self._interval - 1e-6:
            self._take()

    def finish(self) -> ImageMotion:
        """The motion up to the last frame, of which there is at least one."""
        self._take()
        return ImageMotion(*(np.array(column) for column in zip(*self._rows, strict=True)))

    def _take(self) -> None:
        if self._skipped is None or (self._rows and self._skipped[0] <= self._rows[-1][0]):
            return
        (time, image, boxes), self._skipped = self._skipped, None
        grey = reduced(image, SIDE)
        sample = _Sample(time, grey, boxes * grey.shape[1] / image.shape[1], len(self._rows))
        key, last, size = self._key, self._last, (image.shape[1], image.shape[0])
        if key and last and size == self._size and len(key.corners) >= _MIN_INLIERS:
            if self._follow(key, last, sample):
                return
            if time - last.time < _PATIENCE:
                self._rows.append((time, -1, np.zeros((2, 4, 2)), 1.0))
                self._interval = INTERVAL
                return
        self._rows.append((time, -1, np.zeros((2, 4, 2)), 1.0))
        self._size, self._velocity = size, np.zeros((3, 3))
        # The next frame is taken at once, to learn the velocity, unless there is nothing to track.
        self._interval = 0.0 if len(self._promote(sample).corners) >= _MIN_INLIERS else INTERVAL

    def _follow(self, key: _Sample, last: _Sample, sample: _Sample) -> bool:
        elapsed = sample.time - last.time
        step = np.eye(3) + self._velocity * elapsed
        found = _register(key, sample.grey, step @ self._warp)
        was_tracked = self._rows[last.index][1] >= 0
        if found is None and not was_tracked and sample.index > last.index + 1:
            return False  # over water, further attempts would only cost time
        if found is None and was_tracked:
            key = key if last is key else self._promote(last)
            found = _register(key, sample.grey, np.eye(3))
        if found is None and (guess := _by_features(key.grey, sample.grey)) is not None:
            found = _register(key, sample.grey, guess)
        if found is None:
            return False
        warp, inliers, error = found
        variances, axes = np.linalg.eigh(np.cov(inliers.T))
        before = inliers.mean(axis=0) + (_SQUARE * np.sqrt(variances)) @ axes.T
        after = _apply(warp, before)
        del self._rows[last.index + 1 :]  # frames that failed are interpolated over
        sample.index = len(self._rows)
        points = enlarged(np.stack([before, after]), sample.grey, self._size)
        self._rows.append((sample.time, key.index, points, error * self._size[0] / sample.grey.shape[1]))
        step = warp @ np.linalg.inv(self._warp)
        self._velocity = (step / step[2, 2] - np.eye(3)) / elapsed
        moved = np.abs(after - _apply(self._warp, before)).max()
        self._interval = min(INTERVAL, 3 * elapsed, elapsed * _FAST / max(moved, 1e-6))
        self._last, self._warp = sample, warp
        worn = len(inliers) < max(0.4 * len(key.corners), 2 * _MIN_INLIERS)
        if worn or np.abs(after - before).max() > _KEY_SHIFT or sample.time - key.time > _KEY_AGE:
            self._promote(sample)
        return True

    def _promote(self, sample: _Sample) -> _Sample:
        mask = background_mask(sample.grey, np.nan_to_num(sample.boxes).clip(-1e4, 1e4).astype(int), 5)
        corners, quality = cv2.goodFeaturesToTrackWithQuality(sample.grey, _CORNERS, 0.0005, 16, mask)
        if corners is not None:
            sample.corners = corners.reshape(-1, 2)[quality.ravel() > _MIN_QUALITY]
        self._key, self._last, self._warp = sample, sample, np.eye(3)
        return sample


def _register(key: _Sample, grey: np.ndarray, guess: Array) -> tuple[Array, Array, float] | None:
    """The homography from the keyframe, the keyframe's inliers, and its points' error in pixels."""
    size = np.array(grey.shape[::-1])
    expected = _apply(guess, key.corners)
    corners = key.corners[((expected > 4) & (expected < size - 5)).all(axis=1)]
    if len(corners) < _MIN_INLIERS:
        return None
    # Lucas-Kanade models only a shift, so the predicted rotation and perspective are undone first.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    aligned = cv2.warpPerspective(grey, guess, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    moved, status, _ = cv2.calcOpticalFlowPyrLK(
        key.grey, aligned, corners, np.empty_like(corners), winSize=(15, 15), maxLevel=3,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02),
    )  # fmt: skip
    tracked = status.ravel() == 1
    if tracked.sum() < _MIN_INLIERS:
        return None
    before, after = corners[tracked].astype(float), _apply(guess, moved[tracked])
    fitted, mask = cv2.findHomography(before, after, cv2.RANSAC, 1.0, maxIters=300)
    needed = max(_MIN_INLIERS, 0.35 * len(corners))
    if fitted is None or mask.sum() < needed:  # trees and buildings lie off the plane
        fitted, mask = cv2.findHomography(before, after, cv2.RANSAC, 3.0, maxIters=300)
    if fitted is None or mask.sum() < needed:
        return None

    before, after = before[mask.ravel() == 1], after[mask.ravel() == 1]
    # Corners in one spot or along one line, such as a caption, say nothing of the rest of the image.
    if np.linalg.eigvalsh(np.cov(before.T))[0] < (0.04 * size.min()) ** 2:
        return None
    warp = np.asarray(fitted, float)
    return warp, before, 0.05 + float(np.sqrt(np.mean((_apply(warp, before) - after) ** 2)))


def _by_features(first: np.ndarray, second: np.ndarray) -> Array | None:
    """A rough homography across a jump that optical flow cannot follow."""
    before, after = Features.of(cv2.pyrDown(first), 300).match(Features.of(cv2.pyrDown(second), 300))
    if len(before) < 8:
        return None
    return cv2.findHomography(2 * before, 2 * after, cv2.RANSAC, 3.0, maxIters=300)[0]


def _apply(warp: Array, points: Array) -> Array:
    mapped = points @ warp[:, :2].T + warp[:, 2]
    return mapped[:, :2] / np.where(np.abs(mapped[:, 2:]) < 1e-9, 1e-9, mapped[:, 2:])
