"""Which model `detector=auto` chooses on validation data. AEROZOO_HIT_UAV adds that set's images."""

import logging
import os
from collections import Counter
from pathlib import Path

from _shared import DATA, header, row

import zoo
from zoo.detection.auto import AutoDetector
from zoo.detection.choice import MODELS
from zoo.pipelines.adapting import adapt_detector

SETS = {
    "halmstad/val: the sky": sorted(DATA.glob("halmstad/val/*.mp4")),
    "sot/val and pets: the ground": sorted(DATA.glob("sot/val/*/*.mp4"))
    + sorted(DATA.glob("mot/pets/**/*.mp4")),
    "aerial/*: single images of the ground": sorted(DATA.glob("aerial/**/images/*"))[::3],
}

if __name__ == "__main__":
    logging.disable()
    if thermal := os.environ.get("AEROZOO_HIT_UAV"):
        SETS["HIT-UAV val: single thermal images"] = sorted(Path(thermal).glob("val/*.jpg"))[::3]
    detector = AutoDetector(MODELS)
    header("Footage", *(f"`{name}`" for name in MODELS))
    for name, files in SETS.items():
        counts: Counter[str] = Counter()
        for file in files:
            adapt_detector(detector, zoo.frames(file))
            counts[detector.choice.weights if detector.choice else ""] += 1
        row(name, *(counts[model] for model in MODELS))
