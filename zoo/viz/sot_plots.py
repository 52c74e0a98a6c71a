"""Success, precision and reliability plots."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from zoo.evaluation.sot import SotReport
from zoo.metrics.sot import DISTANCES, OVERLAPS
from zoo.metrics.trust import BINS, WRONG_IOU, Trust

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
    axes.set_title(_title(report))
    axes.grid(alpha=0.3)
    legend = figure.legend(title=score_name, loc="outside right upper", fontsize="small")
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.savefig(path, dpi=120)


def plot_reliability(report: SotReport, path: Path) -> None:
    """How often the frames that say `tracking` are on the subject, by confidence; and how many there are."""
    trust = Trust.total(list(report.trust.values()))
    used = trust.frames > 0
    figure = Figure((5, 6), layout="constrained")
    axes, counts = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    axes.plot([0, 1], [0, 1], color="grey", ls="--", lw=1, label="calibrated")
    confidence, accuracy = (total[used] / trust.frames[used] for total in (trust.confidence, trust.right))
    error = trust.scores()["calibration_error"]
    axes.plot(confidence, accuracy, "o-", color="black", clip_on=False, label=f"results, ECE {error:.3f}")
    axes.set(ylabel=f"On the subject (IoU ≥ {WRONG_IOU})", xlim=(0, 1), ylim=(0, 1.02), title=_title(report))
    axes.legend(loc="lower right")
    axes.grid(alpha=0.3)
    counts.bar(np.arange(BINS) / BINS, trust.frames, 0.95 / BINS, align="edge", color="grey", log=True)
    counts.set(xlabel="Confidence", ylabel="Frames", ylim=(0.5, None))
    figure.savefig(path, dpi=120)


def _title(report: SotReport) -> str:
    count = len(report.sequences)
    return f"{count} sequence{'s' * (count != 1)}, {report.protocol} protocol"
