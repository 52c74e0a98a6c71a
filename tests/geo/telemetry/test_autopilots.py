"""MAVLink, ArduPilot and PX4 logs of one simulated flight, written here from the formats' definitions."""

import struct
import sys

import numpy as np
import pytest
from pymavlink import DFReader
from pymavlink.dialects.v10 import ardupilotmega as version_1
from pymavlink.dialects.v20 import ardupilotmega as version_2
from pymavlink.quaternion import QuaternionBase

from zoo import notices
from zoo.errors import InputError
from zoo.geo.telemetry import find_telemetry, read_telemetry
from zoo.geo.telemetry.streams import euler_angles

UTC, BOOT = 1_718_000_000, 50
TIMES = np.arange(100) / 10


def flight(time):
    """Latitude, longitude, height, the aircraft's heading, and the gimbal's yaw from it and its pitch."""
    return -33.9 + 4e-5 * time, 151.2 - 2e-5 * time, 30 + time, 170 + 3 * time, 20.0, -40 - time


def quaternion(yaw, pitch, roll=0):
    return QuaternionBase(np.radians([roll, pitch, yaw])).q.tolist()


def tlog(flags=32, dialect=version_2, signed=False):
    link, rng, packets = dialect.MAVLink(None, 1, 1), np.random.default_rng(0), []
    link.signing.secret_key, link.signing.sign_outgoing = bytes(32), signed
    for time in TIMES:
        latitude, longitude, height, heading, yaw, pitch = flight(time)
        boot, place = round((BOOT + time) * 1000), (round(latitude * 1e7), round(longitude * 1e7))
        messages = [
            link.system_time_encode(round((UTC + time) * 1e6), boot),
            link.heartbeat_encode(2, 3, 0, 0, 4),
            link.global_position_int_encode(
                boot, *place, round(height * 1000) + 70_000, round(height * 1000), 0, 0, 0, 65535
            ),
            link.attitude_encode(boot, 0.1, 0, np.radians((heading + 180) % 360 - 180), 0, 0, 0),
        ]
        if dialect is version_2:
            turn = quaternion(yaw + heading * (flags in (16, 64)), pitch)
            messages += [
                link.gimbal_device_attitude_status_encode(0, 0, boot, flags, turn, 0, 0, 0, 0),
                link.gps_raw_int_encode(0, 6, *place, 0, 0, 0, 0, 0, 20, h_acc=30),
                link.camera_capture_status_encode(boot, 0, int(2 <= time < 7), 0, 0, 0),
            ]
        else:
            messages.append(link.mount_status_encode(0, 0, round(pitch * 100), 0, 0))
        # The ground station's clock is a minute off, and the radio delays most packets.
        arrival = UTC + 60 + time + rng.uniform(0, 0.08) * (round(time * 10) % 4 > 0)
        packets += [struct.pack(">Q", round(arrival * 1e6)) + message.pack(link) for message in messages]
    return b"".join(packets)


def dataflash():
    formats = {
        "FMT": (128, "BBnNZ", "Type,Length,Name,Format,Columns", "BB4s16s64s"),
        "POS": (1, "QLLfff", "TimeUS,Lat,Lng,Alt,RelHomeAlt,RelOriginAlt", "Qiifff"),
        "ATT": (2, "QccC", "TimeUS,Roll,Pitch,Yaw", "QhhH"),
        "GPS": (3, "QBBIH", "TimeUS,I,Status,GMS,GWk", "QBBIH"),
        "GPA": (4, "QBC", "TimeUS,I,HAcc", "QBH"),
        "MNT": (5, "QBffff", "TimeUS,I,Roll,Pitch,YawB,YawE", "QBffff"),
        "MAVC": (6, "QH", "TimeUS,Cmd", "QH"),
        "MSG": (7, "QZ", "TimeUS,Message", "Q64s"),
    }

    def message(name, *values):
        return bytes([0xA3, 0x95, formats[name][0]]) + struct.pack("<" + formats[name][3], *values)

    parts = [
        message(
            "FMT", kind, 3 + struct.calcsize("<" + layout), name.encode(), codes.encode(), labels.encode()
        )
        for name, (kind, codes, labels, layout) in formats.items()
    ]
    for time in TIMES:
        latitude, longitude, height, heading, yaw, pitch = flight(time)
        boot = round((BOOT + time) * 1e6)
        week, milliseconds = divmod(round((UTC + time + 18 - 315_964_800) * 1000), 7 * 86_400_000)
        parts += [
            message("GPS", boot, 0, 6, milliseconds, week),
            message("GPS", boot, 1, 1, 0, 0),
            message("GPA", boot, 0, 3),
            message("POS", boot, round(latitude * 1e7), round(longitude * 1e7), height + 70, height, 0),
            message("ATT", boot, 573, 0, round(heading * 100)),
            message("MNT", boot, 0, 0, pitch, yaw, np.nan),
            message("MSG", boot, b"\xa3\x95\x01 is no message") if time else b"",
            message("MAVC", boot, 2500 + (time == 7)) if time in (2, 7) else b"",
        ]
    return b"".join(parts)


