"""Success and precision plots."""

from pathlib import Path

from matplotlib.figure import Figure

from zoo.evaluation.sot import SotReport
from zoo.metrics.sot import DISTANCES, OVERLAPS

_KINDS = {
    "success": (OVERLAPS, "IoU threshold", "auc", "AUC"),
    "precision": (DISTANCES, "Centre distance threshold (px)", "precision", "precision at 20 px"),
}


def plot_curves(report: SotReport, kind: str, path: Path) -> None:
    """The `success` or `precision` curve of all sequences, over those of each attribute."""
    thresholds, caption, score, score_name = _KINDS[kind]
    figure = Figure((8.5 if report.attributes else 6, 4.5), layout="constrained")
    axes = figure.subplots()
    ranked = sorted(report.attributes.items(), key=lambda item: -item[1].scores()[score])
    for index, (name, curves) in enumerate([("all", report.total), *ranked]):
        style = (
            {"color": "black", "lw": 2.5, "zorder": 3}
            if index == 0
            else {"lw": 1, "ls": "--" if index > 10 else "-"}
        )
        axes.plot(
            thresholds, getattr(curves, kind), label=f"{curves.scores()[score]:.3f} {name[:40]}", **style
        )
    axes.set(xlabel=caption, ylabel=kind.capitalize(), xlim=(0, thresholds[-1]), ylim=(0, 1.02))
    axes.set_title(f"{len(report.sequences)} sequences, {report.protocol} protocol")
    axes.grid(alpha=0.3)
    legend = figure.legend(title=score_name, loc="outside right upper", fontsize="small")
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.savefig(path, dpi=120)
