"""Random cars, vans, pickups, lorries and buses, as solids."""

import numpy as np
from numpy.random import Generator

from zoo.structures.boxes import Array

from .colours import colour, glass
from .splatting import Paint, Solid

TYRE = (0.05, 0.05, 0.05)


def car(rng: Generator) -> list[Solid]:
    """A saloon, a hatchback, an estate, a van or a pickup."""
    # The cabin's rear and front as fractions of the length, and its roof's share of that.
    rear, front, roof, length, height = rng.normal(1, 0.05, 5) * rng.choice(
        [
            (-0.39, 0.26, 0.5, 4.6, 1.45),
            (-0.47, 0.28, 0.58, 4.0, 1.5),
            (-0.47, 0.24, 0.7, 4.6, 1.7),
            (-0.47, 0.36, 0.84, 5.0, 2.05),
            (-0.14, 0.25, 0.68, 5.2, 1.8),
        ],
        p=[0.34, 0.25, 0.23, 0.12, 0.06],
    )
    paint, width, gloss = colour(rng, 0.7), rng.uniform(1.65, 1.9), rng.uniform(0.3, 1.2)
    waist, rear = height * rng.uniform(0.58, 0.66), max(rear, -0.49)
    body = _body_paint(rng, paint, bed=2 * rear if rear > -0.2 else -2)
    cabin = _cabin_paint(rng, paint, panelled=height > 1.9 and rng.random() < 0.6)
    middle, span = (rear + front) * length / 2, (front - rear) * length
    return [
        Solid((0, 0, waist / 2 + 0.1), (length, width, waist - 0.2), body, rng.uniform(4, 7), gloss=gloss),
        Solid(
            (middle, 0, (waist + height) / 2 - 0.12),
            (span * 1.04, width * 0.95, height - waist + 0.24),
            cabin,
            rng.uniform(5, 9),
            (roof, rng.uniform(0.72, 0.86)),
            gloss=gloss,
        ),
        Solid((front * length - 0.45, 0, waist), (0.14, width + 0.28, 0.1), paint, 4),
        *_wheels((-0.3 * length, 0.31 * length), width, 0.65),
    ]


def lorry(rng: Generator) -> list[Solid]:
    """A cab before a box or an open load."""
    length, width, cab = rng.uniform(5.5, 13), rng.uniform(2.1, 2.5), rng.uniform(1.6, 2.2)
    paint, load, height = colour(rng), colour(rng, 0.6), rng.uniform(0.8, 2.7)
    filling = colour(rng, 0.7) if height < 1.6 else load
    ribs = rng.choice([0, 0.15])

    def cargo(cube: Array) -> Array:
        inside = (np.abs(cube[:, :2]) < (0.95, 0.85)).all(axis=1, keepdims=True)
        return np.where(inside, filling, load) * (1 - ribs * (cube[:, :1] * length % 1 < 0.3))

    windows = _cabin_paint(rng, paint, panelled=True, sill=0.1)
    return [
        Solid(((length - cab) / 2, 0, 1.5), (cab, width * 0.95, 2.1), windows, 7, (0.8, 0.9), gloss=0.6),
        Solid((-cab / 2 - 0.1, 0, 1 + height / 2), (length - cab - 0.2, width, height), cargo),
        Solid((0, 0, 0.7), (length * 0.95, width * 0.8, 0.5), TYRE),
        *_wheels((-0.3 * length, length / 2 - 1.2), width, 0.95),
    ]


def bus(rng: Generator) -> list[Solid]:
    """A minibus, a bus, an articulated bus or a tram, with equipment on its roof."""
    length = rng.choice([7.0, 11.5, 17.5], p=[0.2, 0.6, 0.2]) * rng.uniform(0.9, 1.1)
    paint, stripe, windows = colour(rng, 0.3), colour(rng), glass(rng)
    roof = paint if rng.random() < 0.45 else np.full(3, rng.uniform(0.55, 1))

    def sides(cube: Array) -> Array:
        x, y, z = cube.T[..., None]
        is_window = (
            (z > -0.05) & (z < 0.7) & np.where(np.abs(x) == 1, np.abs(y) < 0.9, x * length % 2.6 > 0.3)
        )
        painted = np.where(is_window, windows, np.where((z > -0.6) & (z < -0.3), stripe, paint))
        painted = np.where((z == 1) & (np.abs(y) < 0.85) & (np.abs(x) < 0.95), roof, painted)
        return np.where((length > 15) & (np.abs(x + 0.2) < 0.07), 0.3, painted)

    solids = [Solid((0, 0, 1.7), (length, 2.5, 2.7), sides, rng.uniform(8, 16), (0.97, 0.94), gloss=0.5)]
    for _ in range(rng.integers(1, 7)):
        size = rng.uniform((0.5, 0.5, 0.1), (2.8, 1.9, 0.5))
        unit = roof * rng.uniform(0.7, 1.1) if rng.random() < 0.6 else colour(rng, 0.9)
        solids.append(Solid((rng.uniform(-0.38, 0.38) * length, 0, 3.05), size, unit, 8))
    return [*solids, *_wheels((-0.25 * length, 0.3 * length), 2.5, 0.95)]


def _wheels(axles: tuple[float, ...], width: float, diameter: float) -> list[Solid]:
    def hubs(cube: Array) -> Array:
        return np.where(np.hypot(cube[:, :1], cube[:, 2:]) < 0.55, 0.45, np.array(TYRE))

    places = [(x, side * (width / 2 - 0.11), diameter / 2) for x in axles for side in (-1, 1)]
    return [Solid(place, (diameter, 0.26, diameter), hubs, 2.6) for place in places]


def _body_paint(rng: Generator, paint: Array, bed: float) -> Paint:
    """With lamps, a grille and sills, and an open bed behind `bed`."""
    trim = rng.uniform(0.15, 1)

    def painted(cube: Array) -> Array:
        x, y, z = cube.T[..., None]
        result = np.where((x < bed) & (x > -0.93) & (np.abs(y) < 0.8) & (z == 1), 0.12 + 0.2 * paint, paint)
        result = np.where((z < -0.55) | ((x == 1) & (np.abs(y) < 0.45) & (z < 0.4)), trim * result, result)
        lamps = (np.abs(x) > 0.92) & (np.abs(y) > 0.5) & (z > 0.25) & (z < 0.85)
        return np.where(lamps, np.where(x > 0, (0.75, 0.75, 0.78), (0.5, 0.06, 0.06)), result)

    return painted


def _cabin_paint(rng: Generator, paint: Array, panelled: bool, sill: float = -0.55) -> Paint:
    """Windows between pillars, and sometimes a sunroof. A `panelled` cabin has none at the back."""
    windows, sunroof = glass(rng), rng.choice([0, 0.3, 0.7], p=[0.75, 0.2, 0.05])
    pillar = paint if rng.random() < 0.5 else windows

    def painted(cube: Array) -> Array:
        x, y, z = cube.T[..., None]
        is_window = (z > sill) & (z < 0.92) & ((np.abs(x) < 0.85) | (np.abs(y) < 0.88))
        is_window &= (x > 0.4) | (not panelled)
        is_window |= (z == 1) & (np.abs(x - 0.2) < sunroof) & (np.abs(y) < 0.6)
        return np.where(is_window, np.where((np.abs(x) < 0.06) & (z < 1), pillar, windows), paint)

    return painted
