"""The WebSocket on loopback, around a stub of a follower."""

import http.client
import json
import logging
import struct
import threading
import time
from contextlib import ExitStack
from functools import partial

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve

from zoo.errors import InputError
from zoo.live import protocol
from zoo.live.client import Client
from zoo.live.control import VelocityCommand
from zoo.live.protocol import EncodedFrame
from zoo.live.server import MAX_CLIENTS

RIGHT, TOKEN = (500, 100, 40, 90), "a-secret-of-16-or-more"
IMAGE = np.random.default_rng(0).integers(0, 255, (9, 16, 3), np.uint8).repeat(40, 0).repeat(40, 1)
JPEG = EncodedFrame.jpeg(IMAGE, 1.0)
connected = partial(Client, timeout=60)


def raw(live, subprotocols=("aerozoo.v1",), **options):
    """A bare socket. Its queue has no limit, or unread states would keep it from answering pings."""
    address = live.url.replace("http", "ws")
    return connect(address, subprotocols=subprotocols, proxy=None, open_timeout=60, max_queue=None, **options)


def reply(socket):
    while (message := json.loads(socket.recv(60)))["type"] == "state":
        pass
    return message


def shown(camera):
    stamp = camera.send(IMAGE)
    return camera.wait(lambda state: state["time"] == stamp)


def turning(camera, pilot=None):
    shown(camera)
    (pilot or camera).start(RIGHT)
    for _ in range(3):
        state = shown(camera)
    assert camera.command.yaw_rate > 0
    return state


@pytest.mark.parametrize("kind", ["JPEG", "I420", "NV12", "NV21"])
def test_each_format_decodes_to_the_image(serving, stub, kind):
    planes = av.VideoFrame.from_ndarray(IMAGE).reformat(format="yuv420p").to_ndarray().ravel()
    luma, chroma = planes[: 640 * 360], planes[640 * 360 :].reshape(2, -1)
    order = {"I420": chroma, "NV12": chroma.T, "NV21": chroma[::-1].T}
    data = JPEG.data if kind == "JPEG" else luma.tobytes() + order[kind].tobytes()
    with connected(serving().url) as client:
        client.send_bytes(data, kind, (640, 360), 12.5)
        client.start(RIGHT)
        state = client.wait(lambda state: state["state"] == "tracking")
    assert (state["time"], state["box"], state["source"]) == (12.5, list(RIGHT), "client")
    assert np.abs(stub.started[0][2].astype(int) - IMAGE).mean() < 3


def test_the_stages_add_up_to_the_round_trip(serving):
    with connected(serving().url) as client:
        stamp = client.send(IMAGE, time.monotonic() - 0.183)
        state = client.wait(lambda state: state["time"] == stamp)
        *stages, total = (stage["last"] for stage in client.latency.summary.values())
    assert list(state["latency"]) == ["late", "queue", "decode", "model", "server"]
    assert stages[0] >= 183 and sum(stages) == pytest.approx(total, abs=0.3)


@pytest.mark.parametrize("backlog", [False, True])
def test_an_unresponsive_client_is_dropped(serving, until, backlog):
    live = serving(None, "silence=3")
    with connected(live.url) as camera, raw(live) as pilot:
        shown(camera)
        pilot.send(json.dumps({"type": "start", "box": RIGHT}))
        assert reply(pilot)["type"] == "done"
        if backlog:  # as when an image is stuck on a dead link
            (peer,) = (peer for peer in live._server._peers if peer is live._server._controlling_peer)
            live._loop.call_soon_threadsafe(peer.socket.pause_writing)
        else:  # not even a pong leaves it now
            pilot.protocol.send_frame = lambda frame: None
        until(lambda: shown(camera)["state"] == "idle")
        assert camera.command == VelocityCommand() and camera.state["control"] == "free"


