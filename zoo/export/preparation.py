"""What every format does first: refuse what cannot be made, fix the shapes, and read calibration data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from zoo.errors import InputError
from zoo.export.samples import CANVAS, Sample, samples
from zoo.runtime.reference import ReferenceModel

CALIBRATION_SAMPLES, REAL_TRIALS = 96, 6
MAX_SIDE = 4096


def prepare(
    checkpoint: str | Path,
    precision: str,
    calibration: str | Path | None,
    size: Sequence[int] | None,
    fixed: bool = False,
) -> tuple[ReferenceModel, list[Sample]]:
    """The network and its calibration inputs. With `fixed`, every input has one shape.

    Given footage, the network's trials are cut from it too, and are none of the calibration inputs.
    """
    if precision == "int8" and calibration is None:
        raise InputError("precision=int8 needs calibration=FOOTAGE: a video, or a folder of videos or images")
    original = ReferenceModel.load(checkpoint)
    is_yolox = "strides" in original.settings
    if not (is_yolox or original.info.task in ("sot", "goturn", "reid")) and (
        fixed or calibration is not None
    ):
        name = type(original.model).__name__
        raise InputError(
            f"{checkpoint}: {name} exports with format=onnx precision=f32 and no calibration only"
        )
    if size is not None and not is_yolox:
        raise InputError(
            f"{checkpoint}: size= is for YOLOX; other networks have the size they were trained at"
        )
    if is_yolox and (fixed or size is not None):
        original = _on_canvas(original, CANVAS if size is None else size)
    if fixed:
        original = _one_at_a_time(original)
    if calibration is None:
        return original, []
    cut = samples(original, calibration, REAL_TRIALS + CALIBRATION_SAMPLES * (precision == "int8"))
    return replace(original, trials=cut[:REAL_TRIALS]), cut[REAL_TRIALS:]


def _on_canvas(original: ReferenceModel, size: Sequence[int]) -> ReferenceModel:
    multiple = original.settings["multiple"]
    sides = range(2 * multiple, MAX_SIDE + 1, multiple)
    if not isinstance(size, Sequence) or len(size) != 2 or any(side not in sides for side in size):
        raise InputError(
            f"size={size}: must be [WIDTH,HEIGHT], in steps of {multiple} from {2 * multiple} to {MAX_SIDE}"
        )
    width, height = map(int, size)
    shape = (1 + len(original.trials), 1, 3, height, width)
    example, *others = 255 * np.random.default_rng(0).random(shape, np.float32)
    graph = replace(original.graphs["model"], inputs={"images": torch.from_numpy(example)}, dynamic_axes={})
    return replace(
        original,
        settings=original.settings | {"canvas": [width, height]},
        graphs={"model": graph},
        trials=[{"model": {"images": images}} for images in others],
    )


def _one_at_a_time(original: ReferenceModel) -> ReferenceModel:
    graphs = {
        name: replace(graph, inputs={key: value[:1] for key, value in graph.inputs.items()}, dynamic_axes={})
        for name, graph in original.graphs.items()
    }
    trials = [
        {name: {key: value[:1] for key, value in feed.items()} for name, feed in trial.items()}
        for trial in original.trials
    ]
    return replace(original, graphs=graphs, trials=trials)
