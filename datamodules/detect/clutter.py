"""Synthetic clutter, for sets that are mostly sky: a detector must learn that not all detail is an object."""

from functools import cache

import cv2
import numpy as np

from zoo.structures.boxes import Image

VARIETIES = 48
SIDE = 320


@cache
def clutter(variety: int) -> Image:
    """Overlapping blocks, ovals and lines with sizes on a power law, as in the dead leaves model."""
    rng = np.random.default_rng(variety)
    ground, spread, angle = (
        rng.uniform(70, 160) + rng.normal(0, 12, 3),
        rng.uniform(25, 70),
        rng.uniform(0, 180),
    )
    image = np.full((2 * SIDE, 2 * SIDE, 3), ground.clip(0, 255), np.uint8)
    count = round(150 * 8 ** rng.random())
    sizes = np.minimum(rng.uniform(7, 16) * (1 + rng.pareto(1.3, count)), SIDE)
    # Mostly the large first, or they would hide the rest.
    for size in sizes[np.argsort(-sizes * rng.lognormal(0, 0.6, count))]:
        colour = (ground + rng.normal(0, spread) + rng.normal(0, spread / 5, 3)).clip(0, 255).tolist()
        kind, centre = rng.random(), rng.uniform(0, 2 * SIDE, 2).tolist()
        sides = (4 * size, rng.uniform(1, 5)) if kind < 0.15 else (size, size * rng.uniform(0.25, 1))
        shape = (centre, sides, angle + 90 * rng.integers(2) if rng.random() < 0.6 else rng.uniform(0, 180))
        if kind < 0.7:
            cv2.fillConvexPoly(image, cv2.boxPoints(shape).astype(np.int32), colour)
        else:
            cv2.ellipse(image, shape, colour, -1)
    soft = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.8))
    return np.asarray(cv2.resize(soft, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.uint8)
