"""The training set of a clip, in COCO's layout. Unknown regions are `iscrowd` boxes."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from zoo.datasets.detection.clip import box_rows
from zoo.datasets.detection.writers import CocoWriter, ImageLabels
from zoo.detection.base import Detector
from zoo.errors import file_errors
from zoo.review.teaching.annotations import Annotations
from zoo.review.teaching.look_alikes import MIN_RESPONSE, LookAlikes
from zoo.review.teaching.related import RelatedDetector
from zoo.review.teaching.split import evenly
from zoo.review.teaching.unknown import UnknownRegions
from zoo.structures.boxes import Array, Image
from zoo.structures.rows import Integers, Rows
from zoo.video.clip import Clip
from zoo.video.images import write_jpeg

MOTION_SECONDS = 0.3
"""Between a frame and the one against which its motion is measured."""
COMPLETE_SHARE = 0.25
"""Complete frames are repeated until they make up about this much of the training images. Only they show
background that resembles an object."""
EXAMPLE_FRAMES, EXAMPLE_BOXES = 12, 8
GOOD_RECALL, STRONG_RESPONSE = 2 / 3, 0.8
"""Beside a detector that finds this share of the checked boxes, only strong look-alikes are unknown. Weak
ones add few objects to its own, and hide the background that is hardest to tell from an object."""


def examples(clip: Clip, checked: Rows, frames: Integers) -> list[tuple[Image, Array]]:
    """A few of `frames`, with a few checked boxes each."""
    chosen = evenly(np.intersect1d(frames, checked.frames), EXAMPLE_FRAMES).tolist()
    with closing(clip.reader()) as reader:
        return [(reader.read(n).image, checked.at(n).boxes[:EXAMPLE_BOXES]) for n in chosen]


def write_set(
    clip: Clip,
    annotations: Annotations,
    training: Integers,
    validation: Integers,
    detector: Detector,
    folder: Path,
    report: Callable[[float], None],
) -> None:
    """Write those frames into `folder`, and `report` the fraction that is done."""

    def path(name: str) -> Path:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    checked = annotations.checked
    by_class = (
        examples(clip, checked[checked.classes == one], training) for one in np.unique(checked.classes)
    )
    related = RelatedDetector(detector, annotations.names, by_class)
    least = STRONG_RESPONSE if related.recall >= GOOD_RECALL else MIN_RESPONSE
    unknown = UnknownRegions(annotations, related, LookAlikes(examples(clip, checked, training), least))
    complete = np.intersect1d(training, annotations.complete)
    others = len(training) - len(complete)
    copies = max(1, round(others * COMPLETE_SHARE / (1 - COMPLETE_SHARE) / max(len(complete), 1)))
    writer, frames = CocoWriter(path, annotations.names), np.union1d(training, validation).tolist()
    with closing(clip.reader()) as reader, file_errors(folder):
        for done, frame in enumerate(frames):
            report(done / len(frames))
            images = {
                number: reader.read(number).image for number in sorted({frame, _neighbour(clip, frame)})
            }
            image = images[frame]
            ignored = box_rows(frame, unknown(frame, image, images[_neighbour(clip, frame)]))
            split, size = "val" if frame in validation else "train", (image.shape[1], image.shape[0])
            for copy in range(copies if frame in complete else 1):
                stem = f"frame_{frame:06d}" + f"_{copy + 1}" * (copy > 0)
                labels = ImageLabels(stem, split, size, checked.at(frame), ignored)
                write_jpeg(path(writer.add(labels)), image)
        writer.finish()


def _neighbour(clip: Clip, frame: int) -> int:
    """An earlier frame, or at the clip's start a later one."""
    time = clip.times[frame - 1]
    earlier = int(clip.times.searchsorted(time - MOTION_SECONDS, "right"))
    return earlier or min(int(clip.times.searchsorted(time + MOTION_SECONDS)) + 1, clip.count)
