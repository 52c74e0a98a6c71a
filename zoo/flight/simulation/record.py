"""A finished flight, resampled at the route's timestamps, and its metrics."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from zoo.flight.cameras import interpolate
from zoo.flight.limits import RATE
from zoo.flight.simulation import safety
from zoo.flight.simulation.loop import Simulation, SimulationStep
from zoo.structures.boxes import Array

DIGITS = 8
"""The decimals of `drones.csv`: enough to recover accelerations from a 1 kHz log."""


@dataclass(frozen=True)
class FlightRecord:
    """Arrays have a row for each of the route's times."""

    log: safety.FlightLog
    estimates: Array
    stds: Array
    rays: NDArray[np.int64]
    outcomes: list[str]
    boxes: Array
    """`(times, drones, 4)` from a tracker, and `NaN` elsewhere."""
    seen: NDArray[np.bool_]
    """`(times, drones)`: visibility of the subject, by the independent check in `safety`."""
    report: dict[str, Any]

    @classmethod
    def of(cls, simulation: Simulation, snapshots: Iterable[SimulationStep]) -> Self:
        """Collect every step of `simulation`, and evaluate the flight."""
        route, drones = simulation.route, len(simulation.drones)
        steps = ((route.times - route.times[0]) * RATE).round(5)
        positions = np.zeros((len(steps), drones, 3))
        angles, estimates, boxes, seconds, planned = [], [], [], [], Counter[str]()
        for snapshot in snapshots:
            rows = slice(*steps.searchsorted([snapshot.step, snapshot.step + 1]))
            positions[rows] = np.stack([plan.at(steps[rows]) for plan in snapshot.plans], axis=1)
            angles.append(snapshot.angles.ravel())
            boxes.append([[np.nan] * 4 if not s or s.box is None else s.box for s in snapshot.observations])
            estimates += [snapshot.estimate] if snapshot.estimate else []
            seconds.append(snapshot.cpu_seconds)
            outcomes = snapshot.cycle.outcomes if snapshot.cycle else {}
            planned.update(outcomes.get(drone, "out of touch") for drone in range(drones))

        def resampled(values: list[Array]) -> Array:
            return interpolate(np.arange(len(values), dtype=float), np.array(values), steps)

        nearest = steps.round().astype(int)
        resampled_angles = resampled(angles).reshape(-1, drones, 2)
        log = safety.FlightLog(
            route.times, positions.round(DIGITS), resampled_angles.round(DIGITS), route.points
        )
        points = resampled([one.point for one in estimates])
        step_boxes = np.array(boxes, dtype=float)[nearest]
        stds, rays, statuses = zip(*((e.std, e.views, e.outcome) for e in estimates), strict=True)
        triangles, limits = simulation.obstacles.triangles, asdict(simulation.limits)
        seen = safety.views(log, triangles, simulation.camera, limits["sight"])
        seen &= nearest[:, None] < simulation.last_steps
        if simulation.rendered:
            inside = safety.pixels(log, simulation.camera) - step_boxes[..., :2]
            seen &= ((inside >= 0) & (inside <= step_boxes[..., 2:])).all(axis=-1)
        checks, views = safety.check_limits(log, triangles, limits), seen.sum(axis=1)
        errors = np.linalg.norm(points - route.points, axis=1)
        # The first cycle loads or compiles the kernels.
        cycles = 1000 * np.array(seconds[1:])
        report = {
            "drones": drones,
            "seed": simulation.seed,
            "steps": len(steps),
            "breaches": sum(check["breaches"] for check in checks.values()),
            "lost": float(np.mean(views == 0)),
            "two_views": float(np.mean(views >= 2)),
            "mean_error": float(errors[views >= 2].mean()) if (views >= 2).any() else None,
            "mean_error_overall": float(errors.mean()),
            "safety": checks,
            "sights": dict(Counter(statuses)),
            "plans": dict(planned),
            "cycle_ms": {"median": np.median(cycles), "p99": np.percentile(cycles, 99), "max": cycles.max()},
        }
        step_statuses = [statuses[step] for step in nearest]
        return cls(
            log,
            points,
            np.array(stds)[nearest],
            np.array(rays)[nearest],
            step_statuses,
            step_boxes,
            seen,
            report,
        )
