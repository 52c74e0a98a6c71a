"""What `swarm` and `bytetrack` take from images, measured once so that no trial decodes a video."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from omegaconf import DictConfig

from zoo.api.arguments import Parts
from zoo.config import build, target_of
from zoo.structures.boxes import Array
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.structures.rows import Rows, join
from zoo.tracking.cuts import SceneCuts
from zoo.tracking.multi.base import Size, trackable
from zoo.tracking.multi.bytetrack import ByteTrack
from zoo.tracking.multi.swarm import SwarmTracker
from zoo.tracking.multi.swarm.appearance import Embeddings, colour_histograms, large_enough
from zoo.tracking.multi.tracker import Tracker


def can_replay(config: DictConfig) -> bool:
    """Whether the association uses images for nothing but scene cuts, camera motion and appearance."""
    return target_of(config.association) in (SwarmTracker, ByteTrack)


@dataclass(frozen=True)
class FootageRecord:
    """For each frame: its time, its size, whether it starts a shot, and the camera's motion up to it."""

    frames: list[tuple[float, Size, bool, Array | None]]
    embeddings: list[dict[bytes, Embeddings]]
    """For each frame, by the bytes of a box. They take 1.4 kB each."""

    @classmethod
    def of(cls, footage: Iterable[Frame], given: Rows, config: DictConfig) -> Self:
        """The camera's motion is measured outside the `given` boxes that `config` would track."""
        node, cuts, frames = config.association, SceneCuts(), []
        camera = build(node.camera) if isinstance(node.get("camera"), DictConfig) else None
        given, embeddings = given[trackable(given.boxes, given.scores)], []
        tracked = given[given.scores >= node.get("min_score", 0)]
        embedded = given[large_enough(given.boxes) & bool(node.get("appearance"))]
        for number, frame in enumerate(footage, 1):
            if (cut := cuts(frame.image)) and camera:
                camera.reset()
            warp = camera(frame.image, tracked.at(number).boxes) if camera else None
            frames.append((frame.time, (frame.image.shape[1], frame.image.shape[0]), cut, warp))
            boxes = embedded.at(number).boxes
            vectors = colour_histograms(frame.image, boxes) if len(boxes) else None
            embeddings.append({} if vectors is None else dict(zip(map(bytes, boxes), vectors, strict=True)))
        return cls(frames, embeddings)

    def tracks(self, tracker: Tracker, config: DictConfig, given: Rows) -> Rows:
        """Those of `config`'s association, in the classes that `tracker` reports."""
        camera, embedder, parts, offset, highest = _RecordedCamera(), _RecordedEmbedder(), [], 0, 0
        recorded = {"camera": camera, "appearance": embedder}
        arguments = {name: one for name, one in recorded.items() if config.association.get(name)}
        association = Parts(config, arguments={"association": arguments}).build("association")
        association.threshold = config.threshold
        for number, (time, size, cut, warp) in enumerate(self.frames, 1):
            if cut:
                association.reset()
                offset = highest
            found, camera.warp, embedder.known = given.at(number), warp, self.embeddings[number - 1]
            tracks = association.update(
                Detections(found.boxes, found.scores, found.classes), time, None, size
            )
            rows = tracker.chosen(tracks).rows(number)
            parts.append(replace(rows, ids=rows.ids + offset))
            highest = int(parts[-1].ids.max(initial=highest))
        return join(parts)


class _RecordedCamera:
    warp: Array | None = None

    def __call__(self, image: None, boxes: Array) -> Array | None:
        return self.warp

    def reset(self) -> None:
        """It has no state of its own."""


class _RecordedEmbedder:
    known: dict[bytes, Embeddings]

    def __call__(self, image: None, boxes: Array) -> Embeddings:
        return np.array([self.known[bytes(box)] for box in boxes])
