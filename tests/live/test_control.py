import cmath
import math
from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.errors import InputError
from zoo.live.control import VelocityCommand
from zoo.live.geofence import Geofence

IMAGE_SIZE, STEP = (960, 540), 1 / 15


def flight(controller, route, delay=0.764, size=1.0, view=70):
    """A point mass with a pinhole camera and exact boxes. Rows of distance, bearing and command."""
    focal, fraction = 480 / math.tan(math.radians(view) / 2), 1 - math.exp(-STEP / 0.4)
    place, velocity, yaw, turning, rows = -15 + 0j, 0j, 0.0, 0.0, []
    link = deque([VelocityCommand()] * round(delay / STEP))
    for number, subject in enumerate(route):
        ahead = (subject - place) * np.exp(-1j * yaw)
        side, column = focal * size / ahead.real, 480 - focal * ahead.imag / ahead.real
        link.append(
            controller.steer(number * STEP, number * STEP, [column - side / 2, 100, side, side], IMAGE_SIZE)
        )
        rows.append([abs(ahead), np.angle(ahead), link[-1].forward, link[-1].yaw_rate])
        command = link.popleft()
        velocity += fraction * (command.forward * np.exp(1j * yaw) - velocity)
        turning += fraction * (command.yaw_rate - turning)
        place, yaw = place + velocity * STEP, yaw - turning * STEP
    return np.array(rows)


WALK_AND_STAND = np.clip(np.arange(900) * STEP - 1, 0, 15) * (1.2 + 0.7j)


@pytest.mark.parametrize(
    "truth",
    [{}, {"delay": 0.05}, {"delay": 1.2}, {"size": 0.6}, {"size": 2.5}, {"view": 45}, {"view": 95}],
    ids=str,
)
def test_it_settles_even_where_its_settings_are_wrong(controller, truth):
    distance, bearing, *_ = flight(controller(), WALK_AND_STAND, **truth).T
    assert np.abs(distance / 15 - 1).max() < 0.25
    assert np.abs(distance[-150:] - 15).max() < 0.1
    assert np.abs(bearing[-150:]).max() < 0.005


def test_without_delay_compensation_it_oscillates(controller):
    swings = [np.ptp(flight(controller(delay=d), WALK_AND_STAND, delay=1.5)[450:, 1]) for d in (0, 1.5)]
    assert swings[0] > 0.05 > 20 * swings[1]


def test_it_backs_away_from_a_subject_that_approaches(controller):
    distance, _, forward, _ = flight(controller(), -WALK_AND_STAND.real + 0j).T
    assert forward.min() < -1 and distance.min() > 0.8 * 15


observations = st.lists(
    st.tuples(st.floats(0, 800), st.floats(0.2, 3), st.floats(0.005, 2)), min_size=1, max_size=80
)


def steered(controller, observations):
    now = 0.0
    for x, scale, step in [(450, 1, STEP)] * 12 + observations:
        now += step
        yield step, controller.steer(now, now - 0.05, [x, 100, 30 * scale, 80 * scale], IMAGE_SIZE)


@given(observations)
def test_it_never_advances_on_a_subject_that_is_no_farther_than_at_the_start(controller, observations):
    centred = [(480 - 15 * max(scale, 1.001), max(scale, 1.001), step) for _, scale, step in observations]
    assert all(command.forward <= 0 for _, command in steered(controller(), centred))


def test_it_stops_advancing_in_the_frame_in_which_the_box_is_whole_again(controller):
    *_, (_, partly), (_, whole) = steered(controller(), [(450, 0.7, STEP)] * 30 + [(450, 1.05, STEP)])
    assert partly.forward > 1 and whole.forward <= 0


def person(gap, altitude, first_gap):
    """The box of one who stands `gap` ahead, for a gimbal that was set at `first_gap`."""
    pitch = math.atan2(altitude - 0.9, first_gap)
    head, foot = (270 + 685 * math.tan(math.atan2(altitude - z, gap) - pitch) for z in (1.75, 0))
    return [470, head, 20, foot - head]


@pytest.mark.parametrize("altitude", [3, 10, 18, 30])
def test_from_any_height_it_does_not_close_on_a_person_who_approaches(controller, altitude):
    steering, drone = controller(delay=0), 0.0
    for number in range(300):
        box = person(12 - np.clip(number * STEP - 1, 0, 3) - drone, altitude, 12)
        drone += steering.steer(number * STEP, number * STEP, box, IMAGE_SIZE).forward * STEP
        assert drone < 0.1


@pytest.mark.parametrize("altitude", [2, 6, 12])
def test_it_settles_behind_a_person_on_level_ground(controller, altitude):
    steering, drone, speed, gaps, link = controller(), 0.0, 0.0, [], deque([0.0] * 11)
    for number in range(750):
        gaps.append(15 + 1.4 * np.clip(number * STEP - 1, 0, 15) - drone)
        box = person(gaps[-1], altitude, 15)
        link.append(steering.steer(number * STEP, number * STEP, box, IMAGE_SIZE).forward)
        speed += 0.15 * (link.popleft() - speed)
        drone += speed * STEP
    assert np.abs(np.array(gaps) / 15 - 1).max() < 0.25
    assert np.abs(np.array(gaps[-150:]) - 15).max() < 0.1


