"""Rays to flat ground and to terrain, error radii, speeds and merging, on arrays."""

import cv2
import numpy as np
import pytest
from geo_sets import write_elevations
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.errors import InputError
from zoo.geo.camera import LEVEL, STATE, Views, X, rotations
from zoo.geo.geodesy import LocalFrame
from zoo.geo.ground import GroundPositions, Surface, cast, error_radius, footing, on_plane
from zoo.geo.merging import merge
from zoo.geo.speeds import smooth
from zoo.geo.terrain import check_terrain, read_terrain

ORIGIN = (-33.9, 18.4)
FRAME = LocalFrame(*ORIGIN)
ERRORS = np.array([2, 2, 1, 0.03, 0.02, 0.01, 0.03, 2, 0.02, 0.02])


def views(count, heading=40.0, pitch=-50.0, height=60.0):
    state = [3, -4, height, *np.radians([heading, pitch, 2]), 0, 0, 0, 0]
    return Views(
        FRAME, np.zeros(count), np.tile(state, (count, 1)), np.tile(np.diag(ERRORS**2), (count, 1, 1))
    )


def projected(state, points):
    """Normalised image points, by OpenCV."""
    to_camera = rotations(state[3:6]).T
    return cv2.projectPoints(points, cv2.Rodrigues(to_camera)[0], -to_camera @ state[:3], np.eye(3), None)[0][
        :, 0
    ]


def terrain_of(path):
    return read_terrain(path, FRAME, np.zeros((1, 2)), 1000)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.floats(-180, 180), st.floats(-95, -40), st.floats(-0.1, 0.1))
def test_a_cast_point_projects_back_and_lies_on_the_plane(heading, pitch, slope):
    seen, points = views(20, heading, pitch), np.random.default_rng(0).uniform(-0.4, 0.4, (20, 2))
    seen.states[:, LEVEL:] = 5, slope, 0
    hits = cast(seen, points).points
    ground = np.column_stack([hits, 5 + slope * (hits[:, 0] - 3)])
    assert projected(seen.states[0], ground) == pytest.approx(points, abs=1e-6)


@pytest.mark.parametrize("pitch", [-90, -50, -30])
def test_the_radius_holds_95_percent_of_simulated_errors(pitch):
    seen, points = views(4000, pitch=pitch), np.tile([0.3, -0.1], (4000, 1))
    found = cast(seen[:1], points[:1])
    true = seen.states + np.random.default_rng(0).normal(0, ERRORS, (4000, STATE))
    misses = np.hypot(*(on_plane(true, points[:, None])[:, 0, :2] - found.points).T)
    assert np.mean(misses < found.errors) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("ratio", [0, 0.3, 0.6, 0.8, 1])
def test_the_radius_of_an_ellipse(ratio):
    draws = np.random.default_rng(0).normal(size=(100_000, 2)) * (1, ratio)
    assert error_radius(np.diag([1, ratio**2])[None]) == pytest.approx(
        np.quantile(np.hypot(*draws.T), 0.95), rel=0.02
    )


def test_no_position_near_the_horizon_without_a_fix_or_on_the_ground():
    seen = views(5, pitch=-10)
    seen.states[3, X], seen.states[4, LEVEL] = np.nan, 59.5
    found = cast(seen, np.array([[0, 0], [0, -0.12], [0, -0.4], [0, 0], [0, 0]]))
    assert (
        np.isfinite(found.errors).tolist() == np.isfinite(found.points[:, 1]).tolist() == [True] + [False] * 4
    )


def test_a_box_stands_at_its_centre_from_above_and_at_its_feet_from_the_side():
    boxes = np.tile([10.0, 20, 10, 40], (2, 1))
    assert footing(boxes, np.radians([-90, 0])) == pytest.approx(np.array([[15, 40], [15, 60]]))


