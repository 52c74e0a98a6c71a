"""The core types, and their conversion to and from the real supervision and Ultralytics."""

from datetime import UTC, datetime

import numpy as np
import pytest

from zoo import CameraPose, Detections, Frame, InputError, Tracks

NAMES = ("bird", "drone", "kite")
CORNERS = [[10, 20, 50, 80], [5, 6, 8, 10]]
FOUND = Detections.from_xyxy(CORNERS, [0.5, 0.75], [2, 0], NAMES)
TRACKS = Tracks(
    np.array([7, 3]),
    FOUND.boxes,
    FOUND.scores,
    FOUND.classes,
    np.array([True, False]),
    np.array([4, -1]),
    NAMES,
)
IMAGE = np.full((90, 120, 3), (255, 0, 0), np.uint8)


def columns(one):
    return {name: np.asarray(value).tolist() for name, value in vars(one).items()}


def test_corners_become_boxes_and_back():
    assert FOUND.boxes.tolist() == [[10, 20, 40, 60], [5, 6, 3, 4]]
    assert FOUND.xyxy.tolist() == TRACKS.xyxy.tolist() == CORNERS
    plain = Detections.from_xyxy(CORNERS)
    assert plain.scores.tolist() == [1, 1] and plain.classes.tolist() == [0, 0]
    assert Detections.from_xyxy([], []).boxes.shape == (0, 4)


@pytest.mark.parametrize(
    "arguments",
    [(None,), ([1, 2, 3, 4],), ([[9, 9, 3, 3]],), (CORNERS, [1]), (CORNERS, None, [0.5, 1]), (CORNERS, "ab")],
)
def test_wrong_columns_are_refused(arguments):
    with pytest.raises(InputError):
        Detections.from_xyxy(*arguments)


def test_names_survive_every_operation():
    results = (
        FOUND[:1],
        FOUND.ranked(),
        FOUND.moved((2, 2)),
        Detections.joined([Detections(), FOUND]),
        TRACKS[1:],
    )
    assert {one.names for one in results} == {NAMES}
    assert TRACKS[1:].detection_indices.tolist() == [-1]


def test_the_optional_fields_may_be_left_out():
    assert Tracks(TRACKS.ids, TRACKS.boxes, TRACKS.scores, TRACKS.classes, TRACKS.seen)[:1].ids.tolist() == [
        7
    ]
    assert len(Detections(FOUND.boxes, FOUND.scores).ranked()) == 2
    assert Frame(0, 0, IMAGE).pose is None and Frame(0, 0, IMAGE).absolute_time is None
    frame = Frame(0, 0, IMAGE, absolute_time=datetime(2024, 5, 1, tzinfo=UTC), pose=CameraPose((0, 0, 50)))
    assert frame.pose.position[2] == 50 and frame.pose.yaw is None


def test_supervision_round_trips():
    sv = pytest.importorskip("supervision")
    theirs = FOUND.to_supervision()
    assert isinstance(theirs, sv.Detections) and theirs.xyxy.tolist() == CORNERS
    assert theirs["class_name"].tolist() == ["kite", "bird"]
    assert columns(Detections.from_supervision(theirs, NAMES)) == columns(FOUND)
    assert Detections.from_supervision(theirs).names == ("bird", "", "kite")
    assert columns(Tracks.from_supervision(TRACKS.to_supervision(), NAMES)) == columns(TRACKS)
    assert sv.BoxAnnotator().annotate(IMAGE.copy(), TRACKS.to_supervision()).std(axis=(0, 1)).any()
    for kind in (Detections, Tracks):
        assert not len(kind.from_supervision(sv.Detections.empty())) and not len(kind().to_supervision())


def test_supervisions_missing_columns_and_unconfirmed_tracks():
    sv = pytest.importorskip("supervision")
    bare = sv.Detections(np.array(CORNERS))
    assert Detections.from_supervision(bare).scores.tolist() == [1, 1]
    with pytest.raises(InputError, match="tracker_id"):
        Tracks.from_supervision(bare)
    bare.tracker_id = np.array([-1, 4])
    assert Tracks.from_supervision(bare).ids.tolist() == [4]


def test_ultralytics_round_trips(monkeypatch, tmp_path):
    import cv2
    import torch

    for name, value in {"OFFLINE": "true", "AUTOINSTALL": "false", "CONFIG_DIR": str(tmp_path)}.items():
        monkeypatch.setenv(f"YOLO_{name}", value)
    # Importing Ultralytics replaces `torch.save` and sets OpenCV's thread count.
    monkeypatch.setattr(torch, "save", torch.save)
    threads = cv2.getNumThreads()
    results = pytest.importorskip("ultralytics.engine.results")
    cv2.setNumThreads(threads)

    rows = torch.tensor([[10, 20, 50, 80, 0.5, 2], [5, 6, 8, 10, 0.75, 0]])
    theirs = results.Results(IMAGE, "", dict(enumerate(NAMES)), boxes=rows)
    assert columns(Detections.from_ultralytics(theirs)) == columns(FOUND)
    assert not len(Tracks.from_ultralytics(theirs))
    ours = FOUND.to_ultralytics(IMAGE)
    assert torch.equal(ours.boxes.data, rows) and ours.names == theirs.names
    assert ours.orig_img[0, 0].tolist() == [0, 0, 255]
    tracked = TRACKS.to_ultralytics(Frame(0, 0, IMAGE))
    assert [(row["name"], row["track_id"]) for row in tracked.summary()] == [("kite", 7), ("bird", 3)]
    back = Tracks.from_ultralytics(tracked)
    assert (back.ids.tolist(), back.xyxy.tolist(), back.names) == ([7, 3], CORNERS, NAMES)
    assert not len(Detections.from_ultralytics(Detections().to_ultralytics(IMAGE)))
    with pytest.raises(InputError, match=r"\[0\]"):
        Detections.from_ultralytics([theirs])


def test_classes_default_to_0_and_a_tracks_score_to_1():
    found, tracks = Detections(FOUND.boxes, FOUND.scores), Tracks(TRACKS.ids, TRACKS.boxes)
    assert Detections.joined([found, FOUND]).classes.tolist() == [0, 0, 2, 0]
    rows = tracks[tracks.seen].rows(1)
    assert rows.scores.tolist() == [1, 1] and rows.classes.tolist() == [0, 0]
