"""A finished flight at the route's own times, and its scores."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from zoo.flight.cameras import interpolate
from zoo.flight.limits import RATE
from zoo.flight.simulation import safety
from zoo.flight.simulation.loop import Moment, Simulation
from zoo.structures.boxes import Array

DIGITS = 8
"""The decimals of `drones.csv`. Accelerations at 1 kHz can still be told from them."""


@dataclass(frozen=True)
class Record:
    """Arrays have a row for each of the route's times."""

    log: safety.Log
    estimates: Array
    spreads: Array
    rays: NDArray[np.int64]
    outcomes: list[str]
    boxes: Array
    """`(times, drones, 4)` from a tracker, and `NaN` elsewhere."""
    seen: NDArray[np.bool_]
    """`(times, drones)`, as judged."""
    report: dict[str, Any]

    @classmethod
    def of(cls, simulation: Simulation, moments: Iterable[Moment]) -> Self:
        """Take in every moment of `simulation`, and judge the flight."""
        route, drones = simulation.route, len(simulation.drones)
        steps = ((route.times - route.times[0]) * RATE).round(5)
        positions = np.zeros((len(steps), drones, 3))
        angles, estimates, boxes, seconds, planned = [], [], [], [], Counter[str]()
        for moment in moments:
            rows = slice(*steps.searchsorted([moment.step, moment.step + 1]))
            positions[rows] = np.stack([plan.at(steps[rows]) for plan in moment.plans], axis=1)
            angles.append(moment.angles.ravel())
            boxes.append([[np.nan] * 4 if not s or s.box is None else s.box for s in moment.sightings])
            estimates += [moment.estimate] if moment.estimate else []
            seconds.append(moment.cpu_seconds)
            outcomes = moment.cycle.outcomes if moment.cycle else {}
            planned.update(outcomes.get(drone, "out of touch") for drone in range(drones))

        def resampled(values: list[Array]) -> Array:
            return interpolate(np.arange(len(values), dtype=float), np.array(values), steps)

        nearest = steps.round().astype(int)
        turns = resampled(angles).reshape(-1, drones, 2)
        log = safety.Log(route.times, positions.round(DIGITS), turns.round(DIGITS), route.points)
        points, shown = resampled([one.point for one in estimates]), np.array(boxes, dtype=float)[nearest]
        spreads, rays, sights = zip(*((e.spread, e.views, e.outcome) for e in estimates), strict=True)
        triangles, limits = simulation.obstacles.triangles, asdict(simulation.limits)
        seen = safety.views(log, triangles, simulation.camera, limits["sight"])
        seen &= nearest[:, None] < simulation.last_steps
        if simulation.rendered:
            inside = safety.pixels(log, simulation.camera) - shown[..., :2]
            seen &= ((inside >= 0) & (inside <= shown[..., 2:])).all(axis=-1)
        checks, views = safety.safety(log, triangles, limits), seen.sum(axis=1)
        errors = np.linalg.norm(points - route.points, axis=1)
        # The first cycle loads or compiles the kernels.
        cycles = 1000 * np.array(seconds[1:])
        report = {
            "drones": drones,
            "seed": simulation.seed,
            "steps": len(steps),
            "breaches": sum(verdict["breaches"] for verdict in checks.values()),
            "lost": float(np.mean(views == 0)),
            "two_views": float(np.mean(views >= 2)),
            "mean_error": float(errors[views >= 2].mean()) if (views >= 2).any() else None,
            "mean_error_overall": float(errors.mean()),
            "safety": checks,
            "sights": dict(Counter(sights)),
            "plans": dict(planned),
            "cycle_ms": {"median": np.median(cycles), "p99": np.percentile(cycles, 99), "max": cycles.max()},
        }
        named = [sights[step] for step in nearest]
        return cls(
            log, points, np.array(spreads)[nearest], np.array(rays)[nearest], named, shown, seen, report
        )
