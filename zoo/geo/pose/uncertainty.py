"""The standard deviations that are assumed of a drone without RTK, in metres and radians.

They are round figures for consumer drones, and are not fitted. `tools/benchmarks/geo.py` measures how many
true positions the resulting error radii hold.
"""

import numpy as np

GPS = 2.5
"""Along each axis. The error is a Gauss-Markov process, so it is nearly constant over a short clip."""
GPS_CORRELATION_TIME = 120.0
GPS_NOISE = 0.3
"""What is left of it from one second to the next."""
HEIGHT_NOISE = 0.3
HEADING = np.radians(3)
RTK_HEADING = np.radians(1)
AIRCRAFT_HEADING = np.radians(6)
"""Of the aircraft's heading as the camera's."""
TILT = np.radians(1)
"""Of a gimbal's pitch and roll."""
FOCAL = 0.04
"""Relative. Equivalent focal lengths are rounded, and video is cut from the sensor."""
CALIBRATED_FOCAL = 0.005
UNKNOWN_FOCAL = 0.25
DEFAULT_FOCAL_35MM = 24.0
SLOPE = 0.04
STEEP_SLOPE = 0.1
"""Of ground that may be a hillside."""
SLOPE_CORRELATION_LENGTH = 100.0
LEVEL_WALK = 0.25
"""Of the ground's level, for each square root of a metre flown."""
ACCELERATION = 3.0
UNKNOWN = 1000.0
GUESSED_HEIGHT = 50.0
"""Where the estimate of an unlogged height starts."""

MAX_HEADING = np.radians(8)
MAX_PITCH = np.radians(6)
MAX_RELATIVE_HEIGHT = 0.3
"""An estimate that is less certain than these counts as unknown."""


def level(height: float) -> float:
    """Of the take-off point's level as the ground's, seen from `height` metres."""
    return 3 + 0.01 * abs(height)
