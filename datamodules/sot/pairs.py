"""Batches of template and search images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from zoo.scenes.painting import ground
from zoo.structures.boxes import Array, Image
from zoo.video.files import read_image

from .shots import CropWindow, Jitter, Shot
from .synthetic import Stage


@dataclass(frozen=True)
class LabelledTrack:
    """One subject: the frames that show it, as indices into `files`, and its `(frames, 4)` boxes."""

    files: Sequence[Path]
    frames: np.ndarray
    boxes: Array
    weight: float = 1.0


@dataclass(frozen=True)
class Recipe:
    """The network's sizes, and the shares of pairs of each sort."""

    template_size: int
    search_size: int
    search_factor: float
    figures: float
    patches: float
    occluded: float
    absent: float
    max_gap: int
    shift: float
    zoom: float
    near: float = 0.0

    def middle(self) -> Self:
        """The same scale in a window of half the side."""
        return replace(self, search_size=self.search_size // 2, search_factor=self.search_factor / 2)


class PairDataset(Dataset[dict[str, Tensor]]):
    """An item is a whole batch, so that its made-up pairs can use the frames that its real ones decoded.

    Keys: `template` and `search`, `(batch, 3, side, side)` uint8; `size`, the subject's in the template;
    `box`, in the search image; and `present`. With no tracks, every pair is made up. Those draw on
    `scenery`, unlabelled frames, as well.
    """

    def __init__(
        self,
        tracks: Sequence[LabelledTrack],
        recipe: Recipe,
        batch_size: int,
        batches: int,
        seed: Sequence[int],
        scenery: Sequence[Path] = (),
    ) -> None:
        self.tracks, self.recipe, self.scenery = tracks, recipe, scenery
        self.batch_size, self.batches, self.seed = batch_size, batches, seed
        weights = np.cumsum([track.weight for track in tracks])
        self._thresholds = weights / weights[-1:]

    def __len__(self) -> int:
        return self.batches

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        rng, recipe = np.random.default_rng([*self.seed, index]), self.recipe
        if recipe.near and rng.random() < recipe.near:
            recipe = recipe.middle()
        # Evenly spread draws keep every batch close to the recipe's shares.
        draws = (np.arange(self.batch_size) + rng.random()) / self.batch_size
        real = int((draws >= recipe.figures + recipe.patches).sum()) if self.tracks else 0
        views = [self._views(rng) for _ in range(max(real, bool(self.tracks)))]
        backgrounds = [image for pair in views for image, _ in pair]
        if self.scenery:
            chosen = rng.integers(len(self.scenery), size=max(2, self.batch_size // 4))
            backgrounds += [read_image(self.scenery[number]) for number in chosen]
        stage = Stage(rng, backgrounds or [ground(rng, 384, 384) for _ in range(2)])
        pairs = []
        for number, draw in enumerate(draws[::-1]):
            absent = rng.random() < recipe.absent
            if number < real:
                template, search = _real(rng, recipe, stage, views[number], absent)
            else:
                framings = _framings(rng, recipe, np.exp(rng.uniform(np.log(13), np.log(55))))
                figures = absent or draw >= recipe.patches
                template, search = stage.figures(*framings, absent) if figures else stage.patch(*framings)
            if search.present and rng.random() < recipe.occluded:
                search = stage.occlude(search, wholly=False)
            look = Jitter.draw(rng)
            pairs.append(
                (
                    look.finish(rng, template, recipe.template_size),
                    look.finish(rng, search, recipe.search_size),
                )
            )
        return _collate(pairs)

    def _views(self, rng: Generator) -> list[tuple[Image, Array]]:
        track = self.tracks[int(np.searchsorted(self._thresholds, rng.random()))]
        first = rng.integers(len(track.frames))
        near = np.flatnonzero(np.abs(track.frames - track.frames[first]) <= self.recipe.max_gap)
        return [(read_image(track.files[track.frames[i]]), track.boxes[i]) for i in (first, rng.choice(near))]


def _framings(rng: Generator, recipe: Recipe, unit: float) -> tuple[CropWindow, CropWindow]:
    """Of template and search, for a subject whose `√(w·h)` is `unit` pixels in its source."""
    span = recipe.search_factor * np.exp(rng.normal(0, 0.1) * np.array([1, -1]))
    pixels, share = (
        min(recipe.search_size, unit * recipe.search_factor),
        recipe.template_size / recipe.search_size,
    )
    # A subject comes nearer or moves away, so its template may be the sharper or the blurrier image.
    sharpness = min(recipe.template_size, pixels * share * np.exp(rng.normal(0, 0.25)))
    return (
        CropWindow.draw(rng, span * share, 0.008, 0.03, sharpness),
        CropWindow.draw(rng, span, recipe.shift, recipe.zoom, pixels),
    )


def _real(
    rng: Generator, recipe: Recipe, stage: Stage, views: list[tuple[Image, Array]], absent: bool
) -> tuple[Shot, Shot]:
    (first, first_box), (second, box) = views
    unit = min(np.sqrt(box[2:].prod()), np.exp(rng.uniform(np.log(14), np.log(200))))
    framings = _framings(rng, recipe, max(unit, 12))
    template, search = framings[0].shoot(first, first_box), framings[1].shoot(second, box)
    if absent and rng.random() < 0.5:
        search = stage.occlude(search, wholly=True)
    elif absent:  # the camera has panned away
        reach = (framings[1].span / 2 + np.abs(framings[1].offset)) * np.sqrt(box[2:].prod()) + box[2:] / 2
        inward = np.where(box[:2] < np.array(second.shape[1::-1]) / 2, 1, -1) * rng.permutation(
            [1, rng.random()]
        )
        away = framings[1].shoot(second, box + np.concatenate([reach * inward, (0, 0)]))
        search = Shot(away.image, away.box, present=False)
    if rng.random() < 0.3:
        stage.crowd(search)
    return template, search


def _collate(pairs: list[tuple[Shot, Shot]]) -> dict[str, Tensor]:
    templates, searches = zip(*pairs, strict=True)
    return {
        "template": torch.from_numpy(np.stack([shot.image for shot in templates])).permute(0, 3, 1, 2),
        "size": torch.from_numpy(np.array([shot.box[2:] for shot in templates], np.float32)),
        "search": torch.from_numpy(np.stack([shot.image for shot in searches])).permute(0, 3, 1, 2),
        "box": torch.from_numpy(np.array([shot.box for shot in searches], np.float32)),
        "present": torch.tensor([shot.present for shot in searches]),
    }
