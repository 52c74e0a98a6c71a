"""Where a camera is, and where it points."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CameraPose:
    """A camera in the world frame: metres with z up, and radians. An angle is None if it is unknown."""

    position: tuple[float, float, float]
    yaw: float | None = None
    """From +x toward +y."""
    pitch: float | None = None
    """Positive up, so -π/2 is straight down."""
    roll: float | None = None
    """About the optical axis, clockwise as seen from behind the camera."""
    origin: tuple[float, float] | None = None
    """The WGS 84 latitude and longitude of x = y = 0, in degrees. With it, +x is east and +y is north."""
