"""The autopilot link against stand-in vehicles, over real sockets and in lockstep on a simulated clock."""

import json
import math
import os
import socket
import time
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymavlink.dialects.v20 import common as mavlink
from stand_in_vehicle import ArduPilot, Px4, SerialPort, TcpPort, UdpPort

from zoo.errors import InputError
from zoo.live.control import VelocityCommand
from zoo.live.mavlink import Autopilot
from zoo.live.mavlink.autopilot import PERIOD
from zoo.live.mavlink.link import Link
from zoo.live.mavlink.setpoints import body_velocity

FORWARD = VelocityCommand(2.0, 0.0)
BOTH = pytest.mark.parametrize("kind", [Px4, ArduPilot])


class Flight(ExitStack):
    """A vehicle and an `Autopilot`, whose session this is. PX4's sticks may override, unless a test says."""

    def __init__(self, kind, port=None, named=None, **options):
        super().__init__()
        self.now, self.has_started, self.velocity, self.others = 100.0, False, VelocityCommand(), []
        self.vehicle = kind(port, lambda: self.now, **options)
        if "COM_RC_OVERRIDE" in self.vehicle.parameters and "COM_RC_OVERRIDE" not in options:
            self.vehicle.parameters["COM_RC_OVERRIDE"] = 3
        self.callback(self.vehicle.port.close)
        self.autopilot = self.enter_context(closing(Autopilot(self.vehicle.address, named, lambda: self.now)))

    def command(self):
        return self.velocity

    def run(self, seconds, velocity=None):
        """Returns the status. `others` are the (system, component, type, autopilot) of more heartbeats."""
        self.velocity = velocity or self.velocity
        for _ in range(round(seconds / PERIOD)):
            self.now += PERIOD
            self.autopilot.step(self)
            for system, component, kind, autopilot in self.others:
                mavlink.MAVLink(self.vehicle, system, component).heartbeat_send(kind, autopilot, 129, 4, 4)
            self.vehicle.step()
        return self.autopilot.status()

    def until(self, condition):
        """For what depends on the kernel, which passes on a pseudo-terminal's bytes in its own time."""
        for _ in range(2000):
            if condition(status := self.run(PERIOD)):
                return status
            time.sleep(0.002)
        pytest.fail(f"timed out at {status}")

    def hand_over(self):
        self.has_started = True
        self.until(lambda status: not status.problems and self.vehicle.setpoints and self.vehicle.hand_over())
        return self.until(lambda status: status.obeys)

    def moved(self, seconds, velocity=None):
        """North, east and down."""
        start = self.vehicle.position.copy()
        self.run(seconds, velocity)
        return self.vehicle.position - start

    def commands_are_zero(self):
        self.vehicle.received.clear()
        self.run(0.5, VelocityCommand(2.0, 0.5))
        return not any(one.vx or one.vy or one.vz or one.yaw_rate for one in self.vehicle.setpoints)


@pytest.fixture
def fly():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Flight(*arguments, **options))


@pytest.fixture
def port(request, tmp_path):
    if request.param == "udpin":
        with socket.socket(type=socket.SOCK_DGRAM) as holder:
            holder.bind(("127.0.0.1", 0))
            return UdpPort(holder.getsockname()[1])
    if request.param == "serial":  # a device's name begins with /dev
        return SerialPort(Path("/dev", os.path.relpath(tmp_path / "ttyUSB0", "/dev")))
    return {"udpout": UdpPort, "tcp": TcpPort}[request.param]()


@BOTH
@pytest.mark.parametrize("port", ["udpin", "udpout", "tcp", "serial"], indirect=True)
def test_every_kind_of_address_steers_the_vehicle(fly, kind, port):
    flight = fly(kind, port)
    flight.hand_over()
    flight.velocity = VelocityCommand(2.0, 0.25)
    flight.until(lambda status: status.displacement and status.displacement > 2)
    assert flight.vehicle.latest() == pytest.approx((2.0, 0.25))


