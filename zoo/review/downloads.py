"""The files that the page offers to download, each under an address that cannot be guessed."""

import secrets
import shutil
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from zoo.errors import InputError
from zoo.pipelines.convert import FORMATS, convert
from zoo.review.jobs import Progress
from zoo.review.results import Results
from zoo.video.selection import Seconds, Selection

KINDS = ("video", "tables", "maps", *FORMATS)
PREFIX = "/download/"


class Downloads:
    """Keeps the latest file of each kind in the folder `scratch`, until it is closed."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._offered: dict[str, tuple[str, Path, str]] = {}
        self.close()  # what a killed server left

    def close(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def find(self, address: str) -> tuple[Path, str] | None:
        """The file at an address that was offered, and the name to save it under."""
        return next(
            ((path, name) for own, path, name in list(self._offered.values()) if own == address), None
        )

    def offer(self, kind: str, path: Path, name: str) -> dict[str, str]:
        """Its address and its name, for the page."""
        self._offered[kind] = PREFIX + secrets.token_urlsafe(), path, name
        return {"address": self._offered[kind][0], "name": name}

    def prepare(self, kind: str, results: Results, interval: float, progress: Progress) -> dict[str, str]:
        """Write and offer one of `KINDS`. Labels are of a frame every `interval` seconds, or of all."""
        self._scratch.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
            stem = results.clip.source.path.absolute().stem
            folder = Path(scratch, "results", stem.strip(".") or "clip")  # `convert` names images after it
            if kind == "video":
                made = results.write_video(folder, progress)
            else:
                (results.write_maps if kind == "maps" else results.write_tables)(folder)
                if kind in FORMATS:
                    folder = _labels(results, folder, Path(scratch, "labels"), kind, interval, progress)
                made = _zipped(folder, Path(scratch, "files.zip"), progress)
            path = made.replace(self._scratch / f"{kind}{made.suffix}")
        return self.offer(kind, path, f"{stem}_{kind}{path.suffix}")


def _labels(
    results: Results, tables: Path, out: Path, kind: str, interval: float, progress: Progress
) -> Path:
    clip = results.clip
    if not any(rows.has_box.any() for rows in results.contents.rows.values()):
        raise InputError("there are no boxes to make labels of")
    selection = Selection(stride=Seconds(interval) if interval else 1)
    convert([tables], kind, out, selection=selection, on_image=lambda frame: progress(int(frame), clip.count))
    return out


def _zipped(folder: Path, path: Path, progress: Progress) -> Path:
    with ZipFile(path, "w") as archive:
        for file in sorted(one for one in folder.rglob("*") if one.is_file()):
            progress(1, 1)
            archive.write(
                file, file.relative_to(folder), ZIP_STORED if file.suffix == ".jpg" else ZIP_DEFLATED
            )
    return path
