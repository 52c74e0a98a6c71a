"""A script for the park: the subject turns toward the drone, and a twin crosses the line of sight."""

import cmath
import math

import numpy as np

from zoo.scenes.park import WALKING_SPEEDS, Park, Walker

TWIN_OFFSET, TWIN_DEPTH, TWIN_SPEED, CROSSING_SPEED = 4.0, 1.5, 2.8, 1.2
"""Metres that the twin keeps aside, and before or behind; its top speed, and its m/s past the subject."""
PERIOD, VEER_TIME = 30.0, 2.0
"""Seconds after which the script repeats, and for which the subject turns away after an approach."""


class Encounters:
    """In each `PERIOD`, the subject walks at the drone for 4 to 6 s, and an identical twin crosses once."""

    def __init__(self, park: Park, seed: int) -> None:
        rng = np.random.default_rng([seed, 2])
        self._subject, self._speed = park.subject, rng.uniform(*WALKING_SPEEDS)
        self._approach = np.cumsum([rng.uniform(8, 14), rng.uniform(4, 6), VEER_TIME])
        self._veer = cmath.rect(1, rng.uniform(-math.pi / 2, math.pi / 2))
        self._crossing = rng.uniform(2, 20)
        self._side, self._depth = rng.choice([-1, 1], 2).tolist()
        station = complex(self._depth * TWIN_DEPTH, self._side * TWIN_OFFSET)
        self.twin = Walker(rng, self._subject.place + station)
        self.twin.figure = self._subject.figure
        park.people.append(self.twin)

    def direct(self, time: float, drone: complex) -> None:
        """Give both their goals for the next step, at `time` seconds, with the drone above `drone`."""
        subject, (periods, time) = self._subject, divmod(time, PERIOD)
        away = cmath.rect(1, cmath.phase(subject.place - drone))
        match np.searchsorted(self._approach, time):
            case 1:
                subject.head_for(drone, self._speed)
            case 2:
                subject.head_for(subject.place + away * self._veer, self._speed)
        crossed = min(max(CROSSING_SPEED * (time - self._crossing), 0), 2 * TWIN_OFFSET)
        aside = self._side * (-1) ** int(periods) * (TWIN_OFFSET - crossed)
        station = subject.place + away * complex(self._depth * TWIN_DEPTH, aside)
        velocity = cmath.rect(subject.speed, subject.heading) + station - self.twin.place
        self.twin.head_for(self.twin.place + velocity, min(abs(velocity), TWIN_SPEED))
