"""Files that real drones wrote."""

import json

import numpy as np
import pytest

from zoo import notices
from zoo.errors import InputError
from zoo.geo.telemetry import find_telemetry, read_still, read_telemetry

CHANNELS = {
    "lat": "latitude",
    "lon": "longitude",
    "rel_alt_m": "height",
    "abs_alt_m": "altitude",
    "unlabelled_alt_m": "unlabelled_altitude",
    "gimbal_yaw": "heading",
    "gimbal_pitch": "pitch",
    "gimbal_roll": "roll",
    "focal_35mm": "focal_35mm",
    "zoom": "zoom",
}


@pytest.fixture(scope="module")
def samples(data):
    return data / "geo/telemetry"


def test_every_sample_gives_its_first_record_or_says_that_it_has_no_position(samples):
    entries = json.loads((samples / "expected.json").read_text())
    assert {entry["file"] for entry in entries} == {p.name for p in samples.iterdir()} - {"expected.json"}
    for entry in entries:
        with notices.collect() as reported:
            telemetry = read_telemetry(samples / entry["file"])
        assert bool(reported.warnings) == ("truncated" in entry["file"]), reported.warnings
        for key, channel in CHANNELS.items():
            expected, found = entry["first"][key], getattr(telemetry, channel)[0]
            if expected is None:
                assert np.isnan(found), (entry["file"], key)
            else:
                error = (found - expected + 180) % 360 - 180 if key == "gimbal_yaw" else found - expected
                assert abs(error) < (1e-9 if key in ("lat", "lon") else 1e-3), (entry["file"], key, found)
        if entry["first"]["lat"] is None:
            assert np.isnan(telemetry.at(0).latitude)
        if entry["file"] == "mavic_air_nogps.srt":
            with pytest.raises(InputError, match=f"{entry['file']}: has no position"):
                find_telemetry("video.mp4", samples / entry["file"])


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        ("mavic2_enterprise.srt", -146.0),
        ("phantom4_rtk.srt", 110.1),
        ("m300_h20t.srt", -20.4),
        ("airdata_feet.csv", 325.9 - 360),
        ("txtlogtocsv_p4pro.csv", 131.0),
    ],
)
def test_the_aircrafts_heading_is_kept_apart_from_the_cameras(samples, name, heading):
    assert read_telemetry(samples / name).aircraft_heading[0] == pytest.approx(heading)


def test_an_altitude_that_puts_the_take_off_under_the_sea_is_not_plausible(samples):
    names = ("mini5_pro.srt", "geotrax_mavic3.csv", "mavic_pro.srt", "air3s.srt", "autel.srt")
    assert [read_telemetry(samples / name).altitude_plausible for name in names] == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("name", "time", "utc"),
    [
        ("air2s.srt", "2022-08-07T13:40:40.774", False),
        ("mavic3.srt", "2021-12-25T12:27:52.373", False),
        ("mavic_pro.srt", "2017-08-05T14:11:51", False),
        ("autel.srt", "2025-08-27T13:21:35", False),
        ("geotrax_mavic3.csv", "2022-10-07T17:52:13.500", False),
        ("txtlogtocsv_p4pro.csv", "2018-07-04T09:19:31.4", True),
    ],
)
def test_timestamps(samples, name, time, utc):
    telemetry = read_telemetry(samples / name)
    assert telemetry.timestamp[0] == pytest.approx(np.datetime64(time, "ms").astype(int) / 1000, abs=0.05)
    assert telemetry.utc == utc


def test_a_log_is_aligned_to_the_subtitles_of_the_same_flight(data):
    pair = data / "geo/pair"
    telemetry = find_telemetry(pair / "DJI_0031.MP4", pair / "airdata_225s_to_272s.csv")
    assert telemetry.offset == pytest.approx(228.9, abs=0.5)
    assert telemetry.alignment == "the subtitles' positions"
    assert telemetry.at(10).zoom == 1  # from the subtitles


def test_without_subtitles_it_is_aligned_by_its_recording_flag(data):
    telemetry = find_telemetry("video.mp4", data / "geo/pair/airdata_225s_to_272s.csv", duration=39)
    assert telemetry.offset == pytest.approx(228.9, abs=0.5)


def test_positions_in_steps_of_11_m_are_smoothed_toward_the_logs(data):
    subtitles = read_telemetry(data / "geo/pair/DJI_0031.srt")
    log = read_telemetry(data / "geo/pair/airdata_225s_to_272s.csv").at(subtitles.time + 228.9)

    def error(track):
        north, east = track.latitude - log.latitude, (track.longitude - log.longitude) * 0.78
        return np.hypot(north, east).mean() * 111_195

    assert subtitles.position_step == pytest.approx(11.1, abs=0.1)
    assert error(subtitles.at(subtitles.time)) < 0.75 * error(subtitles)


def test_a_tiff_with_gdal_metadata_gives_its_pose_and_its_scaled_calibration(data):
    still = read_still(data / "geo/hills/images/100_0005_0018.tif")
    pose = still.telemetry
    assert (still.size, still.model) == ((1368, 912), "FC6310R")
    found = [pose.latitude, pose.longitude, pose.height, pose.altitude, pose.heading, pose.pitch, pose.rtk]
    assert np.ravel(found) == pytest.approx([24.68027804, 120.9517016, 99.96, 186.57, 92.9, -60, 1], abs=1e-9)
    assert (pose.focal_35mm, pose.gps_error) == (24, pytest.approx(0.0135, abs=1e-4))
    expected = [[3657.02 / 4, 0, 683.5 - 4.03 / 4], [0, 3650.62 / 4, 455.5 + 23.1 / 4], [0, 0, 1]]
    assert still.intrinsics.matrix == pytest.approx(np.array(expected))
    assert still.intrinsics.distortion[[0, 4]] == pytest.approx([-0.267098, -0.0331614])


def test_fuzzed_samples_give_valid_records_or_one_line(samples, fuzz):
    for path in sorted({*samples.glob("*.srt"), *samples.glob("*.csv")}):
        fuzz(path, 80 if path.suffix == ".csv" else 20)
