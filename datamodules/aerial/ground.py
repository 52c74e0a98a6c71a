"""Painted ground, roads with their markings, and the shade of buildings."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from zoo.structures.boxes import Array, Image

from .colours import colour, foliage, masonry

LANE, TEXTURES, TEXTURE_SIDE, FRACTION_BITS = 3.2, 12, 512, 4


def plain(rng: Generator, width: int, height: int) -> Image:
    """Grass, soil, concrete or asphalt."""
    paint = rng.choice([foliage(rng), masonry(rng), np.full(3, rng.uniform(0.2, 0.75))])
    return textured(rng, np.tile((255 * paint).clip(0, 255).round().astype(np.uint8), (height, width, 1)))


def textured(rng: Generator, image: Image) -> Image:
    """`image` with stains and grain."""
    texture, strength = _texture(int(rng.integers(TEXTURES))), 0.6 * rng.random() ** 2
    y, x = rng.integers(TEXTURE_SIDE, size=2)
    window = texture[y : y + image.shape[0], x : x + image.shape[1]]
    return np.asarray(cv2.addWeighted(image, 1, window, strength, -128 * strength), np.uint8)


def paint_road(rng: Generator, image: Image, to_image: Array, lanes: int) -> Image:
    """A road along x, with a lane at each `y = LANE · k`. `to_image` is the affine map from metres."""
    reach = 1.2 * max(image.shape) / np.linalg.norm(to_image[:, 0])
    near, far, line = -LANE / 2, LANE * (lanes - 0.5), rng.uniform(0.1, 0.3)
    asphalt = rng.uniform(0.2, 0.7) * rng.normal(1, 0.03, 3)
    marking = (0.9, 0.75, 0.25) if rng.random() < 0.15 else np.full(3, asphalt.max() + rng.uniform(0.1, 0.6))

    def fill(paint: object, x: object, y: object, length: object, width: object) -> None:
        x0, y0, dx, dy = (np.ravel(one) for one in np.broadcast_arrays(x, y, length, width))  # type: ignore[arg-type]
        corners = np.stack([[x0, x0 + dx, x0 + dx, x0], [y0, y0, y0 + dy, y0 + dy]]).T
        points = ((corners @ to_image[:, :2].T + to_image[:, 2]) * 2**FRACTION_BITS).astype(np.int32)
        cv2.fillPoly(image, list(points), (255 * np.asarray(paint)).tolist(), cv2.LINE_AA, FRACTION_BITS)

    pavement = rng.uniform(0.3, 4)
    fill(masonry(rng), -reach, near - pavement, 2 * reach, far - near + 2 * pavement)
    fill(asphalt, -reach, near, 2 * reach, far - near)
    period, between = rng.uniform(3, 10), near + LANE * np.arange(1, lanes)[:, None]
    if lanes > 1:
        fill(marking, np.arange(-reach, reach, period), between, period * rng.uniform(0.3, 1), line)
    if rng.random() < 0.6:
        fill(marking, -reach, np.array([near, far]), 2 * reach, line)
    if rng.random() < 0.4:  # a striped kerb, a fence or a row of stones
        edge, step, width = (
            rng.choice([near - 0.5, far, far + pavement]),
            rng.uniform(0.6, 3),
            rng.uniform(0.2, 0.9),
        )
        fill(np.full(3, rng.uniform(0.03, 0.4)), -reach, edge, 2 * reach, width)
        fill(colour(rng, 0.7), np.arange(-reach, reach, step), edge, step * rng.uniform(0.3, 0.7), width)
    if rng.random() < 0.35:  # a crossing
        fill(marking, rng.normal(0, 10), np.arange(near, far, rng.uniform(0.9, 1.4)), rng.uniform(2, 4), 0.5)
    if rng.random() < 0.5:  # arrows, patches and drains
        count = rng.integers(1, 6)
        places = rng.normal(0, 12, count), rng.uniform(near, far - 1, count)
        sizes = rng.uniform(0.4, 3, count), rng.uniform(0.15, 0.8, count)
        fill(marking if rng.random() < 0.5 else asphalt * rng.uniform(0.4, 0.9), *places, *sizes)
    return textured(rng, image)


def shade(rng: Generator, image: Image) -> Image:
    """`image` with a polygon in bluish shadow."""
    corners = (rng.uniform(-0.4, 1.4, (rng.integers(3, 7), 2)) * image.shape[1::-1]).astype(np.int32)
    light = rng.uniform(0.3, 0.7) * np.array([1, 1.08, 1.16]) ** rng.uniform(0, 2)
    mask = cv2.fillPoly(np.full(image.shape, 255, np.uint8), [corners], (255 * light).tolist())
    return np.asarray(cv2.multiply(image, cv2.blur(mask, (3, 3)), scale=1 / 255), np.uint8)


@cache
def _texture(number: int) -> Image:
    """Periodic noise with a power-law spectrum, repeated so that any window fits."""
    rng, frequencies = np.random.default_rng(number), np.fft.fftfreq(TEXTURE_SIDE)
    spectrum = (np.hypot(frequencies, frequencies[:, None]) + 0.01) ** -rng.uniform(0.6, 1.6)
    noise = np.fft.ifft2(spectrum * np.fft.fft2(rng.normal(size=spectrum.shape))).real
    return np.tile((128 + 36 * noise / noise.std()).clip(0, 255).astype(np.uint8)[..., None], (3, 3, 3))
