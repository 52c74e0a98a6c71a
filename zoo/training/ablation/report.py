"""An ablation's table and plot, from its finished runs."""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from omegaconf import DictConfig

from zoo.io.result_folder import ResultFiles
from zoo.runtime import load_network
from zoo.training.ablation.plan import BASELINE, RESULT, AblationPlan, AblationRun
from zoo.training.wandb_run import build_wandb

FILES = ("table.md", "table.json", "plot.png")
ROUNDS, CALLS = 10, 4


@dataclass(frozen=True)
class TableRow:
    """`ap` and `pair_iou` have a value for each seed. `words` is the row's overrides, as in the config."""

    name: str
    table: str
    words: str
    pretrained: str
    parameters: int
    steps: int
    pair_iou: list[float]
    ap: list[float]
    fps: float
    paper_ap: float | None
    paper_fps: float | None


def write_report(plan: AblationPlan, loggers: DictConfig, paths: ResultFiles) -> str:
    """Write `FILES`, send them to W&B if that is among `loggers`, and return the table."""
    groups: dict[str, list[AblationRun]] = {}
    for run in plan.runs.values():
        groups.setdefault(run.row, []).append(run)
    speeds = _speeds([runs[0].folder for runs in groups.values()])
    rows = [_row(runs, fps) for runs, fps in zip(groups.values(), speeds, strict=True)]
    head, *cells = _cells(rows)
    table = "".join(f"| {' | '.join(line)} |\n" for line in (head, ["---"] * len(head), *cells))
    paths["table.md"].write_text(table, "utf-8")
    paths["table.json"].write_text(json.dumps([asdict(row) for row in rows], indent=2) + "\n", "utf-8")
    _plot(rows).savefig(paths["plot.png"], dpi=110)
    if "wandb" in loggers:
        group = loggers.wandb.group or plan.out.name
        logger = build_wandb(loggers.wandb, save_dir=str(plan.out), name="table", group=group)
        logger.log_table("ablation", columns=head, data=cells)
        logger.log_image("speed against accuracy", [str(paths["plot.png"])])
        logger.experiment.finish()
    return table


def _speeds(folders: list[Path]) -> list[float]:
    """Each network's frames a second. Timing is interleaved, so that system load affects all equally."""
    timed = []
    for folder in folders:
        network = load_network(folder, "sot")
        template, search = (
            255 * np.random.default_rng(0).random((1, 3, side, side), np.float32)
            for side in (network.settings["template_size"], network.settings["search_size"])
        )
        size = np.full((1, 2), 50, np.float32)
        timed.append((network, (search, size, *network.run("template", template, size))))
    seconds = np.zeros((len(timed), ROUNDS, CALLS))
    for repeat, index, call in np.ndindex(ROUNDS, len(timed), CALLS):
        (network, inputs), started = timed[index], time.perf_counter()
        network.run("model", *inputs)
        seconds[index, repeat, call] = time.perf_counter() - started
    return (1 / np.median(seconds, axis=(1, 2))).tolist()


def _row(runs: list[AblationRun], fps: float) -> TableRow:
    run, results = runs[0], [json.loads((run.folder / RESULT).read_bytes()) for run in runs]
    counts = results[0]["parameters"], results[0]["steps"]
    pair_iou, ap = ([result[key] for result in results] for key in ("pair_iou", "ap"))
    return TableRow(
        run.row,
        run.table,
        run.row_overrides,
        run.pretrained,
        *counts,
        pair_iou,
        ap,
        fps,
        run.paper_ap,
        run.paper_fps,
    )


def _cells(rows: list[TableRow]) -> list[list[str]]:
    def spread(values: list[float]) -> str:
        extremes = f" ({min(values):.3f} to {max(values):.3f})"
        return f"{np.mean(values):.3f}{extremes * (len(values) > 1)}"

    head = "Table, Row, Pretrained, Parameters (M), Steps, Pair IoU, AP, FPS, The paper's AP, The paper's FPS"
    return [head.split(", ")] + [
        [
            *(row.table, row.name, row.pretrained, f"{row.parameters / 1e6:.2f}", str(row.steps)),
            *(spread(row.pair_iou), spread(row.ap), f"{row.fps:.0f}"),
            *("" if figure is None else str(figure) for figure in (row.paper_ap, row.paper_fps)),
        ]
        for row in rows
    ]


def _plot(rows: list[TableRow]) -> Figure:
    figure = Figure((7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for number, row in enumerate(rows):
        style: dict[str, Any] = {"color": "black", "zorder": 3} if row.name == BASELINE else {}
        axes.plot([row.fps] * len(row.ap), row.ap, "osD^v<>PX*"[number % 10], label=row.name, **style)
        if len(row.ap) > 1:
            axes.axhspan(min(row.ap), max(row.ap), color="0.9", label=f"its {len(row.ap)} seeds' range")
    axes.set(xlabel="The network's frames a second", ylabel="AP", xlim=(0, None))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    return figure
