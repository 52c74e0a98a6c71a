"""Write the sets that `experiment=aerial_detector` trains on. Its card says where each source comes from.

python tools/prepare_aerial.py OUT --hit-uav hit_uav --kit-ais kit_ais --sequences sot/train ...

Each set is a COCO folder with the classes person and vehicle. A run adds those whose sources it is given.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
from pseudo_labels import CLASSES, Teachers

from zoo.datamodules.aerial.sources import LABELS, NAMES
from zoo.datamodules.detect.images import ClipImages, LabelledImage
from zoo.datasets.detection.clip import Clip, box_rows
from zoo.datasets.detection.layouts import read_set
from zoo.detection.resizing import fit
from zoo.progress import progress
from zoo.structures.boxes import from_centres
from zoo.structures.rows import UNKNOWN, Rows, join
from zoo.video.files import frames, list_files, read_image

HIT_CLASSES = {"person": "person", "car": "vehicle", "other_vehicle": "vehicle", "bicycle": None}
FREE_LICENCES = (4, 7, 8)
"""COCO's numbers for CC BY 2.0, no known copyright restrictions, and a work of the US government."""
HD_FRAMES, OTHER_FRAMES, SKY_STRIDE, STILL_SIDE = 9, 3, 3, 2000
"""Frames from each sequence of HD or less, every how many sky clips give one, and a still's longer side."""
Folder = Annotated[Path | None, typer.Option(exists=True, file_okay=False)]


def relabelled(clip: Clip, classes: dict[str, str | None]) -> ClipImages:
    """`clip` in the two classes. A class that maps to None is ignored, and one left out is background."""
    numbers = {name: UNKNOWN if new is None else NAMES.index(new) for name, new in classes.items()}
    numbered = np.array([numbers.get(name, UNKNOWN - 1) for name in clip.names])
    objects = replace(clip.objects, classes=numbered[clip.objects.classes])
    crowds = clip.ignored[np.append(numbered, UNKNOWN)[clip.ignored.classes] >= UNKNOWN]
    ignored = join([crowds, objects[objects.classes == UNKNOWN]])
    return ClipImages([replace(clip, objects=objects[objects.classes >= 0], ignored=ignored)], None)


def hit_uav_images(root: Path) -> Iterator[LabelledImage]:
    images = relabelled(read_set(root / "annotations" / "train.json", "coco")[0], HIT_CLASSES)
    return (images[index] for index in range(len(images)))


def kit_ais_images(root: Path) -> Iterator[LabelledImage]:
    """The files MOS* and Munich*, whose YOLO rows are all vehicles."""
    for file in list_files(root, {".png"}):
        if file.name.startswith(("MOS", "Munich")):
            image = read_image(file)
            rows = np.loadtxt(file.with_suffix(".txt"), ndmin=2)[:, 1:] * (2 * image.shape[1::-1])
            classes = np.full(len(rows), NAMES.index("vehicle"))
            yield LabelledImage(image, from_centres(rows[:, :2], rows[:, 2:]), classes, Rows())


def free_photos(root: Path) -> Iterator[LabelledImage]:
    """The photos of a COCO set that may be used commercially, with COCO's own labels."""
    for labels in list_files(root / "annotations", {".json"}):
        listed = json.loads(labels.read_bytes())["images"]
        free = {image["file_name"] for image in listed if image["license"] in FREE_LICENCES}
        (clip,) = read_set(labels, "coco")
        images = relabelled(clip, {**CLASSES, "motorcycle": None, "bicycle": None})
        yield from (images[index] for index, name in enumerate(clip.file_names()) if Path(name).name in free)


def labelled_footage(root: Path, teachers: Teachers) -> Iterator[LabelledImage]:
    for video in sorted(root.glob("*/video.mp4")):
        source = frames(video)
        count = HD_FRAMES if next(iter(source)).image.shape[1] >= 1024 else OTHER_FRAMES
        for start in np.linspace(0, (source.count or 2) - 2, count).astype(int).tolist():
            first, second = source.part(start, start + 2)
            yield teachers.label(first.image, second.image)


def backgrounds(stills: Path, sky: Path, teachers: Teachers) -> Iterator[LabelledImage]:
    """Stills that show nobody and no vehicle, and the first frames of clips of the sky."""
    for file in list_files(stills, {".jpg"}):
        image = fit(read_image(file), STILL_SIDE, STILL_SIDE)[0]
        yield LabelledImage(image, np.empty((0, 4)), np.empty(0, np.int64), box_rows(1, np.empty((0, 4))))
    for video in islice(list_files(sky, {".mp4"}), 0, None, SKY_STRIDE):
        yield teachers.background(next(iter(frames(video))).image)


def write_set(folder: Path, samples: Iterable[LabelledImage]) -> None:
    """A region to ignore is a crowd."""
    folder.mkdir(parents=True)
    images, boxes = [], []
    for number, sample in enumerate(progress(samples, folder.name), 1):
        name = f"{number:05d}.jpg"
        cv2.imwrite(folder / name, sample.image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 97])
        images.append({"id": number, "file_name": name})
        rows = [(box, int(kind), 0) for box, kind in zip(sample.boxes, sample.classes, strict=True)]
        boxes += [
            {"image_id": number, "category_id": kind + 1, "bbox": box.tolist(), "iscrowd": crowd}
            for box, kind, crowd in rows + [(box, 0, 1) for box in np.unique(sample.ignored.boxes, axis=0)]
        ]
    categories = [{"id": number, "name": name} for number, name in enumerate(NAMES, 1)]
    numbered = [box | {"id": number} for number, box in enumerate(boxes, 1)]
    labels = {"images": images, "categories": categories, "annotations": numbered}
    (folder / LABELS).write_text(json.dumps(labels), encoding="utf-8")


def main(
    out: Path,
    hit_uav: Folder = None,
    kit_ais: Folder = None,
    coco: Folder = None,
    sequences: Folder = None,
    stills: Folder = None,
    sky: Folder = None,
    yolox: Annotated[str, typer.Option(help="Megvii's COCO weights, by name or file.")] = "yolox_nano",
) -> None:
    """OUT gets the folders hit_uav, kit_ais, photos, backgrounds (from --stills and --sky) and footage."""
    if (stills is None) != (sky is None):
        raise typer.BadParameter("--stills and --sky go together")
    if hit_uav:
        write_set(out / "hit_uav", hit_uav_images(hit_uav))
    if kit_ais:
        write_set(out / "kit_ais", kit_ais_images(kit_ais))
    if coco:
        write_set(out / "photos", free_photos(coco))
    if stills and sky:
        write_set(out / "backgrounds", backgrounds(stills, sky, Teachers(yolox)))
    if sequences:
        write_set(out / "footage", labelled_footage(sequences, Teachers(yolox)))


if __name__ == "__main__":
    typer.run(main)
