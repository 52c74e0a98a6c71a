"""The `locate` pipeline, `zoo.locate`: triangulates a subject from files, and writes the result files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from zoo.config import build, compose, resolved
from zoo.errors import InputError
from zoo.flight.locating.locator import Trajectory
from zoo.flight.locating.observations import read_observations
from zoo.flight.locating.rig import read_cameras
from zoo.flight.locating.views import View
from zoo.geo.drones import find_results, read_drones
from zoo.geo.geodesy import LocalFrame
from zoo.geo.maps.features import Feature, MapContents, path_geometry
from zoo.geo.maps.files import GEOJSON, KML, PAGE
from zoo.geo.maps.geojson import write_geojson
from zoo.geo.maps.kml import write_kml
from zoo.geo.maps.page import write_page
from zoo.io.result_folder import Output, ResultFiles
from zoo.io.series import columns, write_table
from zoo.validation import check_bool, check_overrides, check_path

FILES = ("positions.csv", "skipped.csv", "positions.png")


def locate(
    cameras: str | Path | Sequence[str | Path],
    observations: str | Path | None = None,
    out: str | Path | None = None,
    *overrides: str,
    overwrite: bool = False,
) -> Trajectory:
    """Triangulate one subject's 3D trajectory from several drones or calibrated cameras.

    Args:
        cameras: A JSON file with each camera's intrinsics, and its fixed pose or pose log. Or, for drones
            with telemetry, a list of `follow`'s result folders, or one folder that holds them.
        observations: With a JSON file, a table of `time,camera,u,v`, or a folder with a `follow` result for
            each camera. Otherwise `None`, or one more result folder.
        out: The folder for `positions.csv`, `skipped.csv`, `positions.png`, `run.json` and, with
            telemetry, the map files. Required.
        overrides: Hydra overrides of `conf/locate.yaml`, such as `"fusion=median"`.
        overwrite: Whether to replace an earlier run's results in `out`.

    Returns:
        The timestamps, and for each its status, position and covariance, in seconds and metres. With
        telemetry, also its latitude, longitude and height.

    Raises:
        InputError: If an argument, a setting or a file is invalid, if the cameras' rays do not meet, or if
            no position can be triangulated.
    """
    listed = cameras if isinstance(cameras, list | tuple) and cameras else [cameras]
    inputs = [check_path("cameras", path) for path in listed]
    inputs += [] if observations is None else [check_path("observations", observations)]
    out, overwrite = check_path("out", out), check_bool("overwrite", overwrite)
    check_overrides(overrides)
    with_telemetry = inputs[0].is_dir()
    output = Output(
        out, "locate", (*FILES, GEOJSON, KML, PAGE) if with_telemetry else FILES, overwrite, inputs
    )
    output.check()
    config = compose("locate", overrides)
    locator = build(config.locator)
    with output.open(settings=resolved(config)) as paths:
        drones = read_drones(find_results(inputs)) if with_telemetry else None
        trajectory: Trajectory = locator(drones.views if drones else _read_views(inputs))
        fixes, found = trajectory.fixes, trajectory.fixes.located
        if not found.any():
            raise InputError(
                f"{inputs[-1]}: gives no position; {summary(trajectory)}; "
                "check the clocks and locator.max_gap"
            )
        corrections = trajectory.refinement.corrections
        paths.details["corrections"] = {name: asdict(one) for name, one in corrections.items()}
        table = _local_columns(trajectory)
        if drones:
            geodetic = np.column_stack([drones.frame.to_degrees(fixes.points), fixes.points[:, 2]])
            trajectory = replace(trajectory, geodetic=geodetic)
            table = {"time": table["time"]} | _geodetic_columns(trajectory, geodetic, drones.take_off) | table
            paths.details["origin"] = asdict(drones.frame)
            _write_maps(paths, table, trajectory.refinement.views, drones.frame)
        write_table(paths["positions.csv"], table, digits=8)
        write_table(
            paths["skipped.csv"], {"time": trajectory.times[~found], "outcome": fixes.outcomes[~found]}
        )
        _plot(table, trajectory.refinement.views, paths["positions.png"])
    return trajectory


def _read_views(inputs: list[Path]) -> dict[str, View]:
    rig = read_cameras(inputs[0])
    if len(inputs) != 2:
        raise InputError(f"{inputs[0]}: needs one table or folder of observations after it")
    observations = read_observations(inputs[1], rig)
    return {name: View.of(camera, observations[name]) for name, camera in rig.items()}


def _local_columns(trajectory: Trajectory) -> dict[str, np.ndarray]:
    fixes, found = trajectory.fixes, trajectory.fixes.located
    covariances = fixes.covariances[found]
    table = {"time": trajectory.times[found]} | columns("xyz", fixes.points[found])
    table |= {"sigma": np.sqrt(covariances.trace(axis1=1, axis2=2)), "views": fixes.used[found].sum(axis=1)}
    table |= columns(("xx", "xy", "xz", "yy", "yz", "zz"), covariances[:, *np.triu_indices(3)], "cov_")
    if trajectory.predictions is not None:
        table |= columns("xyz", trajectory.predictions[found], "ahead_")
    return table


def _geodetic_columns(trajectory: Trajectory, geodetic: np.ndarray, take_off: float) -> dict[str, np.ndarray]:
    """The errors are two standard deviations, of the noise and of what is left in clocks and poses."""
    found = trajectory.fixes.located
    variances = trajectory.fixes.covariances[found].diagonal(axis1=1, axis2=2)
    variances = variances + trajectory.refinement.bias_variances(trajectory.times[found])
    return columns(("latitude", "longitude", "height"), geodetic[found]) | {
        "altitude": geodetic[found, 2] + take_off,
        "error": 2 * np.sqrt(variances[:, :2].sum(axis=1)),
        "height_error": 2 * np.sqrt(variances[:, 2]),
    }


def _write_maps(
    paths: ResultFiles, table: dict[str, np.ndarray], views: dict[str, View], frame: LocalFrame
) -> None:
    """The subject's track with its last position, and each drone's flight."""
    last = {name: float(table[name][-1]) for name in ("latitude", "longitude", "height", "error")}
    times = {"first_time": float(table["time"][0]), "last_time": float(table["time"][-1])}
    track = Feature("Subject", path_geometry(frame, np.column_stack([table["x"], table["y"]])), times | last)
    flights = [Feature(name, path_geometry(frame, v.poses.positions[:, :2]), {}) for name, v in views.items()]
    contents = MapContents(", ".join(views), [track], flights)
    write_geojson(paths[GEOJSON], [track])
    write_kml(paths[KML], contents)
    write_page(paths[PAGE], contents)


def summary(trajectory: Trajectory) -> str:
    """How many timestamps had each outcome, how many observations were rejected, and what was corrected."""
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
    corrections = trajectory.refinement.corrections.items()
    if shifted := [f"{name} by {c.time_offset:+.2f} s" for name, c in corrections if c.time_offset]:
        parts.append("clocks corrected: " + ", ".join(shifted))
    if turned := [
        f"{name} by {c.rotation:.1f}°" + (f" and {c.position:.1f} m" if c.position else "")
        for name, c in corrections
        if c.rotation
    ]:
        parts.append("poses corrected: " + ", ".join(turned))
    return "; ".join(parts)


def _plot(table: dict[str, np.ndarray], views: dict[str, View], path: Path) -> None:
    figure = Figure((12, 6), layout="constrained")
    axes = figure.subplot_mosaic([["map", "z"], ["map", "sigma"], ["map", "views"]])
    seconds = table["time"] - table["time"][0]
    dots = axes["map"].scatter(table["x"], table["y"], 3, seconds)
    figure.colorbar(dots, label="Time (s)")
    for name, view in views.items():
        axes["map"].plot(*view.poses.positions[:, :2].T, "k", lw=0.6, marker="^", markevery=[0])
        axes["map"].annotate(f" {name[:40]}", tuple(view.poses.positions[0, :2]), parse_math=False)
    axes["map"].set(xlabel="x (m)", ylabel="y (m)")
    axes["map"].set_aspect("equal", "datalim")
    for name, label in (("z", "z (m)"), ("sigma", "Uncertainty (m)"), ("views", "Views")):
        axes[name].plot(seconds, table[name], ".", ms=2)
        axes[name].set(ylabel=label)
        axes[name].grid(alpha=0.3)
    axes["views"].set(xlabel="Time (s)")
    axes["views"].locator_params("y", integer=True)
    figure.savefig(path, dpi=120)
