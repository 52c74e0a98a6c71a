"""Accuracy lost in export: `python tools/benchmarks/exports.py [onnx] [bmodel] [NAME ...]`.

ONNX is scored on the test data, with INT8 calibrated on the validation data. Bmodels run in the simulator,
beside PyTorch on a few real frames.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
from _shared import DATA, header, one_core, row

import zoo
from zoo.config import build, compose
from zoo.datasets.sot.layouts import find_sequences
from zoo.pipelines.follow import FollowJob, results, write_results
from zoo.runtime.pretrained import pretrained_embedder
from zoo.structures.boxes import Array, to_corners

SEQUENCE, CLIP, EVERY = DATA / "sot/val/uav123_bike1", DATA / "halmstad/val/V_DRONE_027.mp4", 30


def _auc(weights: object, scratch: Path) -> float:
    follower = zoo.follower(f"tracker.weights={weights}", "tracker.device=cpu", "loop=none")
    for sequence in find_sequences(DATA / "sot/test"):
        write_results(
            follower, FollowJob.of(sequence), scratch / "boxes" / sequence.name, False, overwrite=True
        )
    return zoo.evaluate_sot(DATA / "sot/test", scratch / "boxes", True).total.scores()["auc"]


def _ap50(weights: object, scratch: Path) -> float:
    detector = zoo.detector(f"detector.weights={weights}", "+detector.device=cpu")
    scores = zoo.evaluate_detections(DATA / "halmstad/test", detector, per_class=True, every=EVERY).scores()
    return scores["classes"]["drone"]["ap50"]


def onnx(scratch: Path, names: list[str]) -> None:
    header("Model", "PyTorch", "ONNX", "INT8", "ONNX, MB", "INT8, MB")
    for name, score, footage in (("mamba_tracker", _auc, "sot/val"), ("drone", _ap50, "halmstad/val")):
        if name in names:
            exact, rounded = scratch / f"{name}-f32", scratch / f"{name}-int8"
            reports = (
                zoo.export_onnx(name, exact),
                zoo.export_onnx(name, rounded, precision="int8", calibration=DATA / footage),
            )
            scores = (score(weights, scratch) for weights in (name, exact, rounded))
            sizes = (sum(file["bytes"] for file in report["files"].values()) / 1e6 for report in reports)
            row(f"`{name}`", *(f"{value:.4f}" for value in scores), *(f"{size:.1f}" for size in sizes))


def _outputs(name: str, weights: object, device: str) -> Array:
    """Boxes' corners, or embeddings."""
    job = FollowJob.of(find_sequences(SEQUENCE)[0])
    if name == "mamba_tracker":
        follower = zoo.follower(f"tracker.weights={weights}", f"tracker.device={device}", "loop=none")
        return to_corners([result.box for _, result in itertools.islice(results(follower, job), 1, 7)])  # type: ignore[arg-type]
    if name == "drone":
        detector = zoo.detector(f"detector.weights={weights}", f"+detector.device={device}")
        frames = itertools.islice(zoo.frames(CLIP), 50, 200, 100)
        return to_corners(np.concatenate([detector(frame.image).boxes for frame in frames]))
    embed = build(compose("follow").embedder, weights=str(weights), device=device)
    return embed(next(iter(job.footage)).image, job.box + np.outer(range(4), (40, -30, 0, 0)))


def bmodel(scratch: Path, names: list[str]) -> None:
    header("Model", "Chip", "Compared", "Worst", "MB")
    embedder = compose("follow").embedder
    for name, chip in itertools.product(names, ("bm1684", "bm1684x")):
        weights = pretrained_embedder(embedder.name, embedder.size) if name == "embedder" else name
        report = zoo.export_bmodel(weights, scratch / name / chip, chip=chip)
        exact, found = _outputs(name, weights, "cpu"), _outputs(name, scratch / name / chip, "simulator")
        cosine = f"cosine {(exact * found).sum(axis=1).min():.6f}"
        worst = cosine if name == "embedder" else f"{np.abs(exact - found).max():.1g} px"
        row(
            f"`{name}`",
            chip,
            len(exact),
            worst,
            f"{sum(f['bytes'] for f in report['files'].values()) / 1e6:.1f}",
        )


if __name__ == "__main__":
    one_core()
    models = ["mamba_tracker", "drone", "embedder"]
    with tempfile.TemporaryDirectory() as folder:
        for part in [part for part in (onnx, bmodel) if part.__name__ in sys.argv] or (onnx, bmodel):
            part(Path(folder), [name for name in models if name in sys.argv] or models)
