"""EXIF and XMP."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from zoo.errors import InputError
from zoo.geo.telemetry import read_still

GPS = {1: "S", 2: (33.0, 51.0, 36.0), 3: "W", 4: (70.0, 39.0, 0.0), 5: b"\x01", 6: 12.5}
DEWARP = (
    'drone-dji:CalibratedOpticalCenterX="400" drone-dji:CalibratedOpticalCenterY="300" '
    'drone-dji:CalibratedFocalLength="700" '
    'drone-dji:DewarpData="2020-01-02;690,680,-10,20,-0.2,0.1,0,0,0.01" '
)


def photo(path, xmp="", gps=GPS, size=(80, 60), orientation=1, **tags):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.IFD.GPSInfo] = orientation, gps
    tags |= {"FocalLengthIn35mmFilm": 24, "DateTimeOriginal": "2024:05:06 12:00:01"}
    exif[ExifTags.IFD.Exif] = {ExifTags.Base[name]: value for name, value in tags.items()}
    Image.new("RGB", size).save(path, exif=exif, xmp=f"<rdf:Description {xmp}</rdf:Description>".encode())
    return path


@pytest.mark.parametrize(
    "xmp",
    [
        'drone-dji:GimbalYawDegree="+200.5" drone-dji:GimbalPitchDegree="-89.90">',
        "><drone-parrot:CameraYawDegree>-159.5</drone-parrot:CameraYawDegree>\n"
        "<drone-parrot:CameraPitchDegree>-899/10</drone-parrot:CameraPitchDegree>",
    ],
)
def test_a_photograph_in_the_south_west_below_sea_level(tmp_path, xmp):
    still = read_still(photo(tmp_path / "a.jpg", xmp))
    pose = still.telemetry
    found = np.ravel(
        [pose.latitude, pose.longitude, pose.altitude, pose.heading, pose.pitch, pose.focal_35mm]
    )
    assert found == pytest.approx([-33.86, -70.65, -12.5, -159.5, -89.9, 24])
    assert pose.timestamp == np.datetime64("2024-05-06T12:00:01").astype(int)
    assert still.intrinsics is None and not pose.has("height") and pose.at(0).latitude == pose.latitude


@pytest.mark.parametrize("gps", [{}, GPS | {2: (0.0, 0.0, 0.0), 4: (0.0, 0.0, 0.0)}, GPS | {9: "V"}])
def test_a_photograph_without_a_fix_has_no_telemetry(tmp_path, gps):
    assert read_still(photo(tmp_path / "a.jpg", gps=gps)) is None


def test_the_calibration_follows_a_resize_and_a_dewarp_but_not_a_crop_or_a_turn(tmp_path):
    raw = read_still(photo(tmp_path / "a.jpg", DEWARP)).intrinsics
    assert raw.matrix == pytest.approx(np.array([[69, 0, 38.5], [0, 68, 31.5], [0, 0, 1]]))
    assert raw.distortion.tolist() == [-0.2, 0.1, 0, 0, 0.01]
    flat = read_still(photo(tmp_path / "a.jpg", DEWARP + 'drone-dji:DewarpFlag="1"')).intrinsics
    assert flat.focal == 70 and not flat.distortion.any()
    assert read_still(photo(tmp_path / "a.jpg", DEWARP, size=(80, 40))).intrinsics is None
    turned = read_still(photo(tmp_path / "a.jpg", DEWARP, orientation=6))
    assert (turned.size, turned.intrinsics) == ((60, 80), None)


def test_the_focal_plane_gives_the_focal_length_in_pixels(tmp_path):
    tags = {"FocalLength": 8.0, "FocalPlaneXResolution": 1000.0, "FocalPlaneResolutionUnit": 3}
    path = photo(tmp_path / "a.jpg", ExifImageWidth=800, ExifImageHeight=600, **tags)
    assert read_still(path).intrinsics.focal == pytest.approx(80)


def test_a_file_that_is_no_image_is_named(tmp_path):
    (tmp_path / "a.jpg").write_text("text")
    with pytest.raises(InputError, match=r"a\.jpg"):
        read_still(tmp_path / "a.jpg")


def test_fuzzed_photographs_give_a_valid_position_or_none_or_one_line(tmp_path, fuzz):
    def check(still):
        assert still is None or abs(still.telemetry.latitude[0]) <= 90

    fuzz(photo(tmp_path / "a.jpg", DEWARP), 300, read_still, check)
