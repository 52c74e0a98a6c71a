"""Cameras, triangulation, prediction and the map."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares, minimize

from zoo.flight.cameras import Intrinsics, attitude, bearing, unit
from zoo.flight.obstacles import Obstacles
from zoo.flight.planning.field import distance_field
from zoo.flight.prediction import ConstantVelocityKalman, spline_velocity
from zoo.flight.triangulation import (
    MedianOfMidpoints,
    Rays,
    RobustTriangulator,
    geometric_median,
    pair_midpoints,
)

rngs = st.integers(0, 10**6).map(np.random.default_rng)
RING = np.array([[10.0, 0, 3], [-5, 9, 6], [-5, -9, 4], [0, 20, 8]])


def rays(origins, directions, noise=1e-3):
    origins, directions = np.broadcast_arrays(np.array(origins, float), unit(np.array(directions, float)))
    shape = (-1, *origins.shape[-2:])
    return Rays(origins.reshape(shape), directions.reshape(shape), np.full(origins.shape[-2], noise)[None])


@given(rngs)
def test_wide_angle_distortion_is_inverted_out_to_the_corners(rng):
    intrinsics = Intrinsics(
        (1920, 1080),
        np.array([[900.0, 0, 970], [0, 890, 530], [0, 0, 1]]),
        np.array([-0.25, 0.07, 1e-3, -1e-3, -0.005]),
    )
    points = np.column_stack([rng.uniform(-1, 1, (50, 2)) * (1.4, 0.8), np.ones(50)])
    pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), intrinsics.matrix, intrinsics.distortion)[0][
        :, 0
    ]
    assert np.allclose(intrinsics.directions(pixels), unit(points), atol=1e-7)


def test_a_pixel_outside_the_distortion_model_has_no_ray():
    intrinsics = Intrinsics(
        (200, 200), np.array([[100.0, 0, 100], [0, 100, 100], [0, 0, 1]]), np.array([-0.5, 0, 0, 0])
    )
    assert np.isnan(intrinsics.directions(np.array([[110.0, 100], [199, 199]]))[:, 0]).tolist() == [
        False,
        True,
    ]


def test_yaw_pitch_and_roll_turn_as_documented():
    right, down, ahead = attitude(np.pi / 2, 0).T
    assert np.allclose([right, down, ahead], [[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    assert np.allclose(bearing(attitude(2.0, -0.4, 0.3)[:, 2]), (2.0, -0.4))
    assert attitude(0, 0.1)[2, 2] > 0 > attitude(0, 0, 0.1)[2, 0]


@given(rngs)
def test_midpoints_and_their_median_are_what_a_general_minimiser_finds(rng):
    directions = unit(rng.normal(0, 0.5, RING.shape) - RING)
    midpoints = pair_midpoints(rays(RING, directions))[0]
    s, t = least_squares(lambda x: RING[0] + x[0] * directions[0] - RING[1] - x[1] * directions[1], [1, 1]).x
    assert np.allclose(
        midpoints[0, 0], (RING[0] + s * directions[0] + RING[1] + t * directions[1]) / 2, atol=1e-5
    )

    def total(point):
        return np.linalg.norm(midpoints[0] - point, axis=1).sum()

    assert (
        total(geometric_median(midpoints)[0]) < 1.002 * minimize(total, np.zeros(3), method="Nelder-Mead").fun
    )


def test_the_covariance_is_the_scatter_of_the_estimates():
    noisy = unit(-RING) + np.random.default_rng(0).normal(0, 1e-3, (3000, *RING.shape))
    fixes = RobustTriangulator(8)(rays(RING, noisy))
    assert np.allclose(np.cov(fixes.points.T), np.median(fixes.covariances, axis=0), rtol=0.2, atol=6e-6)


def test_one_bad_ray_of_three_is_left_out_where_the_papers_median_follows_it():
    corrupted = rays(RING[:3], -RING[:3] + [[0, 0, 0], [0, 0, 0], [1, -1, 3]])
    fixes = RobustTriangulator(8)(corrupted)
    assert np.allclose(fixes.points, 0, atol=1e-6) and fixes.used.tolist() == [[True, True, False]]
    assert np.linalg.norm(MedianOfMidpoints()(corrupted).points) > 0.5


@pytest.mark.parametrize("fusion", [RobustTriangulator(8), MedianOfMidpoints()])
@pytest.mark.parametrize(
    ("directions", "outcome"),
    [
        ([[0, 1, 0], [0, 1, 0]], "parallel rays"),
        ([[1, 0, 0], [-1, 0, 0]], "parallel rays"),
        ([[-1, 1, 0], [1, 1, 0]], "behind a camera"),
        ([[0, 1, 0], [np.nan] * 3], "one view"),
        ([[np.nan] * 3] * 2, "no view"),
        ([[1, 1, 0], [-1, 1, 0]], "located"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_failed_triangulation_reports_its_cause(fusion, directions, outcome):
    assert fusion(rays([[0, 0, 0], [4, 0, 0]], directions)).outcomes.tolist() == [outcome]


@given(rngs)
def test_the_filter_agrees_with_opencvs(rng):
    ours, theirs = (
        ConstantVelocityKalman(0, np.zeros(3), np.eye(3), 2, 3),
        cv2.KalmanFilter(6, 3, 0, cv2.CV_64F),
    )
    theirs.errorCovPost, theirs.measurementMatrix = np.diag([1.0, 1, 1, 9, 9, 9]), np.eye(3, 6)
    for step in rng.uniform(0.01, 0.5, 10):
        point, root = rng.normal(size=3), rng.normal(size=(3, 3))
        theirs.measurementNoiseCov = root @ root.T + 0.01 * np.eye(3)
        theirs.transitionMatrix = np.kron([[1, step], [0, 1]], np.eye(3))
        theirs.processNoiseCov = 4 * np.kron([[step**3 / 3, step**2 / 2], [step**2 / 2, step]], np.eye(3))
        theirs.predict()
        ours.predict(ours.time + step)
        ours.update_point(point, theirs.measurementNoiseCov)
        assert np.allclose(ours.state, theirs.correct(point[:, None]).ravel())


def test_the_filter_gates_a_ray_against_its_prediction():
    kalman = ConstantVelocityKalman(0, np.full(3, 0.05), 0.01 * np.eye(3), 1, 1)
    assert kalman.update_rays(rays(RING[:3], -RING[:3] + [[0, 0, 0], [0, 0, 0], [1, -1, 3]]), 5).tolist() == [
        1,
        1,
        0,
    ]
    assert np.allclose(kalman.point, 0, atol=2e-3)


@given(rngs, st.integers(3, 30))
def test_the_spline_finds_a_parabolas_last_velocity(rng, count):
    times, (velocity, acceleration) = rng.uniform(0.05, 0.1, count).cumsum(), rng.normal(size=(2, 3))
    points = times[:, None] * velocity + times[:, None] ** 2 / 2 * acceleration
    assert np.allclose(spline_velocity(times, points), velocity + times[-1] * acceleration)


@given(rngs)
def test_the_map_and_its_field_agree_with_closed_forms(boxes, limits, rng):
    low = rng.uniform(0, 5, (4, 3))
    truth = boxes(*np.stack([low, low + rng.uniform(0.2, 3, (4, 3))], axis=1))
    obstacles, points = truth.obstacles, rng.uniform(0, 9, (60, 3))
    distances = truth.distances(points)
    assert [obstacles.contains(point) for point in points] == (distances == 0).tolist()
    points, distances = points[distances > 0], distances[distances > 0]
    assert np.allclose(obstacles.distances(points, 2), distances.clip(max=2))
    assert np.allclose(distance_field(obstacles, limits).at(points), distances.clip(max=2), atol=0.2)
    assert (obstacles.visible(points[1:], points[:-1]) == truth.visible(points[1:], points[:-1])).all()


def test_a_sheet_of_ground_does_not_hide_the_inside_of_a_building(boxes):
    house = boxes([[0, 0, 0], [5, 5, 5]]).obstacles.triangles
    obstacles = Obstacles([*house, [[-99, -99, 0], [99, -99, 0], [0, 99, 0]]])
    assert obstacles.contains(np.array([2, 2, 0.5])) and not obstacles.contains(np.array([7, 2, 0.5]))


@given(rngs)
def test_an_occupancy_grid_is_its_cells(boxes, rng):
    cells, origin = rng.random((4, 3, 5)) < 0.3, np.array([1, -2, 0])
    truth = boxes(*(origin + 0.5 * (np.argwhere(cells)[:, None] + [[0], [1]])))
    obstacles, points = Obstacles.from_grid(cells, 0.5, origin), origin + rng.uniform(-0.5, 2.5, (40, 3))
    distances = truth.distances(points)
    assert [obstacles.contains(point) for point in points] == (distances == 0).tolist()
    assert np.allclose(obstacles.distances(points, 9)[distances > 0], distances[distances > 0])
