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
    labels, flaws = (
        labels[has_area(labels.boxes)],
        rng.uniform(0, 0.12, 3) * (0.7, 1, 1) * (rng.random() < 0.7),
    )
    found = simulate_detections(
        labels, int(rng.integers(2**31)), flaws[0], flaws[1], flaws[2], identified=True
    )
    memory, exact = Memory(crop), not flaws.any()
    pictures: Iterable[Image | None] = repeat(None) if images is None else images
    for frame, image in zip(range(1, labels.last_frame + 1), pictures, strict=False):
        here = found.at(frame)
        boxes = np.maximum(here.boxes.round(), (-np.inf, -np.inf, 1, 1)) if exact else here.boxes
        detections = Detections(boxes, np.ones(len(here)) if exact else here.scores, here.classes)
        crops = memory.crops(image, boxes)
        # False detections have no ID; the tracks that they begin get one that nothing matches.
        same = memory.ids[:, None] == here.ids
        partners = np.full(len(memory.ids), UNMATCHED)
        partners[same.any(axis=1)] = same.nonzero()[1]
        if same.size:
            graph = memory.motion_graph(detections, 1 / rate)
            truth = same[graph[3], graph[4]].astype(np.float32)
            yield Example(graph if image is None else memory.appearance_graph(crops, graph), truth)
        new = ~same.any(axis=0) & (detections.scores > 0.5)
        births = np.where(new, np.where(here.ids == UNMATCHED, UNMATCHED - 1, here.ids), UNMATCHED)
        memory = memory.after(detections, crops, partners, births, 1 / rate, _LOST_FRAMES)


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
    middles = centres(labels.boxes) + labels.frames[:, None] * rng.normal(0, 2 * speed, 2) * rng.random()
    middles += rng.normal(0, speed * rng.random() / 2, middles.shape)
    # Half are turned on their side, since people and cars are not as flat as drones.
    order = slice(None, None, rng.choice((1, -1)))
    boxes = from_centres(middles[:, order], sides[:, order])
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
