"""Random things that are neither people nor vehicles, so that a rendered look alone does not mark one."""

import numpy as np
from numpy.random import Generator

from zoo.structures.boxes import Array

from .colours import colour, foliage, glass, masonry
from .splatting import Paint, Solid, rotation


def street_furniture(rng: Generator) -> list[Solid]:
    """A post with a lamp or a sign, or a bin, a cone, a bollard, a bench or a rock."""
    if rng.random() < 0.45:
        height, width = rng.uniform(1.2, 5), rng.uniform(0.06, 0.2)
        post = Solid((0, 0, height / 2), (width, width, height), colour(rng, 0.85), 4)
        return [post, Solid((0, rng.normal(0, 0.15), height), rng.uniform(0.1, 0.8, 3), colour(rng), 4)]
    size = rng.uniform((0.2, 0.2, 0.3), (0.9, rng.choice([0.7, 2.2]), 1.4))
    top, paint = rng.uniform(0.2, 1) if rng.random() < 0.4 else 1.0, _panels(rng, colour(rng), colour(rng), 2)
    return [Solid((0, 0, size[2] / 2), size, paint, rng.choice([2.5, 6, 20]), (top, top), grain=0.1)]


def plant(rng: Generator) -> list[Solid]:
    """A bush, or a young tree or a palm on its trunk."""
    trunk, crown, leaves = rng.choice([0, rng.uniform(0.6, 3)]), rng.uniform(0.4, 2), foliage(rng)
    solids = [Solid((0, 0, trunk / 2), (0.18, 0.18, trunk + 0.1), masonry(rng) * rng.uniform(0.3, 1), 4)]
    for _ in range(rng.integers(3, 9)):
        centre = rng.normal((0, 0, trunk + crown / 3), crown / 5)
        axes = rotation(2, rng.uniform(0, np.pi)) @ rotation(1, rng.normal(0, 0.5))
        size = crown * rng.uniform(0.15, 0.9, 3)
        solids.append(Solid(centre, size, leaves * rng.uniform(0.6, 1.3), 2, axes=axes, grain=0.45))
    return solids


def shed(rng: Generator) -> list[Solid]:
    """Something of a vehicle's size: a kiosk, a skylight, a solar panel, a tent or a planter."""
    size = rng.uniform((1.5, 1, 0.15), (7, 3.5, 2.6))
    paint = _panels(rng, colour(rng, 0.7), rng.choice([glass(rng), colour(rng), foliage(rng)]), 6)
    top = (rng.choice([1, 0.6]), rng.choice([1, 1, 0.05]))
    return [Solid((0, 0, size[2] / 2), size, paint, top=top, gloss=rng.random() ** 3, grain=0.08)]


def building(rng: Generator) -> list[Solid]:
    """Walls with windows, under a pitched or a flat roof with chimneys, dormers or ventilation."""
    length, width, height = size = rng.uniform((7, 5, 2.5), (22, 12, 12))
    wall, windows, pane = masonry(rng), glass(rng) * rng.uniform(1, 3), rng.uniform(0.25, 0.8, 2)
    spacing, rise = rng.uniform(1.5, 3.5), rng.choice([0.3, rng.uniform(1.2, 3)])

    def facade(cube: Array) -> Array:
        along = np.where(np.abs(cube[:, 0]) == 1, cube[:, 1] * width, cube[:, 0] * length) / 2
        is_window = (along / spacing % 1 < pane[0]) & (cube[:, 2] * height / 6 % 1 < pane[1])
        return np.where(is_window[:, None], windows, wall)

    tiles = masonry(rng) * rng.uniform(0.5, 1) if rng.random() < 0.8 else colour(rng)
    roof, top = _panels(rng, tiles * rng.uniform(0.6, 1.1), tiles, 20), (rng.uniform(0.5, 1), 0.03)
    solids = [
        Solid((0, 0, height / 2), size, facade, 40),
        Solid((0, 0, height + rise / 2), (length + 0.6, width + 0.6, rise), roof, 40, top, grain=0.12),
    ]
    for place in rng.uniform(-0.4, 0.4, (rng.integers(8), 2)) * size[:2]:
        level, paint = (
            height + rise * (1 - 2 * abs(place[1]) / width),
            _panels(rng, colour(rng, 0.9), windows, 2),
        )
        solids.append(Solid((*place, level), rng.uniform(0.5, 2.2, 3), paint))
    return solids


def _panels(rng: Generator, frame: Array, panel: Array, most: int) -> Paint:
    """A grid of up to `most` panels each way, or a plain `frame` colour."""
    counts, fill = rng.integers(1, most + 1, 3), rng.uniform(-0.3, 1)

    def painted(cube: Array) -> Array:
        inside = (np.abs((cube + 1) * counts % 2 - 1) < fill) | (np.abs(cube) == 1)
        return np.where(inside.all(axis=1, keepdims=True), panel, frame)

    return painted