def ulog():
    topics = {
        "vehicle_global_position": ("double lat;double lon;float alt;float eph;", "ddff"),
        "home_position": ("float alt;", "f"),
        "vehicle_attitude": ("float[4] q;", "4f"),
        "vehicle_gps_position": (
            "uint64_t time_utc_usec;uint8_t fix_type;int32_t lat;int32_t lon;int32_t alt;",
            "QBiii",
        ),
        "gimbal_device_attitude_status": ("float[4] q;uint16_t device_flags;", "4fH"),
        "vehicle_command": ("uint32_t command;", "I"),
    }

    def message(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    def data(name, time, *values):
        body = struct.pack(
            "<HQ" + topics[name][1], list(topics).index(name), round((BOOT + time) * 1e6), *values
        )
        return message(b"D", body)

    parts = [b"ULog\x01\x12\x35\x01" + bytes(8)]
    parts += [
        message(b"F", f"{name}:uint64_t timestamp;{fields}".encode()) for name, (fields, _) in topics.items()
    ]
    parts += [
        message(b"A", struct.pack("<BH", 0, index) + name.encode()) for index, name in enumerate(topics)
    ]
    parts.append(data("home_position", 0, 70))
    for time in TIMES:
        latitude, longitude, height, heading, yaw, pitch = flight(time)
        fix = round(latitude * 1e7), round(longitude * 1e7), round((height + 70) * 1000)
        parts += [
            data("vehicle_global_position", time, latitude, longitude, height + 70, 0.03),
            data("vehicle_attitude", time, *quaternion(heading, 0, 5.73)),
            data("vehicle_gps_position", time, round((UTC + time) * 1e6), 6, *fix),
            data("gimbal_device_attitude_status", time, *quaternion(yaw, pitch), 32),
            data("vehicle_command", time, 2500 + (time == 7)) if time in (2, 7) else b"",
        ]
    return b"".join(parts)


WRITERS = {"flight.tlog": tlog, "00000042.BIN": dataflash, "flight.ulg": ulog}


@pytest.fixture(params=WRITERS)
def log(request, tmp_path):
    (tmp_path / request.param).write_bytes(WRITERS[request.param]())
    return tmp_path / request.param


def assert_is_the_flight(found, times):
    latitude, longitude, height, heading, yaw, pitch = flight(times)
    assert found.latitude == pytest.approx(latitude, abs=1e-6)
    assert found.longitude == pytest.approx(longitude, abs=1e-6)
    assert found.height == pytest.approx(height, abs=0.03) and found.pitch == pytest.approx(pitch, abs=0.06)
    assert found.aircraft_heading % 360 == pytest.approx(heading, abs=0.1)
    return heading + yaw


def test_a_log_gives_the_flight_on_the_clock_of_the_recording_that_it_marks(log):
    with notices.collect() as reported:
        telemetry = find_telemetry("video.mp4", log, duration=5)
    times, start = np.linspace(0, 5, 38), telemetry.offset % BOOT
    assert start == pytest.approx(2, abs=0.11)
    found = telemetry.at(times)
    assert found.heading % 360 == pytest.approx(assert_is_the_flight(found, times + start), abs=0.1)
    assert found.altitude - found.height == pytest.approx(70, abs=0.01) and telemetry.altitude_plausible
    assert found.aircraft_roll == pytest.approx(5.73, abs=0.01)
    assert found.timestamp == pytest.approx(UTC + start + times, abs=0.06) and telemetry.utc
    assert found.rtk.all() and found.gps_error == pytest.approx(0.03) and not reported.warnings


@pytest.mark.parametrize(
    "options", [{"flags": 0}, {"flags": 16}, {"flags": 48}, {"flags": 64}, {"signed": True}], ids=str
)
def test_a_gimbals_yaw_counts_from_where_its_flags_say(tmp_path, options):
    (tmp_path / "flight.tlog").write_bytes(tlog(**options))
    found = read_telemetry(tmp_path / "flight.tlog").at(TIMES)
    assert found.heading % 360 == pytest.approx(assert_is_the_flight(found, TIMES), abs=0.1)


def test_mavlink_1(tmp_path):
    (tmp_path / "flight.tlog").write_bytes(tlog(dialect=version_1))
    found = read_telemetry(tmp_path / "flight.tlog").at(TIMES)
    assert found.latitude == pytest.approx(flight(TIMES)[0], abs=1e-6) and not found.has("heading")
    assert found.pitch == pytest.approx(flight(TIMES)[5], abs=0.1)


def test_ardupilot_positions_and_times_agree_with_pymavlinks_reader(tmp_path):
    (tmp_path / "log.bin").write_bytes(dataflash() + b"\xff" * 100)
    with notices.collect() as reported:
        found = read_telemetry(tmp_path / "log.bin")
    reader = DFReader.DFReader_binary(str(tmp_path / "log.bin"))
    expected = np.array(
        [(m.Lat, m.Lng, m._timestamp) for m in iter(lambda: reader.recv_match(type="POS"), None)]
    )
    reader.close()
    assert np.column_stack([found.latitude, found.longitude]) == pytest.approx(expected[:, :2], abs=1e-9)
    assert found.timestamp == pytest.approx(expected[:, 2], abs=0.01) and not reported.warnings


def test_a_camera_that_looks_straight_down_keeps_its_heading():
    turns = np.array([quaternion(-120, pitch) for pitch in (-84, -89.99, -90, -90.3)])
    expected = [[-120, pitch, 0] for pitch in (-84, -89.99, -90, -90.3)]
    assert euler_angles(turns) == pytest.approx(np.array(expected), abs=1e-4)


def test_a_cut_off_log_gives_its_first_part(log):
    log.write_bytes(log.read_bytes()[: log.stat().st_size // 2 + 1])
    telemetry = read_telemetry(log)
    assert 4 < np.ptp(telemetry.time) < 5
    assert_is_the_flight(telemetry.at(telemetry.time[0] + TIMES[:40]), TIMES[:40])


@pytest.mark.parametrize("name", list(WRITERS)[:2])
def test_reading_goes_on_after_lost_bytes_and_names_their_place(tmp_path, name):
    whole = WRITERS[name]()
    (tmp_path / name).write_bytes(whole[:9000] + whole[9340:])
    with notices.collect() as reported:
        telemetry = read_telemetry(tmp_path / name)
    assert_is_the_flight(telemetry.at(telemetry.time[0] + TIMES), TIMES)
    assert abs(int(reported.warnings[0].split("byte ")[1].split(":")[0]) - 9000) < 100


def test_fuzzed_logs_give_valid_records_or_one_line(log, fuzz):
    fuzz(log, 60)


def test_a_ulog_without_an_estimated_position_gives_the_receivers(tmp_path):
    (tmp_path / "flight.ulg").write_bytes(ulog().replace(b"global_position", b"unused_position"))
    assert_is_the_flight(read_telemetry(tmp_path / "flight.ulg").at(BOOT + TIMES), TIMES)


def test_a_ulog_without_pyulog_names_the_extra(tmp_path, monkeypatch):
    (tmp_path / "flight.ulg").write_bytes(ulog())
    monkeypatch.setitem(sys.modules, "pyulog", None)
    with pytest.raises(InputError, match="px4"):
        read_telemetry(tmp_path / "flight.ulg")
