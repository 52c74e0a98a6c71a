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
from zoo.video.files import read_image

from ..sot.pairs import LabelledTrack
from ..sot.sources import labelled_tracks, multi_object_tracks

MAX_VALIDATED, RENDERED_VALIDATED = 512, 64
JITTER = 0.06
"""The spread of a training box's error, as a share of its sides."""


def _filmed(track: LabelledTrack, times: Array) -> list[tuple[Image, Array]]:
    rows = (times * len(track.frames)).astype(int)
    return [(read_image(track.files[track.frames[row]]), track.boxes[row]) for row in rows]


def _rendered(rng: Generator, count: int, backgrounds: Sequence[Image]) -> list[tuple[Image, Array]]:
    figure, pitch, views = (walker if rng.random() < 0.7 else vehicle)(rng), rng.uniform(0, 0.9), []
    for _ in range(count):
        yaw, phase = rng.uniform(0, 2 * np.pi, 2)
        sprite = figure.sprite(FigurePose(yaw, pitch, rng.normal(0, 0.04), phase), rng.uniform(20, 70))
        behind = backgrounds[int(rng.integers(len(backgrounds)))]
        image = crop(behind, rng.uniform(0.2, 0.8, 2) * behind.shape[1::-1], 128, 128)
        views.append((image, paste(image, sprite, from_centres((64, 64), sprite.shape[1::-1]))))
    return views


class Identities(Dataset[dict[str, Tensor]]):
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
            for view in _filmed(track, (spans + rng.random(self.views)) / self.views)
        ]
        backgrounds = [image for image, _ in views] or [ground(rng, 384, 384)]
        views += [
            view for track in group if track is None for view in _rendered(rng, self.views, backgrounds)
        ]
        pictures = []
        for image, box in views:
            move, growth = rng.normal(0, self.jitter, (2, 2))
            picture = crop(image, centres(box) + move * box[2:], box[2:] * np.exp(growth), self.size)
            pictures.append(picture[:, ::-1] if self.jitter and rng.random() < 0.5 else picture)
        return {
            "image": torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2),
            "identity": torch.arange(len(group)).repeat_interleave(self.views) + index * len(self.groups[0]),
            "early": torch.from_numpy(np.tile(spans < self.views / 2, len(group))),
        }


class IdentityData(LightningDataModule):
    """Objects from the tracking data set in `root`, or rendered ones alone if it is `None`.

    A batch has `views` images of each of `identities` objects, of which `figures` is the rendered share.
    """

    batch_format = "identity crops"

    def __init__(
        self,
        root: str | None,
        test_list: str | None,
        identities: int,
        views: int,
        figures: float,
        size: int,
        steps: int,
        workers: int,
        seed: int,
    ) -> None:
        super().__init__()
        if min(identities, views) < 2 or steps < 1 or not 0 <= figures <= 1:
            raise InputError("data.identities and views must be 2 or more; steps, positive; figures, 0 to 1")
        self.identities, self.views, self.figures, self.size = identities, views, figures, size
        self.steps, self.workers, self.seed = steps, workers, seed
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
        return self._loader(Identities(groups, self.views, self.size, JITTER, (self.seed, 1, step)))

    def val_dataloader(self) -> DataLoader[dict[str, Tensor]]:
        """The same images in every epoch and for every seed: real ones, where there is real data."""
        stride = -(-len(self.val_tracks) // MAX_VALIDATED)
        objects: Sequence[LabelledTrack | None] = (
            self.val_tracks[::stride] if stride else [None] * RENDERED_VALIDATED
        )
        groups = [
            objects[first : first + self.identities] for first in range(0, len(objects), self.identities)
        ]
        return self._loader(Identities(groups, 2 * self.views, self.size, 0, (0, 0, 0)))

    def _loader(self, batches: Identities) -> DataLoader[dict[str, Tensor]]:
        return DataLoader(batches, batch_size=None, num_workers=self.workers)
