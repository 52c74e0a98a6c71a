"""Plots of multi-object scores."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from zoo.evaluation.mot import MotReport
from zoo.metrics.mot import ALPHAS

_CURVES = {"hota": "HOTA", "deta": "DetA", "assa": "AssA", "loca": "LocA"}
_BARS = ("hota", "mota", "idf1")
_MAX_SEQUENCES = 60


def plot_hota(report: MotReport, path: Path) -> None:
    """The total's HOTA and its parts, against the IoU that a match needs."""
    figure = Figure((6, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, curve in report.total.curves().items():
        axes.plot(ALPHAS, curve, label=f"{_CURVES[name]} {curve.mean():.3f}")
    axes.set(xlabel="IoU threshold", ylabel="Score", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(path, dpi=120)


def plot_sequences(report: MotReport, path: Path) -> None:
    """HOTA, MOTA and IDF1 of each sequence, or of the worst among many."""
    ranked = sorted(
        ((name, c.scores()) for name, c in report.sequences.items()), key=lambda item: item[1]["hota"]
    )
    shown = ranked[:_MAX_SEQUENCES]
    figure = Figure((7, 1.4 + 0.4 * len(shown)), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(shown))
    for offset, name in zip((0.27, 0, -0.27), _BARS, strict=True):
        axes.barh(places + offset, [scores[name] for _, scores in shown], 0.27, label=name.upper())
    axes.set_yticks(
        places, [name if len(name) <= 40 else f"…{name[-39:]}" for name, _ in shown], parse_math=False
    )
    axes.set_xlabel(
        "Score" if shown == ranked else f"Score, for the worst {len(shown)} of {len(ranked)} sequences"
    )
    axes.set_xlim(max(axes.get_xlim()[0], -1), 1)
    axes.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(_BARS))
    figure.savefig(path, dpi=120)
