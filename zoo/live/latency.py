"""Each stage's latency over the latest frames."""

import math
from collections import deque

WINDOW = 100


class LatencyStats:
    """Running latency statistics. One thread may `add` while another reads."""

    def __init__(self) -> None:
        self._stages: dict[str, deque[float]] = {}
        self.summary: dict[str, dict[str, float]] = {}
        """Each stage's `last` value, `mean` and standard deviation `sd`, in milliseconds."""

    def add(self, **seconds: float) -> None:
        """Record the seconds that each stage took for one frame."""
        summary = {}
        for stage, value in seconds.items():
            values = self._stages.setdefault(stage, deque(maxlen=WINDOW))
            values.append(1000 * value)
            mean = sum(values) / len(values)
            deviation = math.sqrt(sum((value - mean) ** 2 for value in values) / len(values))
            summary[stage] = {"last": round(values[-1], 1), "mean": round(mean, 1), "sd": round(deviation, 1)}
        self.summary = summary


def latency_table(summary: dict[str, dict[str, float]]) -> str:
    """Format a summary with a line for each stage."""
    return "\n".join(f"{stage:<14}{ms['mean']:8.1f} ± {ms['sd']:.1f} ms" for stage, ms in summary.items())
