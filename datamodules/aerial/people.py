"""Random people who stand, walk, sit, ride or lie, as solids."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from zoo.structures.boxes import Array

from .colours import colour
from .splatting import Solid, rotation
from .vehicles import TYRE

POSTURES = {"walking": 0.8, "sitting": 0.06, "riding": 0.09, "lying": 0.05}
HIP = 0.92


def person(rng: Generator) -> tuple[list[Solid], int]:
    """The solids, and how many of them are the person and not what they ride."""
    posture = rng.choice(list(POSTURES), p=list(POSTURES.values()))
    solids = _body(rng, is_seated=posture in ("sitting", "riding"))
    axes, shift = rotation(1, rng.normal(0.04, 0.07)), np.zeros(3)
    if posture == "lying":
        axes, shift = (
            rotation(0, rng.uniform(0, 2 * np.pi)) @ rotation(1, np.pi / 2),
            np.array([-0.9, 0, 0.2]),
        )
    elif posture == "sitting":
        shift[2] = -0.4
    solids = [
        replace(one, centre=axes @ np.asarray(one.centre) + shift, axes=axes @ one.axes) for one in solids
    ]
    return solids + (two_wheeler(rng) if posture == "riding" else []), len(solids)


def two_wheeler(rng: Generator) -> list[Solid]:
    """A bicycle or a motorcycle."""
    bulk = rng.choice([0.06, 0.35])
    return [
        *(Solid((x, 0, 0.3), (0.6, 0.04 + bulk / 4, 0.6), TYRE, 2) for x in (-0.4, 0.8)),
        Solid((0.15, 0, 0.6), (1.1 + bulk, bulk, 0.1 + bulk), colour(rng), 3, gloss=0.5),
        Solid((0.6, 0, 1), (0.06, 0.6, 0.06), TYRE),
    ]


def _body(rng: Generator, is_seated: bool) -> list[Solid]:
    skin = rng.uniform(0.3, 0.95) * np.array([1, 0.75, 0.6])
    hair = colour(rng) if rng.random() < 0.15 else (0.04 + 0.5 * rng.random() ** 5) * np.array([1, 0.85, 0.7])
    shirt, trousers = colour(rng, 0.45), colour(rng, 0.6) * rng.choice([0.35, 1], p=[0.55, 0.45])
    shoes, girth, stride = colour(rng, 0.9), rng.uniform(0.9, 1.3), rng.normal(0, 0.3)
    forearm, shin = (skin if rng.random() < p else cloth for p, cloth in ((0.5, shirt), (0.15, trousers)))

    def head(cube: Array) -> Array:
        return np.where(cube[:, :1] - cube[:, 2:] > 0.3, skin, hair)

    solids = [
        Solid((0, 0, 1.2), (0.25 * girth, 0.38 * girth, 0.62), shirt, 3.2, grain=0.12),
        Solid((0.02, 0, 1.61), (0.21, 0.18, 0.25), head, 2.1),
    ]
    for side in (-1, 1):
        swing = rng.uniform(0.8, 1.5) if is_seated else side * stride
        bend = swing + rng.normal(0, 0.2) if is_seated else abs(rng.normal(0, 0.3))
        hip, spread = np.array([0, side * 0.1 * girth, HIP]), side * abs(rng.normal(0, 0.07))
        thigh, knee = _limb(hip, swing, spread, 0.45, 0.18 * girth, trousers)
        calf, ankle = _limb(knee, swing - bend, spread, 0.43, 0.13 * girth, shin)
        swing = rng.uniform(0.3, 1) if is_seated else -side * stride + rng.normal(0, 0.15)
        spread = side * (rng.uniform(0.3, 2.6) if rng.random() < 0.06 else rng.uniform(0.03, 0.2))
        arm, elbow = _limb(np.array([0, side * 0.2 * girth, 1.43]), swing, spread, 0.3, 0.11 * girth, shirt)
        lower, _ = _limb(elbow, swing + 1.8 * rng.random() ** 3, spread, 0.33, 0.085, forearm)
        solids += [
            thigh,
            calf,
            arm,
            lower,
            Solid(ankle + np.array([0.05, 0, 0]), (0.25, 0.1, 0.09), shoes, 3),
        ]
    if rng.random() < 0.25:
        solids.append(Solid((-0.2, 0, 1.2), (0.2, 0.3, 0.42), colour(rng) * 0.6, 3, grain=0.15))
    if rng.random() < 0.15 and not is_seated:  # a skirt or a coat
        length, cloth = rng.uniform(0.4, 0.85), shirt if rng.random() < 0.6 else colour(rng)
        solids.append(Solid((0, 0, 1.05 - length / 2), (0.4, 0.5, length), cloth, 4, (0.65, 0.8), grain=0.12))
    return solids


def _limb(
    joint: Array, swing: float, spread: float, length: float, width: float, paint: Array
) -> tuple[Solid, Array]:
    """A limb that hangs from `joint`, swung forward and spread to the left, and its other end."""
    axes = rotation(0, spread) @ rotation(1, -swing)
    along = axes[:, 2] * length
    solid = Solid(joint - along / 2, (width, width, length + width / 2), paint, 3, axes=axes, grain=0.1)
    return solid, joint - along
