import numpy as np
import pytest
from traffic import SIZE, ground, pose, view

from zoo.analytics.registration import MAX_KEYFRAMES, GroundRegistration
from zoo.ops.homographies import project

POINTS = np.array([[60, 60], [260, 60], [260, 180], [60, 180.0]])
NO_BOXES = np.zeros((0, 4))


@pytest.fixture(scope="module")
def texture():
    return ground()


def error(step, from_first, points=POINTS):
    return np.abs(project(step.to_first, project(from_first, points)) - points).max()


def test_a_long_hover_in_changing_light_does_not_drift(texture):
    random, register, errors = np.random.default_rng(1), GroundRegistration(), []
    for n in range(300):
        wave = np.sin(n / np.array([17, 23, 31, 41, 53]))
        truth = pose(*(wave * (25, 20, 6, 0.06, 2e-4) + (0, 0, 0, 1, 0)))
        image = view(texture, truth) * (1 + 0.3 * np.sin(n / 40)) + random.normal(0, 3, (*SIZE[::-1], 1))
        errors.append(error(register(image.clip(0, 255).astype(np.uint8), NO_BOXES), truth))
    assert max(errors) < 1 and np.mean(errors[-50:]) < 0.4


def test_the_first_view_is_found_again_after_a_flight_away(texture):
    register = GroundRegistration()
    for x in [*range(0, 380, 10), *range(380, -1, -10)]:
        truth = pose(x, degrees=x / 20)
        step = register(view(texture, truth), NO_BOXES)
        assert step.measured and error(step, truth, POINTS + np.array([x, 0])) < 3
    assert error(step, truth) < 0.2 and len(register._keyframes) <= MAX_KEYFRAMES


def test_a_jump_is_bridged_and_other_ground_is_not(texture):
    register, other = GroundRegistration(), 255 - ground(5) // 3
    for _ in range(5):
        register(view(texture, pose()), NO_BOXES)
    assert all(register(view(other, pose(n)), NO_BOXES).lost for n in range(3))
    for truth in (pose(70, -30, 25), pose(-50, 40, -20)):
        assert error(register(view(texture, truth), NO_BOXES), truth) < 1.5


@pytest.mark.parametrize("shape", [(240, 320, 3), (1, 1, 3), (2, 3000, 3)])
def test_without_texture_the_camera_stands_still(shape):
    register = GroundRegistration()
    step = [register(np.full(shape, 120, np.uint8), NO_BOXES) for _ in range(3)][-1]
    assert not step.measured and np.array_equal(step.to_first, np.eye(3))
