"""A terrain or surface model, resampled to a local frame, and where rays meet it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_edt, map_coordinates

from zoo.errors import InputError, first_line
from zoo.extras import importing
from zoo.geo.geodesy import LocalFrame
from zoo.structures.boxes import Array

MAX_CELLS = 2048
"""Along a side of the resampled grid. A finer model is averaged."""
MIN_REACH = 1000.0
"""Metres around the flight."""
_MAX_STEPS = 1000
_ELEVATIONS = (-500.0, 9000.0)  # anything else is an undeclared no-data value
_FEET = ("ft", "foot", "feet", "us survey foot")


@dataclass(frozen=True)
class Terrain:
    """Elevations in metres, in rows from north to south. Cells without data hold the nearest elevation."""

    elevations: Array
    gaps: Array
    """Each cell's distance to one with data."""
    west: float
    north: float
    cell: float

    def elevation(self, points: Array) -> Array:
        """The bilinear elevation at `(n, 2)` points."""
        return map_coordinates(self.elevations, self._indices(points), order=1, mode="nearest")

    def gap(self, points: Array) -> Array:
        """How far `(n, 2)` points are from the model's data, in metres."""
        indices = self._indices(points)
        outside = indices - indices.clip(0, np.array(self.gaps.shape)[:, None] - 1)
        return map_coordinates(self.gaps, indices, order=1, mode="nearest") + self.cell * np.hypot(*outside)

    def intersect(self, origins: Array, directions: Array) -> Array:
        """The first `(n, 3)` points at which descending rays meet the surface; NaN from below it."""

        def clearance(rows: Any, lengths: Array) -> Array:
            points = origins[rows] + lengths[:, None] * directions[rows]
            return points[:, 2] - self.elevation(points[:, :2])

        drop = -directions[:, 2]
        near = np.maximum(origins[:, 2] - self.elevations.max() - 0.01, 0) / drop
        span = (origins[:, 2] - self.elevations.min() + 0.01) / drop - near
        steps = np.ceil(span * np.hypot(*directions[:, :2].T) / self.cell).clip(1, _MAX_STEPS)
        step = span / steps
        near[clearance(slice(None), near) <= 0] = np.nan
        active = found = np.flatnonzero(np.isfinite(near))
        while len(active):
            active = active[clearance(active, near[active] + step[active]) > 0]
            near[active] += step[active]
        for _ in range(12):
            step /= 2
            near[found] += step[found] * (clearance(found, near[found] + step[found]) > 0)
        return origins + (near + step / 2)[:, None] * directions

    def _indices(self, points: Array) -> Array:
        return np.stack([self.north - points[:, 1], points[:, 0] - self.west]) / self.cell - 0.5


def check_terrain(path: Path, latitudes: Array, longitudes: Array) -> None:
    """Refuse a model that cannot be read or lies far from these positions, before a long run."""
    frame = LocalFrame.around(latitudes, longitudes)
    positions = frame.to_local(latitudes, longitudes)
    read_terrain(path, frame, positions[np.isfinite(positions[:, 0])], MIN_REACH)


def read_terrain(path: Path, frame: LocalFrame, positions: Array, reach: float) -> Terrain:
    """The part of a georeferenced raster that lies within `reach` metres of `(n, 2)` positions."""
    with _opened(path) as raster:
        from rasterio import Affine, warp
        from rasterio.vrt import WarpedVRT

        # Only the area of the flight is transformed: a local projection cannot hold a continent's bounds.
        crs = f"+proj=aeqd +lat_0={frame.latitude!r} +lon_0={frame.longitude!r} +datum=WGS84"
        low, high = positions.min(axis=0) - reach, positions.max(axis=0) + reach
        area = raster.window(*warp.transform_bounds(crs, raster.crs, *low, *high))
        columns = np.clip([area.col_off, area.col_off + area.width], 0, raster.width)
        rows = np.clip([area.row_off, area.row_off + area.height], 0, raster.height)
        if not (np.ptp(columns) > 0 and np.ptp(rows) > 0):
            raise InputError(
                f"{path}: does not cover the flight at {frame.latitude:.5f}, {frame.longitude:.5f}"
            )
        bounds = raster.window_bounds((tuple(rows), tuple(columns)))
        west, south, east, north = warp.transform_bounds(raster.crs, crs, *bounds)
        size = np.array([east - west, north - south])
        native = min(size[0] / np.ptp(columns), size[1] / np.ptp(rows))
        cell = float(max(native, size.max() / MAX_CELLS))
        width, height = np.ceil(size / cell).astype(int).tolist()
        grid = {
            "crs": crs,
            "transform": Affine(cell, 0, west, 0, -cell, north),
            "width": width,
            "height": height,
        }
        with WarpedVRT(
            raster, resampling=warp.Resampling.bilinear, dtype="float32", nodata=np.nan, **grid
        ) as vrt:
            elevations = vrt.read(1) * raster.scales[0] + raster.offsets[0]
        elevations = elevations.astype(float) * (0.3048 if (raster.units[0] or "").lower() in _FEET else 1)
    missing = ~((elevations > _ELEVATIONS[0]) & (elevations < _ELEVATIONS[1]))
    if missing.all():
        raise InputError(f"{path}: has no elevations near the flight")
    gaps, nearest = distance_transform_edt(missing, return_indices=True)
    return Terrain(elevations[tuple(nearest)], gaps * cell, west, north, cell)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with importing("rasterio", "--terrain", "pip install 'aerozoo[terrain]'"):
        import rasterio
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
            raster = rasterio.open(path)
        with raster:
            if raster.crs is None:
                raise InputError(
                    f"{path}: has no coordinate reference system; export it as a GeoTIFF with one"
                )
            if raster.count > 2:
                raise InputError(f"{path}: has {raster.count} bands, and an elevation model has one")
            yield raster
    except rasterio.errors.RasterioError as error:
        raise InputError(f"{path}: not an elevation model that can be read ({first_line(error)})") from None