def test_the_client_flies_neither_late_commands_nor_any_that_cross_its_stop(monkeypatch):
    def state(clock, frames):
        command = {"forward": 1.0, "yaw_rate": 0.0, "valid_for": 50}
        return json.dumps(
            {"type": "state", "clock": clock, "frames": frames, "command": command, "latency": {}}
        )

    def script(socket):
        socket.send('{"type": "news"}')
        socket.send(state(0, 1))
        socket.recv()
        socket.send(state(0.001, 2))
        socket.send('{"type": "done", "about": "stop"}')
        socket.recv()
        socket.send(state(0.002, 3))
        socket.send('{"type": "done", "about": "gesture"}')
        socket.recv()

    with serve(script, "127.0.0.1", 0, subprotocols=["aerozoo.v1"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with connected(f"http://127.0.0.1:{server.socket.getsockname()[1]}") as client:
            assert client.wait() and client.command.forward == 1
            client.stop()
            assert client.state["frames"] == 2 and client.command == VelocityCommand()
            with monkeypatch.context() as patch:
                patch.setattr("zoo.live.client.monotonic", lambda: time.monotonic() + 100)
                client.await_gesture()
                assert client.state["frames"] == 3 and client.command == VelocityCommand()


def test_one_client_has_control_and_anybody_may_stop(serving):
    live = serving()
    with connected(live.url) as first, connected(live.url) as second:
        assert turning(first)["control"] == "yours"
        second.send(IMAGE)
        with pytest.raises(InputError, match="another source"):
            second.wait(lambda _: False)
        second.stop()
        assert shown(first)["state"] == "idle"
        with pytest.raises(InputError, match="another client has control"):
            second.start(RIGHT)
        first.stop()
        assert turning(first, second)["control"] == "taken"


def test_a_client_sees_and_confirms_a_candidate(serving, stub):
    with connected(serving(None, "resume_within=0").url) as client:
        turning(client)
        stub.state = "lost"
        shown(client)
        stub.state, stub.box = "tracking", np.array([200.0, 40, 40, 40])
        state = shown(client)
        assert (state["state"], state["box"], client.command) == ("lost", None, VelocityCommand())
        id, original, candidate = client.crops()
        assert state["candidate"] == {"id": id, "box": [200, 40, 40, 40]}
        for crop, colour in ((original, IMAGE[150, 530]), (candidate, IMAGE[60, 220])):
            assert crop[104, 112] == pytest.approx(colour, abs=12)
        with pytest.raises(InputError, match="no longer tracked"):
            client.confirm(id + 1)
        client.confirm(id)
        assert shown(client)["command"]["yaw_rate"] < 0


def test_only_the_simulated_scene_can_be_reset(serving):
    live = serving()
    with connected(live.url) as camera, raw(live) as other:
        assert not shown(camera)["simulated"]
        other.send('{"type": "reset"}')
        assert "only the simulated" in reply(other)["message"]


def test_bad_messages_get_errors_and_disturb_nobody(serving):
    live, header = serving(), protocol.HEADER.pack
    bad = {
        b"short": "header",
        header(b"GIF8", 1, 64, 64): "format",
        header(b"I420", float("nan"), 64, 64): "time",
        header(b"I420", 1, 64, 64) + bytes(100): "1.5 bytes",
        header(b"JPEG", 1, 60000, 60000) + JPEG.data: "sides",
        header(b"JPEG", 1, 64, 64) + JPEG.data: "size",
        header(b"JPEG", 1, 64, 64) + bytes(100): "JPEG",
        "{": "JSON",
        "[" * 4000: "JSON",
        "[]": "type",
        '{"type": {}}': "type",
        '{"type": "start", "box": [1, 2, 3, NaN]}': "four numbers",
        '{"type": "start", "box": [1, 2, 3, %s]}' % ("9" * 400): "four numbers",
        '{"type": "start", "box": [1, 2, 3, 4], "time": "now"}': "time",
        '{"type": "hold", "time": []}': "time",
        '{"type": "hold", "time": -5}': "no longer held",
        '{"type": "confirm"}': "id",
        '{"type": "confirm", "id": 1}': "has control",
        '{"type": "crops"}': "no candidate",
        " " * 5000: "at most",
    }
    with connected(live.url) as pilot, raw(live) as other, raw(live) as flooder:
        turning(pilot)
        for message, cause in bad.items():
            other.send(message)
            assert cause in reply(other)["message"]
        live.session.clock = partial(float, time.monotonic())  # so the flood falls within one second
        for socket, messages, code in (
            (other, [bytes(protocol.MAX_BYTES + 1)], 1009),
            (flooder, ['{"type": "picture"}'] * (protocol.MAX_RATE + 1), 1008),
        ):
            with pytest.raises(ConnectionClosed):
                for message in messages:
                    socket.send(message)
                while True:
                    socket.recv(60)
            assert socket.close_code in (code, 1006)  # a reset can overtake the closing frame
        live.session.clock = time.monotonic
        state = shown(pilot)
        assert state["state"] == "tracking" and state["command"]["yaw_rate"] > 0


def test_a_truncated_jpeg_and_a_decreasing_time_are_refused(serving):
    with raw(serving()) as camera:
        for stamp in (1.0, 3.0):
            camera.send(EncodedFrame.jpeg(IMAGE, stamp).pack()[:-2000])
            assert "whole JPEG" in reply(camera)["message"]
            assert json.loads(camera.recv(60))["source"] == ("client" if stamp > 1 else "simulated drone")
            camera.send(EncodedFrame.jpeg(IMAGE, 2.0).pack())
        assert "later" in reply(camera)["message"]


@given(st.sampled_from([b"JPEG", b"I420"]), st.floats(), st.integers(0, 700), st.binary(max_size=9))
def test_a_damaged_frame_decodes_or_is_refused(kind, stamp, place, damage):
    data = JPEG.data[:place] + damage + JPEG.data[place + 4 :]
    try:
        image = EncodedFrame.unpack(struct.pack("<4sdHH", kind, stamp, 640, 360) + data).decode()
    except InputError:
        return
    assert image.shape == IMAGE.shape


def test_clients_are_limited(serving):
    live = serving()
    with ExitStack() as stack:
        for _ in range(MAX_CLIENTS):
            stack.enter_context(connected(live.url)).wait()
        with pytest.raises(ConnectionError, match="clients already"):
            stack.enter_context(connected(live.url)).wait()


def test_other_origins_names_and_versions_are_refused(serving):
    live = serving()
    assert live.url.startswith("http://127.0.0.1:")
    for options, status in (
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"subprotocols": ["aerozoo.v2"]}, 400),
    ):
        with pytest.raises(InvalidStatus, match=str(status)), raw(live, **options):
            pass
    for path, headers, status in (
        ("/", {}, 200),
        ("/", {"Host": "other.example"}, 403),
        ("/../run.py", {}, 404),
        ("/login", {"Host": "other.example"}, 403),
    ):
        connection = http.client.HTTPConnection(live.url.removeprefix("http://"))
        connection.request("GET", path, headers=headers)
        assert connection.getresponse().status == status
        connection.close()


