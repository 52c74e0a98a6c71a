"""Fit and score the loops' weights on sot/train, sot/val and mot/pets. sot_davis is scored, and never fitted.

    python tools/fit_loop.py fit --runs DIR --out FILE [overrides]   # then follow with loop.judge.file=FILE
    python tools/fit_loop.py fit --only masks --runs DIR tracker=sam2  # the weights of a mask's evidence
    python tools/fit_loop.py presence --out FILE                     # the weights of loop=none
    python tools/fit_loop.py compare [overrides]                     # score any setting, as of loop.tuning

`fit` runs the loop, with and without its detector, and fits logistic regressions to the candidates that it
weighed. Weights change which candidates a loop meets, so repeat it with `loop.judge.file=FILE`: the runs add
up in DIR, and each fit stays near the weights that it started from (data set aggregation; Ross, Gordon
and Bagnell, 2011). The shipped files are in zoo/tracking/loop/calibrations.
A round takes about 18 minutes of one core.
"""

import argparse
import json
import multiprocessing
import os
import pickle
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from loop_episodes import GROUPS, Clip, Run, follow
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit

import zoo
from zoo.api.follower import build_helper, follow_config
from zoo.metrics.long_term import LongTerm
from zoo.metrics.sot import SotCurves, compare
from zoo.metrics.trust import WRONG_IOU, Trust
from zoo.structures.boxes import has_area, iou
from zoo.tracking.loop.calibration import Logistic, fingerprint
from zoo.tracking.loop.candidates import with_identity
from zoo.tracking.loop.embedding import ColourEmbedder

