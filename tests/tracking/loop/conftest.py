import cv2
import numpy as np
import pytest

from zoo.scenes.painting import ground
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame

SKIN, SIZE = (255, 0, 255), (24, 56)


class People:
    """Finds the magenta heads that `Field` paints, and gives the box of the whole figure."""

    names = ("person",)

    def __init__(self):
        self.shapes = []

    def __call__(self, image):
        self.shapes.append(image.shape[:2])
        stats = cv2.connectedComponentsWithStats(cv2.inRange(image, (190, 0, 190), (255, 70, 255)))[2][1:]
        boxes = np.array([(x, y, w, w * SIZE[1] / SIZE[0]) for x, y, w, _, area in stats if area > 20], float)
        return Detections(boxes.reshape(-1, 4), np.full(len(boxes), 0.9), np.zeros(len(boxes), np.int64))


class Field:
    """Figures of two colours on rendered ground, at ten frames a second."""

    RED, BLUE = ((220, 40, 30), (20, 20, 30)), ((40, 70, 220), (230, 230, 220))

    def __init__(self):
        self.world, self.index = ground(np.random.default_rng(4), 1100, 360), -1

    def box(self, x, y):
        return np.array([x, y, *SIZE], float)

    def frame(self, *figures, pan=0):
        """Each figure is `(x, y, colours)`, in the image's pixels."""
        image, self.index = self.world[:, pan : pan + 640].copy(), self.index + 1
        for x, y, colours in figures:
            for top, bottom, colour in zip((0, 10, 32), (10, 32, 56), (SKIN, *colours), strict=True):
                image[y + top : y + bottom, max(x, 0) : max(x + SIZE[0], 0)] = colour
        return Frame(self.index, self.index / 10, image)


@pytest.fixture
def field():
    return Field()


@pytest.fixture
def people():
    return People()
