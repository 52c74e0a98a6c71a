"""`track` beside Ultralytics', from a drone's video file to results and an annotated video."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from _shared import AEROZOO, DATA, header, row, yolo11n

import zoo
from zoo.video.encoding import VideoWriter

CLIP = DATA / "sot/val/uavdt_S1606/video.mp4"
PEER = """
import sys
from zoo.detection.ultralytics import import_yolo
weights, clip, out, side = sys.argv[1:]
options = dict(imgsz=int(side), tracker="bytetrack.yaml", stream=True, save_txt=True, save=True)
for _ in import_yolo()(weights).track(clip, project=out, verbose=False, **options):
    pass
"""


def _measured(*command: object) -> tuple[float, float]:
    """Seconds on the clock, and CPU seconds, which other work on the machine changes less."""
    began, process = time.perf_counter(), subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="They must leave the detector at the clip's own size.")
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    clip = scratch / "clip.mp4"
    with VideoWriter(clip, 30) as writer:
        for frame in itertools.islice(zoo.frames(CLIP), options.frames):
            writer.write(frame.image, frame.time)
    height, width = frame.image.shape[:2]
    ours = (*AEROZOO, "track", clip, "--out", scratch / "ours", "--overwrite", *options.overrides)
    _measured(*ours, "--end", 5)  # compiles the tracker
    commands = {
        "Ultralytics, YOLO11n": (sys.executable, "-c", PEER, yolo11n(scratch), clip, scratch / "peer", width),
        "`aerozoo track`": ours,
    }
    rounds = [[_measured(*command) for command in commands.values()] for _ in range(options.rounds)]
    times = np.median(rounds, axis=0)
    header(f"{frame.index + 1} frames of {width}×{height}", "Seconds", "CPU seconds", "Speed", "By CPU time")
    for name, own in zip(commands, times, strict=True):
        row(name, *(f"{value:.1f}" for value in (*own, *times[0] / own)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
