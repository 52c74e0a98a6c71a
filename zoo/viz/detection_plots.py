"""Plots of detection scores."""

from pathlib import Path

from matplotlib.figure import Figure

from zoo.evaluation.detection import DetectionReport
from zoo.metrics.detection import RECALLS

_MAX_CLASSES = 9


def plot_precision(report: DetectionReport, path: Path) -> None:
    """Precision against recall at IoU 0.5: pooled, and for each class or the worst among many."""
    classes = (
        sorted(report.by_class.classes.items(), key=lambda item: item[1].ap50) if report.by_class else []
    )
    shown = [("classes pooled", report.total), *classes[:_MAX_CLASSES]]
    figure = Figure((6, 4.5), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(RECALLS, scores.curve)[0] for _, scores in shown]
    # The score comes first, since Matplotlib hides a label that begins with an underscore.
    labels = [f"{scores.ap50:.3f} {name[:40]}" for name, scores in shown]
    title = "AP50" if len(classes) <= _MAX_CLASSES else f"AP50, worst {_MAX_CLASSES} classes"
    for text in axes.legend(lines, labels, title=title, loc="lower left").get_texts():
        text.set_parse_math(False)
    axes.set(xlabel="Recall", ylabel="Precision at IoU 0.5", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=120)
