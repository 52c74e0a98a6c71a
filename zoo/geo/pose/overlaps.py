"""The features that neighbouring stills share, and a first estimate of their angles from those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from zoo.flight.cameras import Intrinsics
from zoo.geo.camera import (
    HEADING,
    LEVEL,
    PITCH,
    STATE,
    Z,
    normalised,
)
from zoo.geo.ground import on_plane
from zoo.geo.pose import uncertainty
from zoo.geo.pose.features import Features, enlarged, reduced
from zoo.geo.pose.odometry import PITCHES
from zoo.progress import progress
from zoo.structures.boxes import Array, Image

_SIDE, _FEATURES = 800, 1500
_NEIGHBOURS, _MIN_MATCHES, _KEPT_MATCHES = 6, 15, 24
_MIN_BASELINE = 2.0


@dataclass(frozen=True)
class Pair:
    """Two overlapping stills, by their indices."""

    first: int
    second: int
    points: Array
    """`(2, n, 2)`, normalised."""


def features_of(image: Image) -> Features:
    """A still's features, in its own pixels."""
    grey = reduced(image, _SIDE)
    found = Features.of(grey, _FEATURES)
    return replace(found, points=enlarged(found.points, grey, (image.shape[1], image.shape[0])))


def match_pairs(
    states: Array, lenses: Sequence[Intrinsics], features: Callable[[int], Features]
) -> list[Pair]:
    """The matches of each still with its nearest neighbours, that one epipolar geometry explains."""
    distances, nearest = KDTree(states[:, :2]).query(states[:, :2], 4 * _NEIGHBOURS)
    reach = 2.5 * np.maximum(states[:, Z] - states[:, LEVEL], 20)
    usable = (distances >= _MIN_BASELINE) & (distances < reach[:, None])
    usable &= usable.cumsum(axis=1) <= _NEIGHBOURS
    candidates = np.unique(np.sort(np.column_stack([usable.nonzero()[0], nearest[usable]]), axis=1), axis=0)
    pairs = []
    for first, second in progress(candidates.tolist(), "Matching stills"):
        pixels = features(first).match(features(second))
        points = np.stack([normalised(lenses[first], pixels[0]), normalised(lenses[second], pixels[1])])
        points = points[:, np.isfinite(points).all(axis=(0, 2))]
        if points.shape[1] < _MIN_MATCHES:
            continue
        # A loose homography rejects what lies along an epipolar line but far from the ground.
        near = cv2.findHomography(points[0], points[1], cv2.RANSAC, 0.06)[1]
        if near is None or near.sum() < _MIN_MATCHES:
            continue
        points = points[:, near.ravel() > 0]
        inliers = cv2.findEssentialMat(points[0], points[1], np.eye(3), cv2.RANSAC, 0.99, 0.005, 200)[1]
        if inliers is not None and inliers.sum() >= _MIN_MATCHES:
            points = points[:, inliers.ravel() > 0]
            kept = np.argsort(points[0, :, 0])[np.linspace(0, points.shape[1] - 1, _KEPT_MATCHES).astype(int)]
            pairs.append(Pair(first, second, points[:, np.unique(kept)]))
    return pairs


def first_estimate(stated: Array, pairs: list[Pair]) -> tuple[Array, list[Pair]]:
    """Angles by the votes of each still's pairs, and the pairs that agree with them."""
    start, votes = stated.copy(), [_vote(stated, pair) for pair in pairs]
    ends = np.array([[pair.first, pair.second] for pair in pairs], int).reshape(-1, 2)
    ballots, agreed = np.array(votes).reshape(-1, 2, 3), np.ones(ends.shape, bool)
    for index in np.unique(ends):
        headings, pitches, heights = ballots[ends == index].T
        closeness = np.cos(headings[:, None] - headings)
        best = closeness.sum(axis=1).argmax()
        agreed[ends == index] = closeness[best] > np.cos(0.5)
        start[index, [HEADING, PITCH]] = headings[best], np.median(pitches)
        start[index, LEVEL] = start[index, Z] - np.median(heights)
    start[:, HEADING], start[:, PITCH] = (
        np.nan_to_num(start[:, HEADING]),
        np.nan_to_num(start[:, PITCH], nan=-1),
    )
    return start, [pair for pair, kept in zip(pairs, agreed[:, 0] & agreed[:, 1], strict=True) if kept]


def _vote(stated: Array, pair: Pair) -> Array:
    """The headings, pitches and heights that put the pair's matches together along its GPS baseline."""
    ends = stated[[pair.first, pair.second]]
    # The stated pitches, then every common one.
    states = np.zeros((len(PITCHES) + 1, 2, STATE))
    states[..., Z], states[0, :, PITCH], states[1:, :, PITCH] = 1, ends[:, PITCH], PITCHES[:, None]
    cast = on_plane(states.reshape(-1, STATE), np.tile(pair.points, (len(states), 1, 1)))[..., :2] @ [1, 1j]
    first, second = cast[::2], cast[1::2]
    ours, theirs = first - first.mean(axis=1, keepdims=True), second - second.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        similarities = (theirs.conj() * ours).sum(axis=1) / (np.abs(theirs) ** 2).sum(axis=1)
        misfits = np.abs(similarities[:, None] * theirs - ours).mean(axis=1) / np.abs(ours).mean(axis=1)
    # Relief passes for a tilt, so stated pitches stand unless they fit far worse.
    misfits[0] = misfits[0] / 3 - 0.03
    best = int(np.nan_to_num(misfits, nan=np.inf).argmin())
    similarity = similarities[best]
    shift = first[best].mean() - similarity * second[best].mean()
    turn = (ends[1, :2] - ends[0, :2]) @ [1, 1j] / (shift + 1e-9)
    turns = np.nan_to_num(np.array([turn, turn * similarity]), nan=uncertainty.GUESSED_HEIGHT)
    return np.column_stack([-np.angle(turns), states[best, :, PITCH], np.abs(turns).clip(2, 2000)])
