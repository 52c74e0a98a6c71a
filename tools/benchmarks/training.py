"""A training step of the default tracker at batch 16, beside the last release's, on one core.

Both run `aerozoo train` and take turns at each step. A step is its CPU time, with data loading. Arguments are
overrides for both, such as `optimizer=adamw`.
"""

import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lightning import Callback

RELEASE = "bb91259"
WARM_UP, STEPS = 3, 20


class TakeTurns(Callback):
    """Prints the process's CPU time after each step, and waits for a line. The end of input ends the run."""

    def on_train_batch_end(self, *unused: Any) -> None:
        print(time.process_time(), flush=True)
        if not sys.stdin.readline():
            sys.exit(0)


def _unpack_release(root: Path, folder: Path) -> None:
    """Its packages as its wheel lays them out."""
    parts = ("conf", "datamodules", "callbacks", "checkpoints")
    archive = subprocess.check_output(["git", "archive", RELEASE, "zoo", *parts], cwd=root)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
    for part in parts:
        (folder / part).rename(folder / "zoo" / part)


def _turn(process: Any) -> float:
    process.stdin.write("\n")
    process.stdin.flush()
    return float(process.stdout.readline())


def main() -> None:
    from _shared import AEROZOO, ROOT, header, one_core, row  # here, since the release imports this module

    one_core()
    overrides = ["trainer.accelerator=cpu", "trainer.enable_progress_bar=false", *sys.argv[1:]]
    command = [*AEROZOO, "train", *overrides, "+callbacks.turns._target_=training.TakeTurns"]
    with ExitStack() as stack:
        scratch, processes = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        _unpack_release(ROOT, scratch / "release")
        for number, paths in enumerate(([scratch / "release"], [])):
            search = os.pathsep.join(map(str, [*paths, Path(__file__).resolve().parent]))
            process = subprocess.Popen(
                [*command, f"out=run{number}"],
                cwd=scratch,
                env=os.environ | {"PYTHONPATH": search, "OMP_NUM_THREADS": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            processes.append(stack.enter_context(process))
            assert process.stdout and process.stdout.readline(), "the training failed"
        clocks = [[_turn(process) for process in processes] for _ in range(WARM_UP + STEPS)][WARM_UP - 1 :]
    release, current = (
        statistics.median(clocks[step + 1][side] - clocks[step][side] for step in range(STEPS))
        for side in (0, 1)
    )
    header("Overrides", f"{RELEASE}, ms a step", "This checkout, ms a step", "Ratio")
    row(
        " ".join(sys.argv[1:]) or "none",
        f"{1000 * release:.0f}",
        f"{1000 * current:.0f}",
        f"{release / current:.2f}",
    )


if __name__ == "__main__":
    main()
