"""Every shipped model beside its peers, from image to boxes on one core: percentiles and peak memory.

Each row has its own process, and they are interleaved on each clip. Times exclude decoding. NanoTrack needs
AEROZOO_NANOTRACK. YOLO11n is untrained unless AEROZOO_ULTRALYTICS names weights.
"""

import itertools
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from _shared import AEROZOO, CONTRIB, DATA, NANOTRACK, OpenCvTracker, header, one_core, row, yolo11n

import zoo
from zoo.datasets.sot.box_files import read_boxes
from zoo.tracking.loop.base import OpenLoop

FRAMES, WARM_UP = {"follow": 100, "detect": 12}, 3
OLD_OPENCV = "opencv=4"


def _worker(kind: str, overrides: list[str]) -> None:
    """For each clip named on standard input, print its frame times and the peak memory so far."""
    one_core()
    if kind == "detect":
        model: Any = zoo.detector(*overrides)
    else:
        model = zoo.follower(*overrides) if "=" in overrides[0] else OpenLoop(OpenCvTracker(overrides[0]), 0)
    cv2.setNumThreads(1)
    for line in sys.stdin:
        clip, times = Path(line.strip()), []
        for frame in itertools.islice(zoo.frames(clip), FRAMES[kind]):
            began = time.process_time()
            if kind == "detect":
                model(frame.image)
            elif frame.index:
                model.update(frame)
            else:
                model.start(frame, read_boxes(clip / "groundtruth.txt")[0])
            times.append(1000 * (time.process_time() - began))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(json.dumps([times[WARM_UP:], peak]), flush=True)


def _compare(kind: str, rows: dict[str, list[str]], clips: list[Path]) -> None:
    """The first of `rows` is the peer."""
    times: dict[str, list[float]] = {name: [] for name in rows}
    peaks, workers = {}, {}
    with ExitStack() as stack:
        for name, overrides in rows.items():
            env = os.environ | ({"PYTHONPATH": str(CONTRIB)} if OLD_OPENCV in overrides else {})
            command, pipe = [sys.executable, __file__, kind, *overrides], subprocess.PIPE
            # A first run converts the networks, which would count toward the peak.
            subprocess.run(command, input=b"", env=env, check=True)
            workers[name] = stack.enter_context(
                subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env, text=True)
            )
        for clip, (name, worker) in itertools.product(clips, workers.items()):
            assert worker.stdin and worker.stdout
            print(clip, file=worker.stdin, flush=True)
            taken, peaks[name] = json.loads(worker.stdout.readline())
            times[name] += taken
    peer = np.mean(next(iter(times.values())))
    header(kind.title(), "Mean, ms", "p50", "p95", "p99", "Speed ÷ the first's", "Peak MB")
    for name, taken in times.items():
        figures = (f"{value:.1f}" for value in (np.mean(taken), *np.percentile(taken, [50, 95, 99])))
        row(name, *figures, f"{peer / np.mean(taken):.2f}", f"{peaks[name]:.0f}")


def main(overrides: list[str]) -> None:
    """`overrides` go to the default loop, such as `detector.weights=FILE`."""
    sequences, clips = (
        sorted((DATA / "sot/val").glob("*/")),
        sorted((DATA / "halmstad/val").glob("*.mp4"))[::3],
    )
    with tempfile.TemporaryDirectory() as scratch:
        run = [*AEROZOO, "export", "precision=int8"]
        for name, footage in (("mamba_tracker", sequences[0]), ("drone", clips[0])):
            more = [f"checkpoint={name}", f"calibration={footage}", f"out={scratch}/{name}"]
            subprocess.run([*run, *more], check=True, stdout=subprocess.DEVNULL)
        nano = {
            f"NanoTrack v2, OpenCV {cv2.__version__}": ["NanoTrack"],
            "NanoTrack v2, OpenCV 4": ["NanoTrack", OLD_OPENCV],
        }
        alone = [
            "tracker=mamba",
            "tracker.near=1",
            "tracker.device=cpu",
            *(f"tracker={n}" for n in ("goturn", "csrdcf", "kcf", "mil")),
        ]
        followers = (nano if NANOTRACK else {}) | {"CSRT, OpenCV 4": ["CSRT", OLD_OPENCV]}
        followers |= {f"`{override}`": [override, "loop=none"] for override in alone}
        followers["`mamba_tracker` in INT8"] = [f"tracker.weights={scratch}/mamba_tracker", "loop=none"]
        _compare("follow", followers | {"The default loop": ["loop=default", *overrides]}, sequences)
        detectors = {
            "YOLO11n, PyTorch": ["detector=ultralytics", f"detector.weights={yolo11n(Path(scratch))}"],
            "`drone`": ["detector.weights=drone"],
            "`drone`, PyTorch": ["+detector.device=cpu"],
            "`drone` in INT8": [f"detector.weights={scratch}/drone"],
            "`thermal`": ["detector.weights=thermal"],
            "`aerial`": ["detector.weights=aerial"],
        }
        _compare("detect", detectors, clips)


if __name__ == "__main__":
    if sys.argv[1:2] in (["follow"], ["detect"]):
        _worker(sys.argv[1], sys.argv[2:])
    else:
        main(sys.argv[1:])
