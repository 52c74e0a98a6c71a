"""An `aerozoo train` in a subprocess, and its progress from the run's metrics."""

import csv
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import InputError

POLL_SECONDS = 0.5


def run_command(arguments: Sequence[str], log: Path, poll: Callable[[], None]) -> None:
    """Run `aerozoo ARGUMENTS` with its output in `log`. Whatever `poll` raises meanwhile ends it."""
    # -P, or a file such as random.py in the working directory would be imported.
    command = [sys.executable, "-P", "-m", "zoo.review.teaching.child", *arguments]
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output) as process,
    ):
        try:
            while process.poll() is None:
                poll()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
        finally:
            process.kill()
    if status := process.returncode:
        lines = log.read_text("utf-8", "replace").strip().splitlines()
        cause = lines[-1].removeprefix("error: ") if lines and status > 0 else f"signal {-status} ended it"
        raise InputError(f"the training failed: {cause} (see {log})")


@dataclass(frozen=True)
class Metrics:
    """The steps that a run has logged, and the `val/ap50` of the weights with the best `val/ap`."""

    steps: int = 0
    ap50: float | None = None


def read_metrics(run: Path) -> Metrics:
    """The state of a run that may be writing its file, or may not have begun to."""
    try:
        text = (run / "metrics/version_0/metrics.csv").read_text("utf-8", "replace")
    except FileNotFoundError:
        return Metrics()
    rows = list(csv.DictReader(text[: text.rfind("\n") + 1].splitlines()))
    steps = [int(row["step"]) + 1 for row in rows if row.get("step")]
    validated = [row for row in reversed(rows) if row.get("val/ap")]
    best = max(validated, key=lambda row: float(row["val/ap"]), default=None)
    return Metrics(max(steps, default=0), float(best["val/ap50"]) if best else None)
