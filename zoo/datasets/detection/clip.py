"""Labelled images for detection, in one form for every layout."""

import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from zoo.errors import InputError
from zoo.structures.boxes import Array
from zoo.structures.rows import UNKNOWN, Rows, join
from zoo.video.files import Source, frames

_VALIDATION = ("val", "valid", "validation")


@dataclass(frozen=True)
class Clip:
    """A video, an image sequence or a set of unrelated images, with its labels. Frames count from 1."""

    name: str
    names: tuple[str, ...]
    objects: Rows
    """Their classes are indices into `names`."""
    ignored: Rows = field(default_factory=Rows)
    """Regions that training and scoring ignore: for one class, or for all where it is `UNKNOWN`."""
    footage: Path | tuple[Path, ...] | None = None
    """A video or a folder, or one image for each frame."""
    keys: tuple[str, ...] = ()
    """Each image's ID in result files, if that is not its frame number."""
    class_ids: tuple[int, ...] = ()
    """The labels' own number for each name, if they number their classes."""
    files: tuple[str, ...] = ()
    """Each image's file name as the labels give it, if they list their images."""
    sizes: tuple[tuple[int, int] | None, ...] = ()
    """Each image's width and height, if the labels declare them."""
    keypoints: int | None = None
    """How many values of keypoints follow the box in its YOLO rows, if the set says so."""

    def file_names(self) -> tuple[str, ...]:
        """Each image's path, with forward slashes; none for a video or a sequence."""
        if isinstance(self.footage, tuple):
            return tuple(image.as_posix() for image in self.footage)
        return self.files

    def source(self) -> Source:
        """The frames."""
        if self.footage is None:
            raise InputError(f"{self.name}: has labels, but no images were found with them")
        if isinstance(self.footage, Path):
            return frames(self.footage).labelled()
        return Source(self.footage[0].parent, 1.0, len(self.footage), self.footage)

    def require_frames(self, count: int) -> None:
        """Refuse footage of `count` frames if the labels have more."""
        if self.objects.last_frame > count:
            raise InputError(
                f"{self.name}: has labels for frame {self.objects.last_frame}, but {count} frames"
            )

    def with_names(self, names: tuple[str, ...]) -> Self:
        """With classes numbered as in `names`, and without the objects of other classes.

        A name that `names` has only in another letter case is that class.
        """
        indices = {name.casefold(): i for i, name in enumerate(names)} | {n: i for i, n in enumerate(names)}
        numbers = [indices.get(name, indices.get(name.casefold(), -2)) for name in self.names]

        def renumbered(rows: Rows) -> Rows:
            classes = np.array([*numbers, UNKNOWN])[rows.classes]
            return replace(rows, classes=classes)[classes >= UNKNOWN]

        objects, ignored = renumbered(self.objects), renumbered(self.ignored)
        return replace(self, names=names, objects=objects, ignored=ignored, class_ids=())


@dataclass(frozen=True)
class ClipResults:
    """A detector's saved boxes for one clip."""

    rows: Rows
    from_zero: bool = False
    """Whether the classes are indices into the labels' list of classes, and not the labels' own numbers."""
    ambiguity: str = ""
    """Why the class numbers cannot be scored without names, if they cannot."""


def split_names(split: str) -> tuple[str, ...]:
    """A split's name, and then what other tools call the same split."""
    return (split, *(name for name in _VALIDATION if name != split)) if split in _VALIDATION else (split,)


def class_name(text: str) -> str:
    """A class name with normalised whitespace and Unicode (NFC)."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def check_trainable_name(name: str) -> str:
    """Refuse a class name that OmegaConf would not keep as text in a run's config."""
    if "${" in name or name == "???":
        raise InputError(
            f"the class name {name!r} cannot be trained: it is ??? or holds ${{; rename the class"
        )
    return name


def box_rows(frames: object, boxes: Array, classes: object = UNKNOWN, scores: object = 1.0) -> Rows:
    """Rows without IDs, sorted by frame. A single frame, class or score is broadcast to all boxes."""
    count = len(boxes)
    frame, class_ids = (np.broadcast_to(np.asarray(column, np.int64), count) for column in (frames, classes))
    score = np.broadcast_to(np.asarray(scores, float), count)
    return join(
        [Rows(frame, np.full(count, UNKNOWN), np.asarray(boxes, float).reshape(-1, 4), score, class_ids)]
    )


def split_ignored(rows: list[list[float]]) -> tuple[Rows, Rows]:
    """The objects and the ignored regions among rows of `frame, class, x, y, w, h, ignored`."""
    values = np.array(rows, float).reshape(-1, 7)
    objects, ignored = (
        box_rows(part[:, 0], part[:, 2:6], part[:, 1])
        for part in (values[values[:, 6] == 0], values[values[:, 6] != 0])
    )
    return objects, ignored


def class_names(clips: list[Clip]) -> tuple[str, ...]:
    """Every name in `clips`, in the order of first appearance."""
    return tuple(dict.fromkeys(name for clip in clips for name in clip.names))
