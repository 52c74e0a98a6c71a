"""`aerozoo track` and `aerozoo eval mot`, from files to files."""

import json
from collections import Counter

import numpy as np
import pytest

import zoo
from zoo.cli.demo_swarm import swarm_demo
from zoo.datasets.detection.layouts import read_set
from zoo.datasets.mot.labels import read_labels
from zoo.datasets.mot.motchallenge import format_rows, read_detections, read_tracks
from zoo.pipelines.track import FILES
from zoo.scenes.swarm import SwarmScene, simulate_detections
from zoo.structures.boxes import iou
from zoo.structures.detections import Detections
from zoo.video.encoding import VideoWriter

SCENE = SwarmScene(seed=3, drones=4, length=30, width=320, height=256)
WITHOUT_IMAGES = ["detections.txt", "run.json", "summary.csv", "tracks.csv", "tracks.txt"]
ROW = "1,-1,10,10,20,20,0.9,-1,-1,-1\n"


@pytest.fixture
def sequence(tmp_path):
    """A sequence folder without images."""
    folder = tmp_path / "set" / "flight [1] $x^$"
    for name, rows in (("gt", SCENE.labels), ("det", simulate_detections(SCENE.labels, misses=0.15))):
        (folder / name).mkdir(parents=True)
        (folder / name / f"{name}.txt").write_text(format_rows(rows))
    (folder / "seqinfo.ini").write_text("[Sequence]\nframeRate=30\nseqLength=30\nimWidth=320\nimHeight=256\n")
    return folder


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "swarm.mp4"
    with VideoWriter(path, SCENE.rate) as writer:
        for index in range(SCENE.length):
            writer.write(SCENE.image(index), index / SCENE.rate)
    return path


class Scripted:
    """A user's own detector: a drone and a bird, until it fails."""

    names = ("drone", "bird")

    def __init__(self, fails_at=None):
        self.calls, self.fails_at = 0, fails_at

    def __call__(self, image):
        self.calls += 1
        if self.calls == self.fails_at:
            raise zoo.InputError("the detector failed")
        return Detections(np.array([[20, 20, 20, 20], [90, 20, 20, 20.0]]), np.ones(2), np.arange(2))


@pytest.fixture
def scripted(monkeypatch):
    monkeypatch.setattr("zoo.detection.base.Scripted", Scripted, raising=False)
    return "detector=none", "detector._target_=zoo.detection.base.Scripted"


def test_results_are_written_then_scored(aerozoo, sequence, tmp_path):
    out = tmp_path / "results" / sequence.name
    assert aerozoo("track", sequence, "--detections", sequence / "det/det.txt", "--out", out).status == 0
    assert sorted(path.name for path in out.iterdir()) == WITHOUT_IMAGES
    assert read_tracks(out / "tracks.txt").frames[0] == 1
    assert len(read_detections(out / "detections.txt")) == len(read_detections(sequence / "det/det.txt"))
    forms = ((sequence.parent, out.parent), (sequence, out), (sequence / "gt/gt.txt", out / "tracks.txt"))
    first, *others = (json.loads(aerozoo("eval", "mot", *form, "--json").out) for form in forms)
    assert others == [first] * 2 and first["idf1"] > 0.8 and list(first["sequences"]) == [sequence.name]
    table = aerozoo("eval", "mot", sequence, out, "--per-class", "--out", tmp_path / "plots").out
    assert all(
        argument in table for argument in (sequence.name, "Total", "class 1", "Protocol plain", "Frag")
    )
    assert json.loads((tmp_path / "plots/scores.json").read_text())["classes"]["1"]["hota"] == first["hota"]
    assert all((tmp_path / "plots" / name).stat().st_size > 5000 for name in ("hota.png", "sequences.png"))


@pytest.mark.parametrize("gap", [0, 1])
def test_the_video_shows_the_tracks(aerozoo, sequence, video, tmp_path, gap):
    arguments = ("--detections", sequence / "det/det.txt", "--fill-gaps", gap, "association=bytetrack")
    assert aerozoo("track", video, "--out", tmp_path / "out", *arguments).status == 0
    rows, drawn = read_tracks(tmp_path / "out/tracks.txt"), list(zoo.frames(tmp_path / "out/video.mp4"))
    assert len(drawn) == SCENE.length
    unbroken = all((np.diff(rows.frames[rows.ids == identity]) == 1).all() for identity in set(rows.ids))
    assert unbroken == bool(gap)
    changed = np.abs(drawn[-1].image.astype(int) - SCENE.image(SCENE.length - 1)).max(axis=2) > 40
    assert all(changed[y, x : x + w].mean() > 0.5 for x, y, w, _ in rows.at(30).boxes.round().astype(int))


