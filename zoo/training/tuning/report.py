"""The files of a tuning run."""

import json
import shlex
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from zoo.evaluation.table_formats import csv_rows
from zoo.io.result_folder import ResultFiles
from zoo.training.tuning.search import TuningResult

FILES = ("scores.json", "overrides.txt", "trials.csv", "trials.png")
HEADINGS = {
    **{"auc": "AUC", "precision": "Precision", "f_score": "F-score"},
    **{"hota": "HOTA", "deta": "DetA", "assa": "AssA", "mota": "MOTA", "idf1": "IDF1"},
}


def summary(result: TuningResult, holdout: str) -> dict[str, Any]:
    """As JSON values. `holdout` says what was held out."""
    return {
        "metric": result.metric,
        "trials": len(result.trials) - 1,
        "holdout": holdout,
        "fitted": result.fitted,
        "held_out": result.held_out,
        "settings": {
            key: {"initial": result.space.initial[key], "tuned": value} for key, value in result.best.items()
        },
        "overrides": result.space.overrides(result.best),
    }


def write_report(result: TuningResult, holdout: str, paths: ResultFiles) -> None:
    """Write `FILES`."""
    scores, keys = summary(result, holdout), list(result.space.distributions)
    paths["scores.json"].write_text(json.dumps(scores, indent=2, default=str) + "\n", "utf-8")
    paths["overrides.txt"].write_text(shlex.join(scores["overrides"]) + "\n", "utf-8")
    rows = ([n, trial.score, *(trial.values[key] for key in keys)] for n, trial in enumerate(result.trials))
    paths["trials.csv"].write_text(csv_rows([["trial", result.metric, *keys], *rows]), "utf-8")
    _plot(result).savefig(paths["trials.png"], dpi=120)


def _plot(result: TuningResult) -> Figure:
    scores = np.array([trial.score for trial in result.trials], float)
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(scores, "o", ms=4, alpha=0.6, label="trials")
    axes.plot(np.fmax.accumulate(scores), drawstyle="steps-post", color="black", label="best so far")
    axes.axhline(scores[0], color="grey", ls="--", lw=1, label="initial settings")
    name, (before, after) = HEADINGS[result.metric], (one[result.metric] for one in result.held_out.values())
    title = f"Held-out {name}: {before:.3f} before, {after:.3f} after"
    axes.set(xlabel="Trial", ylabel=f"{name} on the fitted clips", title=title)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure
