"""Where a flight's heights lie in a terrain model. Logs measure them from an unstated take-off point."""

import numpy as np

from zoo import notices
from zoo.geo.camera import HEADING, LEVEL, PITCH, Views, Z
from zoo.geo.ground import Surface, on_plane
from zoo.geo.pose import uncertainty
from zoo.geo.telemetry import Telemetry
from zoo.geo.terrain import MIN_REACH, Terrain
from zoo.structures.boxes import Array

_RTK_ERROR, _TAKE_OFF_ERROR, _ALTITUDE_ERROR = 0.3, 1.5, 15.0
_RELIEF_RADIUS = 300.0
_POOR, _USELESS = 10.0, 300.0


def reach(heights: Array) -> float:
    """How far from the flight a terrain model is read, in metres."""
    return float(np.clip(12 * np.nan_to_num(heights).max(), MIN_REACH, 5000))


def level_error(terrain: Terrain | None, position: Array, height: float) -> float:
    """The error of taking the ground at `position` to be level with the take-off point."""
    if terrain is None:
        return uncertainty.level(height)
    around = np.mgrid[-1:1:15j, -1:1:15j].reshape(2, -1).T * _RELIEF_RADIUS
    return float(np.hypot(uncertainty.level(height), np.sqrt(2) * terrain.elevation(position + around).std()))


def place_on_terrain(terrain: Terrain, views: Views, altitudes: Array, log: Telemetry) -> Surface:
    """Find the elevation of z = 0. `altitudes` are the views' logged ones, and `log` is the whole record.

    RTK altitudes come first, then a take-off that the log holds. Each has to agree with the footage, which
    gives the distance to the ground in view.
    """
    states = views.states
    oriented = np.isfinite(states[:, HEADING]) & (states[:, PITCH] < np.radians(-20))
    ground = np.where(
        oriented[:, None], on_plane(states, np.zeros((len(views), 1, 2)))[:, 0], states[:, [0, 1, LEVEL]]
    )
    seen = np.isfinite(ground).all(axis=1)
    datum, error = 0.0, uncertainty.UNKNOWN
    if seen.any():
        offsets = terrain.elevation(ground[seen, :2]) - ground[seen, 2]
        datum = float(np.median(offsets))
        error = float(np.hypot(np.median(views.errors()[seen, LEVEL]), np.median(np.abs(offsets - datum))))

    def agrees(other: float, other_error: float) -> bool:
        return abs(other - datum) < 3 * np.hypot(error, other_error)

    differences = (altitudes - states[:, Z])[np.isfinite(altitudes - states[:, Z])]
    logged = float(np.median(differences)) if len(differences) and log.altitude_plausible else np.nan
    if np.mean(log.rtk == 1) > 0.5 and agrees(logged, _RTK_ERROR):
        return Surface(terrain, logged, _RTK_ERROR)
    first = np.flatnonzero(np.isfinite(log.latitude + log.height))[:1]
    if len(first) and abs(log.height[first[0]]) < 1.5:
        place = views.frame.to_local(log.latitude[first], log.longitude[first])
        take_off = float(terrain.elevation(place)[0])
        if terrain.gap(place)[0] < 10 and agrees(take_off, _TAKE_OFF_ERROR):
            return Surface(terrain, take_off, _TAKE_OFF_ERROR)
    if agrees(logged, _ALTITUDE_ERROR):
        gain = error**2 / (error**2 + _ALTITUDE_ERROR**2)
        datum, error = datum + gain * (logged - datum), error * np.sqrt(1 - gain)
    if error > _USELESS:
        notices.warn("no map positions: the height above the terrain model is unknown; pass --height")
        return Surface(terrain, np.nan, error)
    if error > _POOR:
        notices.warn(
            f"the height above the terrain model is known only to {error:.0f} m; pass --height if you know it"
        )
    return Surface(terrain, datum, error)
