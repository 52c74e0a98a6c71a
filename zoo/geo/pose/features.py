"""Reduced grey images, and feature matches between two that are far apart."""

from dataclasses import dataclass

import cv2
import numpy as np

from zoo.structures.boxes import Array, Image

_RATIO = 0.8  # Lowe's test


def reduced(image: Image, side: int) -> np.ndarray:
    """The image in grey, with at most `side` pixels on its longer side."""
    scale = min(side / max(image.shape[:2]), 1)
    width, height = (max(round(scale * length), 1) for length in image.shape[1::-1])
    if scale < 0.5:  # averaging all of a 4K image's pixels would take longer than tracking
        image = np.asarray(cv2.resize(image, (2 * width, 2 * height)), np.uint8)
    return cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (width, height), interpolation=cv2.INTER_AREA)


def enlarged(points: Array, grey: np.ndarray, size: tuple[int, int]) -> Array:
    """OpenCV's coordinates in a `reduced` image, as pixels from the top left corner of the whole one."""
    return (points + 0.5) * np.divide(size, grey.shape[::-1])


@dataclass(frozen=True)
class Features:
    """`(n, 2)` keypoints and their SIFT descriptors."""

    points: Array
    descriptors: np.ndarray

    @classmethod
    def of(cls, grey: np.ndarray, count: int) -> "Features":
        """At most about `count` of an image's strongest."""
        keypoints, descriptors = cv2.SIFT.create(count, contrastThreshold=0.02).detectAndCompute(grey, None)
        points = np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2)
        return cls(points, descriptors.astype(np.uint8) if len(points) else np.zeros((0, 128), np.uint8))

    def match(self, other: "Features") -> Array:
        """`(2, n, 2)` points that correspond, in this image and in the other."""
        if min(len(self.points), len(other.points)) < 2:
            return np.zeros((2, 0, 2))
        ours, theirs = self.descriptors.astype(np.float32), other.descriptors.astype(np.float32)
        squares = (theirs**2).sum(axis=1) - 2 * ours @ theirs.T + (ours**2).sum(axis=1)[:, None]
        rows, nearest = np.arange(len(ours)), squares.argmin(axis=1)
        best, mutual = squares[rows, nearest], squares.argmin(axis=0)[nearest] == rows
        squares[rows, nearest] = np.inf
        kept = mutual & (best < _RATIO**2 * squares.min(axis=1))
        return np.stack([self.points[kept], other.points[nearest[kept]]])
