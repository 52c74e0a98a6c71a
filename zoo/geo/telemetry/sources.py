"""Finds a video's telemetry, and picks the reader for a file."""

import re
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from zoo import notices
from zoo.errors import InputError, file_errors
from zoo.geo.telemetry import dataflash, ulog
from zoo.geo.telemetry.alignment import Clip, align
from zoo.geo.telemetry.record import CHANNELS, Telemetry
from zoo.geo.telemetry.subtitles import read_subtitle_stream, read_subtitles
from zoo.geo.telemetry.tables import read_log_table
from zoo.geo.telemetry.text import UTF_16
from zoo.geo.telemetry.timestamps import midnight, time_of_day
from zoo.validation import check_number, check_path
from zoo.video.decoding import open_video, video_stream
from zoo.video.files import VIDEO_SUFFIXES, list_files

_MIN_COVERAGE = 0.9
_DATED_NAME = re.compile(r"(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)[-_ T]?(\d\d)[-.]?(\d\d)[-.]?(\d\d)(?!\d)")


def read_telemetry(path: str | Path, rate: float | None = None) -> Telemetry:
    """Read subtitles, a flight log or a video's subtitle stream, on the file's own clock.

    Args:
        path: The file. Its kind is told by its first bytes, or for a `.tlog` and a video by its name.
        rate: The video's frames per second, for a table that counts frames.

    Raises:
        InputError: If the file has no records. Records without a position are no error.
    """
    path = check_path("telemetry", path)
    with file_errors(path), path.open("rb") as file:
        start = file.read(4096)
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        if (telemetry := read_subtitle_stream(path)) is None:
            raise InputError(f"{path}: has no subtitle stream with positions")
        return telemetry
    with np.errstate(all="ignore"):  # damaged bytes decode to any number, which the range checks drop
        if start.startswith(ulog.HEADER):
            return ulog.read_ulog(path)
        if start.startswith(dataflash.HEADER):
            return dataflash.read_dataflash(path)
        if suffix == ".tlog":
            from zoo.geo.telemetry.tlog import read_tlog  # pymavlink's dialect is slow to import

            return read_tlog(path)
    if suffix == ".srt" or b" --> " in start:
        return read_subtitles(path)
    if b"\0" in start and suffix != ".csv" and not start.startswith(UTF_16):
        raise InputError(
            f"{path}: not subtitles, a CSV log, a .tlog, an ArduPilot .bin or a ULog; "
            "export a DJI flight record as CSV first"
        )
    return read_log_table(path, rate)


def find_telemetry(
    source: str | Path,
    file: str | Path | None = None,
    *,
    offset: float | None = None,
    rate: float | None = None,
    duration: float | None = None,
) -> Telemetry | None:
    """A video's telemetry, with time 0 at its first frame.

    Args:
        source: A video, or other footage such as a folder of frames.
        file: Subtitles or a flight log. Without it, the subtitles beside the video or inside it are used.
        offset: The telemetry's own time at the first frame, in seconds. Without it, a log is aligned.
        rate: Frames per second, for footage that is not a video.
        duration: Its length in seconds, likewise.

    Returns:
        The telemetry, or `None` if no `file` is named and the video has no subtitles with a position.

    Raises:
        InputError: If `file` cannot be read, has no position, or cannot be aligned to the video.
    """
    source = check_path("source", source)
    if offset is not None:
        check_number("--telemetry-offset", offset, -1e10, 1e10)
    if source.is_dir() and len(videos := list_files(source, VIDEO_SUFFIXES)) == 1:
        source = videos[0]
    clip = Clip(duration)
    if _is_video(source):
        clip, rate = _probe(source, duration, rate)
    telemetry = _own_subtitles(source) if file is None else read_telemetry(file, rate)
    if telemetry is None:
        return None
    if not telemetry.has_position:
        problem = f"{telemetry.source}: has no position; the drone had no GPS fix, or does not record it"
        if file is not None:
            raise InputError(problem)
        notices.warn(problem)
        return None
    subtitles = None if telemetry.alignment == "subtitle times" else _own_subtitles(source)
    if offset is not None:
        telemetry = replace(telemetry.shifted(-offset), alignment="the given offset")
    elif not telemetry.alignment:
        telemetry = align(telemetry, replace(clip, subtitles=subtitles))
    if subtitles is not None:
        telemetry = _completed(telemetry, subtitles)
    _check_coverage(telemetry, clip.duration)
    return telemetry


def _is_video(source: Path) -> bool:
    return source.suffix.lower() in VIDEO_SUFFIXES and source.is_file()


def _probe(video: Path, duration: float | None, rate: float | None) -> tuple[Clip, float | None]:
    with open_video(video) as container:
        stream = video_stream(container, video)
        if stream.duration and stream.time_base:
            duration = float(stream.duration * stream.time_base)
        elif container.duration:
            duration = container.duration / av.time_base
        written = container.metadata.get("creation_time", "")
        if named := _DATED_NAME.search(video.stem):
            written = written or "{}-{}-{} {}:{}:{}".format(*named.groups())
        created = midnight(written) + time_of_day(written)
        return Clip(duration, created if created > 0 else None), rate or float(
            stream.average_rate or 0
        ) or None


def _own_subtitles(source: Path) -> Telemetry | None:
    """The subtitles beside or inside `source`. Nobody asked for them, so an unreadable file is no error."""
    with file_errors():
        folder = source.absolute().parent
        beside = list_files(folder, {".srt"}) if folder.is_dir() else []
    name = source.name if source.is_dir() else source.stem
    beside = [path for path in beside if path.stem.casefold() == name.casefold() and path.is_file()]
    found = None
    for path in sorted(beside, key=lambda path: path.stem != name)[:1]:
        try:
            found = read_subtitles(source.parent / path.name)
        except InputError as error:
            notices.warn(f"{error}; it is not used as telemetry")
    if (found is None or not found.has_position) and _is_video(source):
        return read_subtitle_stream(source) or found
    return found


def _completed(log: Telemetry, subtitles: Telemetry) -> Telemetry:
    """`log`, with the channels that only the subtitles have, such as the focal length."""
    missing = [name for name in CHANNELS if subtitles.has(name) and not log.has(name)]
    channels: dict = {name: subtitles.sample(name, log.time) for name in missing}
    return replace(log, **channels)


def _check_coverage(telemetry: Telemetry, duration: float | None) -> None:
    if not duration:
        return
    share = np.isfinite(telemetry.sample("latitude", np.linspace(0, duration, 1000))).mean()
    if share < _MIN_COVERAGE:
        first, last = telemetry.time[np.isfinite(telemetry.latitude)][[0, -1]]
        notices.warn(
            f"{telemetry.source}: has positions for {share:.0%} of the video's {duration:.1f} s, "
            f"between {first:.1f} and {last:.1f} s"
        )
