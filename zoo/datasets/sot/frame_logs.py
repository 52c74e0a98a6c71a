"""`frames.jsonl`, in which `follow` writes each frame's state and confidence beside its box."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zoo.errors import InputError
from zoo.io.tables import read_text
from zoo.structures.boxes import Array

NAME = "frames.jsonl"


@dataclass(frozen=True)
class FrameLog:
    """For each frame, whether its state is `tracking`, and its confidence."""

    tracking: NDArray[np.bool_]
    confidences: Array


def read_frame_log(path: Path) -> FrameLog:
    """The file at `path`. Empty lines are skipped."""
    tracking, confidences = [], []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            state, confidence = record["state"], float(record["confidence"])
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path}, line {number}: expected a JSON object with state and confidence"
            ) from None
        if state not in ("tracking", "occluded", "lost", "waiting"):
            raise InputError(f"{path}, line {number}: unknown state {state!r:.40}")
        if not 0 <= confidence <= 1:
            raise InputError(f"{path}, line {number}: a confidence is from 0 to 1, not {confidence:g}")
        tracking.append(state == "tracking")
        confidences.append(confidence)
    return FrameLog(np.array(tracking, bool), np.array(confidences, float))
