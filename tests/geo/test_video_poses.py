"""Positions and speeds from rendered flights, whose subtitles have no angles or wrong ones."""

import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from geo_sets import metres_between, write_elevations

from zoo import notices
from zoo.errors import InputError
from zoo.geo.camera import HEADING
from zoo.geo.options import GeoOptions, GroundPoint
from zoo.geo.placing import place_tracks
from zoo.geo.pose.registration import Registration
from zoo.geo.pose.video import video_poses
from zoo.geo.telemetry import read_telemetry
from zoo.scenes.overflight import Overflight

PASS = Overflight(seconds=6)
HOVER = Overflight(seconds=3, speed=0)


@cache
def motion_of(flight):
    registration = Registration()
    for frame in flight:
        registration.update(frame.time, frame.image, flight.box(frame.time)[None])
    return registration.finish()


class Outcome:
    """The errors of the car's rows while it is wholly in view."""

    def __init__(self, flight, telemetry, options, footage):
        with notices.collect() as reported:
            self.poses = poses = video_poses(
                flight.times, motion_of(footage), telemetry, flight.size, options
            )
        boxes = np.array([flight.box(time) for time in flight.times])
        rows = np.flatnonzero(((boxes[:, :2] > 0) & (boxes[:, :2] + boxes[:, 2:] < flight.size)).all(axis=1))
        placed = place_tracks(poses.views, poses.lens, poses.surface, rows, 0 * rows, boxes[rows])
        truth = [flight.degrees(flight.car(time)) for time in flight.times[rows]]
        self.errors = metres_between(poses.views.frame.to_degrees(placed.points), truth)
        self.radii, self.speeds = placed.errors, placed.speeds / np.hypot(*flight.car_velocity)
        self.warnings = " ".join(reported.warnings)

    def check(self):
        assert len(self.errors) >= 10
        assert self.errors.max() < 5 and (self.errors < self.radii).all()
        assert self.speeds == pytest.approx(1, abs=0.1)
        return self


@pytest.fixture
def fly(tmp_path):
    def run(flight, options=None, edit=str, footage=None, **subtitles):
        path = tmp_path / "flight.srt"
        flight.write_subtitles(path, **subtitles)
        path.write_text(edit(path.read_text()))
        return Outcome(flight, read_telemetry(path), options or GeoOptions(), footage or flight)

    return run


@pytest.mark.parametrize(
    "flight",
    [
        PASS,
        replace(PASS, origin=(-33.9, 151.2), heading=200, course=80, pitch=-90, seed=1),
        replace(PASS, origin=(40.7, -74.0), heading=-60, pitch=-45, seed=2, gps_rate=1),
        replace(PASS, origin=(-22.9, -43.2), heading=210, pitch=-35, seed=3, gps_rate=10, gps_noise=0.8),
    ],
    ids=["north-east, forward", "south-east, straight down", "north-west, sideways", "south-west, backward"],
)
@pytest.mark.parametrize("wrong", [None, (0, 0), (27, 0), (180, 15)])
def test_passes_in_all_hemispheres(fly, flight, wrong):
    warnings = fly(flight, angle_errors=wrong).check().warnings
    assert ("logged heading is" in warnings) == bool(wrong and wrong[0])
    assert ("logged pitch is" in warnings) == bool(wrong and wrong[1])


