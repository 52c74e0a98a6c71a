"""Readers of the positions and angles that drones record."""

from zoo.geo.telemetry.record import Telemetry
from zoo.geo.telemetry.sources import find_telemetry, read_telemetry
from zoo.geo.telemetry.stills import Still, read_still

__all__ = ["Still", "Telemetry", "find_telemetry", "read_still", "read_telemetry"]
