"""The check that a plan must pass before it is sent. It uses the exact map, and nothing of the cost."""

from collections.abc import Sequence

import numpy as np

from zoo.errors import InputError
from zoo.flight.limits import RATE, Limits
from zoo.flight.obstacles import Obstacles
from zoo.flight.planning.plan import Plan
from zoo.structures.boxes import Array

SAMPLES = 4
"""To a period. What could happen between two samples is taken off each distance."""


def fault(
    plan: Plan, last: Plan, others: Sequence[Plan], subject: Array, obstacles: Obstacles, limits: Limits
) -> str | None:
    """The first limit that `plan` breaks, or None.

    `last` is the plan that it branches from, `others` all that other drones may be flying, and `subject`
    the `(n, 3)` positions that are expected at each step from the plan's start.
    """
    points = plan.controls
    if not np.isfinite(points).all() or not np.array_equal(points[:2], last.window(plan.start, 2)):
        return "continuity"
    # A B-spline and its derivatives stay within the hull of their control points.
    velocities = np.diff(points, axis=0) * RATE
    speeds = np.linalg.norm(velocities, axis=1)
    if speeds.max() > limits.speed:
        return "speed"
    if (
        speeds[-1] > 1e-6
        or np.linalg.norm(np.diff(velocities, axis=0), axis=1).max() * RATE > limits.acceleration
    ):
        return "acceleration"
    if points[:, 2].min() < limits.min_altitude or points[:, 2].max() > limits.max_altitude:
        return "altitude"

    end = max(one.start + len(one.controls) for one in (plan, *others))
    steps = np.arange(plan.start * SAMPLES, end * SAMPLES) / SAMPLES
    path, bend = plan.at(steps), limits.acceleration / (RATE * SAMPLES) ** 2
    own = path[: len(points) * SAMPLES]
    if (
        _least(own, obstacles.distances(own, limits.clearance + bend + limits.speed / RATE))
        < limits.clearance + bend
    ):
        return "clearance"
    for other in _near(plan, others, end - plan.start, limits):
        apart = path - other.at(steps)
        if _least(apart, np.linalg.norm(apart, axis=1)) < limits.separation + bend:
            return "separation"

    # A subject can walk up to a drone. Then a plan is good enough if it is no worse than the last.
    soon = plan.start + np.arange(1.0, len(subject))
    new, old = (np.linalg.norm(one.at(soon) - subject[1:], axis=1).min() for one in (plan, last))
    return "standoff" if new < min(limits.standoff, old) else None


def require_safe_starts(starts: Array, subject: Array, obstacles: Obstacles, limits: Limits) -> None:
    """Refuse `(drones, 3)` positions at which a hover would break a limit."""
    for drone, start in enumerate(starts):
        others = [Plan.hover(other) for other in starts[:drone]]
        broken = fault(
            Plan.hover(start), Plan.hover(start), others, np.tile(subject, (2, 1)), obstacles, limits
        )
        if np.linalg.norm(start - subject) < limits.standoff:
            broken = "standoff"
        if (inside := obstacles.contains(start)) or broken:
            cause = "inside an obstacle" if inside else f"against the limit of {broken}"
            raise InputError(f"drone {drone} starts {cause}, at {start.round(3).tolist()}")


def _near(plan: Plan, others: Sequence[Plan], count: int, limits: Limits) -> list[Plan]:
    """Those that may come too close: a B-spline stays within half a stride of a control point."""
    windows = np.array([one.window(plan.start, count) for one in (plan, *others)])
    gaps = np.linalg.norm(windows[1:] - windows[0], axis=-1).min(axis=1)
    return [
        others[index] for index in np.flatnonzero(gaps < limits.separation + limits.speed / RATE).tolist()
    ]


def _least(path: Array, distances: Array) -> float:
    """The least that a distance can be along a polyline, given its value at the corners."""
    return float((distances[1:] + distances[:-1] - np.linalg.norm(np.diff(path, axis=0), axis=1)).min() / 2)