@pytest.mark.parametrize(
    "raster", [{}, {"crs": "EPSG:32734", "cell": 2.0}, {"crs": "EPSG:3857", "cell": 2.0, "units": "ft"}]
)
def test_rays_meet_hills_in_any_projection(tmp_path, raster):
    def hills(east, north):
        return 200 + 12 * np.sin(east / 50) + 0.1 * north

    scale = 0.3048 if "units" in raster else 1
    path = write_elevations(tmp_path / "hills.tif", ORIGIN, lambda *place: hills(*place) / scale, **raster)
    seen, places = views(50), np.random.default_rng(0).uniform(10, 70, (50, 2))
    points = projected(seen.states[0], np.column_stack([places, hills(*places.T) - 200]))
    assert cast(seen, points, Surface(terrain_of(path), 200, 0.5)).points == pytest.approx(places, abs=0.1)


def test_a_ridge_stops_a_ray_and_slopes_and_holes_widen_the_radius(tmp_path):
    def found(elevation, datum=0):
        surface = Surface(terrain_of(write_elevations(tmp_path / "a.tif", ORIGIN, elevation)), datum, 0.5)
        return cast(views(1, heading=0, pitch=-30), np.zeros((1, 2)), surface)

    level = found(lambda east, north: 0 * north)
    assert level.points[0, 1] == pytest.approx(60 / np.tan(np.radians(30)) - 4, abs=0.2)
    assert found(lambda east, north: 50.0 * (abs(north - 50) < 6)).points[0, 1] == pytest.approx(44, abs=2.5)
    assert found(lambda east, north: 0.3 * (100 - north)).errors > 1.4 * level.errors
    hole = found(lambda east, north: np.where(north > 50, -9999, 0.0))
    assert hole.points == pytest.approx(level.points, abs=0.1) and hole.errors > 2 * level.errors
    assert np.isnan(found(lambda east, north: 0 * north, datum=-100).points).all()


def test_bad_terrain_is_refused(tmp_path):
    here = np.array([ORIGIN]).T
    (tmp_path / "text.tif").write_text("no raster")
    cv2.imwrite(str(tmp_path / "plain.tif"), np.zeros((8, 8), np.uint8))
    write_elevations(tmp_path / "far.tif", (47, 8), np.hypot, cells=8)
    write_elevations(tmp_path / "empty.tif", ORIGIN, lambda east, north: 0 * east - 9999, cells=8)
    causes = {
        "absent": "no such",
        "text": "can be read",
        "plain": "reference system",
        "far": "cover",
        "empty": "no elev",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.tif: .*{cause}"):
            check_terrain(tmp_path / f"{name}.tif", *here)


def test_speeds_are_least_squares_slopes_even_hours_into_a_track():
    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(0, 10_000, 100_000))
    points = np.outer(times, [3, 4]) + rng.normal(0, 0.1, (len(times), 2))
    speeds = smooth(times, points, np.ones(len(times)))[1]
    for row in (0, 500, 99_990):
        near = np.abs(times - times[row]) <= 1
        assert speeds[row] == pytest.approx(np.hypot(*np.polyfit(times[near], points[near], 1)[0]), abs=1e-3)


def test_speeds_of_short_and_sparse_tracks():
    assert np.isnan(smooth(np.array([0, 0.03]), np.eye(2), np.ones(2))[1]).all()
    assert np.isnan(smooth(np.zeros(1), np.ones((1, 2)), np.ones(1))[1]).all()
    times = np.arange(0.0, 10, 2)
    assert smooth(times, np.outer(times, [0, 2]), np.ones(5))[1] == pytest.approx(2)


def test_merging_joins_views_of_one_object_and_keeps_neighbours_and_classes_apart():
    points = np.array([[0, 0], [2.5, 0], [3.3, 0.4], [0.8, 0.4], [0, 0], [40, 0], [np.nan, np.nan]])
    found = GroundPositions(points, np.array([6.0] * 6 + [np.nan]))
    objects, merged = merge(found, np.array([0, 0, 1, 1, 2, 2, 2]), np.array([0, 0, 0, 0, 1, 0, 0]))
    assert objects.tolist() == [0, 1, 1, 0, 2, 3, -1]
    assert merged.points[:2] == pytest.approx(np.array([[0.4, 0.2], [2.9, 0.2]]))
