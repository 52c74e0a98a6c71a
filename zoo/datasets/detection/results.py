"""A detector's saved results for labelled clips."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from zoo import notices
from zoo.datasets.detection.clip import Clip, ClipResults, box_rows
from zoo.datasets.detection.coco_results import read_coco_results
from zoo.datasets.detection.images import Size, folded, image_size, walk, warn_of
from zoo.datasets.detection.visdrone import read_visdrone_rows
from zoo.datasets.detection.yolo_config import NAME_LISTS
from zoo.datasets.detection.yolo_rows import YoloFile, holds_yolo_rows, in_pixels, read_result_rows
from zoo.datasets.mot.motchallenge import MAX_FRAMES, read_detections
from zoo.datasets.mot.sequences import find_result
from zoo.errors import InputError
from zoo.io.run_record import recorded_class_names
from zoo.io.still_sheets import DETECTIONS, IMAGES, Still, read_stills
from zoo.structures.rows import Rows, join
from zoo.video.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, existing, list_files, natural_key

FILE = "detections.txt"
_VIDEO_FRAME = re.compile(r"(.+)_(\d+)")


class SavedResults:
    """MOTChallenge rows, COCO's list, `detect`'s tables, or a YOLO or VisDrone file for each image."""

    def __init__(self, path: Path, clips: Sequence[Clip]) -> None:
        path = existing(path)
        if (path / "predictions.json").is_file() and all(clip.keys for clip in clips):
            path = path / "predictions.json"
        if path.suffix.lower() == ".json" and len(clips) > 1 and all(clip.keys for clip in clips):
            raise InputError(
                f"{path}: is for one set of images; name one of {', '.join(c.name for c in clips)}"
            )
        self.path, self._single_clip = path, len(clips) == 1
        self._used: set[Path] = set()
        folder = path.parent if path.name == DETECTIONS else path
        self._stills: list[Still] | None = None
        self.names: tuple[str, ...] | None = None
        """The results' class names, if they have any."""
        if (folder / IMAGES).is_file() and (folder / DETECTIONS).is_file():
            names = recorded_class_names(folder / DETECTIONS)
            self._stills = read_stills(folder / IMAGES, folder / DETECTIONS, names, finished=True)
            self.names = self._stills[0].detections.names if self._stills else None

    def read(self, clip: Clip) -> ClipResults:
        """One clip's results. Those of a lone clip need not carry its name."""
        if self._stills is not None:
            return ClipResults(_rows_of_stills(self.path, self._stills, clip))
        if self.path.suffix.lower() == ".json":
            if not clip.keys:
                raise InputError(
                    f"{self.path}: COCO results need labels of images, and {clip.name} is a sequence"
                )
            return read_coco_results(self.path, clip)
        if clip.keys and (files := self._image_files(clip.file_names(), self._texts)):
            if holds_yolo_rows(file.path for file in files):
                return self._read_yolo(clip, files)
            if self.path.is_dir() and not self._is_table(clip, files):
                self._used.update(file.path for file in files)
                return ClipResults(read_visdrone_rows((file.frame, file.path) for file in files))
        try:
            table = find_result(self.path, clip.name, self._single_clip, FILE)
        except InputError:
            if not clip.keys and (files := self._frame_files(clip)):
                return self._read_yolo(clip, files)
            # Ultralytics writes no file for a frame without a detection.
            if (self.path / "labels").is_dir() and (
                not self._texts or (self._videos and not self._single_clip)
            ):
                notices.warn(f"{self.path}: holds no result for {clip.name}, which counts as no detections")
                return ClipResults(Rows(), from_zero=True)
            raise
        rows = read_detections(table)
        return ClipResults(_on_labelled_images(table, rows, clip) if clip.keys else rows)

    def warn_of_unused(self) -> None:
        """After the last clip, count the per-frame files that belong to none."""
        if self._used:
            others = [f.name for files in self._texts.values() for f in files if f not in self._used]
            warn_of(self.path, "result files of no labelled image are left out", others)

    @cached_property
    def _texts(self) -> dict[str, list[Path]]:
        files = walk(self.path, {".txt"}) if self.path.is_dir() else [self.path]
        return _by_stem([file for file in files if file.name not in NAME_LISTS])

    @cached_property
    def _videos(self) -> dict[str, list[YoloFile]]:
        """Ultralytics' `VIDEO_N.txt`, whose frames count from 1."""
        videos: dict[str, list[YoloFile]] = defaultdict(list)
        for stem, files in self._texts.items():
            if (match := _VIDEO_FRAME.fullmatch(stem)) and files[0] != self.path:
                videos[match[1]] += [YoloFile(int(match[2]), file) for file in files]
        return videos

    def _is_table(self, clip: Clip, files: list[YoloFile]) -> bool:
        """Whether the one file is the clip's MOTChallenge rows, in a set with an image of the clip's name."""
        return [file.path.name for file in files] in ([f"{clip.name}.txt"], [FILE])

    def _image_files(self, images: Sequence[str], texts: dict[str, list[Path]]) -> list[YoloFile]:
        """Each image's file. Where a name is used twice, the folders must tell them apart."""
        frames = defaultdict(list)
        for frame, image in enumerate(map(PurePosixPath, images), start=1):
            frames[folded(image.stem)].append((frame, image))
        found = []
        for stem in frames.keys() & texts.keys():
            if len(frames[stem]) == len(texts[stem]) == 1:
                found.append(YoloFile(frames[stem][0][0], texts[stem][0]))
                continue
            inside: dict[str, list[int]] = defaultdict(list)
            for frame, image in frames[stem]:
                inside[image.parent.name].append(frame)
            for file in texts[stem]:
                if len(matches := inside.pop(file.parent.name, [])) != 1:
                    raise InputError(
                        f"{file}: {len(frames[stem])} images and {len(texts[stem])} results have this name; "
                        "keep each result in a folder named as its image's"
                    )
                found.append(YoloFile(matches[0], file))
        return sorted(found, key=lambda file: file.frame)

    def _frame_files(self, clip: Clip) -> list[YoloFile]:
        """The YOLO files of a video, or of a sequence's images."""
        source = clip.source() if clip.footage else None
        if source and source.images:
            folder = self.path / clip.name
            texts = (
                _by_stem(walk(folder, {".txt"}))
                if folder.is_dir()
                else self._texts
                if self._single_clip
                else {}
            )
            return self._image_files([image.as_posix() for image in source.images], texts)
        name = source.path.stem if source and source.path.suffix.lower() in VIDEO_SUFFIXES else clip.name
        files, seen = self._videos.get(folded(name), []), set()
        for file in files:
            if file.frame in seen or not 1 <= file.frame <= MAX_FRAMES:
                raise InputError(f"{file.path}: a video's frames count from 1, and each has one file")
            seen.add(file.frame)
        return files

    def _read_yolo(self, clip: Clip, files: list[YoloFile]) -> ClipResults:
        self._used.update(file.path for file in files)
        rows = read_result_rows(files, clip.keypoints, self.path)
        return ClipResults(in_pixels(rows, _sizes(clip, set(rows.frames.tolist()))), from_zero=True)


