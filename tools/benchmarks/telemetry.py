"""The time to read an hour of simulated telemetry, beside the `srt` and `csv` modules' time to split it."""

import csv
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import srt
from _shared import header, one_core, row

from zoo.geo.telemetry import find_telemetry, read_telemetry
from zoo.scenes.overflight import Overflight

FLIGHT = Overflight(seconds=3600, rate=30, turn=0.5, pan=1)


def _seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def _write_log(subtitles: Path, log: Path) -> None:
    """The same flight at 10 Hz, in a table as wide as Airdata's."""
    flown = read_telemetry(subtitles).at(np.arange(0, FLIGHT.seconds, 0.1))
    table = [flown.time * 1000, flown.latitude, flown.longitude, flown.height, flown.heading, flown.pitch]
    names = "time(millisecond),latitude,longitude,height_above_takeoff(m),gimbal_heading,gimbal_pitch"
    padded = np.column_stack([*table, np.zeros((len(flown), 46))])
    np.savetxt(log, padded, "%.10g", ",", header=names + ",other" * 46, comments="")


def _compare(path: Path, split: Callable[[str], Iterable[object]]) -> None:
    ours = _seconds(lambda: read_telemetry(path).at(FLIGHT.times))
    peer = _seconds(lambda: list(split(path.read_text())))
    row(path.name, path.stat().st_size >> 20, f"{ours:.2f}", f"{peer:.2f}", f"{ours / peer:.1f}")


def main() -> None:
    one_core()
    with tempfile.TemporaryDirectory() as scratch:
        subtitles, log = Path(scratch, "clip.srt"), Path(scratch, "log.csv")
        FLIGHT.write_subtitles(subtitles, (0, 0))
        _write_log(subtitles, log)
        header("File", "MB", "Read and sampled at every frame, s", "Only split by the peer, s", "Ratio")
        _compare(subtitles, srt.parse)
        _compare(log, lambda text: csv.reader(text.splitlines()))
        both = _seconds(lambda: find_telemetry(subtitles.with_suffix(".mp4"), log))
        print(f"\nReading both, and aligning the log to the subtitles: {both:.2f} s")


if __name__ == "__main__":
    main()
