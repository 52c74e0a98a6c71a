"""Subtitles and CSV logs, whole and damaged."""

import numpy as np
import pytest

from zoo import notices
from zoo.errors import InputError
from zoo.geo.telemetry import read_telemetry

BRACKETS = (
    '<font size="28">FrameCnt: {n}, DiffTime: 1000ms\n2024-05-06 10:00:{n:02}.250\n[focal_len: 24.00] '
    "[latitude: {lat:.6f}] [longitude: {lon:.6f}] [rel_alt: {h:.3f} abs_alt: 512.000] </font>"
)
DIALECTS = [
    BRACKETS,
    "F/2.8, ISO 100, GPS ({lon:.6f}, {lat:.6f}, 19), D 5.00m, H {h:.2f}m, H.S 1.00m/s",
    "GPS({lat:.6f},{lon:.6f},0.0M) BAROMETER:{h:.1f}M",
    "HOME(8.1,-7.1) 2024.05.06 10:00:00\nGPS({lon:.6f},{lat:.6f},16) BAROMETER:{h:.1f}",
]
ROWS = np.array([(n, -12.3456 + n * 1e-5, 34.5678 - n * 2e-5, 125.5 + n) for n in range(12)])


def subtitles(dialect=BRACKETS):
    return "".join(
        f"{n + 1:.0f}\n00:00:{n:02.0f},000 --> 00:00:{n + 1:02.0f},000\n"
        f"{dialect.format(n=int(n), lat=lat, lon=lon, h=h)}\n\n"
        for n, lat, lon, h in ROWS
    )


def table():
    rows = (f"{n * 1000:.0f},{lat:.6f},{lon:.6f},{h / 0.3048:.4f},ok\n" for n, lat, lon, h in ROWS)
    return "time(millisecond),latitude,longitude,height_above_takeoff(feet),message\n" + "".join(rows)


def read(tmp_path, text, name="flight.srt"):
    """The rows of time, latitude, longitude and height, and the warnings."""
    (tmp_path / name).write_text(text, "utf-8", newline="")
    with notices.collect() as reported:
        found = read_telemetry(tmp_path / name)
    return np.column_stack([found.time, found.latitude, found.longitude, found.height]), reported.warnings


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "resave",
    [
        str,
        str.upper,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n\n", "\n").strip(),
        lambda text: text.replace(",000", ".000").replace("\n\n", " \n\n\n"),
    ],
)
def test_resaved_subtitles_give_the_same_records(tmp_path, dialect, resave):
    rows, warnings = read(tmp_path, resave(subtitles(dialect)))
    assert rows == pytest.approx(ROWS, abs=1e-9) and not warnings


@pytest.mark.parametrize("text", [*map(subtitles, DIALECTS), table()], ids=range(5))
def test_a_file_that_is_cut_anywhere_never_gives_a_shortened_number(tmp_path, text):
    for length in range(len(text) - min(len(text) // 10, 150), len(text)):
        rows, _ = read(tmp_path, text[:length], "flight.txt")
        assert len(rows) >= 10
        assert not (np.abs(rows - ROWS[: len(rows)]) > 1e-4).any(), text[:length][-60:]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("00:00:03,000 -->", "00:0x:03,000 -->", 20),
        ("00:00:03,000 -->", "00:40:03,000 -->", 20),
        ("-12.345570", "-12.3#5570", 20),
        ("-12.345570", "-92.345570", 20),
        ("-12.345570", "-13.345570", 20),
    ],
)
def test_a_damaged_cue_is_skipped_and_its_line_named(tmp_path, old, new, line):
    rows, (warning,) = read(tmp_path, subtitles().replace(old, new))
    assert rows[np.isfinite(rows[:, 1])] == pytest.approx(np.delete(ROWS, 3, 0), abs=1e-9)
    assert f"flight.srt, line {line}:" in warning


def test_joined_subtitles_follow_each_other(tmp_path):
    rows, (warning,) = read(tmp_path, subtitles() * 2)
    assert rows == pytest.approx(np.vstack([ROWS, ROWS + np.array([12, 0, 0, 0])]), abs=1e-9)
    assert "line 74: the times start again" in warning


def test_a_second_flight_in_one_table_is_not_mixed_into_the_first(tmp_path):
    flights = [f"{n},{latitude},2.5\n" for latitude, count in ((1.5, 60), (1.501, 90)) for n in range(count)]
    rows, (warning,) = read(tmp_path, "time,lat,lon\n" + "".join(flights), "log.csv")
    assert rows[:, 1].tolist() == [1.5] * 60 and "line 62" in warning


