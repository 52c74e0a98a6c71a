"""Fit the rankers of `zoo.tracking.selection`, and print their validation figures.

    python tools/fit_selection.py [--write] [--cache FOLDER] detector=yolox_nano [OVERRIDE ...]

The data is `AEROZOO_DATA`. Figures on the fitted sets are cross-validated by sequence; `sot_davis`,
`aerial` and `halmstad` are held out. `--write` replaces the package's `weights.py`. `--cache` keeps frames,
proposals and features: delete the file of a stage whose code or detector changed, and those after it.
"""

import argparse
import itertools
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

import zoo
from zoo.datasets.detection.layouts import read_set
from zoo.datasets.sot.box_files import read_boxes
from zoo.detection import Detector
from zoo.structures.boxes import Array, Image, centres, clip, from_corners, iou, mean_sides, to_corners
from zoo.tracking.selection import point, tightening, weights
from zoo.tracking.selection.features import Features
from zoo.tracking.selection.proposals import Proposals
from zoo.tracking.selection.ranking import Ranker, vote
from zoo.tracking.selection.windows import Window, bounds, resize
from zoo.video.files import frames

T = TypeVar("T")
DATA = Path(os.environ.get("AEROZOO_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
HELD_OUT = ("davis", "aerial", "halmstad")
"""Halmstad's labels are often twice their object's size, and would teach that bare sky is an object."""
JITTER = 0.15
"""The standard deviation of a user's click around the subject's centre, as a share of its sides."""
RANKERS = {"POINT": "click", "TIGHTEN": "box"}
DECAY, SHARPNESS = 0.02, 12
"""The weight decay, and the power of a candidate's IoU to which its target probability is proportional."""
REFUSED, FALSELY_TIGHTENED = 0.01, 0.005
"""The shares of clicks on subjects, and of labels, that the thresholds may get wrong."""
FOLDS = 5


@dataclass(frozen=True)
class Sample:
    """One labelled subject."""

    group: str
    sequence: str
    frame: int
    image: Image
    label: Array


def video_samples(group: str, video: Path, labels: dict[int, Array]) -> Iterator[Sample]:
    """The frames that `labels` has, counted from 0."""
    name = video.parent.name if video.stem == "video" else video.stem
    for frame in itertools.islice(frames(video), max(labels) + 1):
        if frame.index in labels:
            label = clip(labels[frame.index], bounds(frame.image))
            if label[2:].min() >= 4:
                yield Sample(group, name, frame.index, frame.image, label)


def read_samples() -> Iterator[Sample]:
    """Evenly spaced frames of each sequence, and random objects of the sets that label many."""
    rng = np.random.default_rng(0)
    for group, pattern, count in (
        ("sot", "sot/train/*/", 12),
        ("sot", "sot/val/*/", 12),
        ("davis", "sot_davis/*/", 4),
    ):
        for folder in sorted(DATA.glob(pattern)):
            boxes = read_boxes(folder / "groundtruth.txt")[:300]
            chosen = np.linspace(0, len(boxes) - 1, count).astype(int)
            yield from video_samples(group, folder / "video.mp4", {i: boxes[i] for i in chosen})
    for folder in sorted(DATA.glob("mot/pets/val/*/")):
        rows = np.loadtxt(folder / "gt" / "gt.txt", delimiter=",")
        labels = {i: rng.choice(rows[rows[:, 0] == i + 1, 2:6]) for i in range(0, 790, 16)}
        yield from video_samples("pets", folder / "video.mp4", labels)
    for table in sorted(DATA.glob("halmstad/val/*.csv")):
        rows = np.loadtxt(table, delimiter=",", skiprows=1, usecols=(0, 2, 3, 4, 5))[:120:60]
        labels = {int(row[0]) - 1: row[1:] - (1, 1, 0, 0) for row in rows}
        yield from video_samples("halmstad", table.with_suffix(".mp4"), labels)
    for name in ("people", "vehicles"):
        for stills in read_set(DATA / "aerial" / name):
            for frame in stills.source():
                boxes = stills.objects.boxes[stills.objects.frames == frame.index + 1]
                for box in rng.permutation(boxes)[: 1 if name == "people" else 2]:
                    yield Sample("aerial", name, frame.index, frame.image, clip(box, bounds(frame.image)))


@dataclass(frozen=True)
class Case:
    """A click or a box on a `sample`. An `augmented` one is only fitted, and never scored."""

    sample: Sample
    kind: str
    prompt: Array
    augmented: bool = False


def augment(sample: Sample, rng: np.random.Generator) -> Sample:
    """The subject filling much of the image, or shrunk to a few pixels: the data has few of either."""
    image, label, side = sample.image, sample.label, float(mean_sides(sample.label))
    if side > 40 and rng.random() < 0.6:
        size = label[2:].max() / rng.uniform(0.5, 0.9) * np.array([1.6, 1])
        x, y, w, h = Window.around(image, centres(label), size).box.astype(int)
        return replace(sample, image=image[y : y + h, x : x + w], label=label - (x, y, 0, 0))
    size = np.round(bounds(image)[2:] * min(1, rng.uniform(10, 24) / side))
    scale = np.tile(size / bounds(image)[2:], 2)
    return replace(sample, image=resize(image, *size.astype(int).tolist()), label=label * scale)


def pushed_out(sample: Sample, shares: Array) -> Array:
    """The label with each side moved outwards by a share of its size."""
    moves = shares * np.tile(sample.label[2:], 2) * (-1, -1, 1, 1)
    return clip(from_corners(to_corners(sample.label) + moves), bounds(sample.image))


def make_cases(samples: list[Sample]) -> Iterator[Case]:
    """Clicks and boxes, as careful and as hurried users give them."""
    rng = np.random.default_rng(0)

    def off_centre(one: Sample) -> Array:
        return centres(one.label) + np.clip(rng.normal(0, JITTER, 2), -0.35, 0.35) * one.label[2:]

    for index, sample in enumerate(samples):
        if index % 2 and sample.frame:
            yield Case(sample, "off-centre click", off_centre(sample))
        else:
            yield Case(sample, "centre click", centres(sample.label))
        anywhere = rng.random(2) * bounds(sample.image)[2:]
        if index % 4 == 0 and (np.abs(anywhere - centres(sample.label)) > sample.label[2:]).any():
            yield Case(sample, "random click", anywhere)
        yield Case(sample, "label box", sample.label)
        yield Case(sample, "loose box", pushed_out(sample, rng.uniform(0.1, 0.5, 4)))
        if sample.group in ("sot", "pets"):
            other = augment(sample, rng)
            if index % 2:
                yield Case(other, "off-centre click", off_centre(other), augmented=True)
            yield Case(other, "label box", pushed_out(other, rng.normal(0, 0.03, 4)), augmented=True)
            yield Case(other, "loose box", pushed_out(other, rng.uniform(0.1, 0.5, 4)), augmented=True)


def propose(case: Case, detector: Detector) -> Proposals:
    """The slow stage."""
    image = case.sample.image
    if "box" in case.kind:
        return tightening.propose(image, case.prompt, detector)
    return point.propose(image, point.pyramid(image, case.prompt), case.prompt, detector)


@dataclass(frozen=True)
class Trial:
    """A case's candidates, with or without the detector's."""

    group: str
    sequence: str
    kind: str
    augmented: bool
    with_detector: bool
    prompt: Array
    label: Array
    boxes: Array
    features: Features

    @property
    def negative(self) -> bool:
        """Whether the answer should be none of the candidates."""
        return self.kind in ("random click", "label box")

    @property
    def fitted(self) -> bool:
        """Whether its set is not held out."""
        return self.group not in HELD_OUT


def make_trials(case: Case, found: Proposals) -> Iterator[Trial]:
    """One ranker learns both settings, so it also serves objects that a detector does not know."""
    sample, prompt = case.sample, case.prompt
    windows = point.pyramid(sample.image, prompt) if "click" in case.kind else []
    for with_detector, proposals in ((True, found), (False, found[~found.detected])):
        if windows:
            boxes = proposals.candidates()
            features = point.describe(boxes, proposals, windows, prompt) if len(boxes) else {}
        else:
            boxes = tightening.candidates(proposals, prompt)
            features = tightening.describe(boxes, proposals, sample.image, prompt) if len(boxes) else {}
        about = sample.group, sample.sequence, case.kind, case.augmented, with_detector
        yield Trial(*about, prompt, sample.label, boxes, features)


def targets(trial: Trial) -> Array:
    """The distribution over candidates to fit. What it leaves of 1 is for "none of them"."""
    overlap = iou(trial.boxes, trial.label)
    if trial.negative or overlap.max() < 0.3:
        return np.zeros(len(overlap))
    return overlap**SHARPNESS / (overlap**SHARPNESS).sum()


def fit(trials: list[Trial]) -> Ranker:
    """Minimise the softmax cross-entropy over each trial's candidates, with weight decay."""
    trials = [one for one in trials if len(one.boxes) and (one.negative or targets(one).any())]
    raw = np.vstack([np.column_stack(list(one.features.values())) for one in trials])
    mean, deviation = raw.mean(axis=0), raw.std(axis=0) + 1e-6
    inputs = np.column_stack([(raw - mean) / deviation, np.ones(len(raw))])
    wanted, counts = np.concatenate([targets(one) for one in trials]), [len(one.boxes) for one in trials]
    owner = np.repeat(np.arange(len(trials)), counts)

    def loss(values: Array) -> tuple[float, Array]:
        logits = inputs @ values
        total = 1 + np.bincount(owner, np.exp(logits))
        entropy = (np.log(total).sum() - wanted @ logits) / len(trials)
        gradient = (np.exp(logits) / total[owner] - wanted) @ inputs / len(trials)
        return entropy + DECAY * values @ values / 2, gradient + DECAY * values

    best = minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x
    scaled = best[:-1] / deviation
    named = dict(zip(trials[0].features, scaled.round(3).tolist(), strict=True))
    return Ranker(named, round(float(best[-1] - mean @ scaled), 3), threshold=0.0)


def cross_validate(trials: list[Trial]) -> tuple[Ranker, Array, Array]:
    """The final ranker, and each trial's log-odds and box from one that was fitted without its sequence."""
    sequences = sorted({one.sequence for one in trials if one.group not in HELD_OUT})
    fold = {name: index % FOLDS for index, name in enumerate(sequences)}
    rankers = [
        fit([one for one in trials if one.fitted and fold[one.sequence] != left_out])
        for left_out in range(FOLDS + 1)
    ]
    odds, boxes = np.full(len(trials), -np.inf), np.zeros((len(trials), 4))
    for index, one in enumerate(trials):
        if len(one.boxes) and not one.augmented:
            logits = rankers[fold.get(one.sequence, FOLDS)].logits(one.features)
            odds[index], boxes[index] = logsumexp(logits), vote(one.boxes, logits)
    return rankers[FOLDS], odds, boxes


def fit_threshold(trials: list[Trial], odds: Array) -> float:
    """The log-odds that keep refused subjects, or else tightened labels, to their allowed share."""
    scored = np.array([one.fitted and not one.augmented for one in trials]) & np.isfinite(odds)
    negative = np.array([one.negative for one in trials])
    if "click" in trials[0].kind:
        return round(float(np.quantile(odds[scored & ~negative], REFUSED)), 2)
    return round(float(np.quantile(odds[scored & negative], 1 - FALSELY_TIGHTENED)), 2)


def report(trials: list[Trial], chosen: np.ndarray, boxes: Array) -> None:
    """Print a Markdown table. A refused click scores 0, and a box that is left alone scores its own IoU."""
    rows: dict[tuple[str, str], tuple[list, list]] = {}
    for one, changed, box in zip(trials, chosen, boxes, strict=True):
        if not one.augmented:
            kept = one.prompt if "box" in one.kind else np.zeros(4)
            row = rows.setdefault((one.kind, "all" if one.kind == "random click" else one.group), ([], []))
            row[not one.with_detector].append((iou(box if changed else kept, one.label), changed))
    figures = "mean IoU | IoU > 0.5 | " + ("answered" if "click" in trials[0].kind else "tightened")
    print(f"\n| Prompt | Set | Cases | Detector: {figures} | None: {figures} |\n|" + " --- |" * 9)
    for (kind, group), settings in sorted(rows.items()):
        cells = [kind, group, str(len(settings[0]))]
        for overlap, changed in (np.array(results, float).T for results in settings):
            cells += [f"{overlap.mean():.3f}", f"{np.mean(overlap > 0.5):.1%}", f"{changed.mean():.1%}"]
        print("|", " | ".join(cells), "|")


def write(rankers: dict[str, Ranker]) -> None:
    """Replace the package's weights."""
    lines = [
        '"""Written by `tools/fit_selection.py`."""',
        "",
        "from zoo.tracking.selection.ranking import Ranker",
        "",
    ]
    lines += [f"{name} = {ranker!r}" for name, ranker in rankers.items()]
    Path(weights.__file__).write_text("\n".join(lines) + "\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "-q", weights.__file__], check=True)


def cached(folder: Path | None, name: str, make: Callable[[], T]) -> T:
    """What `make` returns, or returned in an earlier run."""
    if folder is None:
        return make()
    path = folder / f"{name}.pickle"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def collect(overrides: list[str], cache: Path | None) -> list[Trial]:
    """Run the stages: frames, proposals, features."""
    detector = zoo.detector(*overrides)
    cases = list(make_cases(cached(cache, "frames", lambda: list(read_samples()))))
    found = cached(cache, "proposals", lambda: [propose(case, detector) for case in cases])
    return [trial for pair in zip(cases, found, strict=True) for trial in make_trials(*pair)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("overrides", nargs="+")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    if not DATA.is_dir():
        parser.error(f"{DATA} is missing; set AEROZOO_DATA")
    cv2.setNumThreads(1)
    everything = cached(arguments.cache, "features", lambda: collect(arguments.overrides, arguments.cache))
    rankers = {}
    for name, prompt in RANKERS.items():
        trials = [one for one in everything if prompt in one.kind]
        ranker, odds, boxes = cross_validate(trials)
        rankers[name] = replace(ranker, threshold=fit_threshold(trials, odds))
        report(trials, odds > rankers[name].threshold, boxes)
    if arguments.write:
        write(rankers)


if __name__ == "__main__":
    main()
