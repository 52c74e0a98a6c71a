"""What the benchmarks share: the data, one core, and OpenCV's trackers as peers."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from zoo.structures.boxes import Array, Image
from zoo.tracking.single.base import Estimate

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("AEROZOO_DATA", ROOT.parent / "shared" / "data"))
AEROZOO = (sys.executable, "-c", "from zoo.cli import main; main()")
CONTRIB = ROOT / ".contrib"
"""OpenCV 4's contrib wheel, which would overwrite the project's own `cv2`. `make contrib` puts it here."""
NANOTRACK = os.environ.get("AEROZOO_NANOTRACK")
"""The folder of NanoTrack v2's two ONNX files."""
VITTRACK = os.environ.get("AEROZOO_VITTRACK")
"""ViTTrack's ONNX file."""


def one_core() -> None:
    """Pin the process to one core: ONNX Runtime and PyTorch start a thread for each allowed core."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)


def row(*cells: object) -> None:
    """Print a line of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    """Begin a Markdown table."""
    print()
    row(*cells)
    row(*["---"] * len(cells))


class OpenCvTracker:
    """`CSRT`, `NanoTrack` or `ViTTrack`. When it reports a failure, it keeps its last box."""

    def __init__(self, name: str) -> None:
        self._name = name

    def start(self, image: Image, box: Array) -> None:
        self._tracker, self._box = self._create(cv2), box
        self._tracker.init(cv2.cvtColor(image, cv2.COLOR_RGB2BGR), box.round().astype(int).tolist())

    def update(self, image: Image) -> Estimate:
        found, box = self._tracker.update(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        self._box = np.array(box, float) if found else self._box
        return Estimate(self._box, 1.0)

    def _create(self, opencv: Any) -> Any:
        if self._name == "CSRT":
            return opencv.TrackerCSRT.create()
        if self._name == "ViTTrack":
            settings = opencv.TrackerVit.Params()
            settings.net = VITTRACK
            return opencv.TrackerVit.create(settings)
        files = opencv.TrackerNano.Params()
        files.backbone, files.neckhead = (
            f"{NANOTRACK}/nanotrack_{part}_sim.onnx" for part in ("backbone", "head")
        )
        return opencv.TrackerNano.create(files)


def yolo11n(scratch: Path) -> str:
    """AEROZOO_ULTRALYTICS, or else untrained weights, which detect nothing and so are no slower."""
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(scratch))
    if trained := os.environ.get("AEROZOO_ULTRALYTICS"):
        return trained
    code = "import zoo.detection.ultralytics as u; u.import_yolo()('yolo11n.yaml').save('untrained.pt')"
    subprocess.run([sys.executable, "-c", code], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
    return str(scratch / "untrained.pt")
