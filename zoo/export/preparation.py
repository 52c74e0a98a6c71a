"""What every format does first: refuse what cannot be made, fix the shapes, and read calibration data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from zoo.errors import InputError
from zoo.export.samples import can_sample, default_size, samples
from zoo.models.inputs import Sample
from zoo.models.metadata import ImageSize
from zoo.runtime.reference import ReferenceModel
from zoo.validation import check_array

CALIBRATION_SAMPLES, CHECK_SAMPLES = 96, 6
MAX_SIDE = 4096


def prepare(
    checkpoint: str | Path,
    precision: str,
    calibration: str | Path | None,
    size: Sequence[int] | None,
    fixed: bool = False,
) -> tuple[ReferenceModel, list[Sample]]:
    """The network and its calibration inputs. With `fixed`, every input has one shape.

    Given footage, the export is checked on samples of it too, which are not among the calibration inputs.
    """
    if precision == "int8" and calibration is None:
        raise InputError("precision=int8 needs calibration=FOOTAGE: a video, or a folder of videos or images")
    reference = ReferenceModel.load(checkpoint)
    metadata, name = reference.metadata, type(reference.model).__name__
    if not metadata.static_shapes and (fixed or calibration is not None):
        raise InputError(
            f"{checkpoint}: {name} exports with format=onnx precision=f32 and no calibration only"
        )
    if calibration is not None and not can_sample(reference):
        raise InputError(f"{checkpoint}: {name} needs a calibration_sample method for calibration=FOOTAGE")
    if metadata.image_size and metadata.static_shapes:
        if fixed or size is not None:
            reference = _with_fixed_size(reference, metadata.image_size, size)
    elif size is not None:
        raise InputError(
            f"{checkpoint}: size= is for models such as YOLOX; {name}'s input size cannot be set"
        )
    if fixed:
        reference = _with_batch_of_one(reference)
    if calibration is None:
        return reference, []
    drawn = samples(reference, calibration, CHECK_SAMPLES + CALIBRATION_SAMPLES * (precision == "int8"))
    return replace(reference, check_inputs=drawn[:CHECK_SAMPLES]), drawn[CHECK_SAMPLES:]


def _with_fixed_size(
    reference: ReferenceModel, allowed: ImageSize, size: Sequence[int] | None
) -> ReferenceModel:
    width, height = default_size(allowed) if size is None else _checked_size(size, allowed.multiple)
    shape = (1 + len(reference.check_inputs), 1, 3, height, width)
    example, *others = 255 * np.random.default_rng(0).random(shape, np.float32)
    name = next(iter(reference.graphs["model"].inputs))
    graph = replace(reference.graphs["model"], inputs={name: torch.from_numpy(example)}, dynamic_axes={})
    return replace(
        reference,
        settings=reference.settings | {"canvas": [width, height]},
        metadata=replace(reference.metadata, image_size=replace(allowed, fixed=(width, height))),
        check_inputs=[
            sample | {"model": {name: images}}
            for sample, images in zip(reference.check_inputs, others, strict=True)
        ],
    ).with_graphs(reference.graphs | {"model": graph})


def _checked_size(size: Sequence[int], multiple: int) -> tuple[int, int]:
    rule = f"in steps of {multiple} from {2 * multiple} to {MAX_SIDE}"
    width, height = check_array(f"size, a [WIDTH,HEIGHT] {rule},", size, (2,)).tolist()
    if any(side not in range(2 * multiple, MAX_SIDE + 1, multiple) for side in (width, height)):
        raise InputError(f"size={size}: must be [WIDTH,HEIGHT], {rule}")
    return int(width), int(height)


def _with_batch_of_one(reference: ReferenceModel) -> ReferenceModel:
    graphs = {
        name: replace(graph, inputs={key: value[:1] for key, value in graph.inputs.items()}, dynamic_axes={})
        for name, graph in reference.graphs.items()
    }
    check_inputs = [
        {name: {key: value[:1] for key, value in feed.items()} for name, feed in sample.items()}
        for sample in reference.check_inputs
    ]
    return replace(reference, check_inputs=check_inputs).with_graphs(graphs)
