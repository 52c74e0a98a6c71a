"""A simulated drone. It flies its plan exactly, and points its camera at the predicted subject."""

import numpy as np

from zoo.flight.cameras import bearing
from zoo.flight.limits import LIMIT_FRACTION, PERIOD, RATE, Limits
from zoo.flight.planning.plan import FlightPlan
from zoo.flight.simulation.link import PlanPacket
from zoo.structures.boxes import Array


class Drone:
    """`angles` are its yaw, which is not wrapped, and its gimbal's pitch."""

    def __init__(self, position: Array, subject: Array, limits: Limits) -> None:
        self.plan = FlightPlan.hover(position)
        self.position = position
        self.angles = bearing(subject - position)
        self.expected = subject
        self.plan_packet = PlanPacket(-1, (), 0, subject, np.zeros(3))
        self._turn = LIMIT_FRACTION * np.radians(limits.turn_degrees) * PERIOD

    def fly(self, step: int) -> None:
        """Move on to `step`."""
        plan_packet = self.plan_packet
        for plan in plan_packet.plans:
            if plan.start == step and plan.parent == self.plan.number:
                self.plan = plan
        self.position = self.plan.window(step, 2).mean(axis=0)
        self.expected = (
            plan_packet.point + plan_packet.velocity * min(step - plan_packet.step, 2 * RATE) * PERIOD
        )
        turn = (bearing(self.expected - self.position) - self.angles + np.pi) % (2 * np.pi) - np.pi
        self.angles = self.angles + turn.clip(-self._turn, self._turn)
