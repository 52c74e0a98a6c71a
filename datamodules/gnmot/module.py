"""Batches of graphs for `task=gnmot`: from rendered swarms, and from sequences in MOTChallenge's layout."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader

from zoo.datasets.mot.labels import read_labels
from zoo.datasets.mot.sequences import MotSequence, find_labelled, open_sequence
from zoo.errors import InputError
from zoo.progress import progress
from zoo.validation import check_integer

from .examples import Example, rendered_appearance, rendered_motion, replay

Pool = dict[str, list[Example]]
RENDERED_SCENES = 500
"""The default of `scenes` without a `root`; with one, it is 0."""
_VALIDATION_FRACTION = 0.1


class GraphData(LightningDataModule):
    """Graphs from `scenes` rendered swarms, and from the sequences under `root`, replayed `repeats` times.

    The last tenth of each sequence, and scenes of their own, are kept for validation. The appearance graph
    learns from the first `pictures` frames of each sequence that has images.
    """

    batch_format = "association graphs"

    def __init__(
        self,
        root: str | Path | None = None,
        scenes: int | None = None,
        repeats: int = 4,
        pictures: int = 300,
        batch_size: int = 16,
        steps: int = 400,
        crop: int = 16,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if scenes is None:
            scenes = RENDERED_SCENES if root is None else 0
        self.scenes = check_integer("data.scenes", scenes, 0)
        self.repeats = check_integer("data.repeats", repeats, 1)
        self.appearance_frames = check_integer("data.pictures", pictures, 0)
        self.batch_size = check_integer("data.batch_size", batch_size, 1)
        self.steps = check_integer("data.steps", steps, 1)
        self.crop, self.seed = crop, seed
        self.labelled = {} if root is None else find_labelled(Path(str(root)).expanduser())

    def setup(self, stage: str) -> None:
        rng = np.random.default_rng(self.seed)
        self.train: Pool = {"motion": [], "appearance": []}
        self.val: Pool = {"motion": [], "appearance": []}
        held_out = int(np.ceil(self.scenes * _VALIDATION_FRACTION))
        for index in progress(range(self.scenes + held_out), "Rendering swarms"):
            pool = self.val if index < held_out else self.train
            pool["motion"] += rendered_motion(self.crop, rng)
            pool["appearance"] += rendered_appearance(self.crop, rng) if self.appearance_frames else []
        for path in progress(self.labelled.values(), "Replaying sequences"):
            for name, examples in self._replays(path, rng):
                cut = int(len(examples) * (1 - _VALIDATION_FRACTION))
                self.train[name] += examples[:cut]
                self.val[name] += examples[cut:]
        if not self.train["motion"]:
            raise InputError("no graphs to train on: set data.scenes, or data.root to sequences with labels")

    def _replays(self, path: Path, rng: np.random.Generator) -> Iterator[tuple[str, list[Example]]]:
        labels = read_labels(path).objects
        sequence = open_sequence(path.parent.parent) if path.parent.name == "gt" else MotSequence()
        for _ in range(self.repeats):
            yield "motion", list(replay(labels, sequence.rate, None, self.crop, rng))
        if sequence.footage is not None:
            images = (frame.image for frame in islice(sequence.footage, self.appearance_frames))
            yield "appearance", list(replay(labels, sequence.rate, images, self.crop, rng))

    def train_dataloader(self) -> DataLoader:
        return self._loader(self.train, self.steps, 1 + (self.trainer.current_epoch if self.trainer else 0))

    def val_dataloader(self) -> DataLoader:
        return self._loader(self.val, max(2, self.steps // 10), 0)

    def _loader(self, pool: Pool, steps: int, epoch: int) -> DataLoader:
        seeds = [np.random.SeedSequence([self.seed, epoch, step]) for step in range(steps)]
        return DataLoader(seeds, batch_size=None, collate_fn=partial(_sample_batch, pool, self.batch_size))  # type: ignore[arg-type]


def _sample_batch(pool: Pool, size: int, seed: np.random.SeedSequence) -> dict[str, list[Tensor]]:
    rng = np.random.default_rng(seed)
    return {
        name: join_graphs([examples[i] for i in rng.integers(len(examples), size=size)])
        for name, examples in pool.items()
        if examples
    }


def join_graphs(examples: list[Example]) -> list[Tensor]:
    """Several graphs as one: a `GraphNetwork`'s six inputs, then the edges' truth."""
    tracks, detections, edges, rows, columns = zip(*(example.graph for example in examples), strict=True)
    graphs = np.repeat(np.arange(len(examples)), [len(part) for part in edges])
    ends = (
        np.concatenate(indices) + np.cumsum([0, *map(len, nodes)])[graphs]
        for indices, nodes in ((rows, tracks), (columns, detections))
    )
    truth = np.concatenate([example.truth for example in examples])
    return [
        torch.from_numpy(part)
        for part in (*map(np.concatenate, (tracks, detections, edges)), *ends, graphs, truth)
    ]
