"""Simulated flights over the paper's link, from three distances, with approaches and a crossing twin.

`--true-boxes` tests the controller alone, in a tenth of the time. Overrides are those of `aerozoo serve`.
"""

import argparse
import itertools
import sys

import numpy as np
from _shared import header, one_core, row

from zoo.live.run import build_session, settings
from zoo.live.simulation import RATE
from zoo.live.trial import ManualClock, TrialMetrics, fly


def _longest_run(flags: np.ndarray) -> int:
    return max((len(list(run)) for flag, run in itertools.groupby(flags) if flag), default=0)


def _summarise(distance: float, trials: list[TrialMetrics]) -> None:
    held, delays = [trial.held for trial in trials], 1000 * np.concatenate([t.round_trips for t in trials])
    runs = [_longest_run(trial.after_other) for trial in trials]
    row(
        f"{distance:g}",
        f"{delays.mean():.0f} ± {delays.std():.0f}",
        f"{np.mean(held):.1%}",
        f"{min(held):.1%}",
        f"{min(trial.nearest for trial in trials):.1f}",
        f"{np.count_nonzero(runs)}, {max(runs) / RATE:.1f} s",
        f"{sum(trial.confirmations for trial in trials)}, {sum(trial.picks for trial in trials)}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument(
        "--true-boxes", action="store_true", help="use the simulation's boxes, not a follower"
    )
    parser.add_argument("--distances", type=float, nargs="+", default=[7, 10, 15], metavar="METRES")
    parser.add_argument("--seeds", type=int, nargs=2, default=[20, 40], metavar=("FIRST", "END"))
    parser.add_argument("--seconds", type=float, default=30, help="of each flight")
    options = parser.parse_args()
    one_core()
    config = settings([*options.overrides, *(["detector=none", "loop=none"] if options.true_boxes else [])])
    header(
        *("Start, m", "Round trip, ms", "Frames held", "In the worst flight", "Nearest, m"),
        *("Flights steered by another's box, and the longest spell", "Pilot's confirmations, new picks"),
    )
    for distance in options.distances:
        trials = []
        for seed in range(*options.seeds):
            session = build_session(config, ManualClock())
            trials.append(trial := fly(session, seed, options.seconds, distance, True, options.true_boxes))
            print(
                f"{distance:g} m, seed {seed}: {trial.held:.1%} held, nearest {trial.nearest:.1f} m,"
                f" {trial.after_other.sum()} frames on another, {trial.picks} new picks",
                file=sys.stderr,
            )
        _summarise(distance, trials)


if __name__ == "__main__":
    main()
