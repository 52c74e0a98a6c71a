"""The `locate` pipeline, `zoo.locate`: triangulates a subject from files, and writes the result files."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from zoo.config import build, compose, resolved
from zoo.errors import InputError
from zoo.flight.cameras import Camera
from zoo.flight.locating.locator import Trajectory
from zoo.flight.locating.observations import read_observations
from zoo.flight.locating.rig import read_cameras
from zoo.io.result_folder import Output
from zoo.io.series import columns, write_table
from zoo.validation import check_bool, check_overrides, check_path

FILES = ("positions.csv", "skipped.csv", "positions.png")


def locate(
    cameras: str | Path, observations: str | Path, out: str | Path, *overrides: str, overwrite: bool = False
) -> Trajectory:
    """Triangulate one subject's 3D trajectory from several calibrated cameras.

    Args:
        cameras: A JSON file with each camera's intrinsics, and its fixed pose or pose log.
        observations: A table of `time,camera,u,v`, or a folder with a `follow` result for each camera.
        out: The folder for `positions.csv`, `skipped.csv`, `positions.png` and `run.json`.
        overrides: Hydra overrides of `conf/locate.yaml`, such as `"fusion=median"`.
        overwrite: Whether to replace an earlier run's results in `out`.

    Returns:
        The timestamps, and for each its status, position and covariance, in seconds and metres.

    Raises:
        InputError: If an argument, a setting or a file is invalid, or no position can be triangulated.
    """
    cameras, observations = check_path("cameras", cameras), check_path("observations", observations)
    out, overwrite = check_path("out", out), check_bool("overwrite", overwrite)
    check_overrides(overrides)
    output = Output(out, "locate", FILES, overwrite, [cameras, observations])
    output.check()
    config = compose("locate", overrides)
    locator, rig = build(config.locator), read_cameras(cameras)
    trajectory: Trajectory = locator(rig, read_observations(observations, rig))
    fixes, found = trajectory.fixes, trajectory.fixes.located
    if not found.any():
        raise InputError(
            f"{observations}: gives no position; {summary(trajectory)}; check the clocks and locator.max_gap"
        )
    times, covariances = trajectory.times[found], fixes.covariances[found]
    table = {"time": times} | columns("xyz", fixes.points[found])
    table |= {"sigma": np.sqrt(covariances.trace(axis1=1, axis2=2)), "views": fixes.used[found].sum(axis=1)}
    table |= columns(("xx", "xy", "xz", "yy", "yz", "zz"), covariances[:, *np.triu_indices(3)], "cov_")
    if trajectory.predictions is not None:
        table |= columns("xyz", trajectory.predictions[found], "ahead_")
    with output.open(settings=resolved(config)) as paths:
        write_table(paths["positions.csv"], table, digits=8)
        write_table(
            paths["skipped.csv"], {"time": trajectory.times[~found], "outcome": fixes.outcomes[~found]}
        )
        _plot(table, rig, paths["positions.png"])
    return trajectory


def summary(trajectory: Trajectory) -> str:
    """How many timestamps had each outcome, and how many observations were rejected."""
    outcomes, located = trajectory.fixes.outcomes, trajectory.fixes.located
    parts = [
        f"located {located.sum()} of {len(located)} timestamps" if len(located) else "no usable observation"
    ]
    if skipped := Counter(outcomes[~located].tolist()).most_common():
        parts.append("skipped: " + ", ".join(f"{count} ({outcome})" for outcome, count in skipped))
    if rejected := [f"{count} from {name}" for name, count in trajectory.ignored.items() if count]:
        parts.append(
            "observations rejected as outliers, or for lack of a pose or ray: " + ", ".join(rejected)
        )
    return "; ".join(parts)


def _plot(table: dict[str, np.ndarray], rig: dict[str, Camera], path: Path) -> None:
    figure = Figure((12, 6), layout="constrained")
    axes = figure.subplot_mosaic([["map", "z"], ["map", "sigma"], ["map", "views"]])
    seconds = table["time"] - table["time"][0]
    dots = axes["map"].scatter(table["x"], table["y"], 3, seconds)
    figure.colorbar(dots, label="Time (s)")
    for name, camera in rig.items():
        axes["map"].plot(*camera.poses.positions[:, :2].T, "k", lw=0.6, marker="^", markevery=[0])
        axes["map"].annotate(f" {name[:40]}", tuple(camera.poses.positions[0, :2]), parse_math=False)
    axes["map"].set(xlabel="x (m)", ylabel="y (m)")
    axes["map"].set_aspect("equal", "datalim")
    for name, label in (("z", "z (m)"), ("sigma", "Uncertainty (m)"), ("views", "Views")):
        axes[name].plot(seconds, table[name], ".", ms=2)
        axes[name].set(ylabel=label)
        axes[name].grid(alpha=0.3)
    axes["views"].set(xlabel="Time (s)")
    axes["views"].locator_params("y", integer=True)
    figure.savefig(path, dpi=120)