def test_classes_choose_tracks_and_keep_all_detections(aerozoo, video, scripted, tmp_path):
    outcome = aerozoo("track", video, "--no-video", "--out", tmp_path, *scripted, "classes=bird")
    assert "bird (class 1): 1" in outcome.out and not (tmp_path / "video.mp4").exists()
    assert set(read_tracks(tmp_path / "tracks.txt").classes) == {1}
    assert set(read_detections(tmp_path / "detections.txt").classes) == {0, 1}
    assert aerozoo("track", video, "--out", tmp_path, *scripted, "classes=cat").refused("cat", "drone, bird")
    assert aerozoo("track", video, "--out", tmp_path, *scripted).refused("--overwrite")


def test_an_interrupted_run_keeps_its_frames(aerozoo, video, scripted, tmp_path):
    assert aerozoo("track", video, "--out", tmp_path, *scripted, "+detector.fails_at=6").status == 2
    assert not (tmp_path / "tracks.txt").exists()
    assert read_tracks(tmp_path / "tracks.partial.txt").last_frame == 5
    assert len(list(zoo.frames(tmp_path / "video.partial.mp4"))) == 5


@pytest.mark.parametrize(
    ("row", "arguments"),
    [
        ("0,-1,1,1,5,5,0.9,-1,-1,-1", ("line 2", "count from 1")),
        ("2,-1,1,one,5,5,0.9,-1,-1,-1", ("line 2", "'one'")),
        ("2,-1,1,1", ("line 2", "found 4")),
        ("2.5,-1,1,1,5,5,0.9,-1,-1,-1", ("line 2", "whole")),
        ("31,-1,1,1,5,5,0.9,-1,-1,-1", ("frame 31", "30 frames")),
    ],
)
def test_a_bad_detection_row_is_named(aerozoo, sequence, tmp_path, row, arguments):
    (tmp_path / "bad.txt").write_text(f"{ROW}{row}\n{ROW}")
    outcome = aerozoo("track", sequence, "--detections", tmp_path / "bad.txt", "--out", tmp_path / "out")
    assert outcome.refused("bad.txt", *arguments) and not (tmp_path / "out/tracks.txt").exists()


def test_empty_unsorted_and_degenerate_detections(aerozoo, tmp_path, caplog):
    def track(text):
        caplog.clear()
        (tmp_path / "det.txt").write_text(text)
        outcome = aerozoo(
            "track", tmp_path, "--detections", tmp_path / "det.txt", "--out", tmp_path, "--overwrite"
        )
        assert outcome.status == 0
        return (tmp_path / "tracks.txt").read_text(), caplog.text

    rows = [f"{frame},-1,{10 + frame},10,20,20,0.9\n" for frame in (1, 2, 3, 9_000_000)]
    tidy, spoiled = track("".join(rows)), track("2,-1,nan,1,5,5,1\n2,-1,1,1,0,5,1\n" + "".join(rows[::-1]))
    assert tidy[0] == spoiled[0] and "9000000,2," in tidy[0] and "skipped 2" in spoiled[1]
    assert track("") == ("", "")


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ("10,10,20,20,0.9", ""),
        ("10,10,20,20,35", "3 scores are outside 0 to 1"),
        ("10,10,20,20,0.2", "none of the 3 detections became a track to report; the highest score is 0.2"),
        ("10,10,0.004,0.004,0.9", "skipped 3"),
    ],
)
def test_detections_on_another_scale_get_a_warning(aerozoo, tmp_path, caplog, row, warning):
    (tmp_path / "det.txt").write_text("".join(f"{frame},-1,{row}\n" for frame in (1, 2, 3)))
    outcome = aerozoo("track", tmp_path, "--detections", tmp_path / "det.txt", "--out", tmp_path)
    assert outcome.status == 0 and warning in caplog.text and len(caplog.records) == bool(warning)
    assert len(json.loads((tmp_path / "run.json").read_text())["warnings"]) == bool(warning)


@pytest.mark.parametrize(
    "arguments", [("detector.weights={}",), ("detector=none", "association=gnmot", "association.weights={}")]
)
def test_a_weights_path_needs_no_quoting(tmp_path, arguments):
    path = tmp_path / "my run (2), [é]"
    with pytest.raises(zoo.InputError) as refusal:
        zoo.tracker(*(argument.format(path) for argument in arguments))
    assert str(refusal.value).startswith(str(path))


@pytest.mark.parametrize("value", ["none", "false"])
def test_only_null_turns_the_camera_off(aerozoo, sequence, tmp_path, value):
    arguments = ("--detections", sequence / "det/det.txt", f"association.camera={value}")
    assert aerozoo("track", sequence, "--out", tmp_path, *arguments).refused("association.camera", "null")


