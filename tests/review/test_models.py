"""Following and tracking into a project."""

import time
from contextlib import closing

import numpy as np
import pytest
from review_clips import COUNT, QUICK, blue, red

from zoo.errors import InputError
from zoo.geo.options import GeoOptions
from zoo.notices import Notices
from zoo.review import following
from zoo.review.following import follow
from zoo.review.jobs import Cancelled
from zoo.review.models import Models
from zoo.review.session import Session
from zoo.review.tracking import track_all
from zoo.review.tracks import LOST
from zoo.structures.boxes import iou
from zoo.structures.detections import Detections
from zoo.tracking.single.base import Result


@pytest.fixture(scope="module")
def models():
    return Models(QUICK)


class Scripted(Models):
    """Its follower loses the subject after three frames, and its tracker knows where the squares are."""

    def __init__(self):
        self.times = []

    def follower(self, detector):
        return self

    def start(self, image, box, time):
        self.times = []

    def update(self, image, time):
        self.times.append(time)
        return Result("tracking", np.ones(4), 1) if len(self.times) <= 3 else Result("lost", None, 0)

    def tracker(self):
        tracker = Models(["association=bytetrack"]).tracker("drone")
        update = tracker.update

        def given(frame, _):
            boxes = np.array([box(frame.index + 1) for box in (red, blue)])
            return update(frame, Detections(boxes, np.full(2, 0.9), np.zeros(2, int), ("square",)))

        tracker.update = given
        return tracker


def test_a_click_is_followed_both_ways_and_undone_in_one_step(project, models, monkeypatch):
    monkeypatch.setattr(following, "SAVE_INTERVAL", 0)
    box = models.box_at(project.clip.frame(20).image, np.add(red(20)[:2], 6))
    assert iou(box, red(20)) > 0.5
    track = project.edit({"op": "add", "frame": 20, "box": red(20)}).track
    assert follow(project, models, track, 20) == COUNT - 1
    rows = project.tracks()[track].rows
    assert rows.frames.tolist() == list(range(1, COUNT + 1)) and rows.frames[rows.by_person].tolist() == [20]
    assert iou(rows.boxes, [red(frame) for frame in rows.frames]).mean() > 0.6
    project.edit({"op": "undo"})
    assert track not in project.tracks()
    project.edit({"op": "redo"})
    first = project.tracks()[track].rows
    assert len(first) == COUNT
    follow(project, models, track, 35, (1,))
    project.edit({"op": "undo"})
    assert project.tracks()[track].rows is first


def test_following_stops_at_what_a_person_set_and_unchecks_the_track(project, models):
    project.edit({"op": "absent", "track": 1, "first": 1, "last": 4})
    project.edit({"op": "move", "track": 1, "frame": 25, "box": [1, 2, 3, 4]})
    project.edit({"op": "check", "tracks": [1], "checked": True})
    assert follow(project, models, 1, 10) == 5 + 14
    track = project.tracks()[1]
    assert track.rows.boxes[-1].tolist() == [1, 2, 3, 4] and not track.rows.has_box[:4].any()
    assert not track.info.checked
    with pytest.raises(InputError, match="no box in frame 2"):
        follow(project, models, 1, 2)


def test_time_runs_forward_for_the_follower_which_gives_up_when_lost(project):
    scripted = Scripted()
    assert follow(project, scripted, 3, 30, directions=(-1,), give_up=0.45) == 8
    assert scripted.times == pytest.approx(np.arange(1, 9) / 10)
    assert project.tracks()[3].rows.states[:6].tolist() == [LOST] * 5 + [0]


def test_cancelling_keeps_the_rows_so_far_and_another_edit_of_them_wins(project, models, monkeypatch):
    def cancel(done, total):
        if done == 5:
            raise Cancelled

    with pytest.raises(Cancelled):
        follow(project, models, 1, 14, (1,), progress=cancel)
    assert project.tracks()[1].rows.span == (1, 19)

    def delete(done, total):
        if done == 5:
            project.edit({"op": "delete", "tracks": [1]})

    monkeypatch.setattr(following, "SAVE_INTERVAL", 0)
    with pytest.raises(Cancelled):
        follow(project, models, 1, 14, (1,), progress=delete)
    assert 1 not in project.tracks()


def test_tracking_everything_replaces_only_unedited_tracks(project):
    project.edit({"op": "check", "tracks": [2], "checked": True})
    assert track_all(project, Scripted().tracker()) == 1
    assert list(project.tracks()) == [2, 4] and project.tracks()[4].info.label == "square"
    rows = project.tracks()[4].rows
    assert len(rows) >= COUNT - 2 and iou(rows.boxes, [red(frame) for frame in rows.frames]).min() > 0.7
    project.edit({"op": "undo"})
    assert list(project.tracks()) == [1, 2, 3]


@pytest.mark.parametrize(("speed", "new"), [(5, 1), (0, 2)], ids=["the same object", "one that it passes"])
def test_a_loose_box_around_an_edited_track_is_not_a_second_track(project, speed, new):
    track = project.edit({"op": "add", "frame": 1, "box": red(1)}).track
    rows = [[frame, "tracking", 1, 149 + speed * (frame - 20), 69, 12, 12] for frame in range(1, COUNT + 1)]
    project.edit({"op": "follow", "track": track, "rows": rows})
    assert track_all(project, Scripted().tracker()) == new
    assert all((np.diff(one.rows.frames) == 1).all() for one in project.tracks().values())


def test_overrides_go_to_their_command():
    models = Models(["tracker=kcf", "association=bytetrack", "detector.threshold=0.3"])
    assert models.overrides("follow") == ["tracker=kcf", "detector.threshold=0.3"]
    assert models.overrides("track") == ["association=bytetrack", "detector.threshold=0.3"]
    assert models.overrides("track", "thermal") == ["association=bytetrack", "detector.weights=thermal"]
    assert models.overrides("follow", "drone") == ["tracker=kcf", "detector=yolox", "detector.weights=drone"]
    with pytest.raises(InputError, match="trackr"):
        Models(["trackr=kcf"])


def test_tracking_says_which_detector_it_chose(project):
    with closing(Session(project, Models(), GeoOptions(), Notices())) as session:
        session.track(project.fields({}))
        while session.jobs.active("track"):
            time.sleep(0.05)
        (job,) = session.jobs.all
    assert job.message.endswith("The detector was thermal: the images are grey, and show the ground.")
