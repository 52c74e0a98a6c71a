"""GNMOT's track state, and the graphs built from it in tracking and in training."""

from dataclasses import dataclass, field, fields

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from zoo.ops.matching import UNMATCHED, overlapping
from zoo.structures.boxes import Array, Image, centres, from_centres, iou
from zoo.structures.detections import Detections
from zoo.structures.rows import Integers

Features = NDArray[np.float32]
Graph = tuple[Features, Features, Features, Integers, Integers]
"""The features of tracks, of detections and of edges; then each edge's track, and its detection."""
NEIGHBOURS = 6
_FRAME_RATE = 30.0  # velocities are in pixels per frame at this rate
_CLEAR_IOU = 0.02  # a box that overlaps another by more shows part of that object


@dataclass(frozen=True)
class Memory:
    """`n` tracks, each as it was last seen. `crop` is the side of their images."""

    crop: int
    ids: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    velocities: Array = field(default_factory=lambda: np.zeros((0, 2)))
    hits: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    misses: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    time_since_seen: Array = field(default_factory=lambda: np.zeros(0))
    """Seconds since then, up to the previous frame."""
    templates: Image = field(default_factory=lambda: np.zeros(0, np.uint8))
    """`(n, crop, crop, 3)`, from the last time that each overlapped no other."""

    def crops(self, image: Image | None, boxes: Array) -> Image:
        """`(n, crop, crop, 3)` images of `boxes`; black without an image."""
        crops = np.zeros((len(boxes), self.crop, self.crop, 3), np.uint8)
        if image is not None:
            limits = np.array(image.shape[1::-1])
            low = np.clip(np.round(boxes[:, :2]), 0, limits - 1).astype(int)
            high = np.clip(np.round(boxes[:, :2] + boxes[:, 2:]), low + 1, limits).astype(int)
            for crop, (left, top), (right, bottom) in zip(crops, low, high, strict=True):
                crop[:] = cv2.resize(
                    image[top:bottom, left:right], crop.shape[:2], interpolation=cv2.INTER_AREA
                )
        return crops

    def motion_graph(self, detections: Detections, elapsed: float) -> Graph:
        """Edges from each track to the detections nearest its linear prediction. Neither may be empty."""
        steps = (self.time_since_seen + elapsed)[:, None] * _FRAME_RATE
        last, points = centres(self.boxes), centres(detections.boxes)
        predicted, nearest = last + self.velocities * steps, min(NEIGHBOURS, len(points))
        rows = np.repeat(np.arange(len(last)), nearest)
        columns = KDTree(points).query(predicted, nearest)[1].ravel()
        sizes = np.sqrt(self.boxes[:, 2:].prod(axis=1, keepdims=True))
        offsets = points[columns] - predicted[rows]
        tracks = [np.arcsinh(4 * self.velocities / sizes), np.log1p(steps), 1 / self.hits, np.log(sizes / 20)]
        edges = [
            np.arcsinh(4 * offsets / sizes[rows]),
            np.arcsinh(offsets / 10),
            np.arcsinh(4 * np.hypot(*offsets.T) / sizes[rows, 0]),
            np.arcsinh(4 * (points[columns] - last[rows]) / sizes[rows]),
            np.arcsinh(10 * np.abs(np.log(detections.boxes[columns, 2:] / self.boxes[rows, 2:]))),
            iou(from_centres(predicted, self.boxes[:, 2:])[rows], detections.boxes[columns]),
        ]
        features = (np.column_stack(part).astype(np.float32) for part in (tracks, [detections.scores], edges))
        return next(features), next(features), next(features), rows, columns

    def appearance_graph(self, crops: Image, motion: Graph) -> Graph:
        """The motion graph's edges, between images. Edges start with no features of their own."""
        tracks, found = (part.transpose(0, 3, 1, 2).astype(np.float32) for part in (self.templates, crops))
        return tracks, found, np.zeros((len(motion[3]), 1), np.float32), motion[3], motion[4]

    def after(
        self,
        detections: Detections,
        crops: Image,
        matches: Integers,
        births: Integers,
        elapsed: float,
        keep: int,
    ) -> "Memory":
        """The memory after a frame, less the tracks that have missed over `keep` frames.

        `matches` is each track's detection or `UNMATCHED`; `births` each detection's new ID or `UNMATCHED`.
        """
        seen, new = matches != UNMATCHED, births != UNMATCHED
        found, count = matches[seen], int(new.sum())
        boxes, velocities, time_since_seen = (
            self.boxes.copy(),
            self.velocities.copy(),
            self.time_since_seen + elapsed,
        )
        boxes[seen] = detections.boxes[found]
        moved = centres(boxes[seen]) - centres(self.boxes[seen])
        speeds = moved / np.maximum(time_since_seen[seen, None] * _FRAME_RATE, 0.1)
        velocities[seen] += np.maximum(1 / self.hits[seen, None], 0.3) * (speeds - velocities[seen])

        first, second, ious = overlapping(detections.boxes, detections.boxes)
        clear = ~np.isin(found, first[(first != second) & (ious > _CLEAR_IOU)])
        # A track that is hidden behind this one has no detection to overlap with.
        first, _, ious = overlapping(boxes[seen], boxes[~seen])
        clear[first[ious > _CLEAR_IOU]] = False
        templates = self.templates.reshape(-1, self.crop, self.crop, 3).copy()
        templates[np.flatnonzero(seen)[clear]] = crops[found[clear]]

        misses, none = np.where(seen, 0, self.misses + 1), np.zeros(count, np.int64)
        old = Memory(
            self.crop,
            self.ids,
            boxes,
            velocities,
            self.hits + seen,
            misses,
            time_since_seen * ~seen,
            templates,
        )
        born = Memory(
            self.crop,
            births[new],
            detections.boxes[new],
            np.zeros((count, 2)),
            none + 1,
            none,
            np.zeros(count),
            crops[new],
        )
        names = [f.name for f in fields(Memory)[1:]]
        return Memory(
            self.crop, *(np.concatenate([getattr(old, n)[misses <= keep], getattr(born, n)]) for n in names)
        )
