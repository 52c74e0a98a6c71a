"""GeoJSON, as RFC 7946 has it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zoo.geo.maps.features import Feature


def collection(features: Sequence[Feature]) -> dict[str, Any]:
    """A `FeatureCollection`."""
    members = [
        {"type": "Feature", "geometry": one.geometry, "properties": {"name": one.name, **one.values()}}
        for one in features
    ]
    return {"type": "FeatureCollection", "features": members}


def write_geojson(path: Path, features: Sequence[Feature]) -> None:
    """Write one collection."""
    text = json.dumps(collection(features), allow_nan=False, ensure_ascii=False)
    path.write_text(text + "\n", "utf-8", "replace")  # a file name need not be valid Unicode
