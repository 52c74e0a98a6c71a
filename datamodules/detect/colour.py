"""Photometric augmentation of a training crop."""

import cv2
import numpy as np

from zoo.structures.boxes import Image


def recolour(image: Image, rng: np.random.Generator, strength: float) -> Image:
    """`image` with random saturation, tint, contrast and brightness, and sometimes blur or noise."""
    if rng.random() >= 0.85 * min(strength, 1):
        return image
    saturation = 0.0 if rng.random() < 0.1 else 1 + strength * rng.uniform(-0.7, 0.4)
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) * np.exp(strength * rng.normal(0, 0.06, (3, 1)))
    if rng.random() < 0.1:
        mix = mix[rng.permutation(3)]
    contrast = np.exp(strength * rng.uniform(-0.35, 0.6))
    mean = float(np.mean(cv2.mean(image)[:3]))
    offset = mean * (np.exp(strength * rng.uniform(-0.45, 0.4)) - contrast)
    changed = cv2.transform(image, np.column_stack([contrast * mix, np.full(3, offset)]))
    effect = rng.random()
    if effect < 0.2:  # a negative weight of the blur sharpens
        weight = rng.uniform(-1.5, 1)
        changed = cv2.addWeighted(changed, 1 - weight, cv2.GaussianBlur(changed, (3, 3), 0), weight, 0)
    elif effect < 0.35:
        spread = strength * rng.uniform(0.01, 0.07)
        changed = cv2.addWeighted(
            changed, 1, rng.integers(0, 256, image.shape, np.uint8), spread, -127.5 * spread
        )
    return np.asarray(changed, np.uint8)
