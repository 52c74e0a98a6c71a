"""A client of `aerozoo serve`, for the program that reads the drone's camera and sends its commands."""

import base64
import io
import json
import queue
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image as Pillow
from websockets import ConnectionClosed, InvalidStatus, Subprotocol, WebSocketException
from websockets.sync.client import connect

from zoo.errors import InputError, first_line
from zoo.live.control import VelocityCommand
from zoo.live.latency import LatencyStats
from zoo.live.protocol import VERSION, EncodedFrame
from zoo.structures.boxes import Image
from zoo.video.stream import Timeline
from zoo.web.access import SILENT_LOGGER, TOKEN_PREFIX, checked_token

State = dict[str, Any]
_MAX_IN_FLIGHT = 256


class Client:
    """Connects to the address that the server prints. Times are seconds on `time.monotonic`'s clock."""

    def __init__(
        self, url: str = "http://127.0.0.1:8765", token: str | None = None, timeout: float = 10
    ) -> None:
        offered = [VERSION, *([f"{TOKEN_PREFIX}{token}"] if checked_token(token) else [])]
        address = f"ws{url.removeprefix('http')}" if url.startswith("http") else url
        try:
            self._socket = connect(
                address,
                subprotocols=[Subprotocol(protocol) for protocol in offered],
                compression=None,
                proxy=None,
                logger=SILENT_LOGGER,
                open_timeout=timeout,
            ).__enter__()
        except InvalidStatus as error:
            raise InputError(f"{url}: {bytes(error.response.body or b'').decode(errors='replace')}") from None
        except (OSError, WebSocketException) as error:
            raise InputError(f"{url}: {first_line(error)}") from None
        self.state: State = {}
        """The server's latest `state` message."""
        self.latency, self.timeout = LatencyStats(), timeout
        self._command, self._changed = (VelocityCommand(), 0.0), threading.Condition()
        self._timeline, self._stopping = Timeline(), False
        self._error: str | None = None
        self._closed: str | None = None
        self._replies: queue.Queue[State] = queue.Queue()
        self._sent: dict[float, tuple[float, float]] = {}
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def command(self) -> VelocityCommand:
        """The current velocity command. It is zero once it has expired, or the server has disconnected."""
        command, expiry = self._command
        return command if monotonic() < expiry else VelocityCommand()

    def send(self, image: Image, time: float | None = None) -> float:
        """Send an RGB image that was taken at `time`, or now, as JPEG. Returns its time."""
        began = monotonic()
        return self._send(EncodedFrame.jpeg(image, began if time is None else time), began)

    def send_bytes(self, data: bytes, format: str, size: tuple[int, int], time: float | None = None) -> float:
        """As `send`, for `JPEG`, `I420`, `NV12` or `NV21` of this width and height."""
        began = monotonic()
        return self._send(EncodedFrame(format, began if time is None else time, size, bytes(data)), began)

    def start(self, box: ArrayLike, time: float | None = None) -> None:
        """Take control, and follow the subject at `box` in the frame of that `time`, or in the latest."""
        self._request({"type": "start", "box": np.asarray(box, float).tolist(), "time": time})

    def hold(self, time: float | None) -> None:
        """Have the server keep the frame of that `time` for a later `start`. None releases it."""
        self._request({"type": "hold", "time": time})

    def crops(self) -> tuple[int, Image, Image]:
        """The candidate's ID, and RGB images of the original subject and of the candidate."""
        reply = self._request({"type": "crops"})
        original, candidate = (
            np.array(Pillow.open(io.BytesIO(base64.b64decode(reply[name]))))
            for name in ("original", "candidate")
        )
        return reply["id"], original, candidate

    def confirm(self, id: int) -> None:
        """Resume following after a loss, with the candidate of this ID."""
        self._request({"type": "confirm", "id": id})

    def await_gesture(self) -> None:
        """Take control, and follow the next person who holds a hand up."""
        self._request({"type": "gesture"})

    def stop(self) -> None:
        """Hover, and give up control."""
        with self._changed:
            self._command, self._stopping = (VelocityCommand(), 0.0), True
        self._request({"type": "stop"})

    def wait(self, condition: Callable[[State], object] = bool) -> State:
        """The first state, from the latest on, that meets `condition`."""
        with self._changed:
            met = self._changed.wait_for(
                lambda: self._error or self._closed or (self.state and condition(self.state)), self.timeout
            )
            self._raise_pending()
            if not met:
                raise TimeoutError(f"no such state within {self.timeout} s")
            return self.state

    def close(self) -> None:
        """Disconnect. The drone stops if this client has control, or sends the frames."""
        with self._changed:
            self._command, self._stopping = (VelocityCommand(), 0.0), True
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _raise_pending(self) -> None:
        error, self._error = self._error, None
        if error:
            raise InputError(error)
        if self._closed:
            raise ConnectionError(self._closed)

    def _send(self, frame: EncodedFrame, began: float) -> float:
        with self._changed:
            self._raise_pending()
            self._sent[frame.time] = began, monotonic()
            if len(self._sent) > _MAX_IN_FLIGHT:
                del self._sent[next(iter(self._sent))]
        self._write(frame.pack())
        return frame.time

    def _write(self, message: str | bytes) -> None:
        try:
            self._socket.send(message)
        except ConnectionClosed as error:
            raise ConnectionError(str(error)) from None

    def _request(self, request: State) -> State:
        self._write(json.dumps(request))
        try:
            reply = self._replies.get(timeout=self.timeout)
        except queue.Empty:
            self.close()  # a late reply would be mistaken for the next request's
            raise TimeoutError(f"no reply within {self.timeout} s") from None
        if reply["type"] != "done":
            raise (InputError if reply["type"] == "error" else ConnectionError)(reply["message"])
        return reply

    def _read(self) -> None:
        reason = "the server sent what this client cannot read"
        try:
            while True:
                message = json.loads(self._socket.recv())
                with self._changed:
                    self._handle(message)
                    self._changed.notify_all()
        except ConnectionClosed as error:
            reason = str(error)
        finally:
            with self._changed:
                self._command, self._closed = (VelocityCommand(), 0.0), reason
                self._replies.put({"type": "closed", "message": reason})
                self._changed.notify_all()

    def _handle(self, message: State) -> None:
        if message["type"] == "state":
            now, command, self.state = monotonic(), message["command"], message
            # Transit delay counts against the command's validity.
            expiry = self._timeline.due(message["clock"], now) + command["valid_for"]
            if not self._stopping:
                self._command = VelocityCommand(command["forward"], command["yaw_rate"]), expiry
            if message["latency"] and (times := self._sent.pop(message["time"], None)):
                (began, sent), server = times, message["latency"]["server"]["last"] / 1000
                stages = {"acquisition": began - message["time"], "encoding": sent - began, "server": server}
                self.latency.add(
                    **stages, communication=now - sent - server, round_trip=now - message["time"]
                )
        elif message["type"] == "error" and message["about"] == "frame":
            self._error = message["message"]
        elif message["type"] in ("done", "error"):
            self._stopping &= message["about"] != "stop"
            self._replies.put(message)
