"""The shipped aerial detector's AP50 and speed, beside the VisDrone YOLOv5su in AEROZOO_VISDRONE."""

import os
import sys
import time

import numpy as np
from _shared import DATA, header, one_core, row

import zoo
from zoo.video.files import IMAGE_SUFFIXES, list_files, read_image

SETS, ROUNDS = (DATA / "aerial/people", DATA / "aerial/vehicles"), 3
CLASSES = {
    "ours": (["person"], ["vehicle"]),
    "peer": (["pedestrian", "people"], ["car", "van", "truck", "bus"]),
}
"""Each set labels one class, so a detector is scored on its own classes of that kind."""


def _seconds(detector: zoo.Detector, image: np.ndarray) -> float:
    began = time.process_time()
    detector(image)
    return time.process_time() - began


def main(weights: str = "aerial") -> None:
    one_core()
    rows = {
        f"`{weights}`": ("ours", ["detector=yolox", f"detector.weights={weights}"]),
        "As `detect` runs it, at full size": ("ours", ["detector=auto", f"detector.weights={weights}"]),
    }
    if peer := os.environ.get("AEROZOO_VISDRONE"):
        settings = ["detector=ultralytics", f"detector.weights={peer}", "++detector.size=960"]
        rows["VisDrone YOLOv5su at 960 px"] = ("peer", settings)
    images = [read_image(file) for one in SETS for file in list_files(one / "images", IMAGE_SUFFIXES)[::4]]
    detectors = [zoo.detector(*settings) for _, settings in rows.values()]
    rounds = [[[_seconds(one, image) for one in detectors] for image in images] for _ in range(ROUNDS)]
    times = np.median(rounds, axis=0).mean(axis=0)
    header("Detector", "People, AP50", "Vehicles, AP50", "ms an image", "Speed")
    for (name, (kind, settings)), seconds in zip(rows.items(), times, strict=True):
        scores = [
            zoo.evaluate_detections(one, zoo.detector(*settings, classes=classes)).scores()["ap50"]
            for one, classes in zip(SETS, CLASSES[kind], strict=True)
        ]
        row(name, *(f"{score:.3f}" for score in scores), f"{1e3 * seconds:.0f}", f"{times[-1] / seconds:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
