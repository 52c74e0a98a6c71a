"""Real parts on loopback: an RTSP server, and a camera that publishes to it."""

import os
import shutil
import socket
import subprocess
import threading
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from zoo.scenes.walk import walk

PROGRAMS = Path(__file__).parents[2] / ".programs" / "bin"


def _program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}{PROGRAMS}")
    return found or pytest.skip(f"needs {name}; run `make programs`")


def _until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


@pytest.fixture(scope="session")
def until():
    """Wait for a condition, as long as a busy machine may need, and return its value."""
    return _until


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@pytest.fixture(scope="session")
def clip():
    """The pictures of a walk, forth and back so that they loop, and the subject's boxes."""
    pictures, boxes = zip(*walk(length=12), strict=True)
    return pictures + pictures[::-1], np.array(boxes + boxes[::-1])


class Camera:
    """mediamtx, with a thread that publishes `pictures` to it for as long as it is up."""

    RATE, PASSWORD = 15, "hunter2"

    def __init__(self, folder, port, pictures):
        self.url = f"rtsp://pilot:{self.PASSWORD}@127.0.0.1:{port}/live"
        self._config, self._pictures = folder / "mediamtx.yml", pictures
        self._config.write_text(
            f"{{rtspAddress: '127.0.0.1:{port}', rtspTransports: [tcp], logLevel: error, rtmp: false,"
            " hls: false, webrtc: false, srt: false, paths: {live: {}}, authInternalUsers: [{user: pilot,"
            f" pass: {self.PASSWORD}, permissions: [{{action: publish}}, {{action: read}}]}}]}}"
        )

    def start(self):
        self._server = subprocess.Popen([_program("mediamtx"), self._config], cwd=self._config.parent)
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
                    stream.height, stream.width = self._pictures[0].shape[:2]
                    began, index = time.monotonic(), -1
                    while self._server.poll() is None:
                        # As a camera does, it skips the frames that a busy machine made it miss.
                        index = max(index + 1, int((time.monotonic() - began) * self.RATE))
                        time.sleep(max(0, began + index / self.RATE - time.monotonic()))
                        frame = av.VideoFrame.from_ndarray(self._pictures[index % len(self._pictures)])
                        frame.pts, frame.time_base = index, Fraction(1, self.RATE)
                        container.mux(stream.encode(frame))
                        published.set()
            except av.FFmpegError:
                time.sleep(0.05)


@pytest.fixture
def camera(tmp_path, free_port, clip):
    camera = Camera(tmp_path, free_port, clip[0])
    camera.start()
    yield camera
    camera.kill()