@pytest.mark.parametrize(
    "change",
    [
        {"turn": 15, "pan": 15},
        {"pan": 60, "pitch": -75},
        {"tilt": -4, "pitch": -45, "climb": 2},
        {"zoom": 0.15},
        {"focal_35mm": 70, "speed": 4, "pitch": -80, "car_velocity": (2, 2)},
        {"seconds": 2.5, "speed": 8},
        {"seconds": 12, "speed": 1.5, "car_velocity": (1, 1)},
        {"origin": (-16.8, 179.9999), "course": 90},
    ],
    ids=str,
)
def test_turns_zooms_and_short_or_slow_flights(fly, change):
    assert not fly(replace(PASS, **change)).check().warnings


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"(?<=rel_alt: )[\d.]+", lambda found: f"{float(found[0]) - 30:.3f}"),
        (r"rel_alt: [\d.]+ abs_alt", "altitude"),
        (r"\[rel_alt[^]]*\]", ""),
        (r"focal_len: 24.00", "focal_len : 240"),
    ],
    ids=["take-off from a cliff", "altitude without a datum", "no altitude", "focal length in tenths"],
)
def test_subtitles_as_drones_write_them(fly, pattern, replacement):
    fly(PASS, edit=lambda text: re.sub(pattern, replacement, text)).check()


def without_focal_length(text):
    return re.sub(r"\[focal_len[^]]*\]", "", text)


def test_an_oblique_pass_without_a_focal_length_has_positions(fly):
    outcome = fly(replace(PASS, pitch=-45), edit=without_focal_length).check()
    assert "--focal-length" in outcome.warnings and "no map positions" not in outcome.warnings


def test_a_steady_digital_zoom_has_positions(fly):
    def zoomed(text):
        return text.replace("focal_len: 48.00]", "focal_len : 240] [dzoom_ratio: 20000, delta:0]")

    assert "digital zoom of 2.0" in fly(replace(PASS, focal_35mm=48), edit=zoomed).check().warnings


def test_a_long_lens_that_is_not_logged_is_refused_or_within_the_radius(fly):
    tele = replace(PASS, focal_35mm=70, speed=4, pitch=-45, car_velocity=(2, 2))
    with pytest.raises(InputError, match="pass --focal-length"):
        fly(replace(tele, course=120), edit=without_focal_length)
    fly(replace(tele, pitch=-90), edit=without_focal_length).check()
    outcome = fly(replace(PASS, focal_35mm=54, pitch=-45), edit=without_focal_length)
    assert (outcome.errors < outcome.radii).all()


@pytest.mark.parametrize(("climb", "pitch"), [(3, -50), (-3, -30)])
def test_a_vertical_climb_agrees_with_its_telemetry(fly, climb, pitch):
    flight = replace(HOVER, seconds=5, climb=climb, pitch=pitch, gps_noise=0.1)
    assert "does not move" not in fly(flight, angle_errors=(0, 0)).check().warnings


@pytest.mark.parametrize("speed", [0, 0.2])
def test_a_hover_without_angles_asks_for_them(fly, speed):
    outcome = fly(replace(HOVER, speed=speed))
    assert np.isnan(outcome.radii).all()
    assert "--heading and --pitch" in outcome.warnings and "--ground-point" in outcome.warnings


def test_given_angles_are_the_first_frames_and_are_checked(fly):
    assert not fly(replace(HOVER, pan=8), GeoOptions(heading=30, pitch=-50)).check().warnings
    assert "--heading is 1" in fly(PASS, GeoOptions(heading=210, pitch=-50)).check().warnings
    assert "unchecked" in fly(HOVER, angle_errors=(0, 0)).check().warnings
    fly(HOVER, GeoOptions(heading=30), angle_errors=(90, 0)).check()


@pytest.mark.parametrize("hills", [False, True])
def test_a_hover_without_a_height_asks_for_it(fly, tmp_path, hills):
    def unlabelled(text):
        return re.sub(r"rel_alt: [\d.]+ abs_alt", "altitude", text)

    terrain = write_elevations(tmp_path / "dem.tif", HOVER.origin, lambda east, north: 0 * east + 7)
    options = GeoOptions(heading=30, pitch=-50, terrain=terrain if hills else None)
    outcome = fly(HOVER, options, unlabelled)
    assert np.isnan(outcome.radii).all() and "--height" in outcome.warnings
    fly(HOVER, replace(options, height=50), unlabelled).check()