@pytest.mark.parametrize(
    ("kind", "firmware", "modes"),
    [(Px4, "PX4 1.15.4", ("Position", "Offboard")), (ArduPilot, "ArduCopter 4.5.7", ("Loiter", "Guided"))],
)
def test_the_status_leads_the_pilot_from_the_ground_to_following(fly, kind, firmware, modes):
    flight = fly(kind)
    flight.vehicle.armed = False
    assert "No heartbeat" in flight.autopilot.status().problems[0]
    status = flight.run(5)
    assert (status.system, status.firmware, status.mode, status.armed) == (7, firmware, modes[0], False)
    assert not status.problems and status.advice.startswith("Take off") and 0 <= status.link_age <= 1.01
    flight.vehicle.armed = True
    assert flight.run(2).advice == f"Pick a subject, then switch to {modes[1]}."
    assert not flight.vehicle.setpoints
    flight.has_started = True
    assert flight.run(1).advice.startswith(f"Switch to {modes[1]}") and flight.commands_are_zero()
    flight.velocity = VelocityCommand()
    flight.hand_over()
    travelled = flight.moved(5, FORWARD) + flight.moved(3, VelocityCommand())
    status = flight.autopilot.status()
    assert (status.mode, status.obeys, status.advice) == (modes[1], True, None)
    assert travelled[:2] == pytest.approx(10 * np.array([math.cos(2), math.sin(2)]), abs=0.5)
    assert (status.displacement, status.height, status.heading) == pytest.approx(
        (math.hypot(*travelled[:2]), 10, 2), abs=0.15
    )
    assert json.loads(json.dumps(asdict(status)))["position"] == pytest.approx(
        flight.vehicle.position[:2], abs=0.1
    )
    commands = {one.command for one in flight.vehicle.received if one.get_type() == "COMMAND_LONG"}
    assert commands <= {mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAV_CMD_REQUEST_MESSAGE}
    assert {(one.get_srcSystem(), one.get_srcComponent()) for one in flight.vehicle.setpoints} == {(7, 191)}


OTHERS = {
    "gimbal": (7, 154, mavlink.MAV_TYPE_GIMBAL, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA),
    "camera that calls itself a copter": (3, 100, mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_PX4),
    "ground station": (255, 1, mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_GENERIC),
    "plane": (2, 1, mavlink.MAV_TYPE_FIXED_WING, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA),
    "copter": (4, 1, mavlink.MAV_TYPE_HEXAROTOR, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA),
}


def targets(vehicle):
    return {
        (one.target_system, one.target_component) for one in vehicle.received if hasattr(one, "target_system")
    }


@pytest.mark.parametrize("other", OTHERS)
def test_the_first_heartbeat_does_not_get_the_commands(fly, other):
    flight = fly(Px4, named=7 if other == "copter" else None)
    flight.others, flight.vehicle.muted, flight.has_started = [OTHERS[other]], {"HEARTBEAT"}, True
    assert flight.run(5, FORWARD).problems and not targets(flight.vehicle)
    flight.vehicle.muted = set()
    assert flight.hand_over().mode == "Offboard" and targets(flight.vehicle) == {(7, 1)}


def test_among_several_vehicles_the_user_names_one(fly):
    flight = fly(ArduPilot)
    flight.others, flight.vehicle.muted, flight.has_started = [OTHERS["copter"]], {"HEARTBEAT"}, True
    flight.run(1.5, FORWARD)
    flight.vehicle.muted = set()
    assert "systems 4, 7. Name yours with --mavlink-system" in flight.run(5).problems[0]
    flight.others = []
    assert flight.run(10).problems and not targets(flight.vehicle)


def test_a_second_vehicle_that_appears_in_flight_causes_a_hover(fly):
    flight = fly(Px4)
    flight.hand_over()
    flight.others = [OTHERS["copter"]]
    assert "Several" in flight.run(0.2).problems[0] and flight.commands_are_zero()
    assert flight.run(3).mode == "Offboard" and targets(flight.vehicle) == {(7, 1)}


@pytest.mark.parametrize(
    ("other", "named", "words"),
    [
        (OTHERS["plane"], None, "No multicopter or helicopter was found, only system 2"),
        (OTHERS["copter"], 9, "No heartbeat from system 9, only from 4"),
        (
            (5, 1, mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_GENERIC),
            None,
            "neither PX4 nor ArduPilot",
        ),
    ],
)
def test_the_wrong_vehicle_is_named(fly, other, named, words):
    flight = fly(Px4, named=named)
    flight.others, flight.vehicle.muted = [other], {"HEARTBEAT"}
    assert words in flight.run(4).problems[0]


@BOTH
@pytest.mark.parametrize(
    ("muted", "words"),
    [
        ("HEARTBEAT", "heartbeat has stopped"),
        ("LOCAL_POSITION_NED", "no position"),
        ("ATTITUDE", "no position or heading"),
    ],
)
def test_commands_are_zero_while_telemetry_is_missing(fly, kind, muted, words):
    flight = fly(kind)
    flight.hand_over()
    flight.vehicle.muted = {muted}
    status = flight.run(3, FORWARD)
    assert words in status.problems[0] and not status.obeys
    assert (status.link_age > 2.9, status.mode is None) == (muted == "HEARTBEAT",) * 2
    assert flight.commands_are_zero() and flight.vehicle.setpoints
    flight.vehicle.muted = set()
    assert flight.run(1.5).obeys and not flight.commands_are_zero()


