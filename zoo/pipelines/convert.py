"""The `convert` pipeline: the results of `track`, `follow` or `detect` as labels, with their images."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from zoo import notices
from zoo.datasets.detection.clip import class_name as normalised
from zoo.datasets.detection.writers import (
    CocoWriter,
    CvatImagesWriter,
    CvatVideoWriter,
    ImageLabels,
    LabelWriter,
    YoloWriter,
)
from zoo.errors import InputError
from zoo.io.names import distinct
from zoo.io.result_folder import Output
from zoo.io.run_record import class_names
from zoo.io.sheets import format_row, open_sheet
from zoo.io.still_sheets import DETECTIONS, IMAGES, read_stills
from zoo.pipelines.saved import find_results, read_run, run_details
from zoo.progress import progress
from zoo.structures.boxes import Image, clip
from zoo.structures.rows import UNKNOWN, Rows
from zoo.structures.track_table import class_name
from zoo.validation import check_choice, check_number
from zoo.video.background import BackgroundWriter, prefetch
from zoo.video.files import frames
from zoo.video.images import read_image, write_jpeg
from zoo.video.selection import WHOLE, Selection, Selector

FORMATS = ("yolo", "coco", "cvat")
FRAMES = "frames.csv"
DEFAULT_VAL = 0.2
_QUALITY = 95


@dataclass(frozen=True)
class _Sample:
    """An image, its rows, and where it came from: the `source`, and in a video the frame and its time."""

    stem: str
    held_out: bool
    image: Image
    rows: Rows
    origin: tuple[str, int | str, float | str]


class _Tracked:
    """A result of `track` or `follow`."""

    def __init__(self, path: Path, source: Path | None) -> None:
        run = read_run(path)
        self.path, self.rows, self.names, details = run.path, run.tracks.rows, run.tracks.names, run.details
        self._is_partial = details.get("command") in ("follow", "review") or run.path.name == "boxes.txt"
        if source is None:
            source = Path(str(details.get("source", "")))
            if not source.is_absolute():
                raise InputError(f"{path}: does not record its footage; name it with --source")
            if not source.exists():
                raise InputError(f"{path}: its footage {source} is gone; name it with --source")
        self._footage = frames(source)
        self._skipped = int(details.get("skipped_frames", 0))
        self._tracked = Selection.parse(details.get("start"), details.get("end"), details.get("stride"))
        size = len(self._footage.images) or self._footage.path.stat().st_size
        if details.get("source_size", size) != size:
            notices.warn(f"{source}: is not the file that {path} was made from, so the boxes may not fit")

    def samples(self, stem: str, selection: Selection, val: float, empty: bool) -> Iterator[_Sample]:
        """Frames in which `follow` or `review` has no box may hold a subject, so only `empty` gives them."""
        footage, takes, number = self._footage, Selector(selection), 0
        if self._skipped:
            footage = footage.part(self._skipped, self._skipped + self.rows.last_frame)
        labelled = selection.numbers(footage.rate, self.rows.last_frame)
        labelled = labelled[np.searchsorted(labelled, self.rows.frames[:1]).sum() :]
        held_out = labelled[_training_count(len(labelled), val) :]
        for frame in progress(
            prefetch(footage.selected(self._tracked)), stem, self._tracked.count(footage.rate, footage.count)
        ):
            number, rows = frame.index + 1, self.rows.at(frame.index + 1)
            if selection.is_past(frame.index, frame.time):
                return
            if (len(rows) or empty or not self._is_partial) and takes(frame.index, frame.time):
                origin = str(footage.path), number + self._skipped, frame.time
                yield _Sample(
                    f"{stem}_{number:06d}",
                    bool(held_out) and number >= held_out[0],
                    frame.image,
                    rows,
                    origin,
                )
        if self.rows.last_frame > number:
            raise InputError(
                f"{self.path}: reaches frame {self.rows.last_frame}, and {footage.path} ends at {number}"
            )


class _Detected:
    """A result of `detect`."""

    def __init__(self, path: Path, source: Path | None) -> None:
        details, self.path = run_details(path, "detect"), path / DETECTIONS
        stills = read_stills(path / IMAGES, self.path, class_names(details), finished=True)
        paths = details.get("paths", {})
        if source is None and any(one.name not in paths for one in stills if not one.error):
            raise InputError(f"{path}: does not record where its images are; name their folder with --source")
        self._stills = [
            replace(one, path=Path(paths[one.name]) if source is None else source / one.name)
            for one in stills
            if not one.error
        ]
        self.names, self.rows = stills[0].detections.names if stills else (), Rows()

    def samples(self, stem: str, selection: Selection, val: float, empty: bool) -> Iterator[_Sample]:
        if selection != WHOLE:
            raise InputError(f"{self.path}: is of stills, so --start, --end and --stride have no effect")
        stems = distinct((f"{stem}_{_plain(Path(one.name).with_suffix(''))}" for one in self._stills), "-{}")
        first_held_out = _training_count(len(stems), val)
        for index, still in enumerate(progress(self._stills, stem)):
            image, found = read_image(still.path), still.detections
            if image.shape[1::-1] != still.size:
                raise InputError(f"{still.path}: is no longer {still.size[0]}×{still.size[1]}")
            numbers, ids = np.ones(len(found), np.int64), np.full(len(found), UNKNOWN)
            rows = Rows(numbers, ids, found.boxes, found.scores, found.classes)
            yield _Sample(stems[index], index >= first_held_out, image, rows, (str(still.path), "", ""))


def _training_count(count: int, val: float) -> int:
    """Both splits get an image, if there are two and `val` is not 0."""
    return max(1, count - max(round(val * count), val > 0))


def _plain(name: str | Path) -> str:
    return re.sub(r"[^\w.-]+", "_", str(name))[-80:].strip("._") or "clip"


@dataclass
class Converted:
    """How many images and boxes were written."""

    images: int = 0
    held_out: int = 0
    boxes: int = 0


def convert(
    results: Sequence[Path],
    to: str,
    out: Path,
    source: Path | None = None,
    selection: Selection = WHOLE,
    val: float | None = None,
    overwrite: bool = False,
    on_image: Callable[[int | str], None] = lambda frame: None,
) -> Converted:
    """Write `results` as one set in the format `to`. The last fraction `val` of each is for validation.

    `on_image` gets each image's frame number, which is empty for a still.
    """
    check_choice("--to", to, FORMATS)
    if to == "cvat" and val is not None:
        raise InputError("--val has no effect with --to cvat, which writes one task")
    val = 0 if to == "cvat" else check_number("--val", DEFAULT_VAL if val is None else val, 0, 0.9)
    found = list(dict.fromkeys(one for path in results for one in find_results(path)))
    if source and len(found) > 1:
        raise InputError(f"--source belongs to one result, and {len(found)} are given")
    runs = [_Detected(one, source) if (one / IMAGES).is_file() else _Tracked(one, source) for one in found]
    stems = distinct((_plain(run.path.resolve().parent.name) for run in runs), "-{}")
    used = [sorted({*range(len(run.names)), *np.unique(run.rows.classes).tolist()}) for run in runs]
    tables = [
        {n: normalised(class_name(run.names, n)) or str(n) for n in ns}
        for run, ns in zip(runs, used, strict=True)
    ]
    names = list(dict.fromkeys(name for table in tables for name in table.values()))
    kind, done, first_id = _writer(to, runs), Converted(), 0
    details = {
        "source": [str(one.absolute()) for one in found],
        "format": to,
        "val": val,
        "class_names": names,
    }
    output = Output(out, "convert", [*kind.files, FRAMES], overwrite, [run.path for run in runs])
    with (
        output.open(**details, **selection.record()) as paths,
        open_sheet(paths[FRAMES], ("image", "source", "frame", "time")) as listing,
        BackgroundWriter() as background,
    ):
        writer = kind(paths.__getitem__, names)
        for run, stem, table in zip(runs, stems, tables, strict=True):
            indices = {number: names.index(name) for number, name in table.items()}
            for sample in run.samples(stem, selection, val, to == "cvat"):
                on_image(sample.origin[1])
                labels = _labels(sample, indices, first_id)
                name = writer.add(labels)
                background.do(write_jpeg, paths[name], sample.image, _QUALITY)
                listing.write(format_row((name, *sample.origin)))
                done.images, done.boxes = done.images + 1, done.boxes + len(labels.rows)
                done.held_out += sample.held_out
            first_id += int(run.rows.ids.max(initial=0))
        if not done.images:
            raise InputError(f"{results[0]}: has no frames to convert")
        if not done.boxes:
            notices.warn("the images that were written hold no boxes")
        elif val and not done.held_out:
            notices.warn("there are too few images to hold any out for validation")
        writer.finish()
    return done


def _writer(to: str, runs: Sequence[_Tracked | _Detected]) -> type[LabelWriter]:
    if to == "cvat":
        return CvatVideoWriter if all(isinstance(run, _Tracked) for run in runs) else CvatImagesWriter
    return YoloWriter if to == "yolo" else CocoWriter


def _labels(sample: _Sample, classes: dict[int, int], first_id: int) -> ImageLabels:
    """Boxes are cut to the image, as Ultralytics requires."""
    rows, size = sample.rows, (sample.image.shape[1], sample.image.shape[0])
    rows = replace(
        rows,
        ids=np.where(rows.ids == UNKNOWN, UNKNOWN, rows.ids + first_id),
        boxes=clip(rows.boxes, (0, 0, *size)),
        classes=np.array([classes[one] for one in rows.classes.tolist()], np.int64),
    )
    return ImageLabels(
        sample.stem, "val" if sample.held_out else "train", size, rows[rows.boxes[:, 2:].min(axis=1) >= 1]
    )
