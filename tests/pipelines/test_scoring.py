"""Running and scoring in one call gives what `follow` or `track`, and then `eval`, give."""

from pathlib import Path

import pytest
from tracking_sets import mot_set, sot_set

import zoo
from zoo.datasets.mot.labelled import labelled_sequences
from zoo.pipelines.scoring import follow_jobs, score_follower, score_tracker, track_jobs


def test_a_follower_scores_as_follow_and_eval_do(tmp_path, aerozoo):
    truth, follower = sot_set(tmp_path / "set"), zoo.follower("kcf", loop="none")
    aerozoo("follow", truth, "--out", tmp_path / "followed", "--no-video", "tracker=kcf", "loop=none")
    expected = zoo.evaluate_sot(truth, tmp_path / "followed").scores()
    scored = score_follower(follower, truth, tmp_path / "kept")
    assert scored.report.scores() == expected == zoo.evaluate_sot(truth, tmp_path / "kept").scores()
    assert expected["auc"] > 0.3 and scored.fps > 0
    with pytest.raises(zoo.InputError, match="--overwrite"):
        score_follower(follower, truth, tmp_path / "kept")
    assert len(score_follower(follower, truth / "walk0", protocol="late").report.sequences) == 3


def test_a_test_split_is_refused_before_it_runs(tmp_path):
    labels = sot_set(tmp_path, 1, 3) / "walk0/groundtruth.txt"
    labels.write_text(labels.read_text().splitlines()[0])
    with pytest.raises(zoo.InputError, match="only the first of 3"):
        follow_jobs(tmp_path)


def test_a_tracker_scores_as_track_and_eval_do(tmp_path, aerozoo):
    truth, tracker = mot_set(tmp_path / "set"), zoo.tracker("bytetrack", detector="none")
    for folder in truth.iterdir():
        given = ("--detections", folder / "det/det.txt", "association=bytetrack")
        aerozoo("track", folder, "--out", tmp_path / "tracked" / folder.name, *given)
    expected = zoo.evaluate_mot(truth, tmp_path / "tracked").scores()
    for detections in (Path("det/det.txt"), tmp_path / "tracked"):
        assert score_tracker(tracker, truth, jobs=track_jobs(truth, detections)).report.scores() == expected
    with pytest.raises(zoo.InputError, match=r"no video or images.*--detections"):
        track_jobs(truth)
    with pytest.raises(zoo.InputError, match="in the folder of swarm0"):
        track_jobs(truth, Path("det/other.txt"))


@pytest.mark.parametrize(
    ("labels", "footage", "source"),
    [
        ("a/gt/gt.txt", "a/img1/1.jpg", "a"),
        ("a.txt", "a.mp4", "a.mp4"),
        ("annotations/a.txt", "sequences/a/1.jpg", "sequences/a"),
        ("UAV-benchmark-MOTD_v1.0/GT/a_gt.txt", "UAV-benchmark-M/a/1.jpg", "UAV-benchmark-M/a"),
    ],
)
def test_footage_is_found_in_each_layout(tmp_path, labels, footage, source):
    for name in (labels, footage):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [one.source() for one in labelled_sequences(tmp_path)] == [tmp_path / source]