@pytest.mark.parametrize("port", ["tcp", "serial"], indirect=True)
def test_a_pulled_cable_is_a_problem_until_it_is_plugged_in_again(fly, port, capsys, caplog):
    flight = fly(ArduPilot, port)
    flight.hand_over()
    port.unplug()
    status = flight.until(lambda status: status.problems)
    assert f"The link to {port.address} is broken" in status.problems[0] and not status.obeys
    assert flight.run(5).link_age > 4.9 and caplog.text.count("is broken") == 1
    port.plug()
    flight.velocity = FORWARD
    flight.until(lambda status: status.obeys and flight.vehicle.latest() == (2, 0))
    assert not capsys.readouterr().out


@pytest.mark.parametrize(("kind", "timeout", "mode"), [(Px4, 1, "Position"), (ArduPilot, 3, "Guided")])
def test_without_an_uplink_the_vehicle_times_out_and_stops(fly, kind, timeout, mode):
    flight = fly(kind)
    flight.hand_over()
    flight.run(3, FORWARD)
    flight.vehicle.uplink = False
    assert np.linalg.norm(flight.moved(8)) == pytest.approx(2 * (timeout + 0.3), abs=0.3)
    assert flight.autopilot.status().mode == mode


@pytest.mark.parametrize(("version", "speed", "sink"), [((1, 15, 4), 0, 0.7), ((1, 12, 0), 3, 10)])
def test_the_px4_stand_in_drifts_and_dives_on_a_bare_velocity(version, speed, sink):
    now = 0
    vehicle = Px4(clock=lambda: now, version=version)
    with closing(vehicle.port), closing(Link(vehicle.address)) as link:
        for now in np.arange(0, 20, PERIOD):
            body_velocity(VelocityCommand(speed)).send(link, 7, now)
            vehicle.step()
            if vehicle.mode != "Offboard":
                vehicle.hand_over()
    assert vehicle.position[2] + 10 > sink and math.dist(vehicle.position[:2], (3, -4)) > 1


@BOTH
def test_a_minute_of_hovering_holds_position_and_height(fly, kind):
    flight = fly(kind)
    flight.hand_over()
    assert np.linalg.norm(flight.moved(60, VelocityCommand(0.01, 0.3))[:2]) < 0.15
    assert flight.vehicle.position[2] == pytest.approx(-10, abs=0.15)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.floats(-1, 3), st.floats(-1, 1), st.floats(0.1, 3)), max_size=4))
def test_px4_keeps_its_height_through_any_commands_and_stops_without_flying_back(commands):
    with Flight(Px4) as flight:
        flight.hand_over()
        for forward, yaw_rate, seconds in [*commands, (3, 0, 2)]:
            flight.run(seconds, VelocityCommand(forward, yaw_rate))
            assert flight.vehicle.position[2] == pytest.approx(-10, abs=0.15)
        ahead = np.array([math.cos(flight.vehicle.heading), math.sin(flight.vehicle.heading), 0])
        steps = [flight.moved(0.25, VelocityCommand()) @ ahead for _ in range(20)]
        assert sum(step for step in steps if step < 0) > -0.15
        assert np.linalg.norm(flight.moved(5)) < 0.05


def test_px4_holds_the_new_place_after_the_pilot_has_flown_elsewhere(fly):
    flight = fly(Px4)
    flight.hand_over()
    flight.run(2)
    flight.vehicle.move_sticks()
    flight.vehicle.pilot_velocity = np.array([4.0, 0, -2])
    status = flight.run(5)
    assert (status.mode, status.obeys, status.displacement) == ("Position", False, None)
    flight.vehicle.pilot_velocity = np.zeros(3)
    flight.run(2)
    assert flight.vehicle.hand_over() and np.linalg.norm(flight.moved(10)) < 0.3


