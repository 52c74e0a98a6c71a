"""A sequence folder's `seqinfo.ini`, as in MOTChallenge."""

import configparser
import math
import re
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import InputError
from zoo.io.tables import read_text
from zoo.structures.frame import DEFAULT_RATE


@dataclass(frozen=True)
class SequenceInfo:
    """The file's values. A missing number is 0, and a missing rate is the default."""

    rate: float = DEFAULT_RATE
    length: int = 0
    width: int = 0
    height: int = 0
    image_folder: str = ""
    """`imDir`: the folder of the frames, relative to the sequence's folder."""


def read_seqinfo(folder: Path) -> SequenceInfo:
    """The folder's description, if it has one."""
    path = folder / "seqinfo.ini"
    if not path.exists() or not (text := read_text(path)).strip():
        return SequenceInfo()
    # An indented line would continue the value above it.
    text = "\n".join(line.strip() for line in text.split("\n"))
    heading = re.search(r"^\s*\[sequence\]", text, re.IGNORECASE | re.MULTILINE)
    if heading is None:
        raise InputError(f"{path}: has no section [Sequence]")
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        # Empty lines stand in for any title, so that an error names the right line.
        parser.read_string("\n" * text.count("\n", 0, heading.end()) + "[Sequence]" + text[heading.end() :])
        rate = parser.getfloat("Sequence", "frameRate", fallback=DEFAULT_RATE)
        length, width, height = (
            parser.getint("Sequence", key, fallback=0) for key in ("seqLength", "imWidth", "imHeight")
        )
    except (configparser.Error, ValueError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())[:160]}") from None
    if not 0 < rate < math.inf:
        raise InputError(f"{path}: frameRate must be positive, not {rate}")
    image_folder = parser.get("Sequence", "imDir", fallback="").strip("\"'").replace("\\", "/")
    return SequenceInfo(rate, length, width, height, image_folder)
