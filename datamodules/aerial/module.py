"""The data module of `experiment=aerial_detector`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader

from zoo.datamodules.detect.images import ClipImages, LabelledImage
from zoo.datamodules.detect.module import DetectionData
from zoo.datasets.detection.clip import Clip, box_rows
from zoo.datasets.detection.layouts import read_set
from zoo.errors import InputError
from zoo.structures.rows import join
from zoo.validation import check_number

from .samples import Samples
from .sources import NAMES, RealSet, SetOptions

EVERYWHERE = (0, 0, 10**5, 10**5)


class AerialData(DetectionData):
    """The `sets` under `root`, each with its `SetOptions`, and `painted` scenes, in squares of `size` pixels.

    `val` lists labelled sets. One that has no label of a class says nothing about that class.
    """

    def __init__(
        self,
        root: str | Path,
        val: Sequence[str],
        sets: Mapping[str, Mapping[str, Any]],
        painted: float,
        size: int,
        **options: Any,
    ) -> None:
        super().__init__(augmentation={"size": size}, **options)
        if tuple(self.names) != NAMES:
            raise InputError(f"data.names must be {list(NAMES)} for data=detect_aerial")
        self.root, self._val = Path(str(root)).expanduser(), [Path(str(one)).expanduser() for one in val]
        self.painted = check_number("data.painted", painted, 0)
        self._options = {name: SetOptions(**one) for name, one in sets.items() if one["share"]}

    def setup(self, stage: str) -> None:
        self._sets = [RealSet(self.root / name, options) for name, options in self._options.items()]
        clips = [
            _scored_on_own_classes(clip.with_names(NAMES)) for path in self._val for clip in read_set(path)
        ]
        self.validation = ClipImages(clips, self.max_side)

    def train_dataloader(self) -> DataLoader[LabelledImage]:
        seed = (torch.initial_seed(), self.trainer.current_epoch if self.trainer else 0)
        samples = Samples(self._sets, self.painted, self.augmentation.size, self.samples, seed)
        return DataLoader(samples, self.batch_size, num_workers=self.workers, collate_fn=list, drop_last=True)


def _scored_on_own_classes(clip: Clip) -> Clip:
    frames = range(1, len(clip.file_names()) + 1)
    absent = set(range(len(NAMES))) - set(clip.objects.classes.tolist())
    regions = [box_rows(frames, [EVERYWHERE] * len(frames), label) for label in absent]  # type: ignore[arg-type]
    return replace(clip, ignored=join([clip.ignored, *regions]))
