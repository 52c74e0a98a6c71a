"""The telemetry that DJI and Autel drones write as subtitles, in a SubRip file or in a stream of the video.

Each field is found by one pattern over the whole text, which is several times faster than parsing cue by cue.
"""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from zoo import notices
from zoo.errors import InputError
from zoo.geo.telemetry.cleaning import MAX_RECORDS, clean, position_step
from zoo.geo.telemetry.record import Telemetry
from zoo.geo.telemetry.sampling import MARGIN
from zoo.geo.telemetry.text import read_log_text
from zoo.geo.telemetry.timestamps import midnight, time_of_day
from zoo.structures.boxes import Array
from zoo.video.decoding import open_video

_TIMING = re.compile(r"\n[ \t]{0,9}(?:(\d{1,3}):)?(\d\d?):(\d\d?)[,.:](\d{1,3})[ \t]{0,9}-->")
_NUMBER = r"([-+]?\d{1,9}(?:\.\d{1,20})?)"
_VALUE = rf" ?: ?{_NUMBER}(?=[\] ]|, )"  # the lookahead refuses a number that the file's end cut short
_ANGLES = rf" ?\( ?{_NUMBER}[^,\n]{{0,3}}, ?{_NUMBER}[^,\n]{{0,3}}, ?{_NUMBER}[^,\n)]{{0,3}}\)"
_COORDINATE = r" ?(?:([nsew]) ?: ?)?([-+]?\d{1,3}\.\d{1,20}) ?"
_TRIPLE = rf" ?\({_COORDINATE},{_COORDINATE}(?:, ?{_NUMBER} ?(m?) ?|, ?n/a)?\)"
_FIELDS = {
    ("height",): (
        f"rel_alt{_VALUE}",
        rf"barometer ?[:(] ?{_NUMBER}(?=[m)\s]|(?<=\.\d)$)",
        rf", h {_NUMBER}m",
    ),
    ("altitude",): (f"abs_alt{_VALUE}",),
    ("unlabelled_altitude",): (rf"\[altitude{_VALUE}",),
    ("heading",): (f"gb_yaw{_VALUE}",),
    ("pitch",): (f"gb_pitch{_VALUE}",),
    ("roll",): (f"gb_roll{_VALUE}",),
    ("aircraft_heading",): (f"drone_yaw{_VALUE}",),
    ("aircraft_pitch",): (f"drone_pitch{_VALUE}",),
    ("aircraft_roll",): (f"drone_roll{_VALUE}",),
    ("pitch", "roll", "heading"): (rf"g\.pry{_ANGLES}",),
    ("aircraft_pitch", "aircraft_roll", "aircraft_heading"): (rf"f\.pry{_ANGLES}",),
    ("aircraft_heading", "aircraft_pitch", "aircraft_roll"): (
        rf"\[drone: ?yaw: ?{_NUMBER}, ?pitch: ?{_NUMBER}, ?roll: ?{_NUMBER}\]",
    ),
    ("zoom",): (f"dzoom_ratio ?: ?{_NUMBER}(?=[\\],])", rf"dzoom ?:? {_NUMBER}(?=[\],])"),
}
"""The patterns of each group of channels. Where a cue has several, the last one counts."""
_DATE_TIME = re.compile(r"[ \n](20\d\d[-.]\d\d?[-.]\d\d? \d\d?:\d\d:\d\d(?:[.,]\d{3})?)(?=[,\s])")
_TEXT_CODECS = {"mov_text", "subrip", "srt", "text", "ass", "ssa", "webvtt"}


