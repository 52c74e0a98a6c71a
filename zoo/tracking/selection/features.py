"""What the ranking knows of each candidate box: its appearance, and the proposals that agree with it."""

from collections.abc import Sequence

import cv2
import numpy as np

from zoo.structures.boxes import Array, centres, clip, from_centres, intersection, iou
from zoo.tracking.selection.proposals import Method, Proposals
from zoo.tracking.selection.segmentation import SIDE, colour_contrast, edge_strength, outside
from zoo.tracking.selection.windows import Window, enclose, resize, to_lab

INNER, MARGIN = 16, 5
"""A candidate is resampled to `INNER` pixels square, with `MARGIN` pixels of surround."""
PATCH = INNER + 2 * MARGIN
CONTEXT = PATCH / INNER
BINS = 6
"""Per channel, in a patch's colour histogram."""
Features = dict[str, Array]


def agreement(boxes: Array, proposals: Proposals) -> Features:
    """Votes for `(n, 4)` boxes by each method, and the detections that they are part of or that they hold."""
    overlap = iou(boxes[:, None], proposals.boxes[None])
    votes = np.maximum(2 * overlap - 1, 0) ** 2 * proposals.scores
    detected, found = proposals.detected, proposals[proposals.detected]
    # A rider also counts as a detection, so that the few in the data only have to teach a bonus.
    voters = {method.name.lower(): proposals.methods == method for method in Method} | {"detection": detected}
    features = {f"{name}_votes": np.log1p(3 * votes[:, who].sum(axis=1)) for name, who in voters.items()}
    shared, apart = intersection(boxes[:, None], found.boxes[None]), overlap[:, detected] < 0.6
    part, whole = shared > 0.8 * boxes[:, 2:].prod(axis=1)[:, None], shared > 0.8 * found.boxes[:, 2:].prod(1)
    return features | {
        "best_detection": votes[:, detected].max(axis=1, initial=0),
        "best_segment": votes[:, ~detected].max(axis=1, initial=0),
        "part_of_detection": (part * apart * found.scores).max(axis=1, initial=0),
        "holds_detection": (whole * apart * found.scores).max(axis=1, initial=0),
    }


def appearance(boxes: Array, windows: Sequence[Window]) -> Features:
    """How `(n, 4)` boxes differ from their surround, in the first of `windows` that shows it."""
    patches = to_lab(np.concatenate(_patches(boxes, windows)))
    lab = patches.reshape(-1, PATCH, PATCH, 3)
    inside = np.zeros((PATCH, PATCH), bool)
    inside[MARGIN:-MARGIN, MARGIN:-MARGIN] = True
    surround = lab[:, ~inside]
    difference = np.linalg.norm(lab[:, inside].mean(axis=1) - surround.mean(axis=1), axis=1)
    features = {
        "colour_difference": np.log(difference + 3),
        "surround_spread": np.log(np.linalg.norm(surround.std(axis=1), axis=1) + 3),
    }
    edges = edge_strength(patches).reshape(-1, PATCH, PATCH) + 3
    edges[:, 0], edges[:, -1] = edges[:, 1], edges[:, -2]  # these rows' gradient spans two patches
    level = edges[:, inside].mean(axis=1)
    features["edge_level"] = np.log(level)
    maps = {"foreground": _foreground(lab, inside), "edges": np.log(edges / level[:, None, None])}
    for name, values in maps.items():
        sides = np.stack([np.rot90(values, turn, (1, 2))[:, :, MARGIN:-MARGIN] for turn in range(4)])
        # An object reaches each side of its box somewhere, and goes on beyond none.
        inner = np.sort(sides[:, :, MARGIN : MARGIN + 2].mean(axis=2))[..., -INNER // 3 :].mean(axis=-1)
        outer = np.sort(sides[:, :, MARGIN - 3 : MARGIN - 1].mean(axis=2))[..., -INNER // 3 :].mean(axis=-1)
        features |= {
            f"{name}_centre": values[:, MARGIN + 4 : -MARGIN - 4, MARGIN + 4 : -MARGIN - 4].mean(axis=(1, 2)),
            f"{name}_surround": values[:, ~inside].mean(axis=1),
            f"{name}_inner": inner.mean(axis=0),
            f"{name}_inner_least": inner.min(axis=0),
            f"{name}_outer_most": outer.max(axis=0),
            f"{name}_step_least": (inner - outer).min(axis=0),
        }
    return features


def trimmings(boxes: Array, box: Array, window: Window) -> Features:
    """Whether what each of `boxes` would cut from `box` is like the background beyond it."""
    pixels = resize(window.pixels, SIDE, SIDE)
    lab, background = to_lab(pixels), outside(window.from_image(box, pixels))
    kept = np.array([~outside(one).ravel() for one in window.from_image(boxes, pixels)])
    cut = ~kept & ~background.ravel()
    edges = edge_strength(lab)
    features: Features = {}
    for name, values in (("contrast", colour_contrast(lab, background)), ("edges", edges)):
        # The root mean square lets a small part of the object, such as a wheel, count.
        in_cut, in_kept, beyond = (
            np.log(np.sqrt(mask @ values.ravel() ** 2 / np.maximum(mask.sum(axis=-1), 1)) + 2)
            for mask in (cut, kept, background.ravel())
        )
        features |= {f"cut_{name}": in_cut - beyond, f"kept_{name}": in_kept - in_cut}
    return features


def _patches(boxes: Array, windows: Sequence[Window]) -> list[np.ndarray]:
    extents = np.array([window.box for window in windows])
    wanted = from_centres(centres(boxes), boxes[:, 2:] * CONTEXT)
    shown = intersection(wanted[:, None], extents[None])
    available = clip(wanted, enclose(extents[0], extents[-1]))[:, 2:].prod(axis=1)
    # Replicating the image's edge would make an object that touches it go on outside its box.
    fills = [np.median(window.pixels[::8, ::8], axis=(0, 1)).tolist() for window in windows]
    patches = []
    for box, index in zip(wanted, (shown >= 0.95 * available[:, None]).argmax(axis=1), strict=True):
        pixels = windows[index].pixels
        x, y, width, height = windows[index].from_image(box, pixels).tolist()
        side = 3 * PATCH  # supersampled against aliasing
        step_x, step_y = width / side, height / side
        to_source = np.array([[step_x, 0, x + step_x / 2 - 0.5], [0, step_y, y + step_y / 2 - 0.5]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        patch = cv2.warpAffine(pixels, to_source, (side, side), flags=flags, borderValue=fills[index])
        patches.append(cv2.resize(patch, (PATCH, PATCH), interpolation=cv2.INTER_AREA))
    return patches


def _foreground(lab: np.ndarray, inside: np.ndarray) -> Array:
    """For each pixel, the probability that its colour belongs in the box and not around it."""
    centred = lab - lab.mean(axis=(1, 2), keepdims=True)
    spread = np.sqrt((centred**2).mean(axis=(1, 2, 3), keepdims=True)) + 3
    levels = np.clip(centred / spread * 1.2 + (BINS + 1) / 2, 0, BINS - 1).astype(int)
    bins = levels @ BINS ** np.arange(3) + BINS**3 * np.arange(len(lab))[:, None, None]
    within, around = (
        np.bincount(bins[:, part].ravel(), minlength=len(lab) * BINS**3) / part.sum()
        for part in (inside, ~inside)
    )
    return ((within + 0.002) / (within + around + 0.004))[bins]
