"""Detections that are found or read once, and replayed to many association methods."""

import copy
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from omegaconf import DictConfig

from zoo.api.tracker import track_config
from zoo.config import build, explained, override_key, resolved
from zoo.datasets.mot.labelled import labelled_sequences
from zoo.detection.auto import AutoDetector
from zoo.detection.base import Detector, NoDetector
from zoo.errors import InputError
from zoo.pipelines.adapting import adapt_detector
from zoo.pipelines.scoring import TrackJob, track_jobs
from zoo.progress import progress
from zoo.structures.rows import UNKNOWN, Rows, join
from zoo.tracking.multi.tracker import Tracker
from zoo.video.background import prefetch

PUBLIC_DETECTIONS = Path("det/det.txt")
"""Where a MOTChallenge sequence keeps its own."""


class Replay:
    """The sequences of `truth`, with the `detections` files or those of each config's detector.

    Without either a file or an override of the detector, sequences that all have `det/det.txt` use that.
    """

    def __init__(self, truth: Path, detections: Path | None, overrides: Sequence[str]) -> None:
        chosen = [
            one for one in overrides if override_key(one).startswith("detector") and one != "detector=none"
        ]
        if detections and chosen:
            raise InputError(f"{chosen[0]} has no effect with --detections; leave one of them out")
        self._announce = False
        if not detections and not chosen:
            sources = [one.source() for one in labelled_sequences(truth)]
            if all(source and (source / PUBLIC_DETECTIONS).is_file() for source in sources):
                detections, self._announce = PUBLIC_DETECTIONS, True
        self.detections, self.jobs = detections, track_jobs(truth, detections)
        self._detector, self._detected = lru_cache(2)(self._build_detector), lru_cache(8)(self._detect)

    def of_set(self, truth: Path) -> "Replay":
        """Another set, with the same kind of detections."""
        other = copy.copy(self)
        other._announce = False
        other.jobs, other._detected = track_jobs(truth, self.detections), lru_cache(8)(other._detect)
        return other

    def config(self, overrides: Sequence[str]) -> DictConfig:
        """`conf/track.yaml`, without a detector if the detections are given."""
        return track_config([*["detector=none"] * bool(self.detections), *overrides])

    def tracker(self, config: DictConfig) -> Tracker:
        """A new tracker. Those of one detector share it."""
        with explained():
            detector, association = self._detector(_detector_node(config)), build(config.association)
            return Tracker(detector, association, config.classes, config.threshold)

    def detected(self, config: DictConfig) -> list[TrackJob]:
        """The `jobs`, each with its detections."""
        if self._announce:  # only now, so that bad input still gets a single line
            self._announce = False
            print(f"Using each sequence's {self.detections}; detector=NAME runs a detector", file=sys.stderr)
        return self.jobs if self.detections else self._detected(_detector_node(config))

    def _build_detector(self, node: str) -> Detector:
        settings, classes = json.loads(node)
        detector: Detector = build(settings)
        if isinstance(detector, AutoDetector) and classes is not None:
            detector.require(classes if isinstance(classes, list) else [classes])
        if isinstance(detector, NoDetector) and not self.detections:
            raise InputError("detector=none finds nothing; pass --detections")
        return detector

    def _detect(self, node: str) -> list[TrackJob]:
        return [replace(job, given=_detections(self._detector(node), job)) for job in self.jobs]


def _detector_node(config: DictConfig) -> str:
    """With the classes, if the choice of a model depends on them."""
    settings = resolved(config)
    is_chosen = settings["detector"].get("weights") == "auto"
    return json.dumps([settings["detector"], settings["classes"] if is_chosen else None])


def _detections(detector: Detector, job: TrackJob) -> Rows:
    footage, parts = job.sequence.footage, []
    assert footage is not None
    adapt_detector(detector, footage)
    for frame in progress(prefetch(footage), f"Detecting in {job.labelled.name}", footage.count):
        found = detector(frame.image)
        numbers, ids = np.full(len(found), frame.index + 1), np.full(len(found), UNKNOWN)
        parts.append(Rows(numbers, ids, found.boxes, found.scores, found.classes))
    return join(parts)
