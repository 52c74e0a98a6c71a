"""The data module of `task=reid`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from lightning import LightningDataModule
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from zoo.errors import InputError
from zoo.ops.crops import crop
from zoo.scenes.figures import FigurePose, vehicle, walker
from zoo.scenes.painting import ground, paste
from zoo.structures.boxes import Array, Image, centres, from_centres
from zoo.validation import check_integer, check_number
from zoo.video.files import read_image

from ..sot.pairs import LabelledTrack
from ..sot.sources import labelled_tracks, multi_object_tracks

MAX_VALIDATED, RENDERED_VALIDATED = 512, 64
JITTER = 0.06
"""The standard deviation of a training box's jitter, as a fraction of its sides."""


def _real_views(track: LabelledTrack, times: Array) -> list[tuple[Image, Array]]:
    rows = (times * len(track.frames)).astype(int)
    return [(read_image(track.files[track.frames[row]]), track.boxes[row]) for row in rows]


def _rendered_views(rng: Generator, count: int, backgrounds: Sequence[Image]) -> list[tuple[Image, Array]]:
    figure, pitch, views = (walker if rng.random() < 0.7 else vehicle)(rng), rng.uniform(0, 0.9), []
    for _ in range(count):
        yaw, phase = rng.uniform(0, 2 * np.pi, 2)
        sprite = figure.sprite(FigurePose(yaw, pitch, rng.normal(0, 0.04), phase), rng.uniform(20, 70))
        background = backgrounds[int(rng.integers(len(backgrounds)))]
        image = crop(background, rng.uniform(0.2, 0.8, 2) * background.shape[1::-1], 128, 128)
        views.append((image, paste(image, sprite, from_centres((64, 64), sprite.shape[1::-1]))))
    return views


class IdentityBatches(Dataset[dict[str, Tensor]]):
    """An item is a batch: `views` images of each object of a group. `None` is a new rendered figure.

    Keys: `image`, `(images, 3, size, size)` uint8; `identity`; and `early`, for the first half of a track.
    """

    def __init__(
        self,
        groups: Sequence[Sequence[LabelledTrack | None]],
        views: int,
        size: int,
        jitter: float,
        seed: Sequence[int],
    ) -> None:
        self.groups, self.views, self.size, self.jitter, self.seed = groups, views, size, jitter, seed

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        rng, group = np.random.default_rng([*self.seed, index]), self.groups[index]
        spans = np.arange(self.views)
        views = [
            view
            for track in group
            if track is not None
            for view in _real_views(track, (spans + rng.random(self.views)) / self.views)
        ]
        backgrounds = [image for image, _ in views] or [ground(rng, 384, 384)]
        views += [
            view for track in group if track is None for view in _rendered_views(rng, self.views, backgrounds)
        ]
        crops = []
        for image, box in views:
            move, growth = rng.normal(0, self.jitter, (2, 2))
            patch = crop(image, centres(box) + move * box[2:], box[2:] * np.exp(growth), self.size)
            crops.append(patch[:, ::-1] if self.jitter and rng.random() < 0.5 else patch)
        return {
            "image": torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2),
            "identity": torch.arange(len(group)).repeat_interleave(self.views) + index * len(self.groups[0]),
            "early": torch.from_numpy(np.tile(spans < self.views / 2, len(group))),
        }


class IdentityData(LightningDataModule):
    """Objects from the tracking data set in `root`, or rendered ones alone if it is `None`.

    A batch has `views` images of each of `identities` objects, of which `figures` is the rendered fraction.
    """

    batch_format = "identity crops"

    def __init__(
        self,
        root: str | Path | None = None,
        test_list: str | None = None,
        identities: int = 16,
        views: int = 4,
        figures: float = 0.5,
        size: int = 64,
        steps: int = 100,
        workers: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.identities = check_integer("data.identities", identities, 2)
        self.views = check_integer("data.views", views, 2)
        self.figures = check_number("data.figures", figures, 0, 1)
        self.steps = check_integer("data.steps", steps, 1)
        self.workers = check_integer("data.workers", workers, 0)
        self.size, self.seed = size, seed
        self.train_tracks: list[LabelledTrack] = []
        self.val_tracks: list[LabelledTrack] = []
        if root:
            folder = Path(str(root)).expanduser()
            self.train_tracks, self.val_tracks = multi_object_tracks(folder) or labelled_tracks(
                folder, test_list
            )
            if len(self.val_tracks) < 2:
                raise InputError(
                    f"{root}: needs two or more objects to validate on; put them in a val folder"
                )

    def train_dataloader(self) -> DataLoader[dict[str, Tensor]]:
        """New batches for each epoch, and after a resume."""
        step, ranks = (self.trainer.global_step, self.trainer.world_size) if self.trainer else (0, 1)
        rng, tracks = np.random.default_rng([self.seed, step]), self.train_tracks
        real = min(len(tracks), round((1 - self.figures) * self.identities))
        groups = [
            [
                *(tracks[i] for i in rng.choice(len(tracks), real, replace=False)),
                *[None] * (self.identities - real),
            ]
            for _ in range(self.steps * ranks)
        ]
        return self._loader(IdentityBatches(groups, self.views, self.size, JITTER, (self.seed, 1, step)))

    def val_dataloader(self) -> DataLoader[dict[str, Tensor]]:
        """The same images in every epoch and for every seed: real ones, where there is real data."""
        stride = -(-len(self.val_tracks) // MAX_VALIDATED)
        objects: Sequence[LabelledTrack | None] = (
            self.val_tracks[::stride] if stride else [None] * RENDERED_VALIDATED
        )
        groups = [
            objects[first : first + self.identities] for first in range(0, len(objects), self.identities)
        ]
        return self._loader(IdentityBatches(groups, 2 * self.views, self.size, 0, (0, 0, 0)))

    def _loader(self, batches: IdentityBatches) -> DataLoader[dict[str, Tensor]]:
        return DataLoader(batches, batch_size=None, num_workers=self.workers)
