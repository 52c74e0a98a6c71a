"""The ground that the camera covered: the union of its views' footprints."""

import cv2
import numpy as np

from zoo.flight.cameras import Intrinsics, unit
from zoo.geo.camera import LEVEL, SLOPE_X, Views, Z, normalised, rays
from zoo.geo.geodesy import LocalFrame
from zoo.geo.ground import MIN_DEPRESSION, MIN_HEIGHT, Surface
from zoo.geo.maps.features import DECIMALS, Feature
from zoo.structures.boxes import Array

_GRID = 2048
_CELLS_IN_A_FOOTPRINT = 400
_SIDE = np.linspace(0, 1, 6, endpoint=False)
_BORDER = np.concatenate([_SIDE, 1 + 1j * _SIDE, 1j + 1 - _SIDE, 1j - 1j * _SIDE])


def footprints(views: Views, lens: Intrinsics, surface: Surface | None) -> list[Array]:
    """The `(k, 2)` outline of each view that shows ground, as far out as rays have a position."""
    border = normalised(lens, np.column_stack([_BORDER.real, _BORDER.imag]) * lens.resolution)
    border, states = border[np.isfinite(border).all(axis=1)], views.states
    directions = unit(rays(states, np.broadcast_to(border, (len(views), *border.shape))))
    shown = (directions[..., 2] < -np.sin(MIN_DEPRESSION)).any(axis=1) & np.isfinite(states[:, :3]).all(
        axis=1
    )
    if surface is None:
        shown &= states[:, Z] - states[:, LEVEL] >= MIN_HEIGHT
    else:
        shown &= np.isfinite(surface.datum)
    states, directions = states[shown], directions[shown]
    rise = 0 if surface else (directions[..., :2] * states[:, None, SLOPE_X:]).sum(axis=-1)
    least = np.tan(MIN_DEPRESSION) * np.linalg.norm(directions[..., :2], axis=-1)
    drop = np.maximum(rise - directions[..., 2], least)
    directions[..., 2] = -drop
    if surface:
        origins = np.repeat(states[:, :3] + (0, 0, surface.datum), len(border), axis=0)
        outlines = surface.terrain.intersect(origins, directions.reshape(-1, 3)).reshape(directions.shape)
    else:
        heights = states[:, Z] - states[:, LEVEL]
        outlines = states[:, None, :3] + directions * (heights[:, None] / drop)[..., None]
    return [outline[:, :2] for outline in outlines if len(outline) > 2 and np.isfinite(outline).all()]


def coverage(frame: LocalFrame, outlines: list[Array]) -> Feature | None:
    """Their union with its holes and its area, drawn on a grid of longitudes and latitudes."""
    if not outlines:
        return None
    local = np.concatenate(outlines)
    typical = np.median([np.ptp(outline, axis=0).max() for outline in outlines])
    cell = float(max(np.ptp(local, axis=0).max() / _GRID, typical / _CELLS_IN_A_FOOTPRINT, 0.02))
    corner = frame.to_degrees(np.array([[cell, 0], [0, cell]]))
    step = np.array([(corner[0, 1] - frame.longitude) % 360, corner[1, 0] - frame.latitude])
    # Longitudes run from 0 to 360 about the antimeridian, on which a column of the grid lies.
    degrees = frame.to_degrees(local)[:, ::-1]
    degrees[:, 0] = (degrees[:, 0] - frame.longitude + 180) % 360 - 180 + frame.longitude % 360
    cells = (degrees - (180, 0)) / step
    origin = np.floor(cells.min(axis=0)) - 2
    mask = np.zeros(np.minimum(cells.max(axis=0) - origin + 4, 2 * _GRID).astype(int)[::-1], np.uint8)
    for outline in np.split(
        np.rint(cells - origin).astype(np.int32), np.cumsum(list(map(len, outlines)))[:-1]
    ):
        cv2.fillPoly(mask, [outline], 1)
    # Without spikes, necks and slits of a few cells, which would make an outline touch itself.
    kernel = np.ones((3, 3), np.uint8)
    solid = cv2.morphologyEx(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, kernel), cv2.MORPH_OPEN, kernel)
    seam = int(np.clip(-origin[0], -1, mask.shape[1]))
    polygons = []
    for first, stop, longitude in ((0, seam + 1, 180), (max(seam, 0), mask.shape[1], -180)):
        for rings in _polygons(solid[:, first:stop]):
            rings = [(ring + origin + (first, 0)) * step + (longitude, 0) for ring in rings]
            polygons.append([ring.round(DECIMALS).tolist() for ring in rings])
    geometry = {"type": "MultiPolygon", "coordinates": polygons}
    return Feature("Ground covered", geometry, {"area": float(solid.sum()) * cell**2}) if polygons else None


def _polygons(mask: np.ndarray) -> list[list[Array]]:
    """Closed rings: for each region an anticlockwise outline, then clockwise holes."""
    if not mask.size:
        return []
    contours, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    regions: dict[int, list[Array]] = {}
    for index in sorted(range(len(contours)), key=lambda index: tree[0, index, 3]):
        parent, ring = tree[0, index, 3], cv2.approxPolyDP(contours[index], 0.9, True)[:, 0]
        area = cv2.contourArea(ring, oriented=True)
        if abs(area) >= 4 and (parent < 0 or parent in regions):
            ring = ring if (area > 0) == (parent < 0) else ring[::-1]
            regions.setdefault(index if parent < 0 else parent, []).append(np.vstack([ring, ring[:1]]))
    return list(regions.values())
