"""The peak memory of `follow` and `track` on a short and a long 4K clip."""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import av
from _shared import AEROZOO, DATA, header, row

import zoo
from zoo.structures.boxes import Image
from zoo.video.encoding import VideoWriter

CLIP, SHORT = DATA / "halmstad/val/V_DRONE_027.mp4", 20


def _peak_megabytes(*command: object) -> float:
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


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
        _peak_megabytes(*runs[0])  # converts the networks
        row(f"`{command}`", *(f"{_peak_megabytes(*run):.0f}" for run in runs))


if __name__ == "__main__":
    if sys.argv[1:2] == ["write"]:
        _write_4k(
            Path(sys.argv[2]), (frame.image for frame in itertools.islice(zoo.frames(CLIP), int(sys.argv[3])))
        )
    else:
        with tempfile.TemporaryDirectory() as folder:
            memory(Path(folder), sys.argv[1:])
