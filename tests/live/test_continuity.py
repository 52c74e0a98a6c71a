"""After a loss: when the drone resumes by itself, and when the pilot must confirm."""

import os

import numpy as np
import pytest

import zoo
from zoo.errors import InputError
from zoo.evaluation.sot_protocols import PAINTED, episodes
from zoo.live.client import Client
from zoo.live.control import VelocityCommand
from zoo.live.history import IncomingFrame
from zoo.live.idle_detector import IdleDetector
from zoo.live.run import LiveService
from zoo.live.session import LiveSession
from zoo.live.trial import ManualClock
from zoo.scenes.painting import ground
from zoo.structures.boxes import iou, to_corners
from zoo.structures.detections import Detections

SUBJECT, RED, BLUE = np.array([400.0, 150, 30, 80]), (220, 30, 30), (30, 30, 220)
METRE = 47
GROUND = ground(np.random.default_rng(0), 900, 360)


class Scene:
    """People as coloured boxes on textured ground. The follower reports whichever box a test names."""

    names = ("person",)

    def __init__(self, stub, controller):
        self._stub, self._boxes = stub, []
        self.session = LiveSession(stub, controller, IdleDetector(self), 0.75, ManualClock())
        self.show(SUBJECT)
        self.session.start(SUBJECT)
        assert self.show(SUBJECT, frames=8)

    def __call__(self, image):
        count = len(self._boxes)
        return Detections(np.reshape(self._boxes, (-1, 4)), np.full(count, 0.9), np.zeros(count, int))

    def show(self, tracked, frames=1, others=(), pan=0):
        """Whether any of these frames, 0.1 s apart, made the drone move."""
        people = [*others, *([] if tracked is None else [(tracked, RED)])]
        return self.show_people(tracked, people, frames=frames, pan=pan)

    def show_people(self, tracked, people, detected=None, frames=1, pan=0):
        """As `show`, where the follower's box need not be a person's, nor every person `detected`."""
        image, session, moved = GROUND[:, pan : pan + 640].copy(), self.session, False
        for box, colour in people:
            x, y, w, h = box.astype(int)
            image[y : y + h, x : x + w] = colour
        self._boxes = [box for box, _ in people] if detected is None else detected
        self._stub.state, self._stub.box = "lost" if tracked is None else "tracking", tracked
        for _ in range(frames):
            now = session.clock.now = session.clock.now + 0.1
            session.submit("", IncomingFrame(now, now, now, (640, 360), 0, image.view))
            while session.step():
                moved |= session.command() != VelocityCommand()
        return moved

    @property
    def candidate(self):
        return self.session.state()[0]["candidate"]


@pytest.fixture
def scene(stub, controller):
    return Scene(stub, controller())


def beside(metres, up=0.0):
    return SUBJECT + METRE * np.array([metres, -up, 0, 0])


@pytest.mark.parametrize("unseen", [0, 2, 8, 30])
@pytest.mark.parametrize("twin", [beside(4), beside(-4), beside(0, 1.4)], ids=["right", "left", "behind"])
def test_it_hovers_when_the_follower_passes_to_a_twin_4_m_away(scene, twin, unseen):
    scene.show(None, unseen, [(twin, RED)])
    assert not scene.show(twin, 30)
    assert scene.candidate["box"] == twin.tolist() and scene.session.state()[0]["state"] == "lost"


def test_it_resumes_after_a_brief_occlusion_beside_somebody_else(scene):
    assert not scene.show(None, 6)
    assert scene.show(beside(0.7), others=[(beside(-0.5), BLUE)]) and scene.candidate is None


@pytest.mark.parametrize("unseen", [0, 6], ids=["hop", "occlusion"])
def test_it_asks_where_a_look_alike_could_as_well_be_the_subject(scene, unseen):
    scene.show(None, unseen)
    assert not scene.show(beside(0.9), 5, others=[(beside(-0.2), RED)]) and scene.candidate


def union(a, b):
    corners = to_corners(np.array([a, b]))
    low, high = corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)
    return np.array([*low, *high - low])