@pytest.mark.parametrize("top", [20, 400])
def test_tilting_the_gimbal_alone_does_not_move_it(controller, top):
    steering, boxes = controller(), [[465, 200, 30, 80]] * 12 + [[465, top, 30, 80]] * 30
    assert not any(steering.steer(n * STEP, n * STEP, box, IMAGE_SIZE).forward for n, box in enumerate(boxes))


@given(observations)
def test_commands_keep_their_limits(controller, observations):
    """A drone with a time constant of 0.35 s speeds up no faster than the accelerations allow."""
    tops, rises = np.array([[3, math.radians(60)], [4, math.radians(120)]])
    last, velocity = np.zeros(2), np.zeros(2)
    for step, command in steered(controller(), observations):
        new = np.array([command.forward, command.yaw_rate])
        velocity = last + (velocity - last) * math.exp(-step / 0.35)
        gain = np.abs(new) - np.abs(velocity) * (new * velocity > 0)
        assert (np.abs(new) <= tops).all() and (gain / 0.35 <= rises + 1e-9).all() and command.forward >= -2
        last = new


def test_a_box_that_the_edge_has_cut_is_no_reason_to_advance(controller):
    for top, moves in ((0, False), (50, True)):
        steering = controller()
        boxes = [[465, 200, 30, 80]] * 12 + [[465, top, 30, 40]] * 20
        commands = [steering.steer(n * STEP, n * STEP, box, IMAGE_SIZE) for n, box in enumerate(boxes)]
        assert (commands[-1].forward > 0) == moves


def test_bad_settings_are_refused(controller):
    with pytest.raises(InputError, match=r"controller\.max_speed"):
        controller(max_speed=float("nan"))


def walk_at_it(steering, first_gap, altitude, metres):
    """Rows of the slant distance, the drone's place and its limit. The person is low in the image."""
    drone, speed, rows, link = 0.0, 0.0, [], deque([0.0] * 11)
    for number in range(round((metres / 1.5 + 8) / STEP)):
        gap = first_gap - np.clip(1.5 * (number * STEP - 1), 0, metres) - drone
        x, y, w, h = person(gap, altitude, first_gap)
        box = [x, y + 130, w, min(h, IMAGE_SIZE[1] - y - 130)]
        link.append(steering.steer(number * STEP, number * STEP, box, IMAGE_SIZE).forward)
        speed += 0.15 * (link.popleft() - speed)
        drone += speed * STEP
        rows.append((math.hypot(gap, altitude - 0.9), drone, steering.limit))
    return zip(*rows, strict=True)


def test_it_refuses_to_start_5_m_away_and_2_5_m_up(controller):
    with pytest.raises(InputError, match=r"too near.* 5\.\d m away.* needs 5\.6 m"):
        controller().check_start(person(5, 2.5, 5), IMAGE_SIZE)
    controller(min_distance=0).check_start(person(2, 2.5, 2), IMAGE_SIZE)


@pytest.mark.parametrize(("first_gap", "min_distance"), [(5.6, 3), (5, 2)])
def test_from_the_nearest_start_it_keeps_its_distance_as_the_box_meets_the_edge(
    controller, first_gap, min_distance
):
    distances, _, limits = walk_at_it(controller(min_distance=min_distance), first_gap, 2.5, 15)
    assert "edge" in limits and min(distances) > min_distance
    assert distances[-1] == pytest.approx(distances[0], rel=0.1)


def test_backing_away_is_bounded(controller):
    _, places, limits = walk_at_it(controller(max_retreat=5), 15, 6, 9)
    assert -5 <= min(places) < -4 and limits[-1] == "max_retreat"


@given(st.lists(st.tuples(st.floats(-2, 3), st.floats(-0.5, 0.5)), min_size=1, max_size=8))
def test_no_commands_take_it_beyond_its_range(legs):
    fence, place, heading = Geofence(10, 4, 1.7), 0j, 0.0
    for number, (speed, turning) in enumerate(np.repeat(legs, 100, axis=0).tolist()):
        speed = fence.clamp(speed)[0]
        fence.record(number * STEP, speed, turning)
        place, heading = place + cmath.rect(speed * STEP, heading), heading + turning * STEP
        assert abs(place) < 10 and fence.retreat < 4


def test_at_its_range_it_may_still_fly_inward():
    fence = Geofence(10, 4, 1.7)
    fence.record(0, 1, 0)
    fence.record(9.5, 0, 0)
    assert (fence.clamp(3), fence.clamp(-1)) == ((0, "max_range"), (-1, None))
