"""Whole simulated flights. `python tools/benchmarks/flight.py three delay` flies those conditions."""

import argparse
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from _shared import DATA

import zoo
from zoo.cli.simulate import TRACKER
from zoo.scenes.places import KINDS, place

OUT = Path("runs/flights")
DELAY = ("link.delay=0.3", "link.loss=0.2")
CONDITIONS: dict[str, tuple[int, Sequence[str]]] = {
    "three": (3, ()),
    "one": (1, ()),
    "five": (5, ()),
    "delay": (3, DELAY),
    "poses": (3, ("noise.position=0.05", "noise.degrees=0.2")),
    "random": (3, DELAY),
    "dropout": (3, ("dropout.drone=0",)),
    "ten": (10, ()),
    "rendered": (3, ()),
}
ON_TWO_SCENES = ("dropout", "ten", "rendered")


def _scenes(condition: str) -> list[Path]:
    if condition == "random":
        made = (place(kind, seed).save(OUT / f"{kind}{seed}") for kind in KINDS for seed in (101, 102, 103))
        return [scene.parent for scene, _ in made]
    folders = sorted(path.parent for path in DATA.glob("scenes/*/scene.obj"))
    return folders[:: max(1, len(folders) // 2)] if condition in ON_TWO_SCENES else folders


def _row(name: str, reports: list[dict[str, Any]], seconds: float) -> str:
    lost, two, error = (
        np.array([r[key] for r in reports], float) for key in ("lost", "two_views", "mean_error")
    )
    errors = f"{np.nanmean(error):.3f} ({np.nanmax(error):.3f})" if two.any() else "–"
    cells = [
        f"`{name}`",
        len(reports),
        sum(report["breaches"] for report in reports),
        f"{min(report['safety']['closest']['worst'] for report in reports):.2f}",
        f"{100 * lost.mean():.2f} ({100 * lost.max():.2f})",
        f"{100 * two.mean():.1f} ({100 * two.min():.1f})",
        errors,
        f"{max(report['cycle_ms']['p99'] for report in reports):.0f}",
        f"{seconds:.0f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main(conditions: Sequence[str] = ("three",)) -> None:
    print("Means over scenes, with the worst scene in brackets.\n")
    print(
        "| Condition | Scenes | Breaches | Nearest, m | Lost, % | 2+ views, % | Error, m | p99, ms | CPU, s |"
    )
    print("|---" * 9 + "|")
    for name in conditions:
        (drones, overrides), began = CONDITIONS[name], time.process_time()
        follower = partial(zoo.follower, *TRACKER) if name == "rendered" else None
        fly = partial(zoo.simulate, drones=drones, follower=follower, video=False, overwrite=True)
        reports = [
            fly(s / "scene.obj", s / "route.csv", OUT / name / s.name, *overrides) for s in _scenes(name)
        ]
        if not reports:
            print(f"`{name}` needs {DATA / 'scenes'}; set AEROZOO_DATA")
            continue
        print(_row(name, reports, time.process_time() - began), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conditions", nargs="+", choices=CONDITIONS)
    main(parser.parse_args().conditions)
