"""Points under a homography."""

import numpy as np
from numpy.typing import ArrayLike

from zoo.structures.boxes import Array


def project(homography: np.ndarray, points: ArrayLike) -> Array:
    """`(..., 2)` points under a `(3, 3)` homography. Those that land behind the camera are `NaN`."""
    mapped = np.asarray(points, float) @ homography[:, :2].T + homography[:, 2]
    return mapped[..., :2] / np.where(mapped[..., 2:] > 1e-12, mapped[..., 2:], np.nan)


def from_affine(affine: Array) -> Array:
    """A `(2, 3)` affine map as a homography."""
    return np.vstack([affine, (0, 0, 1)])