def read_subtitles(path: Path) -> Telemetry:
    """The records of a SubRip file. They may have no position."""
    text = "\n" + read_log_text(path).lower()
    timings = list(_TIMING.finditer(text))
    if not timings:
        raise InputError(f"{path}, line 1: no subtitle cue follows, such as 00:00:01,000 --> 00:00:02,000")
    starts = np.array([match.start() for match in timings])
    times = np.array([match.groups("0") for match in timings], float) @ [3600, 60, 1, 0.001]

    def line(offset: int) -> str:
        return "line " + str(text.count("\n", 0, offset + 1))

    if text.count("-->") > len(timings):
        lost = next(
            m for m in re.finditer("-->", text) if not _TIMING.match(text, text.rfind("\n", 0, m.end()))
        )
        notices.warn(f"{path}, {line(lost.start())}: skipped a cue whose time cannot be read")
    # Each of several joined files starts at 0 again, as their videos follow each other when joined.
    joins = np.flatnonzero((times[2:-1] <= MARGIN) & (times[3:] < times[:-3])) + 2
    joins = joins[times[joins] < times[joins - 1]]
    for join in joins[:1]:
        notices.warn(f"{path}, {line(starts[join])}: the times start again; they are taken to go on")
    steps = np.zeros(len(times))
    steps[joins] = 2 * times[joins - 1] - times[joins - 2]
    times += steps.cumsum()
    return _parse(str(path), _Cues(text, starts), times, lambda cue: line(starts[cue]))


def read_subtitle_stream(video: Path) -> Telemetry | None:
    """The records of the first text subtitle stream in `video` that has positions."""
    with open_video(video) as container:
        streams = [
            stream
            for stream in container.streams.subtitles
            if stream.codec_context is not None and stream.codec_context.name in _TEXT_CODECS
        ]
        if not streams:
            return None
        footage = container.streams.best("video")
        origin = float((footage.start_time or 0) * (footage.time_base or 0)) if footage else 0.0
        cues: dict[int, list[tuple[float, str]]] = {stream.index: [] for stream in streams}
        for stream in container.streams:
            if stream.index not in cues:
                stream.discard = av.stream.Discard.all  # so that the frames are not read from the disk
        try:
            for packet in container.demux(streams):
                # 3GPP timed text starts with its length in two bytes.
                data = bytes(packet)[2 if packet.stream.codec_context.name == "mov_text" else 0 :]
                if data and packet.pts is not None and len(cues[packet.stream.index]) <= MAX_RECORDS:
                    text = data.decode(errors="replace").replace("\\N", "\n").lower()
                    cues[packet.stream.index].append((float(packet.pts * packet.time_base), f"\n{text}\n"))
        except av.FFmpegError as error:
            notices.warn(f"{video}: its subtitle stream ends early ({error.strerror})")
    for found in filter(None, cues.values()):
        times, texts = zip(*found, strict=True)
        joined = _Cues("".join(texts), np.cumsum([0, *map(len, texts[:-1])]))
        telemetry = _parse(str(video), joined, np.array(times) - origin, lambda cue: f"subtitle {cue + 1}")
        if telemetry.has_position:
            return telemetry
    return None


class _Cues:
    """The lower-case text of all cues, and the offset at which each starts."""

    def __init__(self, text: str, starts: NDArray[np.intp]) -> None:
        self.text, self.starts = text, starts

    @cached_property
    def _ends(self) -> NDArray[np.intp]:
        """A cue ends at the next arrow, so that it takes no values from a cue with an unreadable time."""
        arrows = np.array([*(m.start() for m in re.finditer("-->", self.text)), *[len(self.text)] * 2])
        return arrows[arrows.searchsorted(self.starts) + 1]

    def find(self, pattern: str | re.Pattern[str]) -> tuple[NDArray[np.intp], list[tuple[str, ...]]]:
        """The cues that hold `pattern`, and the groups of its first match in each."""
        matches = list(re.finditer(pattern, self.text))
        offsets = np.array([match.start() for match in matches], np.intp)
        cues, first = np.unique(self.starts.searchsorted(offsets, "right") - 1, return_index=True)
        inside = (cues >= 0) & (offsets[first] < self._ends[cues])
        return cues[inside], [matches[index].groups("") for index in first[inside].tolist()]

    def channel(self, cues: NDArray[np.intp], values: object) -> Array:
        """A value for every cue: `NaN` but in `cues`."""
        channel = np.full(len(self.starts), np.nan)
        channel[cues] = values
        return channel


