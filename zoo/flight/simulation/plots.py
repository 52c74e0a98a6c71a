"""Plots of a simulated flight: the paths from above, and a timeline."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from zoo.flight.obstacles import GROUND
from zoo.flight.simulation.record import FlightRecord
from zoo.structures.boxes import Array


def colour(drone: int) -> tuple[int, int, int]:
    """A drone's colour, in plots and in the video."""
    red, green, blue, _ = map(int, colormaps["tab10"](drone % 10, bytes=True))
    return red, green, blue


def top_view(triangles: Array, ceiling: float) -> tuple[Array, Array]:
    """`(n, 3, 2)` outlines of what stands above the ground, lowest first, and their heights from 0 to 1."""
    tops = triangles[..., 2].max(axis=1)
    order = np.argsort(tops)[np.count_nonzero(tops <= GROUND) :]
    return triangles[order, :, :2], np.minimum(tops[order] / ceiling, 1)


def plot_paths(record: FlightRecord, triangles: Array, path: Path) -> None:
    """The flight from above."""
    figure = Figure((8, 8), layout="constrained")
    axes, log = figure.subplots(), record.log
    shapes, shades = top_view(triangles, record.report["safety"]["max_altitude"]["limit"])
    greys = np.repeat(0.9 - 0.35 * shades[:, None], 3, axis=1)
    axes.add_collection(PolyCollection(list(shapes), color=greys, lw=0.3), autolim=False)
    for drone, positions in enumerate(log.positions.swapaxes(0, 1)):
        axes.plot(*positions[:, :2].T, lw=1, marker="o", markevery=[0], label=f"drone {drone}")
    axes.plot(*log.subject[:, :2].T, "k", lw=2, marker="o", markevery=[0], label="subject")
    axes.plot(*log.subject[~record.seen.any(axis=1), :2].T, "rx", label="lost")
    axes.set(xlabel="x (m)", ylabel="y (m)", title="Simulated flight; darker obstacles are higher")
    axes.set_aspect("equal", "datalim")
    figure.legend(loc="outside lower center", ncols=6)
    figure.savefig(path, dpi=120)


def plot_timeline(record: FlightRecord, path: Path) -> None:
    """Views, error, range and altitude over time."""
    figure = Figure((9, 8), layout="constrained")
    (views, error, ranges, heights), log = figure.subplots(4, sharex=True), record.log
    seconds = log.times - log.times[0]
    views.step(seconds, record.seen.sum(axis=1), "k", where="mid")
    views.set(ylabel="Views", ylim=(-0.2, record.seen.shape[1] + 0.2))
    views.locator_params("y", integer=True)
    error.semilogy(seconds, np.linalg.norm(record.estimates - log.subject, axis=1).clip(1e-3), "k", lw=1)
    error.set(ylabel="Position error (m)")
    ranges.plot(seconds, np.linalg.norm(log.positions - log.subject[:, None], axis=-1), lw=1)
    ranges.set(ylabel="To the subject (m)", ylim=(0, None))
    heights.plot(seconds, log.positions[..., 2], lw=1)
    heights.set(ylabel="Altitude (m)", xlabel="Time (s)", ylim=(0, None))
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=120)
