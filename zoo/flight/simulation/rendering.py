"""Renders a drone's view: a textured ground, the obstacles, and the subject as a small vehicle."""

import cv2
import numpy as np
from numpy.random import Generator

from zoo.flight.cameras import Intrinsics, attitude, bearing
from zoo.flight.obstacles import Obstacles
from zoo.scenes.figures import FigurePose, vehicle
from zoo.scenes.painting import ground, mottle, paste
from zoo.structures.boxes import Array, Image, from_centres

_RAY_COLUMNS = 192
"""Rays per image row for the obstacles. The ground and the subject are drawn at full resolution."""
_TEXELS_PER_METRE = 40
"""Texels per metre of ground."""
_HAZE, _SKY, _SUN = 70.0, np.array([190, 205, 225]), np.array([0.5, -0.3, 0.8])


class Renderer:
    """Draws the subject centred on its `(steps, 3)` positions, when it is within the range `sight`."""

    def __init__(
        self, subject: Array, obstacles: Obstacles, intrinsics: Intrinsics, sight: float, rng: Generator
    ) -> None:
        self._subject, self._obstacles, self._intrinsics, self._sight = subject, obstacles, intrinsics, sight
        self._figure, self._ground = vehicle(rng), ground(rng, 1024, 1024)
        self._grain = 1 + 0.08 * mottle(rng, 256, 256, 3)[..., 0]
        self._paint = (
            rng.uniform((110, 115, 95), (170, 165, 140)) * (0.75 + 0.25 * obstacles.normals @ _SUN)[:, None]
        )
        self._headings = np.unwrap(bearing(np.gradient(subject, axis=0))[:, 0])
        width, height = intrinsics.resolution
        self._grid = self._rays(
            np.array([0, 0, width, height]), _RAY_COLUMNS, max(1, _RAY_COLUMNS * height // width)
        )

    def draw(self, step: int, position: Array, angles: Array) -> tuple[Image, Array | None]:
        """The image from a pose, and the subject's whole box if it is in range and ahead."""
        rotation = attitude(*angles)
        image, offset = self._scenery(position, rotation), self._subject[step] - position
        distance, (pixel,) = np.linalg.norm(offset), self._intrinsics.project(offset[None] @ rotation)
        if not 1 < distance <= self._sight or not self._intrinsics.in_image(pixel):
            return image, None
        yaw, pitch = bearing(offset)
        pose = FigurePose(self._headings[step] - yaw + np.pi / 2, -pitch)
        sprite = self._figure.sprite(pose, self._intrinsics.focal / distance)
        box = from_centres(pixel, sprite.shape[1::-1])
        free = self._obstacles.cast(position, self._rays(box, 32, 32) @ rotation.T)[0]
        unoccluded = cv2.resize((free >= distance).astype(np.float32), sprite.shape[1::-1])
        return image, paste(image, (sprite * unoccluded[..., None]).astype(np.uint8), box)

    def _rays(self, box: Array, columns: int, rows: int) -> Array:
        """`(rows, columns, 3)` directions through a box of the image."""
        fractions = (np.indices((rows, columns))[::-1].reshape(2, -1).T + 0.5) / (columns, rows)
        return self._intrinsics.directions(box[:2] + fractions * box[2:]).reshape(rows, columns, 3)

    def _scenery(self, position: Array, rotation: Array) -> Image:
        (x, y, z), size = position, self._intrinsics.resolution
        to_ground = np.diag([_TEXELS_PER_METRE, _TEXELS_PER_METRE, 1]) @ [[-z, 0, x], [0, -z, y], [0, 0, 1]]
        homography = to_ground @ rotation @ np.linalg.inv(self._intrinsics.matrix)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        image = cv2.warpPerspective(self._ground, homography, size, flags=flags, borderMode=cv2.BORDER_WRAP)

        directions = self._grid @ rotation.T
        depths, hits = self._obstacles.cast(position, directions)
        floor = z / np.maximum(-directions[..., 2], 1e-6)
        solid = depths < floor - 0.01
        transmittance = np.exp(-np.square(np.minimum(depths, floor) / _HAZE))[..., None]
        spots = position + directions[solid] * depths[solid, None]
        u, v = (8 * spots @ [[1, 0.3], [0.4, 1], [0.7, -0.8]]).astype(int).T % 256
        colours = _SKY * (1 - transmittance)
        colours[solid] += self._paint[hits[solid]] * self._grain[u, v, None] * transmittance[solid]
        through = np.repeat(255 * transmittance * ~solid[..., None], 3, axis=-1)
        over, kept = (cv2.resize(layer.clip(0, 255).astype(np.uint8), size) for layer in (colours, through))
        return np.asarray(cv2.add(cv2.multiply(image, kept, scale=1 / 255), over), np.uint8)
