"""Several trackers in one figure, ranked by their scores, as tracking papers print them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.evaluation.comparison import ScoreTable
from zoo.evaluation.mot import MotReport
from zoo.evaluation.sot import SotReport
from zoo.evaluation.table_formats import one_line
from zoo.metrics.mot import ALPHAS
from zoo.metrics.sot import DISTANCES, OVERLAPS
from zoo.structures.boxes import Array

_MAX_NAME = 60
_DASHES, _MARKERS = ("-", "--", "-.", ":"), "osD^v<>PX*h"


def plot_sot(table: ScoreTable[SotReport], paths: Iterable[Path]) -> None:
    """The success plot beside the precision plot."""
    figure, (left, right) = _figure(table)
    totals = {name: report.total for name, report in table.reports.items()}
    _curves(left, table, "auc", "AUC", OVERLAPS, {name: one.success for name, one in totals.items()})
    left.set(title="Success plot", xlabel="IoU threshold", ylabel="Success rate")
    precisions = {name: one.precision for name, one in totals.items()}
    _curves(right, table, "precision", "Precision at 20 px", DISTANCES.astype(float), precisions)
    right.set(title="Precision plot", xlabel="Centre distance threshold (px)", ylabel="Precision")
    _save(figure, paths)


def plot_mot(table: ScoreTable[MotReport], paths: Iterable[Path]) -> None:
    """HOTA against the IoU threshold, beside AssA against DetA."""
    figure, (left, right) = _figure(table)
    curves = {name: report.total.curves()["hota"] for name, report in table.reports.items()}
    _curves(left, table, "hota", "HOTA", ALPHAS, curves, marked=True)
    left.set(title="HOTA", xlabel="IoU threshold", ylabel="HOTA", xlim=(0, 1))
    for index, row in enumerate(table.rows.values()):
        deta, assa, colour = row["deta"], row["assa"], f"C{index % 10}"
        right.plot(deta.value, assa.value, _MARKERS[index % len(_MARKERS)], color=colour, ms=8, zorder=3)
        if deta.interval and assa.interval:
            right.plot(deta.interval, [assa.value] * 2, [deta.value] * 2, assa.interval, color=colour, lw=1)
    right.margins(0.2)
    x, y = (np.linspace(max(low, 0), min(high, 1)) for low, high in (right.get_xlim(), right.get_ylim()))
    lines = right.contour(x, y, np.sqrt(np.outer(y, x)), 5, colors="0.7", linewidths=0.7)
    right.clabel(lines, fontsize="x-small")
    right.set(title="Association against detection", xlabel="DetA (grey: √(DetA · AssA))", ylabel="AssA")
    _save(figure, paths)


def _figure(table: ScoreTable[Any]) -> tuple[Figure, Any]:
    figure = Figure((11, 4.8 + 0.19 * len(table.rows)), layout="constrained")
    figure.suptitle(table.title)
    return figure, figure.subplots(1, 2)


def _curves(
    axes: Axes,
    table: ScoreTable[Any],
    key: str,
    score_name: str,
    thresholds: Array,
    curves: Mapping[str, Array],
    marked: bool = False,
) -> None:
    """A tracker has the same line in every panel, whatever its rank there."""
    entries = []
    for index, (name, curve) in enumerate(curves.items()):
        score, marker = table.rows[name][key], _MARKERS[index % len(_MARKERS)] if marked else None
        dashes = _DASHES[(index + index // 20) % len(_DASHES)]
        (line,) = axes.plot(thresholds, curve, color=f"C{index % 10}", ls=dashes, lw=2, marker=marker, ms=4)
        interval = " [{:.3f}, {:.3f}]".format(*score.interval) if score.interval else ""
        shown = one_line(name if len(name) <= _MAX_NAME else f"…{name[1 - _MAX_NAME :]}")
        entries.append((score.value, line, f"{score.value:.3f}{interval}  {shown}"))
    _, lines, labels = zip(*sorted(entries, key=lambda entry: -entry[0]), strict=True)
    # Below the axes, where no number of trackers hides a curve.
    legend = axes.legend(
        lines,
        labels,
        title=score_name,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.15),
        fontsize="small",
        handlelength=3,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set(xlim=(0, thresholds[-1]), ylim=(0, 1.02))
    axes.grid(alpha=0.3)


def _save(figure: Figure, paths: Iterable[Path]) -> None:
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
        for path in paths:
            figure.savefig(path, dpi=120)
