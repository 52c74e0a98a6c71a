"""The server's own sources of frames. Each offers them to a session until `ended`."""

import threading

from zoo.live.session import Incoming, Session
from zoo.live.simulation import RATE, SOURCE, SimulatedDrone
from zoo.structures.frame import Frame
from zoo.video.files import Source
from zoo.video.stream import Stream


def from_stream(session: Session, stream: Stream, ended: threading.Event) -> None:
    """A camera or a stream. Stopping that ends this too."""
    session.switch(stream.name)
    dropped = 0
    for frame in stream:
        if ended.is_set():
            return
        before, dropped = dropped, stream.dropped
        session.offer(stream.name, _incoming(frame, frame.time, frame.due, session), dropped - before)


def from_footage(session: Session, footage: Source, ended: threading.Event) -> None:
    """A recording, at its own pace and over again. One that decodes too slowly plays slower."""
    session.switch(name := footage.path.name)
    origin, played, time = session.clock(), 0.0, 0.0
    while True:
        for frame in footage:
            time = played + frame.time
            origin = max(origin, session.clock() - time)
            if ended.wait(origin + time - session.clock()):
                return
            session.offer(name, _incoming(frame, time, origin + time, session))
        played = time + 1 / footage.rate


def from_simulation(drone: SimulatedDrone, ended: threading.Event) -> None:
    """The simulated drone, until a client sends frames in its place."""
    while drone.session.source == SOURCE and not ended.wait(1 / (6 * RATE)):
        drone.advance()


def _incoming(frame: Frame, time: float, due: float, session: Session) -> Incoming:
    height, width = frame.image.shape[:2]
    return Incoming(time, due, session.clock(), (width, height), frame.image.nbytes, frame.image.view)
