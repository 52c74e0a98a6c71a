"""What TensorRT's provider must be told about a graph: its shape ranges, its precision and its cache."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx

from zoo.cache import cache_entry
from zoo.errors import file_errors
from zoo.models.metadata import ImageSize, ModelMetadata, Range
from zoo.runtime import export_metadata
from zoo.runtime.int8 import is_quantised, is_symmetric

SIDES, CROPS, LARGEST_CROP = (512, 2048), (1, 8, 64), 256


@dataclass(frozen=True)
class EnginePlan:
    """`ranges` has each axis of each input that is not of one fixed shape."""

    ranges: dict[str, list[Range]]
    int8: bool
    symmetric: bool
    digest: str

    @classmethod
    def of(cls, serialised: bytes, path: Path) -> Self:
        """From the contents of the ONNX file at `path`."""
        model = onnx.load_from_string(serialised)
        properties = {entry.key: entry.value for entry in model.metadata_props}
        metadata = export_metadata.from_onnx(properties, path, {})
        weights = {tensor.name for tensor in model.graph.initializer}
        shapes = {
            value.name: [axis.dim_value or axis.dim_param for axis in value.type.tensor_type.shape.dim]
            for value in model.graph.input
            if value.name not in weights
        }
        ranges = {
            name: [_range(shape, axis, metadata) for axis in range(len(shape))]
            for name, shape in shapes.items()
            if any(isinstance(size, str) for size in shape)
        }
        return cls(ranges, is_quantised(model), is_symmetric(model), hashlib.sha256(serialised).hexdigest())

    def options(self, version: str) -> dict[str, Any]:
        """The provider's. Without a profile, it builds its engine again at every new largest shape."""
        options: dict[str, Any] = {"trt_int8_enable": True} if self.int8 else {}
        for index, bound in enumerate(("min", "opt", "max") if self.ranges else ()):
            options[f"trt_profile_{bound}_shapes"] = ",".join(
                f"{name}:{'x'.join(str(axis[index]) for axis in axes)}" for name, axes in self.ranges.items()
            )
        # An engine takes minutes to build, and its own cache does not notice new weights or versions.
        key = hashlib.sha256(repr((self.digest, options)).encode()).hexdigest()[:32]
        engines = cache_entry("tensorrt", f"{key}-{version}")
        with file_errors(engines):
            engines.mkdir(parents=True, exist_ok=True)
        return options | {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(engines)}

    def covers(self, feed: Mapping[str, np.ndarray]) -> bool:
        """Whether the engine takes inputs of these shapes."""
        return all(
            low <= size <= high
            for name, axes in self.ranges.items()
            for size, (low, _, high) in zip(feed[name].shape, axes, strict=True)
        )


def _range(shape: list[int | str], axis: int, metadata: ModelMetadata) -> Range:
    size = shape[axis]
    if isinstance(size, int):
        return size, size, size
    if size in metadata.axis_ranges:
        return metadata.axis_ranges[size]
    if axis == 0:  # small crops come in batches, and whole images one at a time
        return (
            CROPS if all(isinstance(side, int) and side <= LARGEST_CROP for side in shape[1:]) else (1, 1, 1)
        )
    # The network must be valid at all three sizes, so its stride divides each.
    allowed = metadata.image_size or ImageSize()
    multiple, largest = allowed.multiple, allowed.max_side or SIDES[1]
    typical, largest = (side + -side % multiple for side in (SIDES[0], largest))
    return multiple, min(typical, largest), largest
