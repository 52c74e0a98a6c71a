"""`Telemetry.at`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.geo.telemetry import Telemetry

FRAMES = np.arange(300) / 30


@given(st.sampled_from([1, 3, 6, 15, 30]), st.floats(-80, 80), st.floats(-180, 180), st.floats(2e-5, 2e-4))
def test_steady_flight_is_recovered_from_fixes_that_repeat(hold, latitude, longitude, speed):
    measured = FRAMES[np.arange(300) // hold * hold]
    east = (longitude + speed * measured + 180) % 360 - 180
    found = Telemetry.of(FRAMES, latitude=latitude - speed * measured, longitude=east).at(FRAMES + 0.01)
    assert found.latitude == pytest.approx(latitude - speed * found.time, abs=1e-9)
    assert (found.longitude - longitude - speed * found.time + 180) % 360 == pytest.approx(180, abs=1e-9)


def test_a_hover_stays_still_until_the_drone_moves():
    def north(times):
        return 10 + 5e-5 * np.clip(times - 5, 0, 3)

    found = Telemetry.of(FRAMES, latitude=north(FRAMES[np.arange(300) // 6 * 6]), longitude=20).at(FRAMES)
    assert found.latitude == pytest.approx(north(FRAMES), abs=1e-9)


def test_headings_turn_the_short_way_and_zoom_changes_in_steps():
    found = Telemetry.of([0, 1, 2], heading=[170, -170, -150], zoom=[1, 2, 2]).at([0.25, 0.75, 1])
    assert found.heading == pytest.approx([175, -175, -170]) and found.zoom.tolist() == [1, 1, 2]


def test_there_is_no_position_in_a_long_gap_or_far_outside_the_records():
    times = np.array([0, 1, 3, 4, 10, 11.0])
    found = Telemetry.of(times, latitude=1 + times * 1e-5, longitude=2).at([-2, -0.5, 2, 4, 7, 10, 11.9, 13])
    assert np.isfinite(found.latitude).tolist() == [0, 1, 1, 1, 0, 1, 1, 0]


def test_there_is_no_position_while_the_drone_says_that_it_has_no_fix():
    telemetry = Telemetry.of([0, 1, 2], latitude=[1, np.nan, 1], longitude=[2, np.nan, 2], fix=[1, 0, 1])
    assert np.isfinite(telemetry.at([0.5, 1.5, 2]).latitude).tolist() == [1, 0, 1]


def test_a_fix_that_freezes_and_then_jumps_is_a_gap():
    measured = np.where((FRAMES > 2) & (FRAMES < 8), 2, FRAMES)
    found = Telemetry.of(FRAMES, latitude=1 + 1e-4 * measured, longitude=2).at([1, 5, 9])
    assert found.latitude == pytest.approx([1.0001, np.nan, 1.0009], nan_ok=True)


def test_four_decimals_give_a_steady_speed():
    times = np.arange(60.0)
    telemetry = Telemetry.of(times, latitude=(1 + 2e-5 * times).round(4), longitude=2, position_step=11.1)
    assert np.diff(telemetry.at(times[5:-5]).latitude) == pytest.approx(2e-5, rel=0.01)
