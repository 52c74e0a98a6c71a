"""Real parts on loopback: an RTSP server with its camera, the live server, and a MAVLink vehicle."""

import socket
import subprocess
import threading
import time
from contextlib import ExitStack
from fractions import Fraction

import av
import numpy as np
import pytest
from stand_in_vehicle import ArduPilot

from zoo.config import build
from zoo.live import run
from zoo.scenes.walk import walk
from zoo.structures.detections import Detections
from zoo.tracking.loop.embedding import ColourEmbedder
from zoo.tracking.single.base import Result


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@pytest.fixture(scope="session")
def clip():
    """A walk right of the middle: its images, forward and backward to loop, and the subject's boxes."""
    images, boxes = zip(*walk(length=12), strict=True)
    images = [np.roll(image, 128, axis=1) for image in images]
    return images + images[::-1], np.add(boxes + boxes[::-1], (128, 0, 0, 0))


class Camera:
    """mediamtx, with a thread that publishes `images` to it for as long as it is up."""

    RATE, PASSWORD = 15, "hunter2"

    def __init__(self, mediamtx, folder, port, images):
        self.url = f"rtsp://pilot:{self.PASSWORD}@127.0.0.1:{port}/live"
        self._mediamtx, self._config, self._images = mediamtx, folder / "mediamtx.yml", images
        self._config.write_text(
            f"{{rtspAddress: '127.0.0.1:{port}', rtspTransports: [tcp], logLevel: error, rtmp: false,"
            " hls: false, webrtc: false, srt: false, paths: {live: {}}, authInternalUsers: [{user: pilot,"
            f" pass: {self.PASSWORD}, permissions: [{{action: publish}}, {{action: read}}]}}]}}"
        )

    def start(self):
        self._server = subprocess.Popen([self._mediamtx, self._config], cwd=self._config.parent)
        published = threading.Event()
        self._thread = threading.Thread(target=self._publish, args=[published], daemon=True)
        self._thread.start()
        assert published.wait(60)

    def kill(self):
        self._server.kill()
        self._server.wait()
        self._thread.join()

    def _publish(self, published):
        while self._server.poll() is None:
            try:
                with av.open(self.url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as container:
                    options = {"preset": "ultrafast", "tune": "zerolatency", "g": "8"}
                    stream = container.add_stream("libx264", self.RATE, options)
                    stream.height, stream.width = self._images[0].shape[:2]
                    began, index = time.monotonic(), -1
                    while self._server.poll() is None:
                        # As a camera does, it skips the frames that a busy machine made it miss.
                        index = max(index + 1, int((time.monotonic() - began) * self.RATE))
                        time.sleep(max(0, began + index / self.RATE - time.monotonic()))
                        frame = av.VideoFrame.from_ndarray(self._images[index % len(self._images)])
                        frame.pts, frame.time_base = index, Fraction(1, self.RATE)
                        container.mux(stream.encode(frame))
                        published.set()
            except av.FFmpegError:
                time.sleep(0.05)


@pytest.fixture
def camera(program, tmp_path, free_port, clip, patient):
    camera = Camera(program("mediamtx"), tmp_path, free_port, clip[0])
    camera.start()
    yield camera
    camera.kill()


class Stub:
    """A follower whose subject stands where it began, and a detector of one person, unless it is lost."""

    names, PERSON = ("<b>person</b>",), (400.0, 120.0, 60.0, 130.0)

    def __init__(self):
        self.state, self.before_update, self.started = "tracking", lambda: None, []

    def start(self, frame, box):
        self.started.append((frame.time, list(box), frame.image))
        self.box = np.array(box, float)
        return Result("tracking", self.box, 1.0)

    def update(self, frame):
        self.before_update()
        return Result(self.state, None if self.state == "lost" else self.box, 0.9)

    def __call__(self, image):
        if self.state == "lost":
            return Detections()
        return Detections(np.array([self.PERSON]), np.array([0.8]), np.array([0]))


@pytest.fixture
def stub():
    return Stub()


@pytest.fixture(scope="session")
def controller():
    """Makes the default controller, with other settings."""
    node = run.settings([]).controller
    return lambda **changes: build(node, **changes)


@pytest.fixture
def serving(monkeypatch, stub, patient):
    """Starts servers around the stub. Frames and clients last long, so that a busy machine stops nothing."""
    monkeypatch.setattr(run, "build_follower", lambda *_, **__: stub)
    monkeypatch.setattr(run, "build_helper", lambda *_: stub)
    ColourEmbedder()(np.zeros((9, 9, 3), np.uint8), np.ones((1, 4)))  # or the first start would compile it
    with ExitStack() as stack:

        def serve(source=None, *overrides, **options):
            live = stack.enter_context(run.LiveService(source, ["silence=60", *overrides], port=0, **options))
            live.session.stale = 60  # more than a user may set
            return live

        yield serve


@pytest.fixture
def vehicle():
    """A stand-in for ArduPilot, airborne and in Guided."""
    vehicle = ArduPilot()
    vehicle.intervals["HEARTBEAT"] = 0.1
    vehicle.hand_over()
    yield vehicle
    vehicle.port.close()
