"""What a map shows, as GeoJSON geometries (RFC 7946): longitude first, and cut at the antimeridian."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from zoo.geo.geodesy import LocalFrame
from zoo.structures.boxes import Array

Geometry = dict[str, Any]
DECIMALS = 7
_TOLERANCE = 0.1  # metres by which a simplified line may depart from the track
_STANDING = 1.0  # a track of a smaller extent is a point


@dataclass(frozen=True)
class Feature:
    """A geometry with its label, and its properties: texts and numbers, of which NaN is unknown."""

    name: str
    geometry: Geometry
    properties: Mapping[str, Any]

    def values(self) -> dict[str, Any]:
        """The properties as files hold them: rounded, and None where unknown."""
        return {key: _rounded(key, value) for key, value in self.properties.items()}


@dataclass(frozen=True)
class MapContents:
    """The tracks or objects, and their `context`: the flight and the ground that it covered."""

    title: str
    features: Sequence[Feature]
    context: Sequence[Feature]


def path_geometry(frame: LocalFrame, points: Array) -> Geometry:
    """A line through `(n, 2)` local points, or one point if they hardly move."""
    if np.ptp(points, axis=0).max() < _STANDING:
        return {"type": "Point", "coordinates": _coordinates(frame, points.mean(axis=0)).tolist()}
    # In halves, since OpenCV takes a line that ends where it began for a closed one.
    halves = points[: len(points) // 2 + 1], points[len(points) // 2 :]
    first, second = (cv2.approxPolyDP(half.astype(np.float32), _TOLERANCE, False)[:, 0] for half in halves)
    lines: list[list[list[float]]] = [[]]
    for longitude, latitude in _coordinates(frame, np.vstack([first, second[1:]])).tolist():
        if lines[-1] and abs(longitude - lines[-1][-1][0]) > 180:
            before, start = lines[-1][-1]
            edge = math.copysign(180, before)
            share = (edge - before) / (longitude + 2 * edge - before or 1)
            crossing = round(start + share * (latitude - start), DECIMALS)
            lines[-1].append([edge, crossing])
            lines.append([[-edge, crossing]])
        lines[-1].append([longitude, latitude])
    if len(lines) == 1:
        return {"type": "LineString", "coordinates": lines[0]}
    return {"type": "MultiLineString", "coordinates": lines}


def _coordinates(frame: LocalFrame, points: Array) -> Array:
    return frame.to_degrees(points)[..., ::-1].round(DECIMALS)


def _rounded(key: str, value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return round(value, DECIMALS if key.endswith("itude") else 3) if math.isfinite(value) else None
