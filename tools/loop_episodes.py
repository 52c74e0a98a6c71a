"""The training and validation episodes on which `fit_loop.py` fits and scores a loop, and a run over one."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from loop_crowd import crowded

from zoo.datasets.sot.labels import SotSequence
from zoo.datasets.sot.layouts import find_sequences
from zoo.evaluation.sot_protocols import Episode, episodes
from zoo.structures.boxes import Array, Image, clip, has_area
from zoo.tracking.single.base import Follower
from zoo.video.files import frames

PAINTED_FRAMES, LATE_FRAMES, CROWD_FRAMES, WHOLE_FRAMES = 170, 110, 140, 450
PAN = ((0, 25, 37, 55, 67), (0, 0, 1, 1, 0))
"""Frames, and the share of the full pan at each: the subject is pushed out of the image, and comes back."""


@dataclass(frozen=True)
class Clip:
    """The frames `indices` of `footage`, in that order, with a label for each."""

    name: str
    footage: Path
    indices: range
    labels: Array
    episode: Episode | None = None
    shifts: Array | None = None
    crowd: bool = False

    def images(self) -> Iterator[tuple[float, Image]]:
        """Each frame's time and image."""
        source = frames(self.footage)
        decoded = source.part(min(self.indices), max(self.indices) + 1)
        chosen = (frame.image for frame in decoded if frame.index % self.indices.step == 0)
        for index, image in enumerate(chosen if self.indices.step > 0 else reversed([*chosen])):
            image = self.episode.image(index, image) if self.episode else image
            image = crowded(self.footage, self.indices[index], image) if self.crowd else image
            if self.shifts is not None:
                warp = np.array([[1, 0, self.shifts[index]], [0, 1, 0]])
                image = np.asarray(
                    cv2.warpAffine(image, warp, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
                )
            yield index * abs(self.indices.step) / source.rate, image


@dataclass(frozen=True)
class Run:
    """A follower's results on a clip, and what `probe` returned after each frame."""

    clip: Clip
    states: np.ndarray
    boxes: Array
    confidences: Array
    probes: list[Any]
    seconds: float


def follow(follower: Follower, clip: Clip, probe: Callable[[Any], Any]) -> Run:
    results, probes, seconds = [], [], 0.0
    for index, (when, image) in enumerate(clip.images()):
        began = time.process_time()
        result = (
            follower.update(image, time=when) if index else follower.start(image, clip.labels[0], time=when)
        )
        seconds += time.process_time() - began
        results.append(result)
        probes.append(probe(follower) if index else None)
    boxes = np.array([np.full(4, np.nan) if result.box is None else result.box for result in results])
    states, confidences = (
        np.array([getattr(one, key) for one in results]) for key in ("state", "confidence")
    )
    return Run(clip, states, boxes, confidences, probes, seconds)


def _clip(sequence: SotSequence, length: int | None = None, episode: Episode | None = None) -> Clip:
    assert sequence.footage
    labels = sequence.boxes[:length]
    return Clip(
        sequence.name, sequence.footage, range(sequence.first, sequence.first + len(labels)), labels, episode
    )


def _sequences(data: Path) -> list[SotSequence]:
    return [*find_sequences(data / "sot/train"), *find_sequences(data / "sot/val")]


def pets(data: Path) -> list[Clip]:
    return [_clip(episode.sequence) for episode in episodes(data / "mot/pets/val", "ids")]


def pets_reversed(data: Path) -> list[Clip]:
    """Played backward, the same people meet, hide and leave in other ways."""
    clips = []
    for one in pets(data):
        rate = round(frames(one.footage).rate)
        first = int(np.flatnonzero(has_area(one.labels))[-1]) - rate
        # The labels of the second before `one` began are not at hand, so the clip ends with it.
        indices = range(one.indices[first], one.indices[0] - 1, -1)
        clips.append(replace(one, indices=indices, labels=one.labels[first::-1]))
    return clips


def crowd(data: Path) -> list[Clip]:
    """The last part of each ID's episode, in a crowd three times as dense."""
    clips = []
    for one in pets(data):
        part = slice(max(0, len(one.labels) - CROWD_FRAMES), None)
        clips.append(replace(one, indices=one.indices[part], labels=one.labels[part], crowd=True))
    return clips


def painted(data: Path) -> list[Clip]:
    found = [*episodes(data / "sot/train", "painted"), *episodes(data / "sot/val", "painted")]
    return [_clip(episode.sequence, PAINTED_FRAMES, episode) for episode in found]


def late(data: Path) -> list[Clip]:
    """From a third of the way in, at 10 to 15 frames a second."""
    clips = []
    for one in map(_clip, _sequences(data)):
        stride = 1 if frames(one.footage).rate < 20 else 2
        part = slice(len(one.labels) // 3, len(one.labels) // 3 + stride * LATE_FRAMES, stride)
        clips.append(replace(one, indices=one.indices[part], labels=one.labels[part]))
    return clips


def panned(data: Path) -> list[Clip]:
    """The image is shifted until the subject has left through the nearer side, and back."""
    clips = []
    for one in late(data):
        height, width = next(iter(frames(one.footage))).image.shape[:2]
        left, right = one.labels[:, 0].min(), (one.labels[:, 0] + one.labels[:, 2]).max()
        full = -1.2 * right if right < width - left else 1.2 * (width - left)
        shifts = full * np.interp(np.arange(len(one.labels)), *PAN)
        moved = one.labels + shifts[:, None] * [1, 0, 0, 0]
        labels = clip(moved, (0, 0, width, height))
        labels[~has_area(labels)] = np.nan
        clips.append(replace(one, labels=labels, shifts=shifts))
    return [one for one in clips if len(one.labels) > PAN[0][-1] + 10]


def whole(data: Path) -> list[Clip]:
    """Long enough for the subject's appearance to change."""
    return [_clip(sequence, WHOLE_FRAMES) for sequence in _sequences(data)]


def davis(data: Path) -> list[Clip]:
    return [_clip(sequence) for sequence in find_sequences(data / "sot_davis")]


GROUPS = {
    group.__name__: group for group in (pets, pets_reversed, crowd, painted, late, panned, whole, davis)
}
