"""The loop on a simulated clock."""

import gc
import weakref

import numpy as np
import pytest

from zoo.errors import InputError
from zoo.live.control import VelocityCommand
from zoo.live.history import MAX_HOLD, MAX_RECENT_FRAMES, IncomingFrame
from zoo.live.idle_detector import IdleDetector
from zoo.live.mavlink import AutopilotStatus
from zoo.live.session import LiveSession
from zoo.live.trial import ManualClock
from zoo.structures.boxes import centres
from zoo.tracking.single.base import Result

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
        while session.step() and session.state()[0]["state"] == "starting":
            pass


@pytest.mark.parametrize("state", ["lost", "occluded"])
def test_zero_while_the_subject_is_not_seen(session, stub, state):
    stub.state = state
    feed(session)
    assert session.command() == VelocityCommand() and session.state()[0]["state"] == state
    stub.state = "tracking"
    feed(session)
    assert session.command().yaw_rate > 0


@pytest.mark.parametrize("step", [0.001, 0.1, 0.7])
def test_at_any_frame_rate_it_turns_toward_a_confirmed_candidate_at_once(session, stub, step):
    def show():
        session.clock.now += step
        submit(session, session.clock())
        session.step()

    session.resume_within = 0
    session.start(RIGHT)
    feed(session, 3)
    stub.state = "lost"
    show()
    stub.state, stub.box = "tracking", np.array([200.0, 100, 40, 90])
    show()
    session.confirm(session.candidate().id)
    show()
    assert session.command().yaw_rate < 0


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


def test_a_new_source_gets_none_of_the_old_ones_detections(session, stub):
    session.stop()
    feed(session)
    session.switch("")
    stub.PERSON = (10.0, 20.0, 30.0, 40.0)
    feed(session)
    state = session.state()[0]
    assert state["detections"][0]["box"] == list(stub.PERSON) and state["detected_at"] == state["time"]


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


class Nearsighted:
    """Finds a subject that moves 30 px a second only within 25 px of its last box, in `seconds` a frame."""

    def __init__(self, session, seconds):
        self._session, self._seconds, self.commands = session, seconds, []

    def start(self, frame, box):
        self._box = box
        return Result("tracking", box, 1.0)

    def update(self, frame):
        self.commands.append(self._session.command())
        self._session.clock.now += self._seconds
        submit(self._session, self._session.clock())
        if abs(30 * frame.time - self._box[0]) > 25:
            return Result("lost", None, 0.0)
        return self.start(frame, np.array([30 * frame.time, *self._box[1:]]))


@pytest.mark.parametrize("model_time", [0.01, 0.25])
def test_a_pick_on_a_held_frame_is_tracked_to_the_present_before_anything_moves(session, model_time):
    session.stop()
    held = session.state()[0]["time"]
    session.hold("pilot", held)
    feed(session, 150)
    session.follower = follower = Nearsighted(session, model_time)
    session.start((30 * held, 100, 40, 90), held)
    session.hold("pilot", None)
    while session.state()[0]["state"] == "starting":
        assert session.step() and len(follower.commands) < 200
    state = session.state()[0]
    assert state["state"] == "tracking" and state["box"][0] == pytest.approx(30 * session.clock(), abs=10)
    assert set(follower.commands) == {VelocityCommand()} and session.command().yaw_rate > 0


def test_a_hold_keeps_little_and_expires(session):
    session.stop()
    held, images = session.state()[0]["time"], []
    session.hold("pilot", held)
    for _ in range(300):
        session.clock.now += 0.05
        images.append(submit(session, session.clock()))
        session.step()
    assert sum(image() is not None for image in images) <= MAX_RECENT_FRAMES + 1
    session.clock.now += MAX_HOLD
    feed(session)
    with pytest.raises(InputError, match="no longer held"):
        session.start(RIGHT, held)


def test_detections_name_the_frame_to_which_they_belong(session):
    session.stop()
    lags = set()
    for _ in range(6):
        feed(session)
        state = session.state()[0]
        lags.add(round(state["time"] - state["detected_at"], 1))
    assert lags >= {0, 0.1} and max(lags) <= 0.2


def test_a_near_start_is_refused_and_so_is_one_that_the_tracker_shows_to_be_near(session, stub):
    with pytest.raises(InputError, match=r"too near: .* 3\.\d m away"):
        session.start((300, 50, 80, 250))
    assert session.command().yaw_rate > 0
    session.start((300, 50, 40, 130))
    feed(session)
    stub.box = np.array([295, 25, 50, 180.0])
    feed(session, 8)
    assert session.is_idle and "too near" in session.state()[0]["reason"]


def report(session, **fields):
    status = AutopilotStatus(**{"obeys": True} | fields)
    session.autopilot_status = lambda: status
    feed(session, 2)
    return session.state()[0]


def test_an_autopilots_problem_refuses_a_pick_and_a_lost_link_stops_it(session):
    state = report(session, obeys=False, problems=("No position.",), link_age=0.5)
    assert state["state"] == "tracking" and session.command() == VelocityCommand()
    with pytest.raises(InputError, match="No position"):
        session.start(RIGHT)
    assert "link" in report(session, obeys=False, problems=("No heartbeat.",), link_age=3)["reason"]
    assert report(session)["state"] == "idle" and session.command() == VelocityCommand()


def test_range_is_measured_from_where_the_autopilot_takes_over(session, stub):
    assert report(session, obeys=False, position=(0, 0))["state"] == "tracking"
    assert session.command() == VelocityCommand()
    report(session, obeys=False, position=(500, 0))
    report(session, position=(500, 0))
    feed(session, 6)
    stub.box = np.array([*centres(RIGHT) - (15, 45), 30, 65])
    report(session, position=(500, 50))
    assert session.command().forward > 0
    state = report(session, position=(500, 101))
    assert (state["range"], state["limit"], session.command().forward) == (101, "max_range", 0)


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
