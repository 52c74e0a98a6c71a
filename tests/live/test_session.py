"""The loop on a simulated clock."""

import gc
import weakref

import numpy as np
import pytest

from zoo.errors import InputError
from zoo.live.control import VelocityCommand
from zoo.live.idle_detector import IdleDetector
from zoo.live.session import MAX_RECENT_FRAMES, IncomingFrame, LiveSession
from zoo.live.trial import ManualClock

RIGHT = (500, 100, 40, 90)


@pytest.fixture
def session(stub, controller):
    """It is turning right."""
    session = LiveSession(stub, controller(), IdleDetector(stub), 0.75, ManualClock())
    feed(session)
    session.start(RIGHT)
    feed(session, 5)
    assert session.command().yaw_rate > 0
    return session


def submit(session, due):
    image = np.zeros((360, 640, 3), np.uint8)
    session.submit("", IncomingFrame(due, due, session.clock(), (640, 360), image.nbytes, lambda: image))
    return weakref.ref(image)


def feed(session, frames=1, late=0.0):
    for _ in range(frames):
        session.clock.now += 0.1
        submit(session, session.clock() - late)
        session.step()


@pytest.mark.parametrize("state", ["lost", "occluded"])
def test_zero_while_the_subject_is_not_seen(session, stub, state):
    stub.state = state
    feed(session)
    assert session.command() == VelocityCommand() and session.state()[0]["state"] == state
    stub.state = "tracking"
    feed(session)
    assert session.command().yaw_rate > 0


def test_zero_when_frames_stop(session):
    session.clock.now += 0.74
    assert session.command().yaw_rate > 0 and not session.state()[0]["stale"]
    session.clock.now += 0.02
    assert session.command() == VelocityCommand() and session.state()[0]["stale"]


def test_zero_when_frames_come_late(session):
    session.clock.now += 0.8
    feed(session, 20, late=0.8)
    assert session.command() == VelocityCommand()


def test_zero_while_the_model_stalls(session, stub):
    during = []

    def stall():
        session.clock.now += 2
        during.append(session.command())

    stub.before_update = stall
    feed(session)
    assert [*during, session.command()] == [VelocityCommand()] * 2


def test_zero_on_stop_even_with_a_frame_in_the_model(session, stub):
    stub.before_update = session.stop
    feed(session)
    state = session.state()[0]
    assert session.command() == VelocityCommand() and (state["state"], state["box"]) == ("idle", None)
    feed(session, 3)
    assert session.command() == VelocityCommand()


def test_a_box_applies_to_the_frame_that_it_was_drawn_on(session, stub):
    drawn = session.state()[0]["time"]
    feed(session, 8)
    session.start((10, 10, 20, 20), drawn)
    assert session.state()[0]["state"] == "starting" and session.command() == VelocityCommand()
    feed(session)
    assert stub.started[-1][:2] == (drawn, [10, 10, 20, 20])
    feed(session, MAX_RECENT_FRAMES)
    for box, time, cause in ((RIGHT, drawn, "no longer held"), ((900, 0, 9, 9), None, "outside")):
        with pytest.raises(InputError, match=cause):
            session.start(box, time)
    assert session.command().yaw_rate < 0


def test_lag_and_memory_stay_flat_behind_a_slow_model(session, stub):
    images, lags = [], []

    def three_frames_pass():
        for _ in range(3):
            session.clock.now += 1 / 30
            images.append(submit(session, session.clock()))

    stub.before_update = three_frames_pass
    feed(session)
    for _ in range(1000):
        session.step()
        lags.append(session.clock() - session.view.incoming.due)
    gc.collect()
    assert lags == pytest.approx([0.1] * 1000)
    assert sum(image() is not None for image in images) <= MAX_RECENT_FRAMES
    assert session.state()[0]["dropped"] == 2 * 1001
    assert session.latency.summary["model"] == {"last": 100, "mean": 100, "sd": 0}
