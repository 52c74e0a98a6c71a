"""Detection in a large image: overlapping tiles for small objects, and an overview for large ones."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from zoo.detection.resizing import fit
from zoo.structures.boxes import Array, Image, clip, from_corners, intersection, iou, to_corners
from zoo.structures.detections import Detections

OVERVIEW = 640
"""The longer side of the shrunken whole image."""
EDGE = 3.0
"""A box that ends this near to a seam may have been cut by it."""
SAME_IOU, SAME_COVER = 0.5, 0.6
Tile = int | Sequence[int]


def spans(length: int, tile: int, overlap: int) -> list[tuple[int, int]]:
    """The fewest equal `(start, size)` spans of up to `tile` that cover `length` and share `overlap`."""
    count = max(1, math.ceil((length - overlap) / (tile - overlap)))
    size = math.ceil((length + (count - 1) * overlap) / count)
    return [(int(start), size) for start in np.linspace(0, length - size, count).round()]


def detect_tiled(detect: Callable[[Image], Detections], image: Image, tile: Tile, overlap: int) -> Detections:
    """What `detect` finds in all tiles, in `image`'s pixels, with one box for an object on a seam."""
    (height, width), (tile_width, tile_height) = image.shape[:2], np.broadcast_to(tile, 2).tolist()
    windows = [
        (x, y, w, h)
        for y, h in spans(height, tile_height, overlap)
        for x, w in spans(width, tile_width, overlap)
    ]
    parts = [detect(image[y : y + h, x : x + w]).moved(shift=(x, y)) for x, y, w, h in windows]
    small, scale = fit(image, OVERVIEW, OVERVIEW)
    overview = detect(small).moved(scale)
    # Anything smaller than the overlap lies whole in some tile, at a better resolution.
    parts.append(overview[overview.boxes[:, 2:].max(axis=1) > overlap])
    views = np.array([*windows, (0, 0, width, height)], float)
    sources = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return _merge(Detections.joined(parts), sources, views).ranked()


def _merge(found: Detections, sources: NDArray[np.integer], views: Array) -> Detections:
    """Greedy, whole boxes first. The pieces of an object that no view holds whole are merged."""
    boxes, seen_in = found.boxes.copy(), views[sources]
    seams = to_corners(seen_in) != to_corners(views[-1])
    truncated = (seams & (np.abs(to_corners(boxes) - to_corners(seen_in)) < EDGE)).any(axis=1)
    members = [np.flatnonzero(sources == source) for source in range(len(views))]
    remaining, kept = np.ones(len(found), bool), []
    for first in np.lexsort((-found.scores, truncated)):
        if not remaining[first]:
            continue
        remaining[first] = False
        kept.append(first)
        pieces = [first]
        for piece in pieces:
            box = found.boxes[piece]
            touched = np.flatnonzero(intersection(views, box) > 0)
            others = np.concatenate([members[view] for view in touched])
            others = others[remaining[others] & (sources[others] != sources[piece])]
            if not len(others):
                continue
            # Two views can only be compared where they overlap.
            common = clip(seen_in[others], seen_in[piece])
            this, other = clip(box, common), clip(found.boxes[others], common)
            smaller = np.minimum(this[:, 2:].prod(axis=1), other[:, 2:].prod(axis=1))
            compatible = truncated[others] | (found.classes[others] == found.classes[piece])
            covered = compatible & (intersection(this, other) > SAME_COVER * smaller)
            same = others[(iou(this, other) > SAME_IOU) | covered]
            remaining[same] = False
            if truncated[first]:
                pieces.extend(same)
        corners = to_corners(found.boxes[pieces])
        boxes[first] = from_corners([*corners[:, :2].min(axis=0), *corners[:, 2:].max(axis=0)])
    return replace(found, boxes=boxes)[np.array(kept, np.int64)]
