"""Two-minute simulated flights over the paper's link: `python tools/benchmarks/live.py [OVERRIDE ...]`."""

import sys

import numpy as np
from _shared import header, one_core, row

from zoo.live.run import build_session, settings
from zoo.live.trial import ManualClock, fly

SEEDS = range(5)

if __name__ == "__main__":
    one_core()
    header("Seed", "Round trip, ms", "Held", "Distance ÷ the first", "RMS offset, by half minutes")
    for seed in SEEDS:
        trial = fly(build_session(settings(sys.argv[1:]), ManualClock()), seed)
        delay = f"{1000 * trial.round_trips.mean():.0f} ± {1000 * trial.round_trips.std():.0f}"
        rms_offsets = ", ".join(
            f"{np.sqrt(np.mean(part**2)):.3f}" for part in np.split(trial.offsets[:, 0], 4)
        )
        row(
            seed,
            delay,
            f"{trial.held:.1%}",
            f"{trial.distances.min():.2f} to {trial.distances.max():.2f}",
            rms_offsets,
        )
