"""`aerozoo profile`."""

import json
import re
from dataclasses import asdict
from typing import Annotated

import typer

from zoo.cli.options import Json
from zoo.errors import InputError

_HEADINGS = (
    *("Model", "Graph", "Input", "Parameters (M)", "GFLOPs", "GMACs"),
    *("Median (ms)", "p95 (ms)", "FPS", "Device"),
)


def profile(
    models: Annotated[
        list[str],
        typer.Argument(help="Shipped names, run folders, checkpoints or exports.", metavar="MODEL..."),
    ],
    device: Annotated[
        str,
        typer.Option(help="auto, as follow and track choose; cpu or cuda for PyTorch; onnx, tensorrt, ..."),
    ] = "auto",
    size: Annotated[
        str | None, typer.Option(metavar="W,H", help="A detector's input, in pixels. Default: 640,512.")
    ] = None,
    runs: Annotated[int, typer.Option(help="How many calls of each graph to time.")] = 50,
    as_json: Json = False,
) -> None:
    """Count each network's parameters and FLOPs, and time it at a batch of one."""
    from zoo.cli.tables import print_table
    from zoo.runtime.profiling import profile as measure

    sides = None if size is None else re.fullmatch(r"(\d{1,9})[,x×](\d{1,9})", size)
    if size is not None and not sides:
        raise InputError(f"--size needs two whole numbers, W,H, not {size!r}")
    profiles = measure(models, device, [int(side) for side in sides.groups()] if sides else None, runs)
    if as_json:
        print(json.dumps({"graphs": [asdict(one) for one in profiles]}, indent=2))
        return
    rows = [
        [
            *(one.model, one.graph, "×".join(map(str, one.input_shape))),
            *(_count(one.parameters, 1e6), _count(one.flops, 1e9), _count(one.flops, 2e9)),
            *(f"{one.median_ms:.2f}", f"{one.p95_ms:.2f}", f"{1000 / one.median_ms:.0f}", one.device),
        ]
        for one in profiles
    ]
    print_table(_HEADINGS, rows)
    print("A multiply-add is two FLOPs and one MAC. Times leave out decoding and cropping.")


def _count(value: int | None, unit: float) -> str:
    return "-" if value is None else f"{value / unit:.3f}"