def test_a_reset_of_the_estimator_does_not_move_px4(fly):
    flight = fly(Px4)
    flight.hand_over()
    flight.run(2)
    flight.vehicle.estimator_offset = np.array([8.0, -5, 3])
    assert np.linalg.norm(flight.moved(8)) < 0.1 and flight.autopilot.status().displacement < 0.2


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        (Px4, {"version": (1, 12, 0)}, "PX4 1.12.0 is too old to steer safely. Update it to 1.13"),
        (Px4, {"COM_RC_OVERRIDE": 1}, "COM_RC_OVERRIDE is 1, so the sticks cannot take over"),
        (Px4, {"version": (1, 18, 0), "MAN_OVERRIDE_SPD": -1.0}, "MAN_OVERRIDE_SPD is -1, so the sticks"),
        (Px4, {"COM_RC_IN_MODE": 4}, "COM_RC_IN_MODE is 4, so manual control is disabled"),
        (Px4, {"COM_OF_LOSS_T": 15.0}, "COM_OF_LOSS_T is 15, so the drone would fly on"),
        (Px4, {"COM_OBL_RC_ACT": 7}, "COM_OBL_RC_ACT is 7, so the drone would drift or fall"),
        (Px4, {"COM_OF_LOSS_T": math.nan}, "has not reported COM_OF_LOSS_T"),
        (ArduPilot, {"version": (4, 0, 7)}, "ArduCopter 4.0.7 is too old"),
        (ArduPilot, {"GUID_OPTIONS": 17}, "GUID_OPTIONS is 17, so Guided does not hold its position"),
        (ArduPilot, {"GUID_TIMEOUT": 5.0}, "GUID_TIMEOUT is 5, so the drone would fly on"),
    ],
)
def test_an_unsafe_vehicle_is_told_why_and_gets_no_setpoint(fly, caplog, kind, options, words):
    flight = fly(kind, **options)
    flight.has_started = True
    [problem] = flight.run(8, FORWARD).problems
    assert words in problem and caplog.text.count(problem) == 1
    assert not flight.vehicle.setpoints and flight.vehicle.hand_over() == (kind is ArduPilot)


def test_the_check_follows_the_vehicles_settings_and_state(fly):
    flight = fly(Px4, COM_RC_OVERRIDE=1)
    assert flight.run(5).problems[0].endswith("Set it to 3.")
    flight.vehicle.parameters["COM_RC_OVERRIDE"] = 3
    flight.hand_over()
    flight.vehicle.parameters["COM_RC_OVERRIDE"] = 0
    assert flight.run(7).problems and flight.commands_are_zero()
    assert np.linalg.norm(flight.moved(5)) < 0.05 and flight.vehicle.mode == "Offboard"
    flight.vehicle.state = mavlink.MAV_STATE_CRITICAL
    assert "failsafe" in flight.run(1.5).problems[0]


def test_px4_1_18_passes_with_its_defaults(fly):
    assert fly(Px4, version=(1, 18, 0)).hand_over().firmware == "PX4 1.18.0"


def test_a_link_that_only_receives_is_named(fly):
    flight = fly(ArduPilot)
    flight.vehicle.uplink = False
    assert "its version, GUID_OPTIONS, GUID_TIMEOUT. If this lasts" in flight.run(5).problems[-1]


def test_a_guided_take_off_is_never_cancelled(fly):
    flight = fly(ArduPilot)
    flight.hand_over()
    flight.vehicle.landed_state = mavlink.MAV_LANDED_STATE_ON_GROUND
    flight.run(1)
    flight.vehicle.take_off()
    status = flight.run(8)
    assert status.obeys and status.height > 10


@BOTH
def test_closing_commands_a_hover(fly, kind):
    flight = fly(kind)
    flight.hand_over()
    flight.run(1, VelocityCommand(2, 0.5))
    flight.autopilot.close()
    assert flight.vehicle.latest() == (0, 0)


@settings(max_examples=10)
@given(st.binary(max_size=300))
def test_noise_on_the_link_passes(noise):
    with Flight(ArduPilot, named=7) as flight:
        flight.hand_over()
        flight.vehicle.write(noise)
        flight.vehicle.mav.local_position_ned_send(0, *[math.nan] * 6)
        flight.vehicle.mav.attitude_send(0, *[math.nan] * 6)
        for _ in range(40):
            json.dumps(asdict(status := flight.run(PERIOD)), allow_nan=False)
        assert status.obeys


def test_bad_addresses_are_refused(tmp_path):
    with socket.socket() as bound:  # it does not listen
        bound.bind(("127.0.0.1", 0))
        for address, words in {
            "flight.elf": "tcp:HOST:PORT or DEVICE,BAUD",
            "tcp:127.0.0.1": "must be",
            "udpout:127.0.0.1:99999": "from 1 to 65535",
            f"tcp:127.0.0.1:{bound.getsockname()[1]}": "refused",
            f"/dev/..{tmp_path}/absent,57600": "No such file",
        }.items():
            with pytest.raises(InputError, match=f"--mavlink {address}: .*{words}"):
                Autopilot(address)
        with pytest.raises(InputError, match="--mavlink-system must be a whole number"):
            Autopilot(f"tcp:127.0.0.1:{bound.getsockname()[1]}", 256)
