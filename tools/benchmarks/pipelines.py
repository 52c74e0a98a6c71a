"""Whole commands, from start to exit, on all cores: `track` beside Ultralytics', and memory on 4K clips."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np
from _shared import AEROZOO, DATA, header, row, yolo11n

import zoo
from zoo.structures.boxes import Image
from zoo.video.encoding import VideoWriter

CLIP, SHORT, ROUNDS = DATA / "halmstad/val/V_DRONE_027.mp4", 20, 3
PEER = """
import sys
from zoo.detection.ultralytics import import_yolo
weights, clip, out, video = sys.argv[1:]
options = dict(imgsz=640, tracker="bytetrack.yaml", stream=True, save_txt=True, save=video == "--video")
for _ in import_yolo()(weights).track(clip, project=out, verbose=False, **options):
    pass
"""


def _measured(*command: object) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    began, process = time.perf_counter(), subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def speed(scratch: Path) -> None:
    weights, count = yolo11n(scratch), zoo.frames(CLIP).count
    header(
        f"{count} frames of 640×512",
        "Ultralytics, s",
        "`aerozoo track`, s",
        "Ratio",
        "Peak MB, theirs",
        "Ours",
    )
    for video in ("--no-video", "--video"):
        commands = (
            (sys.executable, "-c", PEER, weights, CLIP, scratch / "peer", video),
            (*AEROZOO, "track", CLIP, "--out", scratch / "ours", "--overwrite", video),
        )
        theirs, ours = np.median([[_measured(*one) for one in commands] for _ in range(ROUNDS)], axis=0)
        seconds = f"{theirs[0]:.1f}", f"{ours[0]:.1f}", f"{theirs[0] / ours[0]:.1f}"
        row(f"`{video}`", *seconds, f"{theirs[1]:.0f}", f"{ours[1]:.0f}")


def _write_4k(path: Path, images: Iterable[Image]) -> None:
    with VideoWriter(path, 30) as writer:
        for number, image in enumerate(images):
            writer.write(av.VideoFrame.from_ndarray(image).reformat(3840, 2160).to_ndarray(), number / 30)  # type: ignore[arg-type]


def memory(scratch: Path, overrides: list[str]) -> None:
    lengths = (SHORT, 10 * SHORT)
    for length in lengths:  # in a child process, since children inherit their parent's peak memory
        subprocess.run(
            [sys.executable, __file__, "write", f"{scratch}/{length}.mp4", str(length)], check=True
        )
    header("3840×2160, peak MB", *(f"{length} frames" for length in lengths))
    for command, *more in (("follow", "--box", "2106,1704,390,114", *overrides), ("track",)):
        runs = [
            (*AEROZOO, command, scratch / f"{n}.mp4", *more, "--out", scratch / command, "--overwrite")
            for n in lengths
        ]
        _measured(*runs[0])  # converts the networks
        row(f"`{command}`", *(f"{_measured(*run)[1]:.0f}" for run in runs))


if __name__ == "__main__":
    if sys.argv[1:2] == ["write"]:
        _write_4k(
            Path(sys.argv[2]), (frame.image for frame in itertools.islice(zoo.frames(CLIP), int(sys.argv[3])))
        )
    else:
        with tempfile.TemporaryDirectory() as folder:
            memory(Path(folder), sys.argv[1:])
            speed(Path(folder))