def test_the_token(serving, aerozoo, caplog, monkeypatch):
    monkeypatch.delenv("AEROZOO_TOKEN", raising=False)
    assert aerozoo("serve", "--host", "0.0.0.0").refused("AEROZOO_TOKEN")
    live = serving(token=TOKEN)
    caplog.set_level(logging.DEBUG)
    for token in (None, TOKEN.upper()):
        with pytest.raises(InputError, match="token is missing or wrong"):
            connected(live.url, token)
    with connected(live.url, TOKEN) as client:
        assert client.wait()["control"] == "free"
    assert TOKEN not in caplog.text


def test_refusals(serving, aerozoo, vehicle, tmp_path):
    (tmp_path / "1.jpg").write_bytes(JPEG.data)
    assert aerozoo("serve", tmp_path, "--mavlink", vehicle.address).refused("recording")
    assert aerozoo("serve", "--mavlink", "flight.elf").refused("udpin:HOST:PORT")
    assert aerozoo("serve", "--mavlink-system", "3").refused("needs --mavlink")
    assert aerozoo("serve", "resume_within=60").refused("resume_within")
    assert aerozoo("serve", "controller.delay=-1").refused("controller.delay")
    assert aerozoo("serve", "--port", serving().url.rpartition(":")[2]).refused("cannot listen")


def test_a_recording_loops(serving, tmp_path):
    (tmp_path / "1.jpg").write_bytes(JPEG.data)
    with connected(serving(str(tmp_path)).url) as client:
        assert client.wait(lambda state: state["frames"] > 3)["size"] == [640, 360]
