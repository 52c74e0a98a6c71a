"""The safety check that a plan must pass before it is sent. It uses the exact map, not the cost."""

from collections.abc import Sequence

import numpy as np

from zoo.errors import InputError
from zoo.flight.limits import RATE, Limits
from zoo.flight.obstacles import Obstacles
from zoo.flight.planning.plan import FlightPlan
from zoo.structures.boxes import Array

SAMPLES = 4
"""Samples per period. Each distance is reduced by the most that it could fall between two samples."""


def find_violation(
    plan: FlightPlan,
    last: FlightPlan,
    others: Sequence[FlightPlan],
    subject: Array,
    obstacles: Obstacles,
    limits: Limits,
) -> str | None:
    """The name of the first limit that `plan` violates, or None.

    `last` is the plan that it branches from, `others` all that other drones may be flying, and `subject`
    the `(n, 3)` positions that are expected at each step from the plan's start.
    """
    points = plan.controls
    if not np.isfinite(points).all() or not np.array_equal(points[:2], last.window(plan.start, 2)):
        return "continuity"
    # A B-spline and its derivatives stay within the convex hull of their control points.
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
    path, chord_error = plan.at(steps), limits.acceleration / (RATE * SAMPLES) ** 2
    own = path[: len(points) * SAMPLES]
    if (
        _lower_bound(own, obstacles.distances(own, limits.clearance + chord_error + limits.speed / RATE))
        < limits.clearance + chord_error
    ):
        return "clearance"
    for other in _near(plan, others, end - plan.start, limits):
        offsets = path - other.at(steps)
        if _lower_bound(offsets, np.linalg.norm(offsets, axis=1)) < limits.separation + chord_error:
            return "separation"

    # The subject can approach a drone. A plan then passes if it keeps as far away as the last one.
    future_steps = plan.start + np.arange(1.0, len(subject))
    new, old = (np.linalg.norm(one.at(future_steps) - subject[1:], axis=1).min() for one in (plan, last))
    return "standoff" if new < min(limits.standoff, old) else None


def require_safe_starts(starts: Array, subject: Array, obstacles: Obstacles, limits: Limits) -> None:
    """Raise an `InputError` if hovering at any of the `(drones, 3)` positions would violate a limit."""
    for drone, start in enumerate(starts):
        others = [FlightPlan.hover(other) for other in starts[:drone]]
        violation = find_violation(
            FlightPlan.hover(start),
            FlightPlan.hover(start),
            others,
            np.tile(subject, (2, 1)),
            obstacles,
            limits,
        )
        if np.linalg.norm(start - subject) < limits.standoff:
            violation = "standoff"
        if (inside := obstacles.contains(start)) or violation:
            cause = "inside an obstacle" if inside else f"against the limit of {violation}"
            raise InputError(f"drone {drone} starts {cause}, at {start.round(3).tolist()}")


def _near(plan: FlightPlan, others: Sequence[FlightPlan], count: int, limits: Limits) -> list[FlightPlan]:
    """The plans that may come too close. A B-spline stays within half a step of a control point."""
    windows = np.array([one.window(plan.start, count) for one in (plan, *others)])
    gaps = np.linalg.norm(windows[1:] - windows[0], axis=-1).min(axis=1)
    return [
        others[index] for index in np.flatnonzero(gaps < limits.separation + limits.speed / RATE).tolist()
    ]


def _lower_bound(path: Array, distances: Array) -> float:
    """A lower bound on a distance along a polyline, given its values at the vertices."""
    return float((distances[1:] + distances[:-1] - np.linalg.norm(np.diff(path, axis=0), axis=1)).min() / 2)
