"""What a person has said about the boxes of a clip."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from zoo.datasets.detection.clip import check_trainable_name, class_name
from zoo.errors import InputError
from zoo.structures.boxes import clip, has_area
from zoo.structures.rows import Rows
from zoo.structures.track_table import class_name as name_of


@dataclass(frozen=True)
class Annotations:
    """Boxes in a clip's pixels. Frames count from 1."""

    names: Sequence[str]
    checked: Rows
    """The objects to learn. Their classes are indices into `names`."""
    unchecked: Rows = field(default_factory=Rows)
    """Boxes that may or may not be objects."""
    rejected: Rows = field(default_factory=Rows)
    """Boxes that are not objects."""
    complete: Sequence[int] = ()
    """The frames in which every object has a box."""

    def cleaned(self, size: tuple[int, int]) -> Self:
        """With checked boxes clipped to a frame of `size`, and only their classes, each named once."""
        rows = replace(self.checked, boxes=clip(self.checked.boxes, (0, 0, *size)))
        rows = rows[has_area(rows.boxes)]
        if not len(rows):
            raise InputError("no track is checked; check the tracks that the model should learn from")
        used, places = np.unique(rows.classes, return_inverse=True)
        texts = [class_name(name_of(self.names, index)) or "object" for index in used.tolist()]
        names = tuple(map(check_trainable_name, dict.fromkeys(texts)))
        classes = np.array([names.index(text) for text in texts])[places]
        return replace(self, names=names, checked=replace(rows, classes=classes))