def _parse(source: str, cues: _Cues, times: Array, where: Callable[[int], str]) -> Telemetry:
    channels, step = _positions(cues)
    for names, patterns in _FIELDS.items():
        for pattern in patterns:
            found, groups = cues.find(pattern)
            for name, values in zip(names, np.array(groups, float).reshape(-1, len(names)).T, strict=True):
                channels.setdefault(name, np.full(len(times), np.nan))[found] = values
    # Older firmware writes whole numbers: tenths of a millimetre, and the zoom times 10,000.
    found, groups = cues.find(f"focal_len{_VALUE}")
    channels["focal_35mm"] = cues.channel(found, [float(f) / (1 if "." in f else 10) for (f,) in groups])
    channels["zoom"][channels["zoom"] >= 1000] /= 10_000
    channels["timestamp"] = _timestamps(cues, times)
    damaged = np.zeros(len(times), bool)
    if np.isfinite(channels["latitude"]).any():
        damaged = np.isnan(channels["latitude"] + channels["longitude"])
        damaged[cues.find(r"gps ?\( ?n/a")[0]] = False
    else:
        damaged[cues.find(r"\[latitude|gps ?\( ?[-\d]")[0]] = True
    return clean(source, times, channels, where, damaged, position_step=step, alignment="subtitle times")


def _positions(cues: _Cues) -> tuple[dict[str, Array], float]:
    channels, texts = {}, []
    for name, label in (("latitude", "latitude"), ("longitude", "longt?itude")):
        found, groups = cues.find(rf"{label} ?: ?{_NUMBER} ?\]")
        channels[name] = cues.channel(found, [float(text) for (text,) in groups])
        texts += [text for (text,) in groups[:: len(groups) // 200 + 1]]
    channels["altitude"], channels["rtk"] = np.full((2, len(cues.starts)), np.nan)
    for label in ("gps", "rtk"):
        found, groups = cues.find(label + _TRIPLE)
        if not groups:
            continue
        texts += [group[1] for group in groups[:: len(groups) // 200 + 1]]
        values = np.array([_triple(*group) for group in groups])
        if np.mean(np.abs(values[:, 0]) > 90) > 0.5:
            values[:, :2] = values[:, 1::-1].copy()
        channels["latitude"][found], channels["longitude"][found], channels["altitude"][found] = values.T
        channels["rtk"][found] = 1 if label == "rtk" else np.nan
    return channels, position_step(texts)


def _triple(side: str, first: str, other_side: str, second: str, third: str, unit: str) -> tuple[float, ...]:
    """The latitude, longitude and absolute altitude in `GPS(...)`, whose order depends on the drone."""
    a, b = float(first), float(second)
    if side:  # Autel: GPS(W: 97.1, N: 32.5, 174.2m)
        a, b = (
            -abs(value) if letter in ("s", "w") else value for value, letter in ((a, side), (b, other_side))
        )
        return (*((a, b) if side in "ns" else (b, a)), float(third) if unit else np.nan)
    # DJI writes the longitude first before a count of satellites, and the latitude first before metres.
    return (a, b, np.nan) if unit or "." in third else (b, a, np.nan)


def _timestamps(cues: _Cues, times: Array) -> Array:
    """The drone's local time, read about once a second: the cue times give the rest."""
    timestamps = np.full(len(times), np.nan)
    ends = np.append(cues.starts[1:], len(cues.text))
    sampled = np.flatnonzero(np.diff(np.floor(times), prepend=-1) != 0)
    for cue in sampled.tolist():
        if match := _DATE_TIME.search(cues.text, cues.starts[cue], ends[cue]):
            timestamps[cue] = midnight(match[1]) + time_of_day(match[1])
    latest = (
        sampled.take(sampled.searchsorted(np.arange(len(times)), "right") - 1, mode="clip")
        if len(sampled)
        else 0
    )
    return times + (timestamps - times)[latest]