Rows = list[dict[str, float]]
Weights = Mapping[str, float]
Job = tuple[str, tuple[str, ...], Clip]
DATA = Path(os.environ.get("AEROZOO_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
RIGHT_IOU, CLIP_SAMPLES, RIDGE = 0.35, 40, 2.0
"""A candidate between `WRONG_IOU` and the first is left out. A clip's further samples weigh less."""
PROXIMAL = 40.0
"""A weight that works keeps its own negatives out of the runs, so a free fit would oscillate."""
LABEL_LAG = 9
"""Frames for which a person may still be in view after their PETS label ends."""
WITHOUT_DETECTOR = ("pets", "painted", "late")
# The sign that each weight must have, so that a chance correlation in a few clips cannot reverse it.
CUES = {"distance": -1, "novelty": -1, "first": -1, "margin": 1, "regression": 1}
CANDIDATE = dict.fromkeys(["identity", "tracker", "tracker_alone", "detected", "continues"], 1)
CANDIDATE |= dict.fromkeys(
    ["undetected", "innovation", "uncertainty", "size_change", "out_of_reach", "exited"], -1
)
CANDIDATE |= dict.fromkeys(["first_innovation", "first_uncertainty", "seen_apart", "last_doubt"], -1)
CANDIDATE |= dict.fromkeys(["track_covered", "contested", "crossed"], -1)
MASK_INPUTS = {"mask_confidence": 1, "mask_unbroken": 1}
MASK = {"mask", *MASK_INPUTS}
CONFIDENCE = {"logit": 1, "undetectable": -1, "resumptions": -1, "crowd": -1}
PRESENCE = {"tracker": 1, "distance": -1, "novelty": -1, "last_doubt": -1}


def regression(
    rows: Rows,
    right: Sequence[Any],
    signs: dict[str, int],
    clips: Sequence[str] = (),
    start: Weights | None = None,
    offset: ArrayLike = 0,
) -> dict:
    """A logistic regression with bounded signs. With `clips`, a long clip does not outweigh the others.

    Its penalty is on the distance from zero, or a stronger one on that from the `start` weights.
    `offset` is a part of the log odds that is not fitted.
    """
    centre, ridge = np.array([(start or {}).get(name, 0) for name in signs]), PROXIMAL if start else RIDGE
    x, y = np.array([[*(row.get(name, 0) for name in signs), 1] for row in rows]), np.array(right, float)
    weights = np.ones(len(y))
    if clips:
        _, group, counts = np.unique(
            [*zip(clips, right, strict=True)], axis=0, return_inverse=True, return_counts=True
        )
        weights = np.minimum(1, np.sqrt(CLIP_SAMPLES / counts[group.ravel()]))

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        z, slopes = x @ beta + offset, np.append(beta[:-1] - centre, 0)
        value = weights @ (np.logaddexp(0, z) - y * z) + ridge / 2 * slopes @ slopes
        return value, x.T @ (weights * (expit(z) - y)) + ridge * slopes

    bounds = [*((0, None) if sign > 0 else (None, 0) for sign in signs.values()), (None, None)]
    fitted = minimize(loss, np.zeros(x.shape[1]), jac=True, bounds=bounds).x
    return dict(zip([*signs, "bias"], fitted.round(3).tolist(), strict=True))


def candidate_samples(run: Run) -> Iterator[tuple[dict[str, float], bool, str]]:
    """Each weighed candidate, except while the loop is confidently on another object and has learned that."""
    labels, misled = run.clip.labels, 0
    for index in range(1, len(labels)):
        lagging = "PETS" in run.clip.name and has_area(labels[max(0, index - LABEL_LAG) : index]).any()
        for box, evidence in run.probes[index][0] if misled < 2 else ():
            overlap, unlabelled = float(iou(box, labels[index])), lagging and not has_area(labels[index])
            if not (WRONG_IOU <= overlap < RIGHT_IOU or (unlabelled and evidence["continues"])):
                yield evidence, bool(overlap >= RIGHT_IOU), run.clip.name.removesuffix("-painted")
        if run.states[index] == "tracking":
            overlap = float(iou(run.boxes[index], labels[index]))
            misled = 0 if overlap >= RIGHT_IOU else misled + (overlap < WRONG_IOU and run.probes[index][2])


def _samples(runs: list[Run]) -> tuple[Rows, list[bool], list[str]]:
    rows, right, clips = zip(*(sample for run in runs for sample in candidate_samples(run)), strict=True)
    return [*rows], [*right], [*clips]


def _tracked_samples(runs: list[Run], appearance: Weights) -> tuple[Rows, list[bool], list[str]]:
    """Those on which the tracker ran, with the identity score of `appearance`."""
    rows, right, clips = _samples(runs)
    kept = [index for index, row in enumerate(rows) if "tracker" in row]
    scored = [with_identity(rows[index], float(Logistic(appearance)(rows[index]))) for index in kept]
    return scored, [right[index] for index in kept], [clips[index] for index in kept]


def candidate_models(runs: list[Run], parts: list[str], start: Weights) -> dict[str, Weights]:
    """The identity scores from the descriptor's `parts`, and a candidate's log odds."""
    rows, right, clips = _samples(runs)
    colour, appearance = (
        regression(rows, right, {f"{part}_{cue}": sign for part in used for cue, sign in CUES.items()}, clips)
        for used in (parts[:1], parts)
    )
    rows, right, clips = _tracked_samples(runs, appearance)
    candidate = {**start, **regression(rows, right, CANDIDATE, clips, start)}
    return {"colour": colour, "appearance": appearance, "candidate": candidate}


def mask_weights(runs: list[Run], models: Mapping[str, Weights]) -> dict[str, Weights]:
    """What a segmenting tracker adds to a candidate's log odds. The other weights stay."""
    rows, right, clips = _tracked_samples(runs, models["appearance"])
    others = Logistic({name: value for name, value in models["candidate"].items() if name not in MASK})
    added = regression(rows, right, MASK_INPUTS, clips, offset=[float(others(row)) for row in rows])
    added["mask"] = added.pop("bias")
    return {"candidate": {**models["candidate"], **added}}


def confidence_model(runs: list[Run], parts: list[str]) -> dict[str, Weights]:
    # The synthetic crowd's exact doubles would make it too pessimistic.
    runs = [run for run in runs if not run.clip.crowd]
    frames = [(run, i) for run in runs for i in np.flatnonzero(run.states == "tracking")[1:]]
    on_subject = [iou(run.boxes[i], run.clip.labels[i]) >= WRONG_IOU for run, i in frames]
    signs = CONFIDENCE | {f"{part}_first": -1 for part in parts}
    return {"confidence": regression([run.probes[i][1] for run, i in frames], on_subject, signs)}


def presence(runs: list[Run]) -> dict[str, Any]:
    frames = [(run, index) for run in runs for index in range(1, len(run.boxes))]
    overlaps = [iou(run.probes[i][0], run.clip.labels[i]) for run, i in frames]
    clear = [index for index, overlap in enumerate(overlaps) if not WRONG_IOU <= overlap < RIGHT_IOU]
    rows = [run.probes[i][1] for run, i in (frames[index] for index in clear)]
    return {"presence": regression(rows, [overlaps[index] >= RIGHT_IOU for index in clear], PRESENCE)}


def _probe(loop: Any) -> Any:
    if hasattr(loop, "scorer"):
        return (
            [(one.box, one.evidence) for one in loop.scorer.shortlist],
            loop.confidence.evidence,
            loop.machine.may_learn and not loop.subject.recognition.pending,
        )
    return (loop.presence.box, loop.presence.evidence) if hasattr(loop, "presence") else None


@cache
def _follower(overrides: tuple[str, ...]) -> Any:
    return zoo.follower(*overrides)


def _run(job: Job) -> tuple[str, Run]:
    return job[0], follow(_follower(job[1]), job[2], _probe)


def _one_core(cores: Any) -> None:
    """ONNX Runtime starts a thread for each core that its process may use."""
    os.sched_setaffinity(0, {cores.get()})
    cv2.setNumThreads(1)


def run_all(settings: Mapping[str, tuple[Sequence[str], Sequence[str]]]) -> dict[str, list[Run]]:
    """Run each named pair of overrides and groups on all cores, and print the scores."""
    jobs = [
        (f"{group}{name}", tuple(overrides), clip)
        for name, (overrides, groups) in settings.items()
        for group in groups
        for clip in GROUPS[group](DATA)
    ]
    cores: Any = multiprocessing.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    runs: dict[str, list[Run]] = {}
    with multiprocessing.Pool(len(os.sched_getaffinity(0)), _one_core, (cores,)) as pool:
        for name, run in pool.imap(_run, jobs):
            runs.setdefault(name, []).append(run)
    print("| Episodes | AUC | Wrong subject | Followed while absent | Found again | ECE | ms a frame |")
    for name, group in runs.items():
        print("|", " | ".join([name, *_scores(group)]), "|", flush=True)
    return runs


def _scores(runs: list[Run]) -> list[str]:
    curves = [SotCurves.of(compare(run.clip.labels, run.boxes, visible_only=True)) for run in runs]
    returns = LongTerm.mean([LongTerm.of(run.clip.labels, run.boxes) for run in runs])
    trust = Trust.total(
        [Trust.of(r.clip.labels, r.boxes, r.states == "tracking", r.confidences) for r in runs]
    )
    auc = SotCurves.mean([one for one in curves if one]).scores()["auc"]
    wrong, absent, error = ("-" if value is None else f"{value:.3f}" for value in trust.scores().values())
    speed = 1e3 * sum(run.seconds for run in runs) / sum(len(run.boxes) for run in runs)
    return [
        f"{auc:.3f}",
        wrong,
        absent,
        f"{returns.reacquired} of {len(returns.delays)}",
        error,
        f"{speed:.0f}",
    ]


def record(overrides: list[str], groups: list[str], folder: Path, without_detector: bool) -> None:
    """Add a round of runs to `folder`. Tracks of any confidence are reported, so that all can be fitted."""
    overrides = [*overrides, "loop.report_above=0"]
    blind = [*(one for one in overrides if not one.startswith("detector")), "detector=none"]
    without = [group for group in groups if group in WITHOUT_DETECTOR and without_detector]
    runs = run_all({"": (overrides, groups), ", detector=none": (blind, without)})
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{len([*folder.glob('*.pickle')]):03}.pickle").write_bytes(pickle.dumps(runs))


def fit(overrides: list[str], folder: Path, only: str | None) -> dict[str, Any]:
    """The file of `loop.judge`, from the rounds in `folder`. The confidence is fitted to the latest alone."""
    stored = [pickle.loads(path.read_bytes()) for path in sorted(folder.glob("*.pickle"))]
    rounds = [[run for name, runs in one.items() if name != "davis" for run in runs] for one in stored]
    runs = [run for one in rounds for run in one]
    embedder = build_helper(follow_config(overrides), "embedder")
    parts = ["colour"] if isinstance(embedder, ColourEmbedder) else ["colour", "embedding"]
    models = {name: model.weights for name, model in _follower(tuple(overrides)).scorer.models.items()}
    if only == "masks":
        models |= mask_weights(runs, models)
    else:
        models |= {} if only else candidate_models(runs, parts, models["candidate"])
        models |= confidence_model(rounds[-1], parts)
    return models | {"embedder": None if len(parts) == 1 else fingerprint(embedder).round(4).tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["fit", "presence", "compare"])
    parser.add_argument("overrides", nargs="*")
    parser.add_argument(
        "--groups", type=lambda names: names.split(","), default=[*GROUPS], help=",".join(GROUPS)
    )
    parser.add_argument("--runs", type=Path, default=Path("runs/fit_loop"))
    parser.add_argument("--refit-only", action="store_true", help="use the runs in DIR, and make no more")
    parser.add_argument("--only", choices=["confidence", "masks"], help="keep the other weights as they are")
    parser.add_argument("--out", type=Path, default=Path("calibration.json"))
    given = parser.parse_intermixed_args()
    if given.command == "compare":
        run_all({"": (given.overrides, given.groups)})
        return
    if given.command == "fit":
        if not given.refit_only:
            record(given.overrides, given.groups, given.runs, given.only != "masks")
        weights = fit(given.overrides, given.runs, given.only)
    else:
        trackers = ("mamba", "csrdcf", "kcf", "goturn")
        settings = {
            f", {n}": ([f"tracker={n}", "loop=none", *given.overrides], ["painted", "late"]) for n in trackers
        }
        weights = presence([run for runs in run_all(settings).values() for run in runs])
    given.out.write_text("{\n" + ",\n".join(f' "{k}": {json.dumps(v)}' for k, v in weights.items()) + "\n}\n")
    print(given.out.read_text())


if __name__ == "__main__":
    main()
