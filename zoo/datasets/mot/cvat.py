"""CVAT's XML, for video and for images, of a job, a task or a project. MDMT's labels are in it too."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from zoo import notices
from zoo.datasets.cvat_xml import WITH_AREA, WITHOUT_AREA, Shape, attributes, read_document, read_shape
from zoo.datasets.fields import field_errors
from zoo.datasets.mot.motchallenge import MAX_FRAMES
from zoo.errors import InputError
from zoo.structures.boxes import Array
from zoo.structures.rows import UNKNOWN, Integers

MAX_INTERPOLATED = 2_000_000


@dataclass(frozen=True)
class CvatTrack:
    """One object, in the frames in which it is inside the image. Its `id` is -1 if it has none."""

    id: int
    label: str
    frames: Integers
    """Counted from 0, in the footage that the task was made from."""
    boxes: Array
    occluded: NDArray[np.bool_]
    ignored: NDArray[np.bool_]


@dataclass(frozen=True)
class CvatTask:
    """One sequence's tracks, and the frames that were annotated, if the file tells."""

    name: str
    tracks: list[CvatTrack]
    frames: Integers | None


@dataclass
class _Task:
    """A task as it is read. `offset` is what a project adds to its frame numbers."""

    name: str = ""
    start: int = 0
    stop: int | None = None
    step: int = 1
    offset: int = 0
    images: list[int] = field(default_factory=list)
    tracks: dict[tuple[int, str, int], list[Shape]] = field(default_factory=dict)
    """By ID, label and, to keep apart the shapes that have no ID, a serial number."""

    def frame(self, text: str) -> int:
        frame = int(text) - self.offset
        if not 0 <= frame < MAX_FRAMES:
            raise ValueError(f"frames must be from {self.offset} to {MAX_FRAMES - 1:,}, not {text[:20]}")
        if frame < self.start or (frame - self.start) % self.step:
            raise ValueError(f"frame {text} does not fit start_frame {self.start} and step {self.step}")
        return frame


def read_cvat(path: Path) -> list[CvatTask]:
    """The tasks of one file: several only for a project. Shapes become the upright boxes around them."""
    document = read_document(path)
    with field_errors(path, "meta"):
        tasks = _tasks(document)
    skipped: Counter[str] = Counter()
    for element in document:
        if element.tag not in ("version", "meta"):
            with field_errors(path, f"{element.tag} {element.get('id', '')}".strip()):
                _add(element, tasks, skipped)
    if skipped:
        kinds = ", ".join(f"{count} <{kind}>" for kind, count in skipped.items())
        if not any(task.tracks for task in tasks.values()):
            raise InputError(f"{path}: holds only {kinds}; a box, polygon, ellipse or mask is needed")
        notices.warn(f"{path}: left out {kinds}, which give no box")
    if grouped := _grouped_parts(document):
        notices.warn(
            f"{path}: {grouped} shapes of one label share a group_id, and are read as separate objects"
        )
    dumped = document.find("meta/dumped") is not None
    return [_build_task(task, dumped, path) for task in tasks.values()]


def read_task(path: Path) -> CvatTask:
    """The one task of a file that must not hold several."""
    task, *others = read_cvat(path)
    if others:
        raise InputError(f"{path}: is a project of {len(others) + 1} tasks; export each task by itself")
    return task


def _tasks(document: Element) -> dict[str, _Task]:
    """The tasks that `meta` describes, by their IDs."""
    described = [*document.iterfind("meta/task"), *document.iterfind("meta/job")]
    tasks, ends = {}, Counter[str]()
    for meta in document.findall("meta/project/tasks/task") or described or [Element("task")]:
        texts = {child.tag: (child.text or "").strip() for child in meta}
        if texts.get("flipped", "").lower() == "true":
            raise ValueError("the task's images were flipped, so its boxes do not fit the footage")
        frame_filter = texts.get("frame_filter", "")
        stepped = re.fullmatch(r"step\s*=\s*([1-9]\d*)", frame_filter)
        if frame_filter and not stepped:
            raise ValueError(f"frame_filter must be step=N, not {frame_filter[:40]!r}")
        start, step = int(texts.get("start_frame") or 0), int(stepped[1]) if stepped else 1
        stop = int(texts["stop_frame"]) if texts.get("stop_frame") else None
        if not 0 <= start <= (start if stop is None else stop) < MAX_FRAMES:
            raise ValueError(f"start_frame and stop_frame must be in order, from 0 to {MAX_FRAMES - 1:,}")
        # A project numbers its frames consecutively from task to task within each subset.
        subset = texts.get("subset", "")
        tasks[texts.get("id", "")] = _Task(texts.get("name", ""), start, stop, step, ends[subset])
        ends[subset] += start + step * int(texts.get("size") or len(range(start, (stop or 0) + 1, step)))
    return tasks


