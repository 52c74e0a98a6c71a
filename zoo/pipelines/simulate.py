"""The `simulate` pipeline, `zoo.simulate`: runs a multi-drone flight, and writes the result files."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from zoo.config import compose, resolved
from zoo.errors import InputError
from zoo.flight.limits import RATE
from zoo.flight.obstacles import Obstacles
from zoo.flight.simulation.inputs import read_obstacles, read_route
from zoo.flight.simulation.loop import Simulation
from zoo.flight.simulation.plots import plot_paths, plot_timeline
from zoo.flight.simulation.record import DIGITS, FlightRecord
from zoo.flight.simulation.video import write_video_frames
from zoo.io.result_folder import Output, ResultFiles
from zoo.io.series import columns, write_table
from zoo.progress import progress
from zoo.validation import check_bool, check_overrides, check_path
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
    """Simulate drones that keep a moving subject in view, and write the flight's logs and plots.

    Args:
        scene: The obstacles, as an `.obj`, `.ply` or `.stl` mesh or an `.npz` occupancy grid, in metres with
            z up. None is open ground.
        route: The subject's route, as a table of `time,x,y,z`.
        out: The folder for `FILES` and `run.json`.
        overrides: Hydra overrides of `conf/simulate.yaml`, such as `"link.delay=0.3"`.
        drones: The number of drones, from 1 to 32.
        seed: The random seed. The same seed gives the same flight on the same machine.
        follower: A function that builds a follower, such as `zoo.follower`. With it, each drone tracks the
            subject in its own rendered view; without it, each measures the true pixel with noise.
        video: Whether to write `video.mp4`.
        overwrite: Whether to replace an earlier run's results in `out`.

    Returns:
        The contents of `report.json`: visibility, position error, safety checks and settings.

    Raises:
        InputError: If an argument, a setting or a file is invalid.
    """
    scene = None if scene is None else check_path("scene", scene)
    route, out = check_path("route", route), check_path("out", out)
    video, overwrite = check_bool("video", video), check_bool("overwrite", overwrite)
    check_overrides(overrides)
    if follower is not None and not callable(follower):
        kind = type(follower).__name__
        raise InputError(f"follower must be a function that builds one, such as zoo.follower, not {kind}")
    inputs = [path for path in (scene, route) if path is not None]
    unused = {"video.mp4": not video, "boxes.csv": follower is None}
    names = [name for name in FILES if not unused.get(name)]
    output = Output(out, "simulate", names, overwrite, inputs, keep_partial=True)
    output.check()
    config, subject_route = compose("simulate", overrides), read_route(route)
    obstacles = Obstacles([]) if scene is None else read_obstacles(scene)
    simulation = Simulation(obstacles, subject_route, drones, seed, config, follower)
    settings = resolved(config)
    with (
        output.open(settings=settings, drones=len(simulation.drones), seed=simulation.seed) as paths,
        ExitStack() as files,
    ):
        snapshots = iter(simulation)
        if video:
            snapshots = write_video_frames(
                simulation, files.enter_context(VideoWriter(paths["video.mp4"], RATE))
            )
        record = FlightRecord.of(simulation, progress(snapshots, "Flying", len(simulation.subject)))
        _write_tables(record, paths, simulation.rendered)
        report = record.report | {"settings": settings}
        paths["report.json"].write_text(json.dumps(report, indent=2) + "\n", "utf-8")
        plot_paths(record, obstacles.triangles, paths["paths.png"])
        plot_timeline(record, paths["timeline.png"])
    return report


def _write_tables(record: FlightRecord, paths: ResultFiles, rendered: bool) -> None:
    log = record.log
    rows, drones = np.indices(log.positions.shape[:2]).reshape(2, -1)
    # As text, so that each is the route's own time to the last digit.
    times = np.array([repr(time) for time in log.times.tolist()])
    keys = {"time": times[rows], "drone": drones}
    poses = columns(("x", "y", "z", "yaw", "pitch"), np.concatenate([log.positions, log.angles], axis=-1))
    write_table(paths["drones.csv"], keys | poses, DIGITS)
    quality = {"sigma": record.stds, "views": record.rays, "outcome": record.outcomes}
    write_table(paths["target.csv"], {"time": times} | columns("xyz", record.estimates) | quality)
    if rendered:
        write_table(paths["boxes.csv"], keys | columns("xywh", record.boxes), 2)
