"""Reading the metadata that an export stores, in its ONNX files or in its `report.json`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from zoo.errors import InputError, first_line
from zoo.models.legacy import infer_metadata
from zoo.models.metadata import InputSpec, ModelMetadata


def from_onnx(
    properties: Mapping[str, str], path: Path, inputs: Mapping[str, tuple[InputSpec, ...]]
) -> ModelMetadata:
    """From an ONNX file's metadata properties. `inputs` are its graphs', for a file that stores none."""
    try:
        if "metadata" in properties:
            return ModelMetadata.from_dict(json.loads(properties["metadata"]))
        settings = json.loads(properties.get("settings", "{}"))
        return replace(infer_metadata(properties.get("task", "model"), settings), inputs=inputs)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise _unreadable(path, error) from None


def from_report(report: Mapping[str, Any], path: Path) -> ModelMetadata:
    """From the contents of the `report.json` at `path`."""
    try:
        if "metadata" in report:
            return ModelMetadata.from_dict(report["metadata"])
        inputs = {
            Path(name).stem: tuple(InputSpec(key, tuple(shape)) for key, shape in file["inputs"].items())
            for name, file in report["files"].items()
        }
        return replace(infer_metadata(report["description"]["task"], report["settings"]), inputs=inputs)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path}: its model metadata is damaged, or needs a newer aerozoo ({first_line(error)})"
    )
