"""The shipped drone detector on halmstad/test. AEROZOO_ULTRALYTICS adds tools/train_ultralytics.py's peer."""

import os

from _shared import DATA

import zoo

EVERY = 10

if __name__ == "__main__":
    detectors = {"drone": zoo.detector()}
    if trained := os.environ.get("AEROZOO_ULTRALYTICS"):
        detectors["YOLO11n"] = zoo.detector("detector=ultralytics", f"detector.weights={trained}")
    print(f"AP50 on one frame in {EVERY} of halmstad/test")
    for name, detector in detectors.items():
        scores = zoo.evaluate_detections(
            DATA / "halmstad/test", detector, per_class=True, every=EVERY
        ).scores()
        rows = scores["classes"] | {"mean": scores["class_mean"], "pooled": scores}
        print(f"{name}:", ", ".join(f"{kind} {row['ap50']:.3f}" for kind, row in rows.items()), flush=True)