def test_track_refuses_what_it_cannot_do(aerozoo, sequence, video, tmp_path):
    given = ("--detections", sequence / "det/det.txt")
    assert aerozoo("track", sequence, "--out", tmp_path).refused("--detections")
    assert aerozoo("track", video, "--out", tmp_path, "detector=none").refused("--detections")
    assert aerozoo("track", video, "--out", tmp_path, *given, "detector=detr").refused("no effect")
    assert aerozoo("track", video, "--out", tmp_path, *given, "association=sort").refused("bytetrack")


def test_eval_refuses_frame_0_repeated_ids_and_missing_results(aerozoo, sequence, tmp_path):
    for text, cause in (("1,1,1,1,5,5,1\n0,1,1,1,5,5,1", "count from 1"), ("1,1,1,1,5,5,1\n" * 2, "twice")):
        (tmp_path / "bad.txt").write_text(text)
        assert aerozoo("eval", "mot", sequence, tmp_path / "bad.txt").refused("bad.txt", "line 2", cause)
    assert aerozoo("eval", "mot", sequence, tmp_path).refused("no result", sequence.name)


def test_eval_says_when_a_header_lacks_the_id_column(aerozoo, sequence, tmp_path):
    (tmp_path / "boxes.csv").write_text("frame,x,y,w,h\n1,10,10,20,20\n1,50,50,20,20\n")
    assert aerozoo("eval", "mot", sequence, tmp_path / "boxes.csv").refused("line 3", "no ID column")


def test_benchmarks_are_recognised(data):
    mdmt, uavdt = (
        read_labels(data / "formats/MDMT/34-1.txt"),
        read_labels(data / "formats/UAVDT/M0101_gt.txt"),
    )
    assert mdmt.protocol == "mdmt" and len(mdmt.objects) and not len(mdmt.distractors)
    assert uavdt.protocol == "uavdt" and len(uavdt.regions)
    assert read_labels(data / "mot/mdmt/train/34-1").protocol == "plain"


def test_visdrone_regions_and_mdmt_xml(tmp_path):
    (tmp_path / "result.txt").write_text("1,1,10,10,20,20,1\n1,2,110,110,20,20,1\n")
    (tmp_path / "visdrone.txt").write_text("1,0,100,100,99,99,0,0,0,0\n1,1,10,10,20,20,1,4,0,1\n")
    box = '<box frame="0" xtl="10" ytl="10" xbr="30" ybr="30" outside="0" occluded="0"/>'
    (tmp_path / "mdmt.xml").write_text(f'<annotations><track id="0" label="car">{box}</track></annotations>')
    for name, false in (("visdrone.txt", 0), ("mdmt.xml", 1)):
        scores = zoo.evaluate_mot(tmp_path / name, tmp_path / "result.txt").scores()
        assert (scores["protocol"], scores["fp"], scores["fn"]) == (name.split(".")[0], false, 0)


@pytest.mark.slow
def test_the_demo_tracks_its_swarm(tmp_path):
    line, scores = swarm_demo(tmp_path), zoo.evaluate_mot(tmp_path / "gt.txt", tmp_path).scores()
    assert scores["idf1"] > 0.9 and f"HOTA {scores['hota']:.2f}" in line and (tmp_path / "video.mp4").exists()


@pytest.mark.slow
def test_the_defaults_follow_both_drones_of_a_real_clip(aerozoo, data, tmp_path):
    clip = data / "halmstad/test/V_DRONE_106.mp4"
    assert aerozoo("track", clip, "--out", tmp_path, "--no-video").status == 0
    truth, tracks = read_set(clip.with_suffix(".csv"))[0].objects, read_tracks(tmp_path / "tracks.txt")
    frames, hits = np.unique(truth.frames), Counter()
    for frame in frames:
        found = tracks.at(frame)
        for box in truth.at(frame).boxes:
            hits.update(found.ids[iou(box, found.boxes) > 0.3].tolist())
    assert [count > 0.9 * len(frames) for count in hits.values()] == [True, True]


def test_result_files_are_chosen_by_name(aerozoo, sequence, tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.pipelines.track.FILES", FILES[::-1])
    out = tmp_path / "out"
    assert aerozoo("track", sequence, "--detections", sequence / "det/det.txt", "--out", out).status == 0
    assert sorted(path.name for path in out.iterdir()) == WITHOUT_IMAGES
    assert read_tracks(out / "tracks.txt").ids.min() == 1


def test_a_detector_need_not_give_classes(aerozoo, video, scripted, tmp_path, monkeypatch):
    found = Detections(np.array([[20, 20, 20, 20.0]]), np.ones(1))
    monkeypatch.setattr(Scripted, "__call__", lambda *_: found)
    assert aerozoo("track", video, "--out", tmp_path, "--no-video", *scripted).status == 0
    assert read_detections(tmp_path / "detections.txt").classes.tolist() == [0] * SCENE.length
