"""Cameras and streams, in Python and under `follow` and `track`."""

import functools
import http.server
import itertools
import json
import signal
import subprocess
import threading
import time
import tracemalloc
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from time_limits import PATIENT_AEROZOO

import zoo
from zoo.errors import InputError
from zoo.structures.boxes import iou
from zoo.video.addresses import live_address
from zoo.video.encoding import VideoWriter
from zoo.video.newest import Newest
from zoo.video.stream import Timeline

BITS = 2 ** np.arange(16)


@given(st.lists(st.booleans()))
def test_every_item_is_taken_or_counted_as_dropped(takes):
    newest, taken = Newest(), 0
    for number, take in enumerate([*takes, True]):
        newest.put(number)
        if take:
            assert (newest.take(0), newest.take(0)) == (number, None)
            taken += 1
    assert taken + newest.dropped == len(takes) + 1


@given(st.text("ab1:/?#@&=[]", max_size=6), st.text("ab1:/?#@&=[]", max_size=6))
def test_no_place_for_a_password_shows_in_the_name(before, after):
    secret = f"{before}SECRET{after}"
    for url in (f"rtsp://me:{secret}@cam:554/a", f"http://cam/a?key={secret}", f"rtmp://cam/live/{secret}"):
        assert "SECRET" not in repr(live_address(url))
    assert live_address("RTSP://me:p@ss@cam:554/a").name == "rtsp://cam:554"


def test_a_camera_is_opened_as_its_system_needs(monkeypatch, tmp_path):
    devices = [SimpleNamespace(name=n, media_types=[kind]) for n, kind in (("m", "audio"), ("c", "video"))]
    monkeypatch.setattr("av.enumerate_input_devices", lambda format: devices)
    monkeypatch.chdir(tmp_path)
    opened = []
    for platform in ("linux", "darwin", "win32"):
        monkeypatch.setattr("zoo.video.addresses.sys", SimpleNamespace(platform=platform))
        opened.append((live_address("0").format, live_address("0").file))
    assert opened == [("v4l2", "/dev/video0"), ("avfoundation", "0:none"), ("dshow", "video=c")]
    (tmp_path / "0").mkdir()
    assert live_address("0") is None


@given(st.lists(st.floats(0, 2), min_size=1, max_size=30), st.floats(-1e6, 1e6))
def test_a_delayed_frame_keeps_its_due_time(delays, offset):
    timeline, stamps = Timeline(), np.arange(len(delays) + 1) / 30
    arrivals = np.maximum.accumulate(100 + stamps + [0, *delays])
    dues = [timeline.due(offset + stamp, arrival) for stamp, arrival in zip(stamps, arrivals, strict=True)]
    assert dues == pytest.approx(100 + stamps, abs=0.01)


class Mjpeg(http.server.SimpleHTTPRequestHandler):
    """At /live, an MJPEG camera whose images show their numbers in binary, as stripes."""

    def do_GET(self):
        if self.path != "/live":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=cut")
        self.end_headers()
        for number in range(2000):
            stripes = np.where(number & BITS, 255, 0).astype(np.uint8).repeat(20)
            data = cv2.imencode(".jpg", np.tile(stripes[:, None], (240, 1, 3)))[1].tobytes()
            head = f"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
            self.wfile.write(head.encode() + data + b"\r\n")
            time.sleep(1 / 30)

    def log_message(self, *_):
        pass


