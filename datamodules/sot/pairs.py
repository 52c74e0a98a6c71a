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

from zoo.ops.crops import block_means
from zoo.scenes.figures import Sprite
from zoo.scenes.painting import ground
from zoo.structures.boxes import Array, Image
from zoo.validation import check_number
from zoo.video.files import read_image

from .crops import CropWindow, PairAugmentation, SubjectCrop, truncate
from .cutouts import SegmentedObject, pick_object
from .synthetic import Compositor

_View = tuple[Image, Array, Sprite | None]
MASK_STRIDE = 4


@dataclass(frozen=True)
class LabelledTrack:
    """One subject: the frames that show it, as indices into `files`, and its `(frames, 4)` boxes."""

    files: Sequence[Path]
    frames: np.ndarray
    boxes: Array
    weight: float = 1.0


@dataclass(frozen=True)
class PairSettings:
    """The network's input sizes, and the fraction of pairs of each kind."""

    template_size: int = 128
    search_size: int = 256
    search_factor: float = 5.0
    figures: float = 0.5
    """The fraction of pairs whose subject is a rendered figure."""
    patches: float = 0.1
    """The fraction whose subject is a background patch."""
    occluded: float = 0.25
    absent: float = 0.08
    max_gap: int = 200
    """The most frames between a real pair's two images."""
    shift: float = 0.3
    zoom: float = 0.18
    near: float = 0.0
    """The fraction of batches with a search window of half the side."""
    object_share: float = 0.4
    """The fraction of real pairs that show a segmented object, if there are any."""
    stretch: float = 0.0
    """The spread of a further log-normal change of the search image's aspect ratio."""
    template_noise: float = 0.0
    """The spread of the error in a template's box, in its sides. Templates are updated from tracked boxes."""
    truncated: float = 0.0
    """The fraction of pairs in which the image ends near the subject."""

    def __post_init__(self) -> None:
        for name in ("figures", "patches", "occluded", "absent", "near", "object_share", "truncated"):
            check_number(f"data.{name}", getattr(self, name), 0, 1)
        for name in ("max_gap", "shift", "zoom", "stretch", "template_noise"):
            check_number(f"data.{name}", getattr(self, name), 0)

    def half_window(self) -> Self:
        """The same scale in a window of half the side."""
        return replace(self, search_size=self.search_size // 2, search_factor=self.search_factor / 2)


class PairDataset(Dataset[dict[str, Tensor]]):
    """An item is a whole batch, so that its synthetic pairs can use the frames that its real ones decoded.

    Keys: `template` and `search`, `(batch, 3, side, side)` uint8; `size`, the subject's in the template;
    `box`, in the search image; `present`; and `mask`, the subject's coverage of the search image at
    `MASK_STRIDE`, or -1 where that is unknown. With no tracks, every pair is synthetic. Synthetic pairs also
    take backgrounds from `unlabelled_files`. Segmented `objects` serve in real and synthetic pairs.
    """

    def __init__(
        self,
        tracks: Sequence[LabelledTrack],
        settings: PairSettings,
        batch_size: int,
        batches: int,
        seed: Sequence[int],
        unlabelled_files: Sequence[Path] = (),
        objects: Sequence[Sequence[SegmentedObject]] = (),
    ) -> None:
        self.tracks, self.settings, self.unlabelled_files = tracks, settings, unlabelled_files
        self.batch_size, self.batches, self.seed, self.objects = batch_size, batches, seed, objects
        weights = np.cumsum([track.weight for track in tracks])
        self._thresholds = weights / weights[-1:]

    def __len__(self) -> int:
        return self.batches

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        rng, settings = np.random.default_rng([*self.seed, index]), self.settings
        if settings.near and rng.random() < settings.near:
            settings = settings.half_window()
        # Stratified sampling keeps every batch close to the configured fractions.
        draws = (np.arange(self.batch_size) + rng.random()) / self.batch_size
        real = int((draws >= settings.figures + settings.patches).sum()) if self.tracks else 0
        views = [self._views(rng) for _ in range(max(real, bool(self.tracks)))]
        backgrounds = [image for pair in views for image, *_ in pair]
        if self.unlabelled_files:
            chosen = rng.integers(len(self.unlabelled_files), size=max(2, self.batch_size // 4))
            backgrounds += [read_image(self.unlabelled_files[number]) for number in chosen]
        compositor = Compositor(rng, backgrounds or [ground(rng, 384, 384) for _ in range(2)], self.objects)
        pairs = []
        for number, draw in enumerate(draws[::-1]):
            absent = rng.random() < settings.absent
            if number < real:
                template, search = _real_pair(rng, settings, compositor, views[number], absent)
            else:
                windows = _sample_windows(rng, settings, np.exp(rng.uniform(np.log(13), np.log(90))))
                figures = absent or draw >= settings.patches
                template, search = (
                    compositor.figures(*windows, absent) if figures else compositor.patch(*windows)
                )
            if search.present and rng.random() < settings.occluded:
                search = compositor.occlude(search, fully=False)
            if settings.truncated and rng.random() < settings.truncated:
                template, search = truncate(rng, template, keep=True), truncate(rng, search, keep=False)
            augmentation = PairAugmentation.sample(rng)
            pairs.append(
                (
                    augmentation.apply(rng, template, settings.template_size),
                    augmentation.apply(rng, search, settings.search_size),
                )
            )
        batch = _collate(pairs)
        if settings.template_noise:
            noise = rng.normal(0, settings.template_noise, (len(pairs), 2))
            batch["size"] *= torch.from_numpy(np.exp(noise, dtype=np.float32))
        return batch

    def _views(self, rng: Generator) -> list[_View]:
        if self.objects and rng.random() < self.settings.object_share:
            one = pick_object(rng, self.objects)
            chosen = rng.integers(len(one.files), size=2)
            return [(read_image(one.files[i]), one.boxes[i], one.sprites[i]) for i in chosen]
        track = self.tracks[int(np.searchsorted(self._thresholds, rng.random()))]
        first = rng.integers(len(track.frames))
        near = np.flatnonzero(np.abs(track.frames - track.frames[first]) <= self.settings.max_gap)
        return [
            (read_image(track.files[track.frames[i]]), track.boxes[i], None)
            for i in (first, rng.choice(near))
        ]


def _sample_windows(rng: Generator, settings: PairSettings, unit: float) -> tuple[CropWindow, CropWindow]:
    """Template and search windows, for a subject whose `√(w·h)` is `unit` pixels in its source."""
    span = settings.search_factor * np.exp(rng.normal(0, 0.1) * np.array([1, -1]))
    pixels, ratio = (
        min(settings.search_size, unit * settings.search_factor),
        settings.template_size / settings.search_size,
    )
    # A subject comes nearer or moves away, so its template may be the sharper or the blurrier image.
    sharpness = min(settings.template_size, pixels * ratio * np.exp(rng.normal(0, 0.25)))
    stretch = np.exp(rng.normal(0, settings.stretch / 2) * np.array([1, -1])) if settings.stretch else 1
    return (
        CropWindow.sample(rng, span * ratio, 0.008 + settings.template_noise / 3, 0.03, sharpness),
        CropWindow.sample(rng, span * stretch, settings.shift, settings.zoom, pixels),
    )


def _real_pair(
    rng: Generator,
    settings: PairSettings,
    compositor: Compositor,
    views: list[_View],
    absent: bool,
) -> tuple[SubjectCrop, SubjectCrop]:
    (first, first_box, _), (second, box, sprite) = views
    unit = min(np.sqrt(box[2:].prod()), np.exp(rng.uniform(np.log(14), np.log(200))))
    windows = _sample_windows(rng, settings, max(unit, 12))
    template, search = windows[0].extract(first, first_box), windows[1].extract(second, box)
    search = search if sprite is None else search.with_mask(sprite)
    if absent and rng.random() < 0.5:
        search = compositor.occlude(search, fully=True)
    elif absent:  # the camera has panned away
        reach = (windows[1].span / 2 + np.abs(windows[1].offset)) * np.sqrt(box[2:].prod()) + box[2:] / 2
        inward = np.where(box[:2] < np.array(second.shape[1::-1]) / 2, 1, -1) * rng.permutation(
            [1, rng.random()]
        )
        away = windows[1].extract(second, box + np.concatenate([reach * inward, (0, 0)]))
        search = SubjectCrop(away.image, away.box, present=False)
    if rng.random() < 0.3:
        compositor.add_distractor(search)
    return template, search


def _collate(pairs: list[tuple[SubjectCrop, SubjectCrop]]) -> dict[str, Tensor]:
    templates, searches = zip(*pairs, strict=True)
    unknown = np.full((len(searches[0].image) // MASK_STRIDE,) * 2, -1)
    masks = [
        unknown if view.mask is None else block_means(view.mask, MASK_STRIDE) / 255 * view.present
        for view in searches
    ]
    return {
        "template": torch.from_numpy(np.stack([view.image for view in templates])).permute(0, 3, 1, 2),
        "size": torch.from_numpy(np.array([view.box[2:] for view in templates], np.float32)),
        "search": torch.from_numpy(np.stack([view.image for view in searches])).permute(0, 3, 1, 2),
        "box": torch.from_numpy(np.array([view.box for view in searches], np.float32)),
        "present": torch.tensor([view.present for view in searches]),
        "mask": torch.from_numpy(np.array(masks, np.float32)),
    }
