"""A photograph's position, camera angles and calibration, from its EXIF and XMP metadata."""

import re
import warnings
from dataclasses import dataclass
from math import hypot, isfinite, nan
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from zoo.errors import InputError, first_line
from zoo.flight.cameras import Intrinsics
from zoo.geo.telemetry.cleaning import in_range
from zoo.geo.telemetry.record import Telemetry
from zoo.geo.telemetry.timestamps import midnight, time_of_day
from zoo.validation import check_path

_GDAL_METADATA = 42112
_GDAL_ITEM = re.compile(r'<Item name="EXIF_(\w{1,80})"[^<>]{0,200}>([^<]*)<')
_XMP_PROPERTY = re.compile(r"""[\s<][\w-]{1,40}:(\w{1,80})(?:\s?=\s?["']([^"'<]*)["']|>([^<]+)<)""")
_NUMBER = re.compile(r"([-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)(?:/(\d+))?")
_XMP_NAMES = {
    "height": ("RelativeAltitude",),
    "heading": ("GimbalYawDegree", "CameraYawDegree"),
    "pitch": ("GimbalPitchDegree", "CameraPitchDegree"),
    "roll": ("GimbalRollDegree", "CameraRollDegree"),
    "aircraft_heading": ("FlightYawDegree",),
    "aircraft_pitch": ("FlightPitchDegree",),
    "aircraft_roll": ("FlightRollDegree",),
}
"""DJI's and Parrot's properties, without their namespaces."""
_RTK_FIXED = 50
_MILLIMETRES = {2: 25.4, 3: 10.0, 4: 1.0}  # in each FocalPlaneResolutionUnit


@dataclass(frozen=True)
class Still:
    """What a photograph says of its camera."""

    telemetry: Telemetry
    """One record, at time 0."""
    size: tuple[int, int]
    """The upright image's width and height."""
    model: str
    intrinsics: Intrinsics | None
    """The maker's calibration, scaled to `size`. Without it, see `telemetry.focal_35mm`."""


def read_still(path: str | Path) -> Still | None:
    """A photograph's metadata, or `None` if it has no GPS position.

    Raises:
        InputError: If the file is not an image.
    """
    path = check_path("image", path)
    size, tags = _read_tags(path)
    channels = {name: tags.number(*names) for name, names in _XMP_NAMES.items()}
    below_sea = tags.text("GPSAltitudeRef") in ("1", "0x01", "\x01")
    channels |= {
        "latitude": _first(tags.number("GpsLatitude"), _degrees(tags, "GPSLatitude")),
        "longitude": _first(tags.number("GpsLongitude", "GpsLongtitude"), _degrees(tags, "GPSLongitude")),
        "altitude": _first(tags.number("AbsoluteAltitude"), tags.number("GPSAltitude") * (-1) ** below_sea),
        "focal_35mm": tags.number("FocalLengthIn35mmFilm"),
        "zoom": tags.number("DigitalZoomRatio"),
        "gps_error": _first(
            hypot(tags.number("RtkStdLat"), tags.number("RtkStdLon")) or nan,
            tags.number("GPSXYAccuracy", "GPSHPositioningError"),
        ),
        "rtk": float(flag == _RTK_FIXED) if isfinite(flag := tags.number("RtkFlag")) else nan,
        "timestamp": _timestamp(tags),
    }
    values = in_range({name: np.array([value]) for name, value in channels.items()})
    telemetry = Telemetry.of(0.0, source=str(path), alignment="still", **values)
    if not telemetry.has_position or tags.text("GPSStatus") == "V":  # V: the measurement is void
        return None
    orientation = tags.number("Orientation")
    intrinsics = None if orientation > 1 else _intrinsics(tags, size)
    return Still(telemetry, (size[1], size[0]) if orientation > 4 else size, tags.text("Model"), intrinsics)


def capture_time(path: Path) -> float:
    """POSIX seconds by the camera's own clock, or NaN. It needs no GPS position."""
    try:
        return _timestamp(_read_tags(path)[1])
    except InputError:
        return nan