@pytest.mark.parametrize(
    "resave",
    [
        str,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "sep=,\nFlight 7\n\n" + text.replace("\n", "\r\n") + ",,,,\n",
        lambda text: text.replace(",", "\t").replace("000\t-", ",000\t-"),
        lambda text: "\n".join(text.split()[:1] + text.split()[:0:-1]),
        lambda text: text.replace("ok", '"low battery, ""land"""').upper(),
        lambda text: text.replace("ok", "wind, 8 m/s", 1),
        lambda text: text.replace("(millisecond)", "").replace("(feet),message", ",message\nms,deg,deg,ft,"),
    ],
)
def test_a_resaved_table_gives_the_same_records(tmp_path, resave):
    rows, warnings = read(tmp_path, resave(table()), "log.csv")
    assert rows == pytest.approx(ROWS, abs=1e-4) and not warnings


@pytest.mark.parametrize("new", ["", "-12,345570,", "north,", '"-12.345570,'])
def test_a_damaged_row_is_skipped_and_its_line_named(tmp_path, new):
    rows, (warning,) = read(tmp_path, table().replace("-12.345570,", new), "log.csv")
    assert rows[np.isfinite(rows[:, 1])] == pytest.approx(np.delete(ROWS, 3, 0), abs=1e-4)
    assert "log.csv, line 5:" in warning


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1: expected a header"),
        ("time,latitude,longitude\n", "line 1: no rows"),
        ("latitude,longitude\n1.5,2.5\n", "line 1: no column time"),
        (table().replace("feet", "yards"), "line 1: the unit 'yards'"),
        ("time,latitude,longitude\n0,47,5,8,5\n1,47,5,8,5\n", "line 2: 5 values"),
        ("\x29\x03\0\0binary", "export a DJI flight record as CSV"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text, "log.txt")


@pytest.mark.parametrize(("encoding", "space"), [("cp1252", " "), ("utf-16", "\xa0")])
def test_subtitles_that_windows_saved_again_keep_their_angles(tmp_path, encoding, space):
    text = subtitles("GPS" + space + "({lon:.6f}, {lat:.6f}, 19), G.PRY (-24.4°, 0.0°, 110.4°)")
    (tmp_path / "flight.srt").write_text(text + "\0" * 500, encoding)
    found = read_telemetry(tmp_path / "flight.srt")
    assert found.latitude == pytest.approx(ROWS[:, 1]) and set(found.heading) == {110.4}


def test_a_column_with_units_in_its_cells_gets_a_warning(tmp_path):
    rows, (warning,) = read(tmp_path, table().replace(",ok", " ft,ok"), "log.csv")
    assert np.isnan(rows[:, 3]).all() and "line 2: heightabovetakeoff is not a number" in warning


def test_a_converted_flight_record_with_a_12_hour_clock_goes_on_past_midnight(tmp_path):
    (tmp_path / "log.csv").write_text(
        "CUSTOM.date [local],CUSTOM.updateTime [local],OSD.latitude,OSD.longitude,"
        "OSD.height [ft],CAMERA.isVideo\n"
        "6/23/2024,11:59:59.50 PM,1.5,2.5,100,False\n6/24/2024,12:00:00.25 AM,1.5,2.5,100,True\n"
    )
    found = read_telemetry(tmp_path / "log.csv")
    assert (found.time.tolist(), found.recording.tolist(), found.utc) == ([0, 0.75], [0, 1], False)
    assert found.timestamp[1] == np.datetime64("2024-06-24", "s").astype(int) + 0.25
    assert found.height == pytest.approx(30.48)


def test_litchis_altitude_is_above_take_off_and_its_gimbal_is_in_tenths(tmp_path):
    (tmp_path / "log.csv").write_text(
        "latitude,longitude,altitude(m),time(millisecond),yaw(deg),isTakingVideo,gimbalPitchRaw\n"
        "1.5,2.5,40,0,350,1,-455\n"
    )
    found = read_telemetry(tmp_path / "log.csv")
    assert (found.height, found.pitch, found.aircraft_heading, found.has("altitude")) == (
        40,
        -45.5,
        -10,
        False,
    )


@pytest.mark.parametrize("factor", [1, 1000, 1_000_000])
def test_posix_times_in_any_unit(tmp_path, factor):
    rows = "".join(f"{(1_700_000_000 + n) * factor},1.5,2.5\n" for n in range(3))
    (tmp_path / "log.csv").write_text("timestamp,lat,lon\n" + rows)
    found = read_telemetry(tmp_path / "log.csv")
    assert (found.time.tolist(), found.timestamp[0], found.utc) == ([0, 1, 2], 1_700_000_000, True)
