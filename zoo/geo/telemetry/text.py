"""A text log's characters. Unlike a label file, one with a damaged byte is still read."""

import codecs
import unicodedata
from pathlib import Path

from zoo.errors import InputError, file_errors
from zoo.io.tables import MAX_BYTES

UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_log_text(path: Path) -> str:
    """The text, with plain spaces, digits and brackets in place of their wide and non-breaking forms."""
    with file_errors(path), path.open("rb") as file:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB for a text file")
        encoding = "utf-16" if file.read(2) in UTF_16 else "utf-8-sig"
        return unicodedata.normalize("NFKC", path.read_text(encoding, "replace"))
