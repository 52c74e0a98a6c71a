"""The part of an image that lies outside its objects."""

import cv2
import numpy as np


def background_mask(grey: np.ndarray, boxes: np.ndarray, margin: int = 4) -> np.ndarray:
    """A mask for OpenCV's feature detectors: 0 within `margin` pixels of a box, and 255 elsewhere."""
    mask = np.full_like(grey, 255)
    for x, y, w, h in np.round(boxes).astype(int).tolist():
        cv2.rectangle(mask, (x - margin, y - margin), (x + w + margin, y + h + margin), 0, -1)
    return mask
