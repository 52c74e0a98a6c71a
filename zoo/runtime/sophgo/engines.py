"""The two ways to run one bmodel file: on a board, and in Sophgo's simulator."""

import math
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from zoo.errors import InputError, first_line
from zoo.extras import importing
from zoo.runtime.sophgo import toolchain

Arrays = dict[str, np.ndarray]
Engine = Callable[[Arrays], Arrays]


def on_board(path: Path, tpu: int) -> Engine:
    """Through SAIL, the Python side of Sophgo's runtime."""
    with importing("sophon", "device=tpu", "install Sophgo's sophon-sail package"):
        from sophon import sail
    try:
        engine = sail.Engine(str(path), tpu, sail.IOMode.SYSIO)
        graph = engine.get_graph_names()[0]
    except (RuntimeError, IndexError) as error:
        raise InputError(f"{path}: cannot be loaded on TPU {tpu} ({first_line(error)})") from None
    return lambda feed: dict(engine.process(graph, feed))


def in_simulator(path: Path) -> Engine:
    """Through tpu-mlir's model of the chip, which takes seconds for a run."""
    toolchain.require()

    def run(feed: Arrays) -> Arrays:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            shutil.copyfile(path, folder / "model.bmodel")
            np.savez(folder / "in.npz", allow_pickle=False, **feed)
            files = ["--model", "model.bmodel", "--input", "in.npz", "--output", "out.npz"]
            toolchain.call(["model_runner", *files], folder / "log")
            with np.load(folder / "out.npz") as outputs:
                return dict(outputs)

    return run


def in_order(outputs: Arrays, shapes: dict[str, list[int]]) -> list[np.ndarray]:
    """An engine's outputs, as `shapes` lists them.

    The compiler extends their names, and renames one whose last operation it has fused, so sizes come first.
    """
    ordered = []
    for name, shape in shapes.items():
        fitting = [key for key, value in outputs.items() if value.size == math.prod(shape)]
        named = [key for key in fitting if len(fitting) == 1 or key.startswith(name)]
        if len(named) != 1:
            raise InputError(f"the bmodel has no output {name} of shape {shape}; it has {', '.join(outputs)}")
        ordered.append(np.array(outputs[named[0]], np.float32).reshape(shape))
    return ordered
