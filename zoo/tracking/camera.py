"""The camera's motion between images, from the optical flow of the background's corners."""

from typing import Literal

import cv2
import numpy as np

from zoo.errors import InputError
from zoo.ops.background import background_mask
from zoo.ops.crops import block_means
from zoo.structures.boxes import Array, Image
from zoo.validation import check_integer

_MIN_CORNERS = 12
_MIN_CORNER_QUALITY = 2e-5  # cornerMinEigenVal's units: below it lie sensor noise and a clear sky's banding


class CameraMotion:
    """Tracks up to `corners` points, on images reduced to at most `side` pixels."""

    def __init__(self, side: int = 480, corners: int = 150) -> None:
        self._side = check_integer("camera.side", side, 32, 8192)
        self._max_corners = check_integer("camera.corners", corners, _MIN_CORNERS, 10_000)
        self.reset()

    def reset(self) -> None:
        """Forget the previous image."""
        self._shape: tuple[int, ...] = ()
        self._grey: np.ndarray = np.zeros(0)
        self._corners: np.ndarray = np.zeros(0)

    def __call__(self, image: Image | None, boxes: Array) -> Array | None:
        """The `(2, 3)` similarity from the previous image to this one, or None if it cannot be estimated.

        `boxes` are this image's objects, whose corners are not the background's.
        """
        if image is None:
            self.reset()
            return None
        step = int(np.ceil(max(image.shape[:2]) / self._side))
        height, width = image.shape[0] // step, image.shape[1] // step
        if min(height, width) < 16:
            return None
        grey = cv2.cvtColor(image[: height * step, : width * step], cv2.COLOR_RGB2GRAY)
        grey = block_means(grey, step)
        warp = self._estimate(grey) if image.shape == self._shape else None
        self._shape, self._grey, self._corners = image.shape, grey, self._detect_corners(grey, boxes / step)
        return None if warp is None else warp * (1, 1, step)

    def _detect_corners(self, grey: np.ndarray, boxes: Array) -> np.ndarray:
        mask = background_mask(grey, boxes)
        corners, quality = cv2.goodFeaturesToTrackWithQuality(grey, self._max_corners, 0.005, 8, mask)
        return np.zeros(0) if corners is None else corners[quality.ravel() > _MIN_CORNER_QUALITY]

    def _estimate(self, grey: np.ndarray) -> Array | None:
        if len(self._corners) < _MIN_CORNERS:
            return None
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            self._grey, grey, self._corners, np.empty_like(self._corners), winSize=(15, 15), maxLevel=3
        )
        kept = status.ravel() == 1
        if kept.sum() < _MIN_CORNERS:
            return None
        before = self._corners[kept].reshape(-1, 2)
        warp, inliers = cv2.estimateAffinePartial2D(before, moved[kept], ransacReprojThreshold=1.0)
        if warp is None or inliers.sum() < max(_MIN_CORNERS, 0.4 * len(self._corners)):
            return None
        # Corners bunched in one spot, such as a caption, say nothing of the rest of the image.
        if before[inliers.ravel() == 1].std(axis=0).max() < 0.08 * max(grey.shape):
            return None
        return np.asarray(warp, float) if 0.8 < np.hypot(warp[0, 0], warp[0, 1]) < 1.25 else None


CameraSetting = CameraMotion | Literal["auto"] | None
"""A motion estimator, "auto" for the tracker's default one, or None for no compensation."""


def check_camera(name: str, camera: CameraSetting, default: CameraMotion) -> CameraMotion | None:
    """The estimator that a `camera` setting stands for."""
    if camera == "auto":
        return default
    if camera is not None and not callable(camera):
        raise InputError(f"{name} is a node, or null to turn it off, not {camera!r}")
    return camera
