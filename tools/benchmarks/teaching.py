"""`review`'s whole circle on PETS, and how well look-alikes cover objects that nobody checked.

The clicks are simulated from the labels of the first half: one on the centre of a person who has no box yet.
Each is followed as the page does, and checked unseen, without a correction. With --watch, a track that is
mostly on no person stays unchecked. The second half's labels score.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from _shared import DATA, header, row

import zoo
from zoo.datasets.detection.layouts import read_set
from zoo.errors import InputError
from zoo.metrics.detection import AveragePrecision
from zoo.review.following import follow
from zoo.review.models import Models
from zoo.review.project import Project
from zoo.review.teaching.job import teach
from zoo.review.teaching.look_alikes import LookAlikes
from zoo.review.teaching.process import read_metrics
from zoo.review.training_set import annotations
from zoo.structures.boxes import Array, centres, fill, intersection, iou
from zoo.structures.rows import Rows
from zoo.video.images import read_image

PETS = DATA / "mot/pets/val/PETS09-S2L1"
RESPONSES = (0.3, 0.4, 0.6, 0.8)


def click(project: Project, models: Models, labels: Rows, half: int, limit: int, watch: bool) -> int:
    """Look at `limit` frames, click in each the most isolated person without a box, and count the clicks."""
    clicks = 0
    for frame in np.linspace(1, half, limit + 2)[1:-1].round().astype(int).tolist():
        people, boxed = labels.at(frame).boxes, project.table().rows.at(frame).boxes
        crowding = intersection(people[:, None], people[None]).sum(axis=1) / people[:, 2:].prod(axis=1)
        free = np.flatnonzero(iou(people[:, None], boxed[None]).max(axis=1, initial=0) < 0.2)
        if not len(free):
            continue
        clicks += 1
        try:
            box = models.box_at(
                project.clip.frame(frame).image, centres(people[free[crowding[free].argmin()]])
            )
        except InputError:
            continue
        edit = {"op": "add", "frame": frame, "box": box.tolist(), "label": "person", "by": "model"}
        track = project.edit(edit).track
        assert track is not None
        follow(project, models, track, frame, span=(1, half))
        rows = project.table().rows
        if not watch or matched(rows[rows.ids == track], labels) >= 0.5:
            project.edit({"op": "check", "tracks": [track], "checked": True})
    return clicks


def score(project: Project, weights: str, labels: Rows, half: int) -> str:
    """AP50 for people in every frame of the second half."""
    detector, metric = zoo.detector(weights), AveragePrecision(["person"])
    if "person" not in detector.names:
        return "no such class"
    for frame in project.clip.frames(half + 1, project.clip.count):
        found, truth = detector(frame), labels.at(frame.index + 1).boxes
        found = found[found.classes == detector.names.index("person")]
        metric.add(found.boxes, found.scores, 0 * found.classes, truth, np.zeros(len(truth), int), Rows())
    return f"{metric.compute().ap50:.3f}"


def matched(boxes: Rows, others: Rows) -> float:
    """The share of `boxes` that one of `others` overlaps with an IoU of 0.5."""
    overlaps = (
        iou(boxes.at(frame).boxes[:, None], others.at(frame).boxes[None]).max(axis=1, initial=0)
        for frame in np.unique(boxes.frames)
    )
    return float((np.concatenate(list(overlaps)) >= 0.5).mean())


class Stages:
    """The CPU and wall seconds of consecutive stages."""

    def __init__(self) -> None:
        self.seconds: dict[str, Array] = {}
        self._since = self._now()

    def charge(self, stage: str) -> None:
        """Add the time since the last call to `stage`."""
        now = self._now()
        self.seconds[stage], self._since = self.seconds.get(stage, 0) + now - self._since, now

    def _now(self) -> Array:
        return np.array([sum(os.times()[:4]), time.monotonic()])  # with the CPU time of ended subprocesses


def circle(options: argparse.Namespace, out: Path) -> None:
    labels, stages = read_set(PETS, "mot")[0].objects, Stages()
    with Project.open(PETS / "video.mp4", out=out) as project:
        half = project.clip.count // 2
        clicks = click(project, Models(options.overrides), labels, half, options.clicks, options.watch)
        said, truth = annotations(project), labels[labels.frames <= half]
        stages.charge("clicks and following")
        print(f"{clicks} simulated clicks gave {len(said.checked)} checked boxes.", end=" ")
        print(f"{matched(said.checked, truth):.0%} match a label.", end=" ")
        print(f"They cover {matched(truth, said.checked):.0%} of the first half's {len(truth)}.", flush=True)
        taught = teach(
            project.clip,
            said,
            out / "teach/1",
            options.init,
            options.minutes,
            report=lambda progress: stages.charge(progress.stage),
        )
        stages.charge("training")
        after = score(project, str(taught.weights), labels, half)
        stages.charge("detecting in the second half")
        start = options.init or taught.command.partition("init=")[2].split()[0]
        header("Start", "Its AP50", "Steps", "Taught AP50")
        row(Path(start).name, score(project, start, labels, half), read_metrics(taught.weights).steps, after)
    header("Stage", "CPU s", "Wall s")
    for stage, seconds in (stages.seconds | {"all": np.sum(list(stages.seconds.values()), axis=0)}).items():
        row(stage, *seconds.round().astype(int))


def look_alikes() -> None:
    """Three objects of one image are checked. There is no detector, and no motion."""
    print("\nThe other objects whose centre is covered, and the area that is, at each MIN_RESPONSE")
    header("Set", "Images", *map(str, RESPONSES))
    rng = np.random.default_rng(0)
    for name in ("street", "vehicles", "people"):
        clip, results = read_set(DATA / "aerial" / name, "yolo")[0], []
        for frame, file in enumerate(clip.source().images, start=1):
            if len(boxes := rng.permutation(clip.objects.at(frame).boxes)) >= 8:
                image = read_image(file)
                regions = (LookAlikes([(image, boxes[:3])], least)(image) for least in RESPONSES)
                results.append([coverage(one, boxes[3:], image.shape[:2]) for one in regions])
        cells = (f"{objects:.0%} in {area:.0%}" for objects, area in np.mean(results, axis=0))
        row(f"aerial/{name}", len(results), *cells)


def coverage(regions: Array, objects: Array, shape: tuple[int, ...]) -> tuple[float, float]:
    fill(mask := np.zeros(shape, bool), regions, True)
    x, y = centres(objects).astype(int).T
    return float(mask[y, x].mean()), float(mask.mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "overrides", nargs="*", help="review's, such as the detector for clicks and following"
    )
    parser.add_argument("--init", help="starting weights; by default, teaching chooses them")
    parser.add_argument("--clicks", type=int, default=30)
    parser.add_argument("--watch", action="store_true", help="check only the tracks that are on people")
    parser.add_argument("--minutes", type=float, default=10, help="raise it on a shared core")
    parser.add_argument("--look-alikes", action="store_true", help="measure those, and not the circle")
    parser.add_argument("--out", type=Path, help="a new folder in which to keep the review")
    options = parser.parse_args()
    if options.look_alikes:
        look_alikes()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            circle(options, options.out or Path(scratch))


if __name__ == "__main__":
    main()
