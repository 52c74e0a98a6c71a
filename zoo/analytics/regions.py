"""Counting lines and zones, in the first frame's pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from zoo.errors import InputError
from zoo.structures.boxes import Array

MAX_COORDINATE = 1e6


@dataclass(frozen=True)
class Line:
    """A segment between `(2, 2)` points. Left and right are as seen along it from the first."""

    name: str
    points: Array
    directions: ClassVar = ("left_to_right", "right_to_left")
    """Toward a positive distance, and back."""
    max_margin: ClassVar = np.inf

    def distances(self, points: Array) -> Array:
        """How far `(n, 2)` points are to the right of the unbounded line."""
        along = self.points[1] - self.points[0]
        return (points - self.points[0]) @ (np.array([-along[1], along[0]]) / np.hypot(*along))

    def spans(self, point: Array) -> bool:
        """Whether a point of the unbounded line lies between the ends."""
        along = self.points[1] - self.points[0]
        return bool(0 <= (point - self.points[0]) @ along <= along @ along)


@dataclass(frozen=True)
class Zone:
    """A polygon of `(n, 2)` points."""

    name: str
    points: Array
    directions: ClassVar = ("in", "out")

    @property
    def max_margin(self) -> float:
        """Area over perimeter: a depth that an object can reach even in a narrow zone."""
        edges = np.roll(self.points, -1, axis=0) - self.points
        area = abs((self.points[:, 0] * edges[:, 1] - self.points[:, 1] * edges[:, 0]).sum()) / 2
        return float(area / max(np.hypot(*edges.T).sum(), 1e-9)) / 2

    def distances(self, points: Array) -> Array:
        """How far `(n, 2)` points are inside the outline, by the even-odd rule."""
        edges, offsets = np.roll(self.points, -1, axis=0) - self.points, points[:, None] - self.points
        along = np.clip((offsets * edges).sum(axis=2) / np.maximum((edges**2).sum(axis=1), 1e-12), 0, 1)
        distances = np.linalg.norm(offsets - along[..., None] * edges, axis=2).min(axis=1)
        straddles = (offsets[..., 1] < 0) != (offsets[..., 1] < edges[:, 1])
        cross = edges[:, 0] * offsets[..., 1] - edges[:, 1] * offsets[..., 0]
        inside = (straddles & (cross * edges[:, 1] > 0)).sum(axis=1) % 2 == 1
        return np.where(inside, distances, -distances)

    def spans(self, point: Array) -> bool:
        """An outline has no ends."""
        return True


Region: TypeAlias = Line | Zone


def parse_regions(lines: Sequence[str], zones: Sequence[str]) -> list[Region]:
    """From the values of `--line` and `--zone`: `[NAME=]X1,Y1,X2,Y2,...`."""
    regions: list[Region] = []
    for number, text in enumerate(lines, start=1):
        name, points = _parse(text)
        if len(points) != 2 or np.hypot(*(points[1] - points[0])) < 2:
            raise InputError(f"--line needs X1,Y1,X2,Y2, two different points in pixels, not {text!r}")
        regions.append(Line(name or f"line{number}", points))
    for number, text in enumerate(zones, start=1):
        name, points = _parse(text)
        zone = Zone(name or f"zone{number}", points)
        if len(points) < 3 or zone.max_margin < 0.25 or _crosses_itself(points):
            raise InputError(
                f"--zone needs X1,Y1,X2,Y2,X3,Y3,..., three or more corners in pixels, in their order around "
                f"an area, not {text!r}"
            )
        regions.append(zone)
    names = [region.name for region in regions]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two lines or zones are named {twice[0]!r}")
    return regions


def _parse(text: str) -> tuple[str, Array]:
    """The name and the points; no points if they are malformed."""
    name, _, numbers = text.rpartition("=")
    try:
        points = np.array(numbers.strip("()[] ").replace(",", " ").split(), float).reshape(-1, 2)
    except ValueError:
        return name, np.zeros((0, 2))
    return name, points if (np.abs(points) <= MAX_COORDINATE).all() else np.zeros((0, 2))


def _crosses_itself(points: Array) -> bool:
    ends = np.roll(points, -1, axis=0)
    edges = (ends - points)[:, None]
    offsets = [one[None] - points[:, None] for one in (points, ends)]
    first, second = (edges[..., 0] * one[..., 1] - edges[..., 1] * one[..., 0] for one in offsets)
    separates = first * second < 0
    return bool((separates & separates.T).any())
