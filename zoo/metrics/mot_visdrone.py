"""VisDrone-MOT's filtering of labels and results, following its toolkit (version 1.0.2, task 4B)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from zoo.metrics.mot_pairs import matches, without_ignored
from zoo.structures.boxes import Array
from zoo.structures.rows import UNKNOWN, Labels, Rows, join

CLASSES = (1, 4, 5, 6, 9)
"""Pedestrian, car, van, truck and bus."""


@dataclass(frozen=True)
class Selection:
    """The rows that count. `by_class` is false if the results' classes are not VisDrone's numbers."""

    truth: Rows
    results: Rows
    by_class: bool


def select(labels: Labels, results: Rows) -> Selection:
    """Keep the five classes outside the ignored regions, up to the last frame that has a label."""
    objects = labels.objects[~in_regions(labels.objects, labels.regions)]
    results = results[~in_regions(results, labels.regions) & (results.frames <= objects.last_frame)]
    scored = np.isin(objects.classes, CLASSES)
    truth = objects[scored]
    if not _uses_visdrone_classes(truth, results):
        unscored = join([labels.distractors, objects[~scored]])
        return Selection(truth, without_ignored(Labels(truth, unscored), results), False)
    results = without_ignored(replace(labels, objects=objects, regions=Rows()), results)
    # The toolkit does not score a class in a sequence that has no label of it.
    return Selection(truth, results[np.isin(results.classes, truth.classes)], True)


def in_regions(rows: Rows, regions: Rows) -> NDArray[np.bool_]:
    """Which rows have half their area or more under the union of their frame's regions."""
    inside = np.zeros(len(rows), bool)
    for frame in np.intersect1d(rows.frames, regions.frames).tolist():
        # The toolkit counts whole pixels, and paints a region one pixel wider to the left and top.
        boxes = _whole_pixels(rows.boxes[rows.span(frame)])
        painted = _whole_pixels(regions.at(frame).boxes) + np.array([-1, -1, 1, 1])
        (across, columns), (down, lines) = (
            _strips(boxes[:, axis::2], painted[:, axis::2]) for axis in (0, 1)
        )
        covered = (across @ (columns.T @ lines) * down).sum(axis=1)
        inside[rows.span(frame)] = 2 * covered >= boxes[:, 2] * boxes[:, 3]
    return inside


def _whole_pixels(boxes: Array) -> Array:
    return np.maximum(np.floor(boxes + 0.5), 1)


def _strips(boxes: Array, regions: Array) -> tuple[Array, NDArray[np.bool_]]:
    """Cut one axis at the regions' edges. Both arguments are `(n, 2)` starts and lengths.

    Returns each box's length in each strip, and which strips each region spans.
    """
    edges = np.unique(regions.cumsum(axis=1))
    lengths = np.diff(np.clip(edges, boxes[:, :1], boxes.sum(axis=1, keepdims=True)))
    return lengths, (regions[:, :1] <= edges[:-1]) & (edges[1:] <= regions.sum(axis=1, keepdims=True))


def _uses_visdrone_classes(truth: Rows, results: Rows) -> bool:
    """Whether the results that lie on scored objects have VisDrone's classes, and not a detector's from 0."""
    classes = results.classes[matches(truth, results)[1]]
    if not len(classes):
        return not len(results) or bool((results.classes != UNKNOWN).any())
    return bool(np.isin(classes, range(1, 12)).all() and np.isin(classes, CLASSES).mean() >= 0.5)
