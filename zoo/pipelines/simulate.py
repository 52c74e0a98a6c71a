"""Flying from files to files: what `zoo.simulate` is."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from zoo.config import compose, resolved
from zoo.flight.limits import RATE
from zoo.flight.obstacles import Obstacles
from zoo.flight.simulation.inputs import read_obstacles, read_route
from zoo.flight.simulation.loop import Simulation
from zoo.flight.simulation.plots import plot_paths, plot_timeline
from zoo.flight.simulation.record import DIGITS, Record
from zoo.flight.simulation.video import filmed
from zoo.io.result_folder import Output, ResultFiles
from zoo.io.series import columns, write_table
from zoo.progress import progress
from zoo.video.encoding import VideoWriter

if TYPE_CHECKING:
    from zoo.tracking.single.base import Follower

FILES = ("drones.csv", "target.csv", "boxes.csv", "report.json", "paths.png", "timeline.png", "video.mp4")


def simulate(
    scene: str | Path | None,
    route: str | Path,
    out: str | Path,
    *overrides: str,
    drones: int = 3,
    seed: int = 0,
    follower: "Callable[[], Follower] | None" = None,
    video: bool = True,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Fly, write `FILES` into `out`, and return the report. Without a `scene` the ground is open.

    `follower` makes a tracker, such as `zoo.follower`. With it, each drone tracks in its own rendered view.
    """
    inputs = [Path(path) for path in (scene, route) if path is not None]
    unused = {"video.mp4": not video, "boxes.csv": follower is None}
    names = [name for name in FILES if not unused.get(name)]
    output = Output(Path(out), "simulate", names, overwrite, inputs, keep_partial=True)
    output.check()
    config, way = compose("simulate", overrides), read_route(Path(route))
    obstacles = Obstacles([]) if scene is None else read_obstacles(Path(scene))
    simulation = Simulation(obstacles, way, drones, seed, config, follower)
    settings = resolved(config)
    with output.open(settings=settings, drones=drones, seed=seed) as paths, ExitStack() as files:
        moments = iter(simulation)
        if video:
            moments = filmed(simulation, files.enter_context(VideoWriter(paths["video.mp4"], RATE)))
        record = Record.of(simulation, progress(moments, "Flying", len(simulation.subject)))
        _write_tables(record, paths, simulation.rendered)
        report = record.report | {"settings": settings}
        paths["report.json"].write_text(json.dumps(report, indent=2) + "\n", "utf-8")
        plot_paths(record, obstacles.triangles, paths["paths.png"])
        plot_timeline(record, paths["timeline.png"])
    return report


def _write_tables(record: Record, paths: ResultFiles, rendered: bool) -> None:
    log = record.log
    rows, drones = np.indices(log.positions.shape[:2]).reshape(2, -1)
    # As text, so that each is the route's own time to the last digit.
    times = np.array([repr(time) for time in log.times.tolist()])
    keys = {"time": times[rows], "drone": drones}
    poses = columns(("x", "y", "z", "yaw", "pitch"), np.concatenate([log.positions, log.angles], axis=-1))
    write_table(paths["drones.csv"], keys | poses, DIGITS)
    quality = {"sigma": record.spreads, "views": record.rays, "outcome": record.outcomes}
    write_table(paths["target.csv"], {"time": times} | columns("xyz", record.estimates) | quality)
    if rendered:
        write_table(paths["boxes.csv"], keys | columns("xywh", record.boxes), 2)
