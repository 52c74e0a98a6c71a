"""GNMOT's training graphs: labelled sequences, replayed through its memory with the true matches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from zoo.ops.matching import UNMATCHED
from zoo.scenes.swarm import SwarmScene, simulate_detections
from zoo.structures.boxes import Image, centres, from_centres, has_area
from zoo.structures.detections import Detections
from zoo.structures.rows import Rows
from zoo.tracking.multi.gnmot_memory import Features, Graph, Memory

_LOST_FRAMES = 25


@dataclass(frozen=True)
class Example:
    """One frame's graph, and which of its edges are true."""

    graph: Graph
    truth: Features


def replay(
    labels: Rows, rate: float, images: Iterable[Image] | None, crop: int, rng: np.random.Generator
) -> Iterator[Example]:
    """Each frame's graph, on simulated detections: of appearance if there are `images`, else of motion."""
    labels, error_rates = (
        labels[has_area(labels.boxes)],
        rng.uniform(0, 0.12, 3) * (0.7, 1, 1) * (rng.random() < 0.7),
    )
    simulated = simulate_detections(
        labels, int(rng.integers(2**31)), error_rates[0], error_rates[1], error_rates[2], identified=True
    )
    memory, exact = Memory(crop), not error_rates.any()
    frames: Iterable[Image | None] = repeat(None) if images is None else images
    for frame, image in zip(range(1, labels.last_frame + 1), frames, strict=False):
        current = simulated.at(frame)
        boxes = np.maximum(current.boxes.round(), (-np.inf, -np.inf, 1, 1)) if exact else current.boxes
        detections = Detections(boxes, np.ones(len(current)) if exact else current.scores, current.classes)
        crops = memory.crops(image, boxes)
        # False detections have no ID; the tracks that they begin get one that nothing matches.
        same = memory.ids[:, None] == current.ids
        matches = np.full(len(memory.ids), UNMATCHED)
        matches[same.any(axis=1)] = same.nonzero()[1]
        if same.size:
            graph = memory.motion_graph(detections, 1 / rate)
            truth = same[graph[3], graph[4]].astype(np.float32)
            yield Example(graph if image is None else memory.appearance_graph(crops, graph), truth)
        new = ~same.any(axis=0) & (detections.scores > 0.5)
        births = np.where(new, np.where(current.ids == UNMATCHED, UNMATCHED - 1, current.ids), UNMATCHED)
        memory = memory.after(detections, crops, matches, births, 1 / rate, _LOST_FRAMES)


def rendered_motion(crop: int, rng: np.random.Generator) -> Iterator[Example]:
    """The motion graphs of one random swarm, which may drift out of the image."""
    size, length = float(np.exp(rng.uniform(np.log(9), np.log(70)))), 40
    speed, shake = np.exp(rng.uniform(np.log(0.15), np.log((7, 14))))
    side = int(size * rng.uniform(4, 20))
    scene = SwarmScene(
        seed=int(rng.integers(2**31)),
        drones=int(rng.integers(2, 16)),
        length=length,
        width=side,
        height=side,
        sizes=(size, size * rng.uniform(1.05, 2)),
        speed=speed,
        shake=shake,
        crossings=rng.random() < 0.15,
    )
    labels = scene.labels
    growth = np.exp(rng.normal(0, 0.02, (length + 1, scene.drones + 1, 2)).cumsum(axis=0) * rng.random())
    sides = labels.boxes[:, 2:] * growth[labels.frames, labels.ids]
    positions = centres(labels.boxes) + labels.frames[:, None] * rng.normal(0, 2 * speed, 2) * rng.random()
    positions += rng.normal(0, speed * rng.random() / 2, positions.shape)
    # Half have x and y swapped, since people and cars are not as flat as drones.
    order = slice(None, None, rng.choice((1, -1)))
    boxes = from_centres(positions[:, order], sides[:, order])
    yield from replay(
        Rows(labels.frames, labels.ids, boxes, labels.scores, labels.classes), scene.rate, None, crop, rng
    )


def rendered_appearance(crop: int, rng: np.random.Generator) -> Iterator[Example]:
    """The appearance graphs of one small scene: mostly of coloured drones that cross."""
    seed, crossings = int(rng.integers(2**31)), rng.random() < 0.8
    scene = SwarmScene(
        seed, 6, 12, 192, 160, speed=rng.uniform(4, 25) if crossings else 2, crossings=crossings
    )
    return replay(scene.labels, scene.rate, map(scene.image, range(scene.length)), crop, rng)
