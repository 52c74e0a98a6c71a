"""Where a joined MPEG transport stream changes its video's codec or packet identifier (PID).

FFmpeg takes what follows for a new stream, which PyAV skips. So each part is opened by itself.
"""

import itertools
import mmap
import re
from collections.abc import Iterator
from pathlib import Path

# A program map section up to its streams (ISO/IEC 13818-1, table 2-33), after a pointer field of 0.
_PROGRAM_MAP = re.compile(
    rb"\x00\x02([\xb0-\xb3].)..[\xc1-\xff]\x00\x00[\xe0-\xff].([\xf0-\xf3].)", re.DOTALL
)
_VIDEO_TYPES = {0x01, 0x02, 0x10, 0x1B, 0x24, 0x33}  # MPEG-1, 2 and 4, H.264, HEVC and VVC
_PROBES, _PROBE_BYTES = 64, 2**19


def parts(path: Path) -> list[tuple[int, int]]:
    """The byte ranges over which the video stream stays the same."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        size = len(data)
        # A long file is read whole only if samples of it differ.
        starts = [*range(0, size, max(size // _PROBES, _PROBE_BYTES)), max(0, size - _PROBE_BYTES)]
        if len({video for start in starts for _, video in _videos(data, start, start + _PROBE_BYTES)}) < 2:
            return [(0, size)]
        maps = list(_videos(data, 0, size))
    joins = [after[0] for before, after in itertools.pairwise(maps) if before[1] != after[1]]
    if 2 * len(joins) > len(maps):  # the maps of concurrent programs alternate
        return [(0, size)]
    return list(itertools.pairwise([0, *joins, size]))


def _videos(data: mmap.mmap, start: int, stop: int) -> Iterator[tuple[int, bytes]]:
    """Each program map's position, with the type and the PID of its first video stream."""
    for found in _PROGRAM_MAP.finditer(data, start, stop):
        end = min(found.end(1) + _length(found[1]) - 4, len(data) - 4)
        entry = found.end() + _length(found[2])
        while entry < end and data[entry] not in _VIDEO_TYPES:
            entry += 5 + _length(data[entry + 3 : entry + 5])
        if entry < end:
            yield found.start(), data[entry : entry + 3]


def _length(field: bytes) -> int:
    return int.from_bytes(field) & 0xFFF
