"""A fixed, seeded stock of rendered sprites, each made when it is first needed."""

from functools import cache

import numpy as np
from numpy.random import Generator

from . import distractors, vehicles
from .people import person, two_wheeler
from .splatting import Sprite, View, render

VIEWS = 300
"""They are in the order of their pitch."""
KINDS = {
    "person": (None, 38, 9),
    "car": (vehicles.car, 19, 6),
    "lorry": (vehicles.lorry, 11, 1),
    "bus": (vehicles.bus, 11, 1),
    "street_furniture": (distractors.street_furniture, 26, 3),
    "two_wheeler": (two_wheeler, 26, 1),
    "plant": (distractors.plant, 18, 1),
    "shed": (distractors.shed, 12, 3),
    "building": (distractors.building, 6, 2),
}
"""Each kind's shape, its pixels per metre, and how many of it there are in each view."""


@cache
def view(number: int) -> View:
    """From 12° below the horizon to straight down. A steep camera sees objects lean in any direction."""
    rng = np.random.default_rng(number)
    pitch = np.radians(min(90, 12 + 84 * number / VIEWS))
    azimuth, elevation = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(16, 75))
    sun = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)
    # Pilots often line the camera up with a road.
    heading = rng.choice([rng.uniform(0, 2 * np.pi), rng.integers(4) * np.pi / 2 + rng.normal(0, 0.1)])
    roll = rng.integers(4) * np.pi / 2 if pitch > np.radians(68) else rng.normal(0, 0.12 * pitch)
    return View(pitch, heading, sun, float(np.clip(rng.uniform(-0.5, 2), 0, 1)), roll)


def draw_sprite(rng: Generator, kind: str, number: int) -> Sprite:
    """One of a kind's sprites in view `number`."""
    return _sprite(kind, number, int(rng.integers(KINDS[kind][2])))


@cache
def _sprite(kind: str, number: int, variant: int) -> Sprite:
    rng = np.random.default_rng([list(KINDS).index(kind), number, variant])
    shape, resolution, _ = KINDS[kind]
    seen = view(number)
    if shape:
        return render(rng, shape(rng), seen, resolution)
    solids, labelled = person(rng)
    turned = View(seen.pitch, rng.uniform(0, 2 * np.pi), seen.sun, seen.sunshine, seen.roll)
    return render(rng, solids, turned, resolution, labelled)
