"""A session's commands as MAVLink setpoints. Nothing here arms a vehicle, or changes its mode or settings."""

from zoo.live.mavlink.autopilot import Autopilot, AutopilotStatus

__all__ = ["Autopilot", "AutopilotStatus"]
