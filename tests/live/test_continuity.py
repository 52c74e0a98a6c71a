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
from zoo.live.look_alikes import LookAlikes
from zoo.live.run import LiveService
from zoo.live.session import LiveSession
from zoo.live.trial import ManualClock
from zoo.scenes.painting import ground
from zoo.structures.boxes import iou
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame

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
        image, session, moved = GROUND[:, pan : pan + 640].copy(), self.session, False
        for box, colour in people:
            x, y, w, h = box.astype(int)
            image[y : y + h, x : x + w] = colour
        self._boxes = [box for box, _ in people]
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


@pytest.mark.parametrize("swaps", [False, True])
def test_it_asks_if_the_box_slides_over_to_a_twin_who_crosses_in_front(scene, swaps):
    for across in np.arange(-2.5, 2, 0.12):
        twin, share = beside(across, -0.5), np.clip(across / 0.5, 0, 1) * swaps
        other = SUBJECT if share > 0.5 else twin
        moved = scene.show(SUBJECT + share * (twin - SUBJECT), others=[(other, RED)])
    assert (moved, scene.candidate is None) == (not swaps, not swaps)


def test_a_box_that_covers_both_twins_on_its_way_does_not_hide_the_swap():
    image, box = np.full((360, 640, 3), 90, np.uint8), np.array([300.0, 100, 40, 120])
    found = []
    look_alikes = LookAlikes(lambda _: Detections(found[-1][None], np.ones(1), np.zeros(1, int)), image, box)
    swapped = []
    for index, (right, down) in enumerate([(76, 38), (21, 31), (-16, 0), (55, -28)]):
        found.append(box + np.array([right, down, 0, 0]))
        swapped.append(look_alikes.has_swapped(Frame(index, 0.5 * index, image), box))
    assert swapped == [False, False, False, True]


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
    overrides = [f"detector.weights={weights}" if weights else "detector=none", "stale=5", "silence=60"]
    # Frames keep their own times, and each is due when it arrives, however slow the machine.
    monkeypatch.setattr("zoo.video.stream.Timeline.due", lambda self, timestamp, arrival: arrival)
    with LiveService(overrides=overrides, port=0) as live, Client(live.url, timeout=120) as client:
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
            if frame.index >= PAINTED.stop and (moving[-1] or frame.index > PAINTED.stop + 60):
                break
    # In group1_3 a neighbour already half hides the subject, and only a detector tells the two apart at once.
    grace = 10 if "group1_3" in name and not weights else 0
    assert np.mean(moving[: PAINTED.start]) > 0.5 and not any(moving[PAINTED][grace:])
    # The follower never finds the sprinter again, who returns seen from another side.
    assert moving[-1] or "bolt1" in name