FOLLOWERS = {
    "keeps": lambda twin, past: SUBJECT,
    "misses": lambda twin, past: None if abs(past) < 0.4 else SUBJECT,
    "covers both": lambda twin, past: union(SUBJECT, twin) if abs(past) < 0.4 else SUBJECT,
    "hops and returns": lambda twin, past: twin if 0.3 < past < 0.7 else SUBJECT,
    "slides, swaps": lambda twin, past: SUBJECT + np.clip(past / 0.5, 0, 1) * (twin - SUBJECT),
    "hops early, swaps": lambda twin, past: twin if past > -0.6 else SUBJECT,
    "hops late, swaps": lambda twin, past: twin if past > 0.6 else SUBJECT,
    "misses, swaps": lambda twin, past: None if abs(past) < 0.4 else twin if past > 0 else SUBJECT,
    "covers both, swaps": lambda twin, past: (
        union(SUBJECT, twin) if abs(past) < 0.4 else twin if past > 0 else SUBJECT
    ),
}
"""The box that a follower reports when the twin is `past` metres beyond the subject."""


@pytest.mark.parametrize("merges", [False, True], ids=["both detected", "the nearer detected"])
@pytest.mark.parametrize(("side", "up"), [(1, -0.4), (-1, 0.4)], ids=["in front", "behind"])
@pytest.mark.parametrize("follower", FOLLOWERS)
def test_it_never_flies_after_a_twin_who_crosses(scene, stub, follower, side, up, merges):
    for past in np.arange(-2.5, 3, 0.12):
        twin = beside(side * past, up)
        box, (far, near) = FOLLOWERS[follower](twin, past), sorted([SUBJECT, twin], key=lambda one: one[1])
        detected = [near] if merges and abs(past) < 0.6 else [far, near]
        moved = scene.show_people(box, [(far, RED), (near, RED)], detected)
        assert not moved or iou(box, SUBJECT) > 0.1
    assert moved == (scene.candidate is None)
    if follower not in ("covers both", "hops and returns"):  # there, it may as well ask
        assert moved == ("swaps" not in follower)
    # After a hop that early, the two are not detected together again in time to say which is the subject.
    if scene.candidate and not (merges and "early" in follower):
        assert scene.candidate["box"] == SUBJECT.tolist()
        scene.session.confirm(scene.candidate["id"])
        assert scene.show_people(box, [(SUBJECT, RED), (twin, RED)])
        assert stub.box.tolist() == SUBJECT.tolist() and scene.show(SUBJECT) and not scene.candidate


def test_the_candidate_outlasts_the_twin_on_which_the_follower_leaves(scene):
    for past in np.arange(-2.5, 3, 0.12):
        twin = beside(past, -0.4)
        scene.show_people(twin if past > 0 else SUBJECT, [(SUBJECT, RED), (twin, RED)])
    candidate = scene.candidate
    for box in (twin, None):
        assert not scene.show_people(box, [(SUBJECT, RED)], frames=5) and scene.candidate == candidate


def test_it_hovers_if_only_one_of_two_twins_comes_out_of_a_crossing(scene):
    for past in np.arange(-2.5, 3, 0.12):
        twin = beside(past, -0.1)
        box = SUBJECT if past < 0 else twin
        moved = scene.show(box, others=[(twin, RED)] if past < 0 else [])
        assert not moved or iou(box, SUBJECT) > 0.1
    assert scene.candidate


@pytest.mark.parametrize("colour", [RED, BLUE], ids=["the subject", "somebody else"])
def test_a_detection_with_the_subjects_colours_is_offered_while_the_follower_is_lost(scene, stub, colour):
    assert not scene.show(None, 20, [(beside(1), colour)]) and len(stub.started) == 1
    assert (scene.candidate is not None) == (colour == RED)
    if scene.candidate:
        scene.session.confirm(scene.candidate["id"])
        assert scene.show(None, others=[(beside(1), RED)]) and stub.started[-1][1] == beside(1).tolist()
        assert not scene.show(None, 20, [(beside(1), RED)])