class _Tags(dict[str, str]):
    """EXIF tags and XMP properties by name, as text."""

    def text(self, name: str) -> str:
        return self.get(name, "").strip("\0 ")

    def numbers(self, name: str) -> list[float]:
        found = _NUMBER.findall(self.text(name)[:2000])
        return [float(value) / (float(divisor or 1) or nan) for value, divisor in found]

    def number(self, *names: str) -> float:
        return _first(*(value for name in names for value in self.numbers(name)[:1]))


def _first(*values: float) -> float:
    return next(filter(isfinite, values), nan)


def _read_tags(path: Path) -> tuple[tuple[int, int], _Tags]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            exif, size, packet = image.getexif(), image.size, image.info.get("xmp", b"")
            named: dict[Any, Any] = {
                names.get(tag): value
                for names, directory in (
                    (ExifTags.TAGS, exif),
                    (ExifTags.TAGS, exif.get_ifd(ExifTags.IFD.Exif)),
                    (ExifTags.GPSTAGS, exif.get_ifd(ExifTags.IFD.GPSInfo)),
                )
                for tag, value in directory.items()
            }
            gdal = _text(exif.get(_GDAL_METADATA, ""))
            if image.format == "TIFF" and named.get("Orientation") in (5, 6, 7, 8):
                size = size[1], size[0]  # Pillow gives a TIFF's upright size, and a JPEG's stored one
    except Exception as error:  # Pillow raises many kinds for damaged metadata
        cause = getattr(error, "strerror", None) or f"its metadata cannot be read ({first_line(error)})"
        raise InputError(f"{path}: {cause}") from None
    tags = _Tags({name: a or b for name, a, b in _XMP_PROPERTY.findall(_text(packet))})
    tags.update(_GDAL_ITEM.findall(gdal))
    tags.update((name, _text(value)) for name, value in named.items() if name)
    return size, tags


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(map(_text, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _timestamp(tags: _Tags) -> float:
    date = tags.text("DateTimeOriginal")
    return midnight(date) + time_of_day(date.partition(" ")[2])


def _degrees(tags: _Tags, name: str) -> float:
    """A coordinate from degrees, minutes and seconds. In XMP the hemisphere follows, as in 46,50.55N."""
    parts = tags.numbers(name)
    if not 1 <= len(parts) <= 3 or "nan" in tags.text(name):
        return nan
    negative = (tags.text(f"{name}Ref") or tags.text(name)[-1]).upper()[0] in "SW" or parts[0] < 0
    return sum(abs(part) / 60**place for place, part in enumerate(parts)) * (-1 if negative else 1)


def _intrinsics(tags: _Tags, size: tuple[int, int]) -> Intrinsics | None:
    """The calibration, which is stated for the image as the camera wrote it, before any resizing."""
    width = _first(
        2 * tags.number("CalibratedOpticalCenterX"), tags.number("ExifImageWidth", "PixelXDimension"), size[0]
    )
    height = _first(
        2 * tags.number("CalibratedOpticalCenterY"),
        tags.number("ExifImageHeight", "PixelYDimension"),
        size[1],
    )
    if (
        min(width, height) < 1
        or abs(size[0] / width * height - size[1]) > 2
        or tags.number("DigitalZoomRatio") > 1
    ):
        return None  # cropped
    # A date, a semicolon, and fx, fy, cx, cy, k1, k2, p1, p2, k3, with cx and cy from the image's centre.
    dewarp = _Tags(data=(tags.text("DewarpDataK6") or tags.text("DewarpData")).rpartition(";")[2]).numbers(
        "data"
    )
    if len(dewarp) not in (9, 12) or tags.number("DewarpFlag") == 1:
        millimetre = tags.number("FocalPlaneXResolution") / _MILLIMETRES.get(
            int(_first(tags.number("FocalPlaneResolutionUnit"), 2)), nan
        )
        focal = _first(tags.number("CalibratedFocalLength"), tags.number("FocalLength") * millimetre)
        dewarp = [focal, focal, *[0.0] * 7]
    fx, fy, cx, cy = np.array(dewarp[:4]) * size[0] / width
    if not (np.isfinite(dewarp).all() and size[0] / 10 < min(fx, fy) <= max(fx, fy) < size[0] * 1000):
        return None
    matrix = np.array([[fx, 0, (size[0] - 1) / 2 + cx], [0, fy, (size[1] - 1) / 2 + cy], [0, 0, 1]])
    return Intrinsics(size, matrix, np.array(dewarp[4:]))
