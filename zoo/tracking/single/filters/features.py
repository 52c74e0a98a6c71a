"""The correlation filters' features: histograms of gradients, and colours, in cells of four pixels."""

from typing import Any

import cv2
import numba
import numpy as np

from zoo.structures.boxes import Image

CELL, DIRECTIONS = 4, 9
_STEPS = np.arange(-255, 256)
_BINS = np.round(np.arctan2(_STEPS[:, None], _STEPS) * DIRECTIONS / np.pi).astype(int) % (2 * DIRECTIONS)
_BINS = _BINS.astype(np.uint8)
"""The nearest of 18 directions, by the vertical and the horizontal difference plus 255."""
_HUES = np.array([(np.cos(turn), np.sin(turn)) for turn in np.arange(6) * np.pi / 3], np.float32)

kernel = numba.njit(cache=True, nogil=True, fastmath=True)


@kernel
def _histograms(image: Any, bins: Any) -> Any:
    """Each pixel's strongest gradient, shared among the four nearest cells. One spare cell lies all round."""
    height, width = image.shape[:2]
    cells = np.zeros((height // CELL + 2, width // CELL + 2, 2 * DIRECTIONS), np.float32)
    for y in range(height):
        above, below = image[max(y - 1, 0)], image[min(y + 1, height - 1)]
        row, down = (y + CELL // 2) // CELL, np.float32(((y + CELL // 2) % CELL + 0.5) / CELL)
        for x in range(width):
            best = best_x = best_y = np.int64(0)
            for c in range(3):
                dx = np.int64(image[y, min(x + 1, width - 1), c]) - np.int64(image[y, max(x - 1, 0), c])
                dy = np.int64(below[x, c]) - np.int64(above[x, c])
                if dx * dx + dy * dy > best:
                    best, best_x, best_y = dx * dx + dy * dy, dx, dy
            strength, direction = np.sqrt(np.float32(best)), bins[best_y + 255, best_x + 255]
            column, right = (x + CELL // 2) // CELL, np.float32(((x + CELL // 2) % CELL + 0.5) / CELL)
            lower = strength * down
            upper = strength - lower
            cells[row, column, direction] += upper - upper * right
            cells[row, column + 1, direction] += upper * right
            cells[row + 1, column, direction] += lower - lower * right
            cells[row + 1, column + 1, direction] += lower * right
    return cells


@kernel
def _normalised(cells: Any) -> Any:
    rows, columns = cells.shape[0] - 2, cells.shape[1] - 2
    energy = np.zeros(cells.shape[:2], np.float32)
    for y in range(rows + 2):
        for x in range(columns + 2):
            for d in range(DIRECTIONS):
                energy[y, x] += (cells[y, x, d] + cells[y, x, d + DIRECTIONS]) ** 2
    blocks = energy[:-1, :-1] + energy[1:, :-1] + energy[:-1, 1:] + energy[1:, 1:]
    gains = (1 / np.sqrt(blocks + 100)).astype(np.float32)  # the constant keeps a flat area's noise small
    out, cap = np.empty((2 * DIRECTIONS, rows, columns), np.float32), np.float32(0.2)
    for y in range(rows):
        for x in range(columns):
            a, b, c, e = gains[y, x], gains[y, x + 1], gains[y + 1, x], gains[y + 1, x + 1]
            for d in range(2 * DIRECTIONS):
                v = cells[y + 1, x + 1, d]
                out[d, y, x] = (min(v * a, cap) + min(v * b, cap) + min(v * c, cap) + min(v * e, cap)) / 2
    return out


def gradients(image: Image) -> np.ndarray:
    """`(18, rows, columns)`: the signed channels of Felzenszwalb's HOG. `CELL` must divide the sides."""
    return np.asarray(_normalised(_histograms(image, _BINS)))


def colours(image: Image) -> np.ndarray:
    """`(11, rows, columns)`, zero-mean: Lab, and a cell's membership of six hues, dark and light.

    The last eight stand in for the papers' learned table of colour names.
    """
    cells = cv2.resize(image, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(cells, cv2.COLOR_RGB2Lab).transpose(2, 0, 1) - np.float32(128)
    hues = np.tanh(np.maximum(np.tensordot(_HUES, lab[1:], 1) - 3, 0) / 15)
    extremes = np.clip(np.stack([-lab[0] - 38, lab[0] - 32]) / 60, 0, 1)
    channels = np.concatenate([lab[:1] / 255, lab[1:] / 80, 0.4 * hues, 0.4 * extremes])
    return channels - channels.mean(axis=(1, 2), keepdims=True)


def features(image: Image) -> np.ndarray:
    """`(29, rows, columns)`: both."""
    return np.concatenate([gradients(image), colours(image)])
