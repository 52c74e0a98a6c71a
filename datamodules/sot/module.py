"""The data module of `task=sot`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader

from zoo.errors import InputError

from .pairs import LabelledTrack, PairDataset, Recipe
from .sources import labelled_tracks, lone_object_tracks, unlabelled_frames


class PairData(LightningDataModule):
    """PairDataset from the data set in `root`, or wholly rendered ones if it is `None`.

    `clips` adds a folder of detection clips, as `clip_share` of the real pairs, and `unlabelled` any footage,
    to make up pairs from. An epoch is `steps` batches on each device. The other arguments are a `Recipe`'s.
    """

    def __init__(
        self,
        root: str | None,
        test_list: str | None,
        clips: str | None,
        clip_share: float,
        batch_size: int,
        steps: int,
        val_steps: int,
        workers: int,
        seed: int,
        unlabelled: str | None = None,
        **recipe: Any,
    ) -> None:
        super().__init__()
        self.recipe = Recipe(**recipe)
        if min(batch_size, steps, val_steps) < 1 or not 0 <= clip_share < 1:
            raise InputError("data.batch_size, steps and val_steps must be positive, and clip_share below 1")
        self.batch_size, self.steps, self.val_steps, self.workers, self.seed = (
            batch_size,
            steps,
            val_steps,
            workers,
            seed,
        )
        # Read now, so that bad data is refused before a run folder exists.
        self.train_tracks, self.val_tracks = (
            labelled_tracks(Path(str(root)).expanduser(), test_list) if root else ([], [])
        )
        if clips:
            weight = max(1, len(self.train_tracks)) * clip_share / (1 - clip_share)
            self.train_tracks += lone_object_tracks(Path(clips).expanduser(), weight)
        self.scenery = unlabelled_frames(Path(str(unlabelled)).expanduser()) if unlabelled else []

    def train_dataloader(self) -> DataLoader[dict[str, Tensor]]:
        """New pairs for each epoch, and after a resume."""
        step = self.trainer.global_step if self.trainer else 0
        return self._loader(self.train_tracks, self.recipe, self.steps, (self.seed, 1, step), self.scenery)

    def val_dataloader(self) -> DataLoader[dict[str, Tensor]]:
        """The same pairs in every epoch and for every seed: real ones, where there is real data."""
        recipe = replace(self.recipe, figures=0, patches=0, near=0)
        return self._loader(self.val_tracks, recipe, self.val_steps, (0, 0, 0), [])

    def _loader(
        self,
        tracks: list[LabelledTrack],
        recipe: Recipe,
        steps: int,
        seed: tuple[int, ...],
        scenery: list[Path],
    ) -> DataLoader[dict[str, Tensor]]:
        ranks = self.trainer.world_size if self.trainer else 1
        pairs = PairDataset(tracks, recipe, self.batch_size, steps * ranks, seed, scenery)
        return DataLoader(pairs, batch_size=None, num_workers=self.workers)
