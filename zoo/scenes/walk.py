"""A seeded, rendered clip: a person walks among others, under a camera that drifts after them."""

from collections.abc import Iterator

import numpy as np

from zoo.scenes.figures import FigurePose, vehicle, walker
from zoo.scenes.painting import ground, paste
from zoo.structures.boxes import Array, Image, from_centres

RATE = 30.0
WIDTH, HEIGHT = 640, 360
_MARGIN = np.array([120, 100])


def walk(seed: int = 0, length: int = 150) -> Iterator[tuple[Image, Array]]:
    """Each image, with the subject's box."""
    rng = np.random.default_rng(seed)
    world = ground(rng, WIDTH + 2 * _MARGIN[0], HEIGHT + 2 * _MARGIN[1])
    figures = [*(walker(rng) for _ in range(4)), vehicle(rng), vehicle(rng)]
    sizes, speeds = np.array([1, 1, 1, 1, 2, 2]), np.array([1, 1, 1, 1, 2, 2]) * rng.uniform(0.012, 0.02, 6)
    radii, angles = rng.uniform(0.3, 1, (6, 1)) * (260, 130), rng.uniform(0, 2 * np.pi, 6)
    speeds[1::2] *= -1
    for index in range(length):
        turned = angles + speeds * index
        places = radii * np.column_stack([np.cos(turned), np.sin(turned)])
        camera = np.round(0.4 * places[0] + 6 * np.sin(index / np.array([7, 11]))).astype(int)
        left, top = _MARGIN + camera
        image = world[top : top + HEIGHT, left : left + WIDTH].copy()
        boxes = {}
        for one in np.argsort(places[:, 1]):
            pose = FigurePose(-turned[one] - np.sign(speeds[one]) * np.pi / 2, 0.55, phase=0.3 * index + one)
            sprite = figures[one].sprite(pose, 60 * sizes[one])
            size = np.array(sprite.shape[1::-1]) * (0.45 + places[one, 1] / 1000)
            boxes[one] = paste(
                image, sprite, from_centres(places[one] - camera + (WIDTH / 2, HEIGHT / 2), size)
            )
        yield image, boxes[0]