def _add(element: Element, tasks: dict[str, _Task], skipped: Counter[str]) -> None:
    """Add a `<track>` or an `<image>` to its task."""
    if element.tag == "tag":
        skipped["tag"] += 1
        return
    if element.tag not in ("track", "image"):
        raise ValueError("is neither a <track> nor an <image>")
    task = next(iter(tasks.values())) if len(tasks) == 1 else tasks.get(element.attrib["task_id"])
    if task is None:
        raise ValueError(f"task_id {element.get('task_id')} is none of the project's tasks")
    if element.tag == "image":
        task.images.append(task.frame(element.attrib["id"]))
    for child in element:
        if child.tag in WITHOUT_AREA:
            skipped[child.tag] += child.get("outside") != "1"
        elif child.tag in WITH_AREA:
            if element.tag == "track":
                frame, identity, labelled = task.frame(child.attrib["frame"]), element.attrib["id"], element
            else:
                frame, identity, labelled = task.images[-1], attributes(child).get("track_id") or "-1", child
            number = int(np.int64(identity))
            key = number, labelled.get("label", ""), len(task.tracks) if number == UNKNOWN else 0
            task.tracks.setdefault(key, []).append(read_shape(child, frame))
        elif child.tag != "attribute":
            raise ValueError(f"<{child.tag[:40]}> is not one of CVAT's shapes")


def _grouped_parts(document: Element) -> int:
    """How many polygons and masks may be parts of one object."""
    tracks = [track for track in document.iterfind("track") if len(track) and track[0].tag != "box"]
    parts = [(track.get("task_id"), track[0].get("frame"), track) for track in tracks]
    for image in document.iterfind("image"):
        parts += [(image.get("task_id"), image.get("id"), shape) for shape in image if shape.tag != "box"]
    groups = Counter((*place, part.get("label"), part.get("group_id", "0")) for *place, part in parts)
    return sum(count for key, count in groups.items() if count > 1 and key[-1] != "0")


def _build_task(task: _Task, dumped: bool, path: Path) -> CvatTask:
    """Account for the frames that a track skips without being `outside`.

    CVAT writes every frame of a track but the deleted ones. Other programs write only the keyframes.
    """
    for (identity, _, _), shapes in task.tracks.items():
        shapes.sort(key=lambda shape: shape.frame)
        for before, after in itertools.pairwise(shapes):
            if before.frame == after.frame:
                raise InputError(f"{path}, track {identity}: frame {after.frame + task.offset} is repeated")
    every = [shape for shapes in task.tracks.values() for shape in shapes]
    seen = np.unique(np.array([shape.frame for shape in every if not shape.outside], np.int64))
    frames = None
    if task.images:
        frames = np.unique(task.images)
    elif task.stop is not None or task.start or task.step > 1:
        frames = np.arange(task.start, max([task.stop or 0, *seen[-1:]]) + 1, task.step)
    gaps = [gap for shapes in task.tracks.values() for gap in _gaps(shapes, task, to_end=dumped)]
    if gaps and not task.images:
        if not dumped and all(shape.keyframe for shape in every):
            _interpolate(task, path)
        elif frames is not None:
            deleted = np.zeros(frames[-1] + 1, bool)
            for gap in gaps:
                deleted[gap.start : gap.stop] = True
            deleted[seen] = False
            frames = frames[~deleted[frames]]
    tracks = [_track(identity, label, shapes) for (identity, label, _), shapes in task.tracks.items()]
    return CvatTask(task.name, tracks, frames)


def _gaps(shapes: list[Shape], task: _Task, to_end: bool) -> Iterator[range]:
    """The runs of frames in which a track is active and has no shape."""
    ends = [shape.frame for shape in shapes[1:]]
    # CVAT gives a lone shape near the task's end no closing `outside` shape.
    if to_end and task.stop is not None and len(shapes) > 1:
        ends.append(task.stop + 1)
    for shape, end in zip(shapes, ends, strict=False):
        if not shape.outside and (gap := range(shape.frame + task.step, end, task.step)):
            yield gap


def _interpolate(task: _Task, path: Path) -> None:
    """Fill in tracks of keyframes as CVAT does on import. The last shape stays until the task ends."""
    added = 0
    for (identity, _, _), shapes in task.tracks.items():
        held = [] if task.stop is None else [replace(shapes[-1], frame=task.stop + 1)]
        for before, after in itertools.pairwise([*shapes, *held]):
            between = range(before.frame + task.step, 0 if before.outside else after.frame, task.step)
            if between and before.kind not in ("box", "ellipse"):
                raise InputError(
                    f"{path}, track {identity}: a {before.kind} is not interpolated between keyframes; "
                    "export the file from CVAT, which writes every frame"
                )
            if (added := added + len(between)) > MAX_INTERPOLATED:
                raise InputError(f"{path}: its keyframes expand to over {MAX_INTERPOLATED:,} boxes")
            shapes += [before.interpolate(after, frame) for frame in between]
        shapes.sort(key=lambda shape: shape.frame)
    notices.warn(f"{path}: holds only keyframes, so {added} boxes were interpolated")


def _track(identity: int, label: str, shapes: list[Shape]) -> CvatTrack:
    inside = [shape for shape in shapes if not shape.outside]
    return CvatTrack(
        identity,
        label,
        np.array([shape.frame for shape in inside], np.int64),
        np.array([shape.upright() for shape in inside]).reshape(-1, 4),
        np.array([shape.occluded for shape in inside], bool),
        np.array([shape.ignored for shape in inside], bool),
    )
