"""Fit the thresholds of `zoo.tracking.cuts` on validation footage, and score the shipped ones.

    python tools/fit_scene_cuts.py DATA

Positives are made by joining the clips in every order. The same clips give the negatives: every frame, every
third frame, and synthetic flashes, pans and occlusions. `sot/train` is held out, to check the result.
"""

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

import cv2
import numpy as np

from zoo.structures.boxes import Array, Image
from zoo.tracking.cuts import HISTORY, Thresholds, Thumbnail, change, colour_distance, correlation
from zoo.video.files import frames

GENERAL = ("sot/val/*/*.mp4", "sot_davis/*/*.mp4", "mot/pets/val/*/*.mp4")
GROUPS = {"validation": GENERAL, "sky": ("halmstad/val/*.mp4",), "held-out": ("sot/train/*/*.mp4",)}
GRID = (range(10, 32, 2), np.arange(20, 46, 2.5) / 100, np.arange(25, 75, 5) / 100, (2, 3, 4, 6, 8, 12))
REAL_CUTS = {"V_HELICOPTER_027.mp4": 258}
"""Clips that contain a real cut, and the number of frames before it. Only those are used."""
MARGIN = 1.1
"""Thresholds must give no false cut even when each is loosened by this factor."""
FALSE_CUT = 20
"""The cost of a false cut in missed cuts. It is high because false cuts harm unedited footage."""
EVERY = 50
"""Frames between synthetic disturbances."""
CutFeatures = tuple[float, float, float, float]


def measure(shot: list[Thumbnail], following: Thumbnail) -> CutFeatures:
    """The four features that `Thresholds` bounds, for `following` after the frames of `shot`."""
    changed = change(shot[-1], following)
    if following.blank or shot[-1].blank or changed < min(GRID[0]) / MARGIN:
        return 0, 1, 0, 0
    usual = max(itertools.starmap(change, itertools.pairwise(shot[-HISTORY - 1 :])), default=np.inf)
    surge = changed / max(usual, 1e-6)
    return changed, correlation(shot[-1], following), colour_distance(shot[-1], following), surge


def disturbed(recent: list[Image]) -> Iterator[tuple[str, CutFeatures]]:
    """Features of the last of some consecutive frames, under each kind of sudden disturbance."""
    *before, image = recent
    shot, width = [Thumbnail(one) for one in before], image.shape[1]
    for gain, offset in ((2, 0), (1, 100), (0.4, 0)):
        flash = np.asarray(cv2.convertScaleAbs(image, alpha=gain, beta=offset), np.uint8)
        yield "flashes", measure(shot, Thumbnail(flash))
    hidden = image.copy()
    hidden[:, : width * 2 // 5] = (70, 60, 50)
    yield "occlusions", measure(shot, Thumbnail(hidden))
    view, step = width * 3 // 4, width // 4
    panned = Thumbnail(np.asarray(cv2.blur(image[:, step:], (width // 50, 1)), np.uint8))
    yield "pans", measure([Thumbnail(one[:, :view]) for one in before], panned)


def collect(paths: list[Path]) -> dict[str, Array]:
    """Rows for the `cuts` between these clips, and for each kind of frame that is not one."""
    rows: dict[str, list[CutFeatures]] = defaultdict(list)
    ends = []
    for path in paths:
        shot: list[Thumbnail] = []
        recent: list[Image] = []
        for frame in itertools.islice(frames(path), REAL_CUTS.get(path.name)):
            shot.append(Thumbnail(frame.image))
            recent = [*recent[-HISTORY - 1 :], frame.image]
            if frame.index % EVERY == 10:
                for kind, row in disturbed(recent):
                    rows[kind].append(row)
        for kind, kept in (("frames", shot), ("every third frame", shot[::3])):
            rows[kind] += [measure(kept[max(0, i - HISTORY - 1) : i], kept[i]) for i in range(1, len(kept))]
        ends.append((shot[0], shot[-HISTORY - 1 :]))
    rows["cuts"] = [measure(one[1], other[0]) for one, other in itertools.permutations(ends, 2)]
    return {kind: np.array(found) for kind, found in rows.items()}


def count(rows: Array, limits: Thresholds) -> int:
    """How many `rows` are classified as cuts."""
    changed, correlated, coloured, surge = rows.T
    abrupt = (coloured > limits.colour_distance) | (surge > limits.surge)
    return int(np.sum((changed > limits.change) & (correlated < limits.correlation) & abrupt))


def fit(groups: list[dict[str, Array]]) -> Thresholds:
    """Grid search for the thresholds that find the most cuts, with a penalty for false cuts."""
    real = np.vstack([group["frames"] for group in groups])
    synthetic = np.vstack(
        [rows for group in groups for kind, rows in group.items() if kind not in ("frames", "cuts")]
    )
    cuts = np.vstack([group["cuts"] for group in groups])

    def merit(limits: Thresholds) -> tuple[int, int]:
        loose = Thresholds(*(np.array(astuple(limits)) * MARGIN ** np.array([-1.0, 1, -1, -1])))
        return -count(real, loose), count(cuts, limits) - FALSE_CUT * count(synthetic, limits)

    return max((Thresholds(*map(float, values)) for values in itertools.product(*GRID)), key=merit)


def main(data: Path) -> None:
    groups = {
        name: collect(sorted(path for pattern in patterns for path in data.glob(pattern)))
        for name, patterns in GROUPS.items()
    }
    print("fitted: ", fit([groups["validation"], groups["sky"]]))
    print("shipped:", Thresholds())
    for name, group in groups.items():
        for kind, rows in group.items():
            print(f"{name}, {kind}: {count(rows, Thresholds())} of {len(rows)} taken for cuts")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
