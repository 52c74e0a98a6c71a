"""Memory and frame time over 30,000 frames: `python tools/benchmarks/endurance.py [OVERRIDE ...]`."""

import sys
import time
from collections import Counter
from collections.abc import Sequence

import numpy as np
import psutil

import zoo
from zoo.scenes.walk import RATE, walk
from zoo.structures.frame import Frame

FRAMES, REPORT = 30_000, 5_000


def main(overrides: Sequence[str] = ()) -> None:
    """Follow a rendered walk that plays forward and backward, with a second of black at one end."""
    images, boxes = zip(*walk(length=150), strict=True)
    sequence = [*images, *[np.zeros_like(images[0])] * int(RATE), *images[::-1]]
    follower, process = zoo.follower(*overrides), psutil.Process()
    follower.start(Frame(0, 0, sequence[0]), boxes[0])
    print("| Frames | Resident MB | ms a frame | Tracking |\n|---|---|---|---|")
    for first in range(1, FRAMES, REPORT):
        began = time.process_time()
        frames = (
            Frame(index, index / RATE, sequence[index % len(sequence)])
            for index in range(first, first + REPORT)
        )
        states = Counter(follower.update(frame).state for frame in frames)
        spent, megabytes = 1000 * (time.process_time() - began) / REPORT, process.memory_info().rss / 1e6
        fraction = states["tracking"] / REPORT
        print(f"| {first + REPORT - 1:,} | {megabytes:.1f} | {spent:.1f} | {fraction:.0%} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
