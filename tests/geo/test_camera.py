"""Geodesy and the camera model, against pyproj's geodesics, SciPy's rotations and OpenCV's projection."""

from dataclasses import fields

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod
from scipy.spatial.transform import Rotation

from zoo.errors import InputError
from zoo.flight.cameras import Intrinsics
from zoo.geo.camera import HEADING, STATE, Views, gimbal_angles, normalised, pinhole, rays, rotations
from zoo.geo.camera_file import CameraTable, read_camera, write_camera
from zoo.geo.geodesy import LocalFrame

quick = settings(max_examples=40, deadline=None, derandomize=True)


@quick
@given(st.floats(-85, 85), st.floats(-180, 180), st.floats(-180, 180), st.floats(0, 20_000))
def test_local_metres_are_geodesics(latitude, longitude, azimuth, distance):
    far_longitude, far_latitude, _ = Geod(ellps="WGS84").fwd(longitude, latitude, azimuth, distance)
    frame = LocalFrame(latitude, longitude)
    expected = distance * np.array([np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))])
    assert frame.to_local(far_latitude, far_longitude) == pytest.approx(expected, abs=1e-3)
    back = frame.to_degrees(expected)
    assert Geod(ellps="WGS84").inv(back[1], back[0], far_longitude, far_latitude)[2] < 1e-3


def test_an_unknown_position_stays_unknown():
    frame = LocalFrame.around(np.array([np.nan, -33.0]), np.array([np.nan, 151.0]))
    assert np.isnan(frame.to_local([np.nan], [np.nan])).all()
    assert np.isnan(frame.to_degrees(np.full((2, 2), np.nan))).all()


@quick
@given(st.floats(-180, 180), st.floats(-90, 30), st.sampled_from([0, 3, -20, 180]))
def test_logged_angles_are_yaw_pitch_roll_from_north_east_down(heading, pitch, roll):
    body = Rotation.from_euler("ZYX", [heading, pitch, roll], degrees=True).as_matrix()
    expected = (
        np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]]) @ body @ np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]])
    )
    found = rotations(gimbal_angles(*np.array([[heading], [pitch], [roll]])))[0]
    assert found == pytest.approx(expected, abs=1e-9)


def test_rays_undo_opencvs_projection_with_distortion():
    lens = Intrinsics(
        (1368, 912),
        np.array([[914, 0, 683], [0, 912, 461], [0, 0, 1.0]]),
        np.array([-0.27, 0.11, 1e-3, 0, -0.03]),
    )
    state = np.array([[0, 0, 0, 2.0, -1.0, 0.1, 0, 0, 0, 0]])
    rotation = rotations(state[0, 3:6])
    world = np.random.default_rng(0).uniform((-0.7, -0.5, 1), (0.7, 0.5, 1), (50, 3)) @ rotation.T
    pixels = cv2.projectPoints(
        world, cv2.Rodrigues(rotation.T)[0], np.zeros(3), lens.matrix, lens.distortion
    )[0]
    assert rays(state, normalised(lens, pixels[:, 0])[None])[0] == pytest.approx(world, abs=1e-6)


def test_equivalent_focal_lengths():
    assert pinhole((3600, 2400), 24).focal == pytest.approx(2400)
    assert pinhole((3840, 2160), 24).focal == pinhole((2160, 3840), 24).focal == pytest.approx(2560)
    assert pinhole((4000, 3000), 43.267).focal == pytest.approx(5000, rel=1e-4)
    assert pinhole((1440, 1080), 24, 4 / 3).matrix.diagonal() == pytest.approx([960, 1280, 1])


def test_headings_interpolate_through_south():
    states = np.zeros((2, STATE))
    states[:, HEADING] = np.radians([170, -170])
    views = Views(LocalFrame(0, 0), np.array([0.0, 1]), states, np.zeros((2, STATE, STATE)))
    assert np.degrees(views.at(np.array([0.25, 0.75])).states[:, HEADING]) == pytest.approx([175, -175])


def test_the_camera_file_reads_back(tmp_path):
    values = np.random.default_rng(0).integers(1, 900, (len(fields(CameraTable)), 3)) / 1.0
    values[8, 1] = np.nan
    write_camera(tmp_path / "camera.csv", CameraTable(*values))
    table = read_camera(tmp_path / "camera.csv")
    np.testing.assert_array_equal([getattr(table, field.name) for field in fields(table)], values)
    with (tmp_path / "camera.csv").open("a") as file:
        file.write("4,soon\n")
    with pytest.raises(InputError, match="line 5"):
        read_camera(tmp_path / "camera.csv")