def _rows_of_stills(path: Path, stills: Sequence[Still], clip: Clip) -> Rows:
    """Each labelled image's detections: those of the still whose name is the longest ending of its path."""
    found, parts = {PurePosixPath(one.name).parts: one.detections for one in stills}, []
    images = clip.file_names() or [image.as_posix() for image in clip.source().images]
    if not images:
        raise InputError(f"{path}: holds results of stills, and {clip.name} is a video")
    for frame, image in enumerate(map(PurePosixPath, images), start=1):
        endings = (image.parts[start:] for start in range(len(image.parts)))
        if (name := next((one for one in endings if one in found), None)) is None:
            raise InputError(f"{path}: {IMAGES} does not list the labelled image {image}")
        parts.append(box_rows(frame, found[name].boxes, found[name].classes, found[name].scores))
    return join(parts)


def _by_stem(files: list[Path]) -> dict[str, list[Path]]:
    stems = defaultdict(list)
    for file in files:
        stems[folded(file.stem)].append(file)
    return dict(stems)


def _sizes(clip: Clip, frames: set[int]) -> dict[int, Size]:
    """The size of each of `frames`, from the footage or else as the labels declare it."""
    if clip.footage is None and clip.sizes:
        declared = {frame: size for frame in frames if (size := clip.sizes[frame - 1])}
        if len(declared) == len(frames):
            return declared
    source = clip.source()
    if source.images:
        return {frame: image_size(source.images[frame - 1]) for frame in frames}
    height, width = next(iter(source)).image.shape[:2]
    return dict.fromkeys(frames, (width, height))


def _on_labelled_images(path: Path, rows: Rows, clip: Clip) -> Rows:
    frames = _frames_in_folder_order(clip)
    if rows.last_frame > len(frames):
        raise InputError(f"{path}: reaches frame {rows.last_frame}, and there are {len(frames)} images")
    rows = replace(rows, frames=np.array(frames)[rows.frames - 1])
    if unlabelled := int((rows.frames == 0).sum()):
        notices.warn(f"{path}: rows on images that the labels do not list are left out: {unlabelled:,}")
    return join([rows[rows.frames > 0]])


def _frames_in_folder_order(clip: Clip) -> list[int]:
    """The clip's frame for each image in the order of `aerozoo track`, or 0 if it is unlabelled.

    Labels list their images in any order, and may leave some out.
    """
    if isinstance(clip.footage, tuple) and clip.footage[0].parent.is_dir():
        frames = {image: frame for frame, image in enumerate(clip.footage, start=1)}
        images = list_files(clip.footage[0].parent, IMAGE_SUFFIXES)
        if frames.keys() <= set(images):
            return [frames.get(image, 0) for image in images]
    names = clip.file_names()
    return sorted(range(1, len(names) + 1), key=lambda frame: natural_key(names[frame - 1]))