@pytest.fixture
def web(tmp_path, patient):
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Mjpeg, directory=tmp_path)
    ) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_slow_reader_gets_the_newest_frame_and_drops_are_counted(web, until):
    stream, numbers, counts = zoo.frames(f"{web}/live"), [], []
    tracemalloc.start()
    for frame in itertools.islice(stream, 20):
        numbers.append(BITS @ (frame.image[0, 10::20, 0] > 127))
        dropped = stream.dropped
        until(lambda: stream.dropped >= dropped + 2)  # noqa: B023 (a model that takes three frames' time)
        counts.append(stream.dropped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert min(np.diff(numbers)) >= 3
    assert counts[-1] >= numbers[-1] - numbers[0] - 19 >= counts[-2]
    assert peak < 8 * frame.image.nbytes


def test_a_recording_behind_a_url_is_refused_as_a_stream(web, tmp_path):
    with VideoWriter(tmp_path / "a.mp4", 30) as writer:
        for index in range(9):
            writer.write(np.zeros((32, 32, 3), np.uint8), index / 30)
    with pytest.raises(InputError, match="recording"):
        zoo.frames(f"{web}/a.mp4")


@pytest.mark.parametrize(
    "arguments",
    [["follow"], ["follow", "--box", "1,1,9,9"], ["track"], ["track", "--fill-gaps", "1"]],
    ids=" ".join,
)
def test_a_refusal_names_the_host_alone(aerozoo, tmp_path, free_port, arguments):
    outcome = aerozoo(*arguments, f"rtsp://pilot:hunter2@127.0.0.1:{free_port}/a", "--out", tmp_path / "out")
    assert outcome.refused(f"rtsp://127.0.0.1:{free_port}") and "hunter2" not in outcome.err
    assert not (tmp_path / "out").exists()


def test_a_missing_camera_is_refused(aerozoo, tmp_path):
    assert aerozoo("follow", "987", "--box", "1,1,9,9", "--out", tmp_path).refused("camera 987")


@pytest.mark.slow
def test_a_wrong_password_is_refused(camera):
    with pytest.raises(InputError, match="401") as refusal:
        zoo.frames(camera.url.replace(camera.PASSWORD, "swordfish"))
    assert "swordfish" not in str(refusal.value)


def launch(*arguments):
    command = [*PATIENT_AEROZOO, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def rows(path):
    return path.read_text().count("\n") if path.exists() else 0


@pytest.mark.slow
def test_following_outlives_the_streams_server_and_ends_whole_on_ctrl_c(camera, clip, tmp_path, until):
    out, boxes = tmp_path / "out", clip[1]
    arguments = ("--box", ",".join(map(str, boxes[6])), "tracker=csrdcf", "detector=none", "embedder=colours")
    with launch("follow", camera.url, "--out", out, *arguments) as process:
        try:
            until(lambda: rows(out / "boxes.partial.txt") > 15, 120)
            camera.kill()
            time.sleep(1)
            before = rows(out / "boxes.partial.txt")
            camera.start()
            until(lambda: rows(out / "boxes.partial.txt") > before + 30)
        finally:
            process.send_signal(signal.SIGINT)
        output = process.communicate()[0]
    assert process.returncode == 0 and "reconnected" in output and "frames dropped" in output
    assert sorted(path.name for path in out.iterdir()) == [
        "boxes.txt",
        "crops",
        "frames.jsonl",
        "run.json",
        "summary.csv",
        "tracks.csv",
        "video.mp4",
    ]
    assert not any(
        camera.PASSWORD.encode() in x for x in (output.encode(), *(p.read_bytes() for p in out.rglob("*.*")))
    )
    records = [json.loads(line) for line in (out / "frames.jsonl").read_text().splitlines()]
    times = [record["time"] for record in records]
    assert np.diff(times).max() > 1 and np.diff(times).min() >= 0
    assert [frame.time for frame in zoo.frames(out / "video.mp4")] == pytest.approx(times, abs=1e-3)
    assert records[-1]["state"] == "tracking" and iou(records[-1]["box"], boxes).max() > 0.3


@pytest.mark.slow
def test_tracking_a_stream_ends_whole_when_terminated(camera, tmp_path, until):
    out = tmp_path / "out"
    with launch("track", camera.url, "--out", out, "association=bytetrack") as process:
        try:
            until(lambda: (video := out / "video.partial.mp4").exists() and video.stat().st_size, 180)
        finally:
            process.terminate()
        output = process.communicate()[0]
    assert process.returncode == 0 and camera.PASSWORD not in output
    assert f"tracks.txt: {len(list(zoo.frames(out / 'video.mp4')))} frames" in output
