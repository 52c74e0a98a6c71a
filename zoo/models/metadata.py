"""What a model says about itself. It is stored as JSON in every export, and reading it needs no torch."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

Range = tuple[int, int, int]
"""A dynamic axis's minimum, typical and maximum size."""


@dataclass(frozen=True)
class InputSpec:
    """One input of a graph. A string in `shape` names a dynamic axis."""

    name: str
    shape: tuple[int | str, ...]
    dtype: str = "float32"


@dataclass(frozen=True)
class Preprocessing:
    """How to make image inputs, for a program that runs an export without this package."""

    colour: str = "RGB"
    layout: str = "NCHW"
    type: str = "float32"
    range: tuple[float, float] = (0, 255)
    mean: float = 0
    scale: float = 1
    border: tuple[int, ...] | None = None
    """The colour of a crop beyond the image's edge."""
    resampling: str | None = None
    notes: Mapping[str, str] = field(default_factory=dict)
    """How each input is cropped, in terms of the model's `settings()`."""

    def summary(self) -> dict[str, Any]:
        """The flat form of an export's `preprocessing` entry: the fields that are set, then the notes."""
        values = {name: _as_lists(value) for name, value in asdict(self).items() if value is not None}
        notes = values.pop("notes")
        return {**values, **notes}


@dataclass(frozen=True)
class ImageSize:
    """The sizes that a model of whole images takes, as the only input of its `model` graph."""

    multiple: int = 32
    """Divides the width and the height."""
    max_side: int | None = None
    """A larger image is first shrunk to this longer side."""
    fixed: tuple[int, int] | None = None
    """The width and height of an export that takes one size only."""


@dataclass(frozen=True)
class ModelMetadata:
    """All that export and the runtimes know of a model.

    >>> metadata = ModelMetadata("detector", "YOLOX", classes=("drone",), image_size=ImageSize(32))
    >>> ModelMetadata.from_dict(metadata.to_dict()) == metadata
    True
    """

    kind: str
    """Its role in a run, such as `detector`, `tracker`, `embedder` or `association`."""
    family: str
    """The architecture's name, for messages."""
    classes: tuple[str, ...] = ()
    preprocessing: Preprocessing | None = None
    """None for a model that takes no images."""
    image_size: ImageSize | None = None
    """None unless the model takes whole images of any size."""
    decoder: str | None = None
    """For a detector, the `detector=` node that reads its outputs: `yolox`, `faster_rcnn`, or a user's."""
    static_shapes: bool = True
    """Whether every tensor starts with a batch axis, and its shape follows from the shapes of the inputs.

    INT8, calibration, `size=` and bmodels need that.
    """
    axis_ranges: Mapping[str, Range] = field(default_factory=dict)
    """For TensorRT's profile, the dynamic axes that are neither a batch nor an image's side."""
    inputs: Mapping[str, tuple[InputSpec, ...]] = field(default_factory=dict)
    """By graph. They are read from `graphs()`, so a model leaves this out."""

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        return dict(_as_lists(asdict(self)))

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """The reverse of `to_dict`. Other values raise a `TypeError`, `KeyError` or `AttributeError`."""
        fields = _as_tuples(values)
        for name, nested in (("preprocessing", Preprocessing), ("image_size", ImageSize)):
            fields[name] = fields[name] and nested(**fields[name])
        fields["inputs"] = {
            graph: tuple(InputSpec(**spec) for spec in specs) for graph, specs in fields["inputs"].items()
        }
        return cls(**fields)

    def preprocessing_summary(self) -> dict[str, Any]:
        """An export's `preprocessing` entry, which is empty for a model that takes no images."""
        return self.preprocessing.summary() if self.preprocessing else {}


def _as_lists(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_lists(item) for key, item in value.items()}
    return [_as_lists(item) for item in value] if isinstance(value, list | tuple) else value


def _as_tuples(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_tuples(item) for key, item in value.items()}
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
