"""The methods with which a network describes its inference to the runtimes and the exporters.

`graphs()` and `settings()` are enough to run and to export. `metadata()` and `calibration_sample()` add the
rest: see docs/reference/model_metadata.md.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor, nn

from zoo.errors import InputError
from zoo.models import legacy
from zoo.models.inputs import Feed, Sample, Sampler
from zoo.models.metadata import InputSpec, ModelMetadata
from zoo.structures.boxes import Image


@dataclass(frozen=True)
class Graph:
    """A module from tensors to a tuple of tensors, with names and example inputs."""

    module: nn.Module
    inputs: dict[str, Tensor]
    outputs: tuple[str, ...]
    dynamic_axes: dict[str, dict[int, str]] = field(default_factory=dict)

    def run(self, feed: Feed) -> Feed:
        """PyTorch's outputs, on the CPU."""
        with torch.no_grad():
            outputs = self.module.eval()(*(torch.from_numpy(feed[name]) for name in self.inputs))
        return {name: value.numpy() for name, value in zip(self.outputs, outputs, strict=True)}

    def input_specs(self) -> tuple[InputSpec, ...]:
        """Each input's name, shape and type."""
        return tuple(
            InputSpec(
                name,
                tuple(
                    self.dynamic_axes.get(name, {}).get(axis, size) for axis, size in enumerate(value.shape)
                ),
                str(value.dtype).removeprefix("torch."),
            )
            for name, value in self.inputs.items()
        )


@runtime_checkable
class Deployable(Protocol):
    """A network that runs and exports. Its main graph is named `model`."""

    def graphs(self) -> dict[str, Graph]:
        """Its graphs by name, each with random inputs that are new at every call."""

    def settings(self) -> dict[str, Any]:
        """What a caller needs to prepare inputs and read outputs, as JSON values."""


@runtime_checkable
class SelfDescribing(Protocol):
    """A network with metadata of its own."""

    def metadata(self) -> ModelMetadata:
        """Its kind, preprocessing and classes, and what it can be exported as."""


@runtime_checkable
class Calibratable(Protocol):
    """A network that crops its own calibration samples. One with an `image_size` does not have to."""

    def calibration_sample(self, image: Image, rng: np.random.Generator) -> Sample:
        """Realistic inputs for every graph, as batches of one, from an unlabelled RGB image."""


def metadata_of(model: Deployable, task: str, graphs: Mapping[str, Graph]) -> ModelMetadata:
    """`model`'s own metadata, or else that of its `task`, with the inputs of its `graphs`."""
    if isinstance(model, SelfDescribing):
        metadata = model.metadata()
        if not isinstance(metadata, ModelMetadata):
            raise InputError(f"{type(model).__name__}.metadata() must return a ModelMetadata")
    else:
        metadata = legacy.infer_metadata(task, model.settings())
    return with_inputs(metadata, graphs)


def with_inputs(metadata: ModelMetadata, graphs: Mapping[str, Graph]) -> ModelMetadata:
    """`metadata` with the inputs of `graphs`."""
    return replace(metadata, inputs={name: graph.input_specs() for name, graph in graphs.items()})


def sampler_of(model: Deployable, task: str, graphs: Mapping[str, Graph]) -> Sampler | None:
    """`model`'s `calibration_sample`, or that of its `task` if it has no metadata."""
    if isinstance(model, Calibratable):
        return model.calibration_sample
    return None if isinstance(model, SelfDescribing) else legacy.infer_sampler(task, model.settings(), graphs)
