import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.detection.poses import Poses, UltralyticsPoses
from zoo.detection.ultralytics import import_yolo
from zoo.errors import InputError
from zoo.live.gesture import RaisedHandDetector
from zoo.live.history import IncomingFrame
from zoo.live.idle_detector import IdleDetector
from zoo.live.session import LiveSession
from zoo.live.trial import ManualClock

# Across and down, in body heights, in COCO's order.
STANDING = np.array(
    [(0, 0.07), (0.02, 0.05), (-0.02, 0.05), (0.04, 0.06), (-0.04, 0.06)]
    + [(side * x, y) for x, y in ((0.11, 0.18), (0.13, 0.35), (0.13, 0.5)) for side in (1, -1)]
    + [(side * 0.06, y) for y in (0.52, 0.74, 0.96) for side in (1, -1)]
)
UP = (0.17, -0.13)


def people(*each, height=150, rng=None):
    """Each is a column, and where their left wrist is, if it is not down."""
    boxes, keypoints = np.zeros((len(each), 4)), np.full((len(each), 17, 3), 0.9)
    for box, points, (column, wrist) in zip(boxes, keypoints, each, strict=True):
        body = STANDING.copy()
        if wrist:
            body[9], body[7] = wrist, (body[5] + wrist) / 2
        low, high = np.minimum(body.min(0) - 0.03, (0, 0)), (body[:, 0].max() + 0.03, 1)
        box[:] = *(low * height + (column, 100)), *((high - low) * height)
        points[:, :2] = (body + (rng.normal(0, 0.01, body.shape) if rng else 0)) * height + (column, 100)
    return Poses(boxes, keypoints)


def starts(scene, rate=10, seconds=4):
    hand = RaisedHandDetector()
    found = [(time, hand.update(time, scene(time))) for time in np.arange(0, seconds, 1 / rate)]
    return [(time, box) for time, box in found if box is not None]


@given(st.integers(0, 999), st.integers(40, 400), st.sampled_from([4, 10, 30]))
def test_a_held_hand_starts_that_person_without_their_arm(seed, height, rate):
    rng = np.random.default_rng(seed)

    def scene(time):
        both = [(100, None), (900 + 0.2 * height * time, UP if time >= 1 else None)]
        return people(*both[:: rng.choice([1, -1])], height=height, rng=rng)

    time, (x, y, w, h) = starts(scene, rate)[0]
    assert 2 - 1e-9 <= time <= 2.3
    assert x + w / 2 == pytest.approx(900 + 0.2 * height * time, abs=0.05 * height)
    assert (y, h) == pytest.approx((100, height), abs=0.05 * height)


@pytest.mark.parametrize(
    "scene",
    [
        lambda t: people((300, UP if 1 < t < 1.7 else None)),
        lambda t: people((300, (0.17 + 0.13 * np.sin(2 * np.pi * 1.5 * t), -0.11))),
        lambda t: people((300, UP), (600, UP)),
        lambda t: people((300, UP if t % 1.2 < 0.6 else None), (600, UP if t % 1.2 >= 0.6 else None)),
        lambda t: people((300, (0.45, 0.18))),
        lambda t: people((300, (0.05, 0.08))),
        lambda t: people((300, UP)) if t % 1 < 0.15 else people(),
    ],
    ids=["passing", "waving", "two at once", "in turns", "pointing", "on the phone", "glimpses"],
)
def test_other_poses_and_movements_start_nothing(scene):
    assert starts(scene) == []


def test_a_missed_frame_is_tolerated_and_a_low_confidence_wrist_is_ignored():
    assert starts(lambda t: people() if 0.45 < t < 0.55 else people((300, UP)))[0][0] == pytest.approx(1)
    low_confidence = people((300, UP))
    low_confidence.keypoints[0, 9, 2] = 0.2
    assert starts(lambda t: low_confidence) == []


def test_a_session_follows_a_gesture_only_when_asked(stub, controller):
    clock, image = ManualClock(), np.zeros((360, 640, 3), np.uint8)
    with pytest.raises(InputError, match="needs a pose model"):
        LiveSession(stub, controller(), IdleDetector(stub), 0.75, clock).await_gesture()
    idle_detector = IdleDetector(stub, lambda _: people((500, UP)))
    session = LiveSession(stub, controller(min_distance=0), idle_detector, 0.75, clock)
    states = []
    for number in range(50):
        clock.now += 0.1
        if number == 25:
            session.await_gesture()
        session.submit("", IncomingFrame(clock.now, clock.now, clock.now, (640, 360), 0, image.view))
        session.step()
        states.append(session.state()[0]["state"])
    assert (states[24], states[30], states[-1]) == ("idle", "watching", "tracking")
    assert len(stub.started) == 1 and session.command().yaw_rate > 0


@pytest.mark.slow
def test_ultralytics_pose_models_give_coco_keypoints(tmp_path, monkeypatch, clip):
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_AUTOINSTALL", "false")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    monkeypatch.setattr("torch.save", pytest.importorskip("torch").save)  # undoes its patch afterwards
    pytest.importorskip("ultralytics")
    for name in ("yolo11n-pose", "yolo11n"):
        import_yolo()(f"{name}.yaml").save(tmp_path / f"{name}.pt")
    found, none = (
        UltralyticsPoses(tmp_path / "yolo11n-pose.pt", 160, t, "cpu")(clip[0][0]) for t in (1e-9, 0.9)
    )
    assert found.keypoints.shape == (len(found.boxes), 17, 3) and len(found.boxes)
    assert none.keypoints.shape == (0, 17, 3)
    with pytest.raises(InputError, match="needs a pose model"):
        UltralyticsPoses(tmp_path / "yolo11n.pt", 160, 0.3, "cpu")