def test_the_followers_own_find_replaces_a_detection_that_was_offered(scene):
    scene.show(None, 20, [(beside(1), RED)])
    assert not scene.show(beside(-2), 20, [(beside(1), RED)])
    assert scene.candidate["box"] == beside(-2).tolist()


@pytest.mark.parametrize(("colour", "stops"), [(RED, False), (BLUE, False), (RED, True)])
def test_only_a_lost_subject_that_is_picked_again_keeps_its_distance(scene, colour, stops):
    farther = np.array([150.0, 110, 20, 53])
    scene.show(None, 15, [(farther, colour)])
    if stops:
        scene.session.stop()
    scene.session.start(farther)
    scene.show_people(farther, [(farther, colour)], frames=15)
    assert (scene.session.command().forward > 0) == (colour == RED and not stops)


def test_a_moment_on_part_of_the_subject_is_only_a_miss(scene):
    assert not scene.show(SUBJECT * (1, 1, 1, 0.5), 3)
    assert scene.show(SUBJECT) and scene.candidate is None


def test_the_cameras_turn_during_an_occlusion_is_allowed_for(scene):
    for pan in range(30, 211, 30):
        scene.show(None, pan=pan)
    assert scene.show(SUBJECT - (210, 0, 0, 0), pan=210)


@pytest.mark.parametrize("cause", ["subject", "video"])
def test_after_a_long_absence_only_the_candidate_that_was_seen_can_be_confirmed(scene, cause):
    if cause == "subject":
        scene.show(None, 15)
    else:
        scene.session.clock.now += 2
    assert not scene.show(SUBJECT, 5)
    first = scene.candidate["id"]
    assert not scene.show(beside(4), 15)
    with pytest.raises(InputError, match="no longer tracked"):
        scene.session.confirm(first)
    scene.session.confirm(scene.candidate["id"])
    assert scene.show(beside(4)) and scene.session.state()[0]["state"] == "tracking"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["val/uavdt_S1606", "val/vot2019_bolt1", "train/uav123_group1_3"])
def test_real_footage_gives_zero_commands_while_the_subject_is_painted_out(data, name, monkeypatch):
    """With AEROZOO_YOLOX, the path of YOLOX-Nano's ONNX file, it runs with that detector."""
    (episode,), moving = episodes(data / "sot" / name, "painted"), []
    weights, labels = os.environ.get("AEROZOO_YOLOX"), episode.sequence.boxes
    overrides = [f"detector.weights={weights}" if weights else "detector=none", "silence=60"]
    overrides.append("controller.min_distance=0")
    # Frames keep their own times, and each is due when it arrives, however slow the machine.
    monkeypatch.setattr("zoo.video.stream.Timeline.due", lambda self, timestamp, arrival: arrival)
    with LiveService(overrides=overrides, port=0) as live, Client(live.url, timeout=120) as client:
        live.session.stale = 60
        for frame in zoo.frames(episode.sequence.footage):
            stamp = client.send(episode.image(frame.index, frame.image), frame.time + 1000)
            if frame.index == 0:
                client.start(episode.start)
            state = client.wait(
                lambda state, stamp=stamp: state["time"] == stamp and state["state"] != "idle"
            )
            moving.append(any(state["command"][axis] for axis in ("forward", "yaw_rate")))
            if state["candidate"] and iou(state["candidate"]["box"], labels[frame.index]) > 0.5:
                client.confirm(state["candidate"]["id"])
            if frame.index >= PAINTED.stop and (moving[-1] or frame.index > PAINTED.stop + 30):
                break
            if frame.index == PAINTED.stop + 20:  # whether the follower finds it by itself is chaotic
                client.start(labels[frame.index], stamp)
    # In group1_3 a neighbour already half hides the subject, and only a detector tells the two apart at once.
    grace = 10 if "group1_3" in name and not weights else 0
    assert np.mean(moving[: PAINTED.start]) > 0.5 and not any(moving[PAINTED][grace:])
    assert moving[-1]
