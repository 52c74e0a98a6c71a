"""The whole server, with its threads and a real clock, steering a stand-in vehicle."""

import signal
import subprocess
from contextlib import closing, suppress
from functools import partial

import cv2
import numpy as np
import pytest
from stand_in_vehicle import ArduPilot, TcpPort
from time_limits import PATIENT_AEROZOO

from zoo.errors import InputError
from zoo.live.client import Client
from zoo.live.control import VelocityCommand

IMAGE, RIGHT = np.zeros((360, 640, 3), np.uint8), (500, 130, 24, 54)


@pytest.fixture
def vehicle(monkeypatch):
    monkeypatch.setattr("zoo.live.mavlink.discovery.LISTEN_SECONDS", 0)
    vehicle = ArduPilot(TcpPort())
    vehicle.intervals["HEARTBEAT"] = 0.1
    vehicle.hand_over()
    with closing(vehicle.port):
        yield vehicle


def show(camera, image=IMAGE):
    stamp = camera.send(image)
    return camera.wait(lambda state: state["time"] == stamp)


def turn(vehicle, camera, pilot, until, image=IMAGE):
    def starts():
        assert vehicle.latest() is None
        show(camera, image)
        with suppress(InputError):
            pilot.start(RIGHT)
            return True

    until(starts)
    until(lambda: camera.send(image) and vehicle.turns() > 0)


@pytest.mark.parametrize("cause", ["lost", "stale", "stop", "pilot leaves", "camera leaves", "server ends"])
def test_the_autopilot_is_told_to_hover(serving, stub, vehicle, until, cause):
    live = serving(mavlink=vehicle.address)
    with Client(live.url, timeout=60) as camera, Client(live.url, timeout=60) as pilot:
        turn(vehicle, camera, pilot, until)
        if cause == "lost":
            stub.state = "lost"
            show(camera)
        elif cause == "stale":
            live.session.stale = 0.05
            show(camera)
        else:
            ends = {"pilot leaves": pilot.close, "camera leaves": camera.close, "server ends": live.__exit__}
            ends.get(cause, pilot.stop)()
            until(lambda: live.session.state()[0]["state"] == "idle")
        until(lambda: vehicle.latest() == (0, 0) and camera.command == pilot.command == VelocityCommand())
    # 0x5C7 is the velocity and yaw rate of ArduPilot's guided mode docs, and frame 8 is the body's.
    sent = {(m.target_system, m.coordinate_frame, m.type_mask, m.vy, m.vz) for m in vehicle.setpoints}
    assert sent == {(7, 8, 0x5C7, 0, 0)}


def test_a_model_that_fails_ends_the_server_in_a_hover(serving, stub, vehicle, until):
    live = serving(mavlink=vehicle.address)
    with Client(live.url, timeout=60) as client:
        turn(vehicle, client, client, until)
        stub.before_update = lambda: 1 / 0
        client.send(IMAGE)
        with pytest.raises(ZeroDivisionError):
            live.wait(60)
        until(lambda: vehicle.latest() == (0, 0))


@pytest.mark.slow
def test_a_server_that_loses_its_terminal_sends_a_hover(clip, vehicle, until):
    command = [*PATIENT_AEROZOO, "serve", "--port", "0", "stale=5"]
    arguments = ["--mavlink", vehicle.address, "tracker=kcf", "loop=none", "detector=none", "silence=60"]
    hangs_up = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(
        [*command, *arguments], stdout=subprocess.PIPE, text=True, preexec_fn=hangs_up
    ) as server:
        try:
            with Client(server.stdout.readline().split()[1].rstrip(";"), timeout=60) as client:
                turn(vehicle, client, client, until, clip[0][0])
                server.send_signal(signal.SIGHUP)
                assert server.wait(60) == 128 + signal.SIGHUP
        finally:
            server.kill()
    assert vehicle.latest() == (0, 0)


def test_refusals(aerozoo, vehicle, tmp_path):
    cv2.imwrite(str(tmp_path / "1.jpg"), IMAGE)
    assert aerozoo("serve", tmp_path, "--mavlink", vehicle.address).refused("recording")
    assert aerozoo("serve", "--mavlink", "flight.elf").refused("udpin:HOST:PORT")
