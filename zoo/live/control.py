"""The follow controller: yaw rate from the box's offset, forward speed from its size and bottom edge.

It commands no vertical motion.
"""

import math
from dataclasses import dataclass

from zoo.errors import InputError
from zoo.live.axis import AxisController, Gains
from zoo.live.geofence import Geofence
from zoo.live.ranging import BoxGeometry, RangeEstimator
from zoo.structures.boxes import Array
from zoo.validation import check_number

BEARING_GAINS, RANGE_GAINS = Gains(1.5, 0.5, 0.6, 0.35), Gains(2.4, 0.8, 0.5, 0.2)
APPROACH_SPEED, REACTION_TIME = 1.5, 1.0
"""A walker's m/s, and the seconds beyond the delay until the drone matches that: a start's safety margin."""


@dataclass(frozen=True)
class VelocityCommand:
    """Forward speed in m/s and clockwise yaw rate in rad/s, as in MAVLink. The default is a hover."""

    forward: float = 0.0
    yaw_rate: float = 0.0


class FollowController:
    """Keeps a subject in the image's middle, at the distance at which it started.

    `conf/serve.yaml` describes the settings, which are in metres, degrees and seconds.
    """

    def __init__(
        self,
        delay: float,
        view_degrees: float,
        subject_size: float,
        height_weight: float,
        max_speed: float,
        max_acceleration: float,
        max_turn_degrees: float,
        max_turn_acceleration_degrees: float,
        min_distance: float,
        max_range: float,
        max_backward_speed: float,
        max_retreat: float,
    ) -> None:
        for name, value, low, high in (
            ("delay", delay, 0, 3),
            ("view_degrees", view_degrees, 1, 170),
            ("subject_size", subject_size, 0.05, 50),
            ("height_weight", height_weight, 0, 1),
            ("max_speed", max_speed, 0, 20),
            ("max_acceleration", max_acceleration, 0.1, 10),
            ("max_turn_degrees", max_turn_degrees, 0, 180),
            ("max_turn_acceleration_degrees", max_turn_acceleration_degrees, 1, 720),
            ("min_distance", min_distance, 0, 500),
            ("max_range", max_range, 1, 10_000),
            ("max_backward_speed", max_backward_speed, 0, 5),
            ("max_retreat", max_retreat, 0, 200),
        ):
            check_number(f"controller.{name}", value, low, high)
        self.delay, self.min_distance, self.max_backward_speed = delay, min_distance, max_backward_speed
        self.min_start = min_distance and min_distance + APPROACH_SPEED * (delay + REACTION_TIME)
        """The nearest start from which it can keep `min_distance`."""
        self.ranging = RangeEstimator(view_degrees, subject_size, height_weight)
        self.geofence = Geofence(max_range, max_retreat, delay + REACTION_TIME)
        turning = math.radians(max_turn_degrees), math.radians(max_turn_acceleration_degrees)
        self._bearing = AxisController(BEARING_GAINS, *turning)
        self._range = AxisController(RANGE_GAINS, max_speed, max_acceleration)
        self.start()

    def start(self) -> None:
        """Reset for a new subject, whose first boxes set the distance to hold."""
        self.ranging.start()
        self.geofence.start()
        self.resume()
        self.limit: str | None = None
        """What restricts the latest command: `min_distance`, `max_range`, `max_retreat` or `edge`."""

    def resume(self) -> None:
        """Go on with a new track of the subject. The distance stays, and its estimated motion does not."""
        self._bearing.reset()
        self._range.reset()

    def check_start(self, box: Array, image_size: tuple[int, int]) -> None:
        """Refuse a subject that is too near to start on."""
        self._check_distance(self.ranging.absolute(self.ranging.geometry(box, image_size)))

    def steer(self, now: float, due: float, box: Array, image_size: tuple[int, int]) -> VelocityCommand:
        """The command to send `now`, for the `box` in an image that was `due` to arrive at that time.

        Raises `InputError` if the first boxes show that the subject is too near.
        """
        measured_at, geometry = due - self.delay, self.ranging.geometry(box, image_size)
        forward = self._forward(now, measured_at, geometry)
        return self._command(now, forward, self._bearing.desired(now, measured_at, geometry.bearing))

    def hover(self, now: float) -> VelocityCommand:
        """Record that the drone is commanded to hover from `now`, and return that command."""
        self.limit = None
        return self._command(now, 0.0, 0.0)

    def _check_distance(self, distance: float) -> None:
        if distance < self.min_start:
            raise InputError(
                f"too near: the box puts the subject {distance:.1f} m away, and keeping"
                f" controller.min_distance needs {self.min_start:.1f} m; fly back, or draw a tighter box"
            )

    def _forward(self, now: float, measured_at: float, box: BoxGeometry) -> float:
        ranging, self.limit = self.ranging, "edge" if box.cropped else None
        error = ranging.update(measured_at, box)
        if error is None:
            self._check_distance(ranging.reference or math.inf)
            return 0.0
        forward = self._range.desired(now, measured_at, error.metres)
        forward = max(-self.max_backward_speed * error.may_retreat, min(forward, error.max_speed))
        if error.must_retreat:
            forward = -self.max_backward_speed
        if ranging.distance is not None and ranging.distance < self.min_distance:
            forward, self.limit = -self.max_backward_speed, "min_distance"
        forward, limit = self.geofence.clamp(forward)
        self.limit = limit or self.limit
        return forward

    def _command(self, now: float, forward: float, yaw_rate: float) -> VelocityCommand:
        # Adding zero turns -0.0 into 0.0.
        forward, yaw_rate = (
            self._range.command(now, forward) + 0.0,
            self._bearing.command(now, yaw_rate) + 0.0,
        )
        self.geofence.record(now, forward, yaw_rate)
        return VelocityCommand(forward, yaw_rate)
