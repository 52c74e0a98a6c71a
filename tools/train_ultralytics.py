"""Train Ultralytics' YOLO11n from scratch on the shipped detector's mosaics, for a set CPU time.

python tools/train_ultralytics.py HALMSTAD OUT MINUTES
"""

import os
import sys
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import typer
import yaml

from zoo.config import build, compose, quoted
from zoo.datamodules.detect.mosaic import Mosaics
from zoo.detection.ultralytics import import_yolo
from zoo.progress import progress
from zoo.structures.boxes import centres

LEARNING_RATE, WARMUP = 2e-3, 0.03
MARKER = ".train_ultralytics"
"""The file that marks a folder as written by this script."""


def claim_folder(out: Path) -> None:
    """Create and mark `out`. Refuse a folder with files that this script did not write."""
    if out.exists() and not (out / MARKER).exists() and (not out.is_dir() or any(out.iterdir())):
        raise typer.BadParameter(f"{out} exists and is not a run of this script; name a new or empty folder")
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()


def write_mosaics(root: Path, folder: Path, count: int) -> tuple[Path, int]:
    """`count` training samples as a YOLO folder. Returns its description and the samples' size."""
    data = build(
        compose("train", ["experiment=drone_detector", quoted(f"data.root={root}", "data.root")]).data
    )
    data.setup("fit")
    size = data.augmentation.size
    for split, dataset, length in (("train", data.training, count), ("val", data.validation, 32)):
        samples = Mosaics(dataset, data.augmentation, length, (0,))
        images, labels = folder / split / "images", folder / split / "labels"
        for place in (images, labels):
            place.mkdir(parents=True, exist_ok=True)
        for index in progress(range(length), "Writing mosaics"):
            sample = samples[index]
            cv2.imwrite(str(images / f"{index}.bmp"), cv2.cvtColor(sample.image, cv2.COLOR_RGB2BGR))
            rows = np.column_stack([sample.classes, centres(sample.boxes) / size, sample.boxes[:, 2:] / size])
            np.savetxt(labels / f"{index}.txt", rows, "%.6g")
    description = {"path": str(folder), "train": "train", "val": "val", "names": data.names}
    (folder / "data.yaml").write_text(yaml.safe_dump(description), "utf-8")
    return folder / "data.yaml", size


def main(root: Path, out: Path, minutes: float, samples: int = 16_000) -> None:
    """Writing the samples and starting up do not count toward `minutes`. A stopped run resumes.

    OUT must be new, empty, or the folder of an earlier run of this script.
    """
    out = out.resolve()
    claim_folder(out)
    # Its font check downloads even in offline mode, unless the file is there. Nothing is plotted.
    os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=str(out))
    (out / "Ultralytics").mkdir(parents=True, exist_ok=True)
    (out / "Ultralytics" / "Arial.ttf").touch()
    description, size = write_mosaics(root, out / "data", samples)
    last, clock = out / "run" / "weights" / "last.pt", out / "run" / "seconds.txt"
    before = float(clock.read_text("utf-8")) if clock.exists() else 0.0
    model = import_yolo()(str(last) if before else "yolo11n.yaml")
    times: list[float] = []

    def spent() -> float:
        return before + times[-1] - times[0]

    def schedule(trainer: Any) -> None:
        """Linear learning-rate decay and a time limit, by CPU time in place of epochs and wall time."""
        times.append(time.process_time())
        done = spent() / (60 * minutes)
        for group in trainer.optimizer.param_groups:
            group["lr"] = LEARNING_RATE * min(done / WARMUP, max(1 - done, 0.01))
        if done >= 1:
            trainer.args.time = 1e-9

    model.add_callback("on_train_batch_start", schedule)
    model.add_callback("on_model_save", lambda _: clock.write_text(str(spent()), "utf-8"))
    # The samples are mosaics already, so of its augmentation only flips and small shifts stay.
    model.train(
        **{"data": str(description), "imgsz": size, "project": str(out), "name": "run", "device": "cpu"},
        **{
            "optimizer": "AdamW",
            "lr0": LEARNING_RATE,
            "warmup_epochs": 0,
            "epochs": 10_000,
            "batch": 16,
            "nbs": 16,
        },
        **{"mosaic": 0, "scale": 0.1, "hsv_s": 0.1, "hsv_v": 0.1, "amp": False, "pretrained": False},
        **{"val": False, "plots": False, "patience": 0, "deterministic": False},
        **{"exist_ok": True, "resume": bool(before)},
    )
    print(f"Trained for {spent() / 60:.1f} CPU minutes", file=sys.stderr)
    print(last)


if __name__ == "__main__":
    typer.run(main)
