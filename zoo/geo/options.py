"""What the user can say about a flight, beside its telemetry."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zoo.errors import InputError
from zoo.flight.cameras import Intrinsics
from zoo.io.tables import read_text
from zoo.validation import check_array, check_number


@dataclass(frozen=True)
class GroundPoint:
    """A pixel of the first frame, and its latitude and longitude."""

    x: float
    y: float
    latitude: float
    longitude: float

    @classmethod
    def parse(cls, text: str) -> "GroundPoint":
        """From `X,Y,LATITUDE,LONGITUDE`."""
        point = cls(*check_array("--ground-point X,Y,LATITUDE,LONGITUDE", text.split(","), (4,)).tolist())
        check_number("--ground-point's latitude", point.latitude, -90, 90)
        check_number("--ground-point's longitude", point.longitude, -180, 180)
        return point


@dataclass(frozen=True)
class GeoOptions:
    """The commands' options. Angles and the height are the first frame's, or every still's."""

    telemetry: Path | None = None
    telemetry_offset: float | None = None
    heading: float | None = None
    pitch: float | None = None
    height: float | None = None
    """Metres above the ground in view."""
    focal_length: float | None = None
    """The 35 mm equivalent, without digital zoom."""
    lens: Path | None = None
    terrain: Path | None = None
    ground_point: tuple[GroundPoint, ...] = ()

    def __post_init__(self) -> None:
        limits = {
            "telemetry_offset": (-1e6, 1e6),
            "heading": (-360, 360),
            "pitch": (-100, 60),
            "height": (1, 10_000),
            "focal_length": (5, 5000),
        }
        for name, (low, high) in limits.items():
            if getattr(self, name) is not None:
                check_number(_flag(name), getattr(self, name), low, high)
        if len(self.ground_point) == 1:
            raise InputError("--ground-point is needed at least twice, for points that are far apart")
        if self.lens and self.focal_length:
            raise InputError("--focal-length has no effect with --lens; leave one of them out")

    def given(self) -> list[str]:
        """The options that are set, as they are typed."""
        return [_flag(name) for name in self.record()]

    def require_recording(self) -> None:
        """Refuse the options for a live source."""
        for name in self.given():
            raise InputError(f"{name} needs a recording, and the source is live")

    def require_one_source(self, count: int) -> None:
        """Refuse the options that belong to one video, if there are several."""
        for name in ("--telemetry", "--telemetry-offset", "--ground-point"):
            if count > 1 and name in self.given():
                raise InputError(f"{name} belongs to one source, and {count} are given")

    def record(self) -> dict[str, Any]:
        """The options that are set, as `run.json` holds them."""
        values = {key: value for key, value in asdict(self).items() if value not in (None, ())}
        return json.loads(json.dumps(values, default=lambda path: str(path.absolute())))


def read_lens(path: Path, size: tuple[int, int] | None = None) -> Intrinsics:
    """An OpenCV calibration from a JSON file, scaled to images of `size`."""
    text = read_text(path)
    try:
        entry = json.loads(text)
        resolution = check_array("resolution", entry["resolution"], (2,))
        matrix = check_array("camera_matrix", entry["camera_matrix"], (3, 3))
        distortion = check_array("distortion", np.ravel(entry.get("distortion", [0] * 5)), (4,), (5,), (8,))
        check_number("the focal lengths and the resolution", min(*matrix.diagonal()[:2], *resolution), 1)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path}: expected a JSON object with resolution, camera_matrix and distortion"
        ) from None
    size = size or (int(resolution[0]), int(resolution[1]))
    scale = np.divide(size, resolution)
    if abs(scale[0] / scale[1] - 1) > 0.01:
        raise InputError(
            f"{path}: its resolution has another aspect ratio than the {size[0]}×{size[1]} images"
        )
    matrix[:2, 2] += 0.5  # OpenCV counts from the centre of the first pixel, and boxes from its corner
    return Intrinsics(size, matrix * np.append(scale, 1)[:, None], distortion)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