def test_two_ground_points_orient_a_hover(fly):
    points = []
    for pixel in ((60, 80), (560, 300)):
        place = np.linalg.solve(HOVER.homography(0), [*pixel, 1])
        points.append(GroundPoint(*pixel, *HOVER.degrees(place[:2] / place[2])))
    fly(HOVER, GeoOptions(ground_point=tuple(points))).check()
    swapped = tuple(replace(point, latitude=point.longitude, longitude=point.latitude) for point in points)
    with pytest.raises(InputError, match="do not fit"):
        fly(HOVER, GeoOptions(ground_point=swapped))
    below = GroundPoint(320, 180, *HOVER.origin)
    with pytest.raises(InputError, match="further apart"):
        fly(replace(HOVER, pitch=-90), GeoOptions(ground_point=(below, below)))


@pytest.mark.parametrize(("logged", "shown"), [(6, 0), (0, 6)], ids=["still image", "still GPS"])
def test_footage_that_contradicts_gps_gives_no_position(fly, logged, shown):
    outcome = fly(replace(PASS, speed=logged), footage=replace(PASS, speed=shown))
    assert np.isnan(outcome.radii).all() and "does not move as GPS says" in outcome.warnings


def test_no_position_without_a_fix(fly):
    def lose_fix(text):
        cues = text.split("\n\n")
        cues[25:35] = [re.sub(r"itude: [-\d.]+", "itude: 0.000000", cue) for cue in cues[25:35]]
        return "\n\n".join(cues)

    outcome = fly(PASS, edit=lose_fix)
    known = np.isfinite(outcome.poses.views.states[:, 0])
    assert not known[25:35].any() and known[:20].all() and known[40:].all()
    assert np.nanmax(outcome.errors) < 5 and "no GPS fix" in outcome.warnings


@dataclass(frozen=True)
class Blinded(Overflight):
    until: float = 0.0

    def image(self, time):
        return super().image(time) * (not 3 < time < self.until)


def test_a_blink_is_bridged_and_a_long_blackout_has_no_angles(fly):
    assert not fly(Blinded(seconds=6, until=3.5)).check().warnings
    outcome = fly(Blinded(seconds=9, until=5))
    known = np.isfinite(outcome.poses.views.states[:, HEADING])
    assert known[:28].all() and not known[33:48].any() and known[56:].all()
    assert np.nanmax(outcome.errors) < 5


@dataclass(frozen=True)
class Hillside(Overflight):
    """The ground rises to the north."""

    def homography(self, time):
        level = super().homography(time)
        higher = Overflight.homography(replace(self, height=self.height - 1), time)
        return level + np.outer(higher[:, 2] - level[:, 2], [0, 0.2, 0])


@pytest.mark.parametrize("heading", [30, -60])
def test_a_hillside_with_its_terrain_model(fly, tmp_path, heading):
    flight = Hillside(seconds=6, pitch=-60, heading=heading, course=30 if heading > 0 else 100)
    terrain = write_elevations(tmp_path / "hill.tif", flight.origin, lambda east, north: 730 + 0.2 * north)
    outcome = fly(flight, GeoOptions(terrain=terrain)).check()
    assert outcome.poses.surface.datum == pytest.approx(730, abs=4)


def test_a_slope_does_not_overrule_the_logged_pitch(fly):
    outcome = fly(Hillside(seconds=6, heading=0, course=90), angle_errors=(0, 0)).check()
    assert "The pitch was kept" in outcome.warnings and "corrected" not in outcome.warnings


def test_a_wrong_pitch_is_corrected_unless_a_slope_could_explain_it(fly):
    sideways = replace(PASS, course=120)
    for flight, error in ((PASS, 10), (sideways, -25)):
        assert "was corrected" in fly(flight, angle_errors=(0, error)).check().warnings
    outcome = fly(sideways, angle_errors=(0, 10))
    assert "--terrain" in outcome.warnings and (outcome.errors < outcome.radii).all()
