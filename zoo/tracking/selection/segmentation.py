"""Class-agnostic proposals: regions that differ from the background around them."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from zoo.structures.boxes import Array, Image, to_corners
from zoo.tracking.selection.proposals import Method, Proposals
from zoo.tracking.selection.windows import Window, resize, to_lab

SIDE = 48
"""The resolution at which a window is segmented."""
LEVELS = (0.2, 0.35, 0.55)
"""Thresholds on a saliency map, as shares of its peak near the seed."""
NOISE = 3.0
"""A colour difference that compression alone can cause."""
BACKGROUND_SAMPLES = 96
_SQUARE = np.ones((3, 3), np.uint8)


def segment(window: Window, point: Array, within: Array) -> Proposals:
    """Regions at or near `point`, given that all outside the box `within` is background."""
    pixels = resize(window.pixels, SIDE, SIDE)
    background = outside(window.from_image(within, pixels))
    x, y = window.from_image(np.array([*point, 0, 0]), pixels)[:2]
    rows, columns = np.indices((SIDE, SIDE)) + 0.5
    distance = np.hypot(columns - x, rows - y)
    lab = to_lab(pixels)
    edges = edge_strength(lab)
    found = []
    for method, mask in _masks(pixels, lab, background, distance):
        region = _nearest_region(mask, distance)
        if (box := cv2.boundingRect(region))[2] * box[3] >= SIDE:  # a smaller window resolves the rest
            outline = edges[cv2.morphologyEx(region, cv2.MORPH_GRADIENT, _SQUARE) > 0].mean()
            found.append((*box, outline / (outline + 2 * edges.mean() + NOISE), method))
    table = np.array(found, float).reshape(-1, 6)
    return Proposals(window.to_image(table[:, :4], pixels), table[:, 4], table[:, 5].astype(int))


def outside(box: Array) -> np.ndarray:
    """A `(SIDE, SIDE)` mask of all beyond `box`. It includes the rim, so it is never empty."""
    left, top, right, bottom = np.clip(np.round(to_corners(box)), 1, SIDE - 1).astype(int)
    mask = np.ones((SIDE, SIDE), bool)
    mask[top:bottom, left:right] = False
    return mask


def edge_strength(lab: np.ndarray) -> np.ndarray:
    """The colour gradient's magnitude."""
    dx, dy = (cv2.Sobel(lab, -1, order, 1 - order, ksize=1) for order in (1, 0))
    return np.sqrt((dx * dx + dy * dy) @ np.ones(3, np.float32))


def _masks(
    pixels: Image, lab: np.ndarray, background: np.ndarray, distance: Array
) -> Iterator[tuple[Method, np.ndarray]]:
    near, seed = distance < SIDE / 6, distance < distance.min() + 1.5
    contrast = colour_contrast(lab, background)
    if background.all() or contrast[near].max() < NOISE:
        return
    for method, saliency in ((Method.CONTRAST, contrast), (Method.GEODESIC, _geodesic(lab, background))):
        peak = np.sort(saliency[near])[int(0.9 * near.sum())]
        for level in LEVELS:
            yield method, (saliency > max(level * peak, NOISE)) & ~background
    difference = np.linalg.norm(lab - lab[seed].mean(axis=0), axis=-1)
    for level in (0.4, 0.7):
        yield Method.SIMILARITY, (difference < level * np.median(difference[background])) & ~background
    likely = contrast > LEVELS[0] * contrast[near].max()
    labels = np.where(likely, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    labels[background] = cv2.GC_BGD
    labels[seed] = cv2.GC_FGD
    cv2.setRNGSeed(0)  # GrabCut's k-means draws from this thread's generator
    cv2.grabCut(pixels, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 1, cv2.GC_INIT_WITH_MASK)
    yield Method.GRABCUT, labels % 2 == 1


def colour_contrast(lab: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Each pixel's distance to the nearest colour of the background."""
    known, colours = lab[background], lab.reshape(-1, 3)
    known = known[np.linspace(0, len(known) - 1, BACKGROUND_SAMPLES).astype(int)]
    squared = ((known**2).sum(axis=1)[:, None] - 2 * known @ colours.T).min(axis=0) + (colours**2).sum(axis=1)
    return cv2.GaussianBlur(np.sqrt(np.maximum(squared, 0)).reshape(lab.shape[:2]), (3, 3), 0.6)


def _geodesic(lab: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Geodesic saliency (Wei et al. 2012): the colour change along the cheapest path to the background."""
    index, colours = np.arange(SIDE * SIDE, dtype=np.int32).reshape(SIDE, SIDE), lab.reshape(-1, 3)
    starts = np.concatenate([index[:, :-1].ravel(), index[:-1].ravel()])
    ends = np.concatenate([index[:, 1:].ravel(), index[1:].ravel()])
    steps = np.linalg.norm(colours[starts] - colours[ends], axis=1)
    # Texture is free to cross, or it would add up to as much as an outline does.
    graph = csr_array((np.maximum(steps - np.median(steps), 1e-3), (starts, ends)), (SIDE * SIDE,) * 2)
    return dijkstra(graph, directed=False, indices=index[background], min_only=True).reshape(SIDE, SIDE)


def _nearest_region(mask: np.ndarray, distance: Array) -> np.ndarray:
    """The connected regions of `mask` next to the seed, after closing gaps such as a belt."""
    closed = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, _SQUARE, borderValue=(0,))
    labels = np.asarray(cv2.connectedComponents(closed)[1], np.int32)
    chosen = np.zeros(labels.max() + 1, np.uint8)
    chosen[labels[distance < SIDE / 12]] = 1
    chosen[0] = 0
    return chosen[labels]
