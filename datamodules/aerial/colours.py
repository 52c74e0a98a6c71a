"""Random RGB colours, from 0 to 1."""

import colorsys

import numpy as np
from numpy.random import Generator

from zoo.structures.boxes import Array


def colour(rng: Generator, grey: float = 0.5) -> Array:
    """With the probability `grey`, black, grey or white, as most cars and many clothes are."""
    if rng.random() < grey:
        level = rng.choice([rng.uniform(0.03, 0.16), rng.uniform(0.16, 0.75), rng.uniform(0.75, 1.05)])
        return np.asarray(level * rng.normal(1, 0.03, 3))
    hue = rng.choice([rng.random(), rng.normal(0, 0.02), rng.normal(0.61, 0.03)], p=[0.5, 0.2, 0.3]) % 1
    return np.array(colorsys.hsv_to_rgb(hue, rng.uniform(0.2, 0.9), rng.uniform(0.15, 0.95)))


def glass(rng: Generator) -> Array:
    """Dark, or tinted by the sky."""
    return rng.uniform(0.02, 0.3) ** 1.4 * np.array([1, rng.uniform(1, 1.35), rng.uniform(1, 1.6)])


def foliage(rng: Generator) -> Array:
    """From dry yellow to dark green."""
    return np.array(
        colorsys.hsv_to_rgb(rng.uniform(0.1, 0.36), rng.uniform(0.3, 0.7), rng.uniform(0.15, 0.6))
    )


def masonry(rng: Generator) -> Array:
    """Concrete, sand, brick or tiles."""
    return np.array(
        colorsys.hsv_to_rgb(rng.uniform(0.01, 0.13), 0.6 * rng.random() ** 2, rng.uniform(0.3, 1))
    )
