"""The server's own frame sources. Each submits frames to a session until `ended` is set."""

import threading

from zoo.live.history import IncomingFrame
from zoo.live.session import LiveSession
from zoo.live.simulation import RATE, SOURCE, SimulatedDrone
from zoo.structures.frame import Frame
from zoo.video.files import Source
from zoo.video.stream import Stream


def from_stream(session: LiveSession, stream: Stream, ended: threading.Event) -> None:
    """Feed from a camera or a stream. It returns when the stream is stopped."""
    session.switch(stream.name)
    dropped = 0
    for frame in stream:
        if ended.is_set():
            return
        before, dropped = dropped, stream.dropped
        session.submit(stream.name, _incoming(frame, frame.time, frame.due, session), dropped - before)


def from_footage(session: LiveSession, footage: Source, ended: threading.Event) -> None:
    """Feed from a recording, looped in real time, or slower if decoding cannot keep up."""
    session.switch(name := footage.path.name)
    origin, played, time = session.clock(), 0.0, 0.0
    while True:
        for frame in footage:
            time = played + frame.time
            origin = max(origin, session.clock() - time)
            if ended.wait(origin + time - session.clock()):
                return
            session.submit(name, _incoming(frame, time, origin + time, session))
        played = time + 1 / footage.rate


def from_simulation(drone: SimulatedDrone, ended: threading.Event) -> None:
    """Feed from the simulated drone, until a client sends frames in its place."""
    while drone.session.source == SOURCE and not ended.wait(1 / (6 * RATE)):
        drone.advance()


def _incoming(frame: Frame, time: float, due: float, session: LiveSession) -> IncomingFrame:
    height, width = frame.image.shape[:2]
    return IncomingFrame(time, due, session.clock(), (width, height), frame.image.nbytes, frame.image.view)
