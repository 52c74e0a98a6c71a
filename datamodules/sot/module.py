"""The data module of `task=sot` and `task=goturn`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader

from zoo.validation import check_integer, check_number

from .cutouts import read_objects
from .pairs import LabelledTrack, PairDataset, PairSettings
from .sources import labelled_tracks, single_object_tracks, unlabelled_frames


class PairData(LightningDataModule):
    """Pairs from the data set in `root`, or only synthetic ones if it is `None`.

    `clips` adds a folder of detection clips, as the fraction `clip_share` of the real pairs. `unlabelled`
    adds any footage as backgrounds of synthetic pairs, and `objects` a folder of segmented objects as
    subjects. An epoch is `steps` batches on each device. The other arguments are those of `PairSettings`.
    """

    batch_format = "template and search pairs"

    def __init__(
        self,
        root: str | Path | None = None,
        test_list: str | None = None,
        clips: str | Path | None = None,
        clip_share: float = 0.15,
        batch_size: int = 16,
        steps: int = 100,
        val_steps: int = 8,
        workers: int = 0,
        seed: int = 0,
        unlabelled: str | Path | None = None,
        objects: str | Path | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        self.settings, self.seed = PairSettings(**settings), seed
        self.batch_size = check_integer("data.batch_size", batch_size, 1)
        self.steps = check_integer("data.steps", steps, 1)
        self.val_steps = check_integer("data.val_steps", val_steps, 1)
        self.workers = check_integer("data.workers", workers, 0)
        check_number("data.clip_share", clip_share, 0, 0.999)
        # Read now, so that bad data is rejected before a run folder exists.
        self.train_tracks, self.val_tracks = (
            labelled_tracks(Path(str(root)).expanduser(), test_list) if root else ([], [])
        )
        if clips:
            weight = max(1, len(self.train_tracks)) * clip_share / (1 - clip_share)
            self.train_tracks += single_object_tracks(Path(clips).expanduser(), weight)
        self.unlabelled_files = unlabelled_frames(Path(str(unlabelled)).expanduser()) if unlabelled else []
        self.objects = read_objects(Path(str(objects)).expanduser()) if objects else []

    def train_dataloader(self) -> DataLoader[dict[str, Tensor]]:
        """New pairs for each epoch, and after a resume."""
        step = self.trainer.global_step if self.trainer else 0
        return self._loader(
            self.train_tracks,
            self.settings,
            self.steps,
            (self.seed, 1, step),
            self.unlabelled_files,
            self.objects,
        )

    def val_dataloader(self) -> DataLoader[dict[str, Tensor]]:
        """The same pairs in every epoch and for every seed: real ones, where there is real data."""
        settings = replace(
            self.settings, figures=0, patches=0, near=0, stretch=0, template_noise=0, truncated=0
        )
        return self._loader(self.val_tracks, settings, self.val_steps, (0, 0, 0))

    def _loader(
        self,
        tracks: list[LabelledTrack],
        settings: PairSettings,
        steps: int,
        seed: tuple[int, ...],
        *extra_data: Any,
    ) -> DataLoader[dict[str, Tensor]]:
        ranks = self.trainer.world_size if self.trainer else 1
        pairs = PairDataset(tracks, settings, self.batch_size, steps * ranks, seed, *extra_data)
        return DataLoader(pairs, batch_size=None, num_workers=self.workers)
