"""A simulated drone. It flies its plan exactly, and turns its camera to where it expects the subject."""

import numpy as np

from zoo.flight.cameras import bearing
from zoo.flight.limits import PERIOD, RATE, USED, Limits
from zoo.flight.planning.plan import Plan
from zoo.flight.simulation.link import Orders
from zoo.structures.boxes import Array


class Drone:
    """`angles` are its yaw, which is not wrapped, and its gimbal's pitch."""

    def __init__(self, position: Array, subject: Array, limits: Limits) -> None:
        self.plan, self.position, self.angles = Plan.hover(position), position, bearing(subject - position)
        self.expected = subject
        self.orders = Orders(-1, (), 0, subject, np.zeros(3))
        self._turn = USED * np.radians(limits.turn_degrees) * PERIOD

    def fly(self, step: int) -> None:
        """Move on to `step`."""
        orders = self.orders
        for plan in orders.plans:
            if plan.start == step and plan.parent == self.plan.number:
                self.plan = plan
        self.position = self.plan.window(step, 2).mean(axis=0)
        self.expected = orders.point + orders.velocity * min(step - orders.step, 2 * RATE) * PERIOD
        turn = (bearing(self.expected - self.position) - self.angles + np.pi) % (2 * np.pi) - np.pi
        self.angles = self.angles + turn.clip(-self._turn, self._turn)
