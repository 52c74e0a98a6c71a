"""UAV123: `anno/SET/NAME.txt`, `data_seq/SET/VIDEO/`, and frame ranges in `configSeqs.m`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from zoo.datasets.sot.labels import SotSequence, read_sequence
from zoo.errors import InputError
from zoo.io.tables import read_text
from zoo.video.files import list_files

_UAV123_RANGE = re.compile(r"'name'\s*,\s*'([^']+)'.*?'startFrame'\s*,\s*(\d+)\s*,\s*'endFrame'\s*,\s*(\d+)")


def read(root: Path) -> Iterator[SotSequence]:
    """The sequences under UAV123's root; none for any other folder."""
    if not ((root / "anno").is_dir() and (root / "data_seq").is_dir()):
        return
    config = root / "configSeqs.m"
    ranges = _UAV123_RANGE.findall(read_text(config)) if config.is_file() else []
    starts = {(name, int(end) - int(start) + 1): int(start) - 1 for name, start, end in ranges}
    # UAV20L has labels but no frames of its own: it is the same footage, uncut.
    for videos in sorted(
        path for path in (root / "data_seq").iterdir() if (root / "anno" / path.name).is_dir()
    ):
        for path in list_files(root / "anno" / videos.name, {".txt"}):
            footage = videos / re.sub(r"_\d+$", "", path.stem)
            sequence = read_sequence(path.stem, path, footage)
            first = starts.get((path.stem, len(sequence.boxes)))
            if first is None and footage.name != path.stem:
                raise InputError(
                    f"{path}: is a part of {footage.name}, and {config} does not give its frames"
                )
            yield replace(sequence, first=first or 0, excerpt=True)
