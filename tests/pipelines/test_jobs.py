"""The tables, counts, crops, ranges and batches of `track`, `follow` and `detect`, on a rendered road."""

import csv
import gc
import json
import shutil
import tracemalloc

import numpy as np
import PIL.Image
import pytest
from traffic import DETECTOR, NAMES, ColourDetector, ground, pose, view, write_clip

import zoo
from zoo.analytics.counting import count_rows, find_crossings
from zoo.analytics.regions import parse_regions
from zoo.analytics.summary import summarise
from zoo.cache import sha256
from zoo.datasets.mot.motchallenge import read_tracks
from zoo.datasets.mot.sequences import open_sequence
from zoo.datasets.sot.box_files import read_boxes
from zoo.io.result_folder import Output
from zoo.io.run_record import RunRecord, write_records
from zoo.io.track_sheets import read_registration, read_track_table
from zoo.pipelines.counts import Counts
from zoo.pipelines.crops import Crops
from zoo.pipelines.recording import Recorder, recorded_files, recording
from zoo.pipelines.track import write_results
from zoo.structures.boxes import centres
from zoo.tracking.single.base import Result

TRACKER = (*DETECTOR, "association=bytetrack")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("road") / "road.mp4")


@pytest.fixture(autouse=True)
def detector(monkeypatch):
    monkeypatch.setattr(ColourDetector, "calls", 0)
    monkeypatch.setattr(ColourDetector, "interrupt_at", None)
    return ColourDetector


class BlueFollower:
    """Its box jitters by up to 3 px."""

    def start(self, frame, box):
        self.first, self.random = box, np.random.default_rng(0)
        return self.update(frame)

    def update(self, frame):
        found = ColourDetector()(frame.image)
        return Result("tracking", found.boxes[-1] + (*self.random.uniform(-3, 3, 2), 0, 0), 0.8)


@pytest.fixture
def follower(monkeypatch):
    follower = BlueFollower()
    monkeypatch.setattr("zoo.api.follower.build_follower", lambda config: follower)
    return follower


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def counts(folder):
    return {
        (r["name"], r["class"], r["direction"]): int(r["count"])
        for r in rows(folder / "counts.csv")
        if int(r["count"])
    }


def test_the_tables_agree_and_each_track_has_a_crop(aerozoo, clip, tmp_path):
    assert aerozoo("track", clip, "--out", tmp_path, *TRACKER).status == 0
    assert (tmp_path / "tracks.csv").read_text().startswith("frame,time,id,class,score,x,y,w,h\n")
    table, plain = read_track_table(tmp_path / "tracks.csv", NAMES), read_tracks(tmp_path / "tracks.txt")
    assert table.names == NAMES and table.times == pytest.approx((plain.frames - 1) / 10)
    assert np.array_equal(table.rows.boxes, plain.boxes) and np.array_equal(table.rows.classes, plain.classes)
    summary = rows(tmp_path / "summary.csv")
    assert sorted(row["class"] for row in summary) == ["'007", "'=car", "'=car"]
    for row in summary:
        crop = np.asarray(PIL.Image.open(tmp_path / f"crops/{row['id']}.jpg"))
        assert crop[crop.shape[0] // 2, crop.shape[1] // 2].argmax() == (2 if row["class"] == "'007" else 0)
    assert aerozoo("track", clip, "--out", tmp_path, *TRACKER, "--no-crops", "--overwrite").status == 0
    assert not (tmp_path / "crops").exists()


def test_regions_stay_on_the_ground_and_saved_tracks_can_be_counted_again(aerozoo, clip, tmp_path):
    line, zone = "gate=160,240,160,0", "100,30,140,30,140,140,100,140"
    arguments = ("track", clip, "--out", tmp_path, *TRACKER, "--line", line, "--zone", zone)
    assert "gate: 1 left_to_right, 1 right_to_left" in aerozoo(*arguments).out
    assert counts(tmp_path) == {
        ("gate", "'=car", "left_to_right"): 1,
        ("gate", "'007", "right_to_left"): 1,
        ("zone1", "'=car", "in"): 1,
        ("zone1", "'=car", "out"): 1,
    }
    times = [float(row["time"]) for row in rows(tmp_path / "crossings.csv")]
    assert times == pytest.approx([0.85, 1.65, 2.05, 3.05], abs=0.2)
    tracks, regions = read_track_table(tmp_path / "tracks.csv"), parse_regions([line], [zone])
    crossings = find_crossings(tracks, regions, read_registration(tmp_path / "registration.csv"))
    again = count_rows(crossings, regions, summarise(tracks).classes())
    assert [row[3] for row in again] == [int(row["count"]) for row in rows(tmp_path / "counts.csv")]
    aerozoo(*arguments, "--fixed-camera", "--overwrite", "--no-video")
    assert counts(tmp_path)["gate", "'=car", "right_to_left"] == 1  # the standing car


def test_class_names_survive_replays(aerozoo, clip, tmp_path):
    aerozoo("track", clip, "--out", tmp_path / "0", *TRACKER, "--no-video")
    for n in (0, 1):
        given = ("--detections", tmp_path / f"{n}/detections.txt", "association=bytetrack", "--no-video")
        assert aerozoo("track", clip, "--out", tmp_path / str(n + 1), *given, "classes='007'").status == 0
    assert read_track_table(tmp_path / "2/tracks.csv").names == ("007",)
    shutil.copy(tmp_path / "0/tracks.csv", tmp_path / "alone.csv")
    aerozoo("track", clip, "--out", tmp_path / "4", "--detections", tmp_path / "alone.csv", *given[2:])
    assert set(read_track_table(tmp_path / "4/tracks.csv").names) == set(NAMES)
    scores = zoo.evaluate_mot(tmp_path / "0/tracks.txt", tmp_path / "0/tracks.csv").scores()
    assert scores["hota"] == 1
    assert aerozoo("track", clip, "--out", tmp_path / "3", *given, "classes=bus").refused("bus", "=car, 007")


@pytest.mark.parametrize("span", [(11, 20, 3), ("1s", "0:02", "0.3s")])
@pytest.mark.parametrize("gap", [0, 1])
def test_a_range_keeps_the_sources_numbers_and_times(aerozoo, clip, tmp_path, span, gap):
    options = ("--start", span[0], "--end", span[1], "--stride", span[2], "--fill-gaps", gap)
    assert "4 frames" in aerozoo("track", clip, "--out", tmp_path / "a", *TRACKER, *options).out
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=10\nseqLength=40\n")
    given = ("--detections", tmp_path / "a/detections.txt", "association=bytetrack")
    assert "4 frames" in aerozoo("track", tmp_path, "--out", tmp_path / "b", *given, *options).out
    for out in "ab":
        found = {(int(row["frame"]), float(row["time"])) for row in rows(tmp_path / out / "tracks.csv")}
        assert found == {(11, 1.0), (14, 1.3), (17, 1.6), (20, 1.9)}
    assert [frame.time for frame in zoo.frames(tmp_path / "a/video.mp4")] == pytest.approx([0, 0.3, 0.6, 0.9])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--start", "9s"), "no frames"),
        (("--start", 9, "--end", 8), "does not come after"),
        (("--stride", "0"), "at least 1"),
        (("--end", "1.5"), "12.5s"),
        (("--line", "400,0,400,99"), "outside the 320×240"),
        (("--fixed-camera",), "no effect"),
    ],
)
def test_bad_options_write_nothing(aerozoo, clip, tmp_path, options, cause):
    assert aerozoo("track", clip, "--out", tmp_path / "out", *TRACKER, *options).refused(cause)
    assert not (tmp_path / "out").exists()


def test_a_recorder_sees_the_camera_and_adds_columns(clip, tmp_path):
    class Positions(Recorder):
        needs_camera = needs_table = True

        def observe(self, step):
            shifts.append(step.camera.to_first[0, 2])

        def finish(self, tracks, run):
            known = np.where(tracks.rows.frames > 1, 2.0, np.nan)
            return tracks.with_columns(latitude=known, longitude=known, error=known, speed=known)

    shifts = []
    write_results(zoo.tracker(*TRACKER), open_sequence(clip), None, tmp_path, False, recorders=[Positions()])
    assert shifts == pytest.approx(2 * np.arange(40), abs=1.5)
    table = rows(tmp_path / "tracks.csv")
    assert (table[0]["speed"], table[-1]["latitude"]) == ("", "2.0000000")
    assert {row["distance"] for row in rows(tmp_path / "summary.csv")} == {"7.60"}


def test_a_folder_goes_on_after_a_bad_file_and_after_a_stop(aerozoo, detector, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = write_clip(tmp_path / "=card/a.mp4", length=5)
    (tmp_path / "=card/b.mp4").write_text("junk")
    (tmp_path / "=card/day 2").mkdir()
    shutil.copy(first, tmp_path / "=card/day 2/a.mp4")
    (tmp_path / "=card/PANORAMA").mkdir()
    for name in ("1.png", "2.png"):
        PIL.Image.new("RGB", (32, 32)).save(tmp_path / "=card/PANORAMA" / name)
    out = tmp_path / "=card/results"
    command = ("track", "=card", "--out", out, *TRACKER)
    detector.interrupt_at = 8
    assert aerozoo(*command).status == 130
    assert len(rows(out / "day 2/a/summary.partial.csv")) == 3
    outcome = aerozoo(*command)
    assert outcome.status == 2 and "b.mp4" in outcome.err and "already finished" in outcome.out
    assert detector.calls == 8 + 5 and not list(out.rglob("*.partial.*"))
    listed = [(row["source"], row["folder"], row["status"]) for row in rows(out / "sources.csv")]
    assert listed == [
        ("'=card/a.mp4", "a", "finished"),
        ("'=card/b.mp4", "b", "failed"),
        ("'=card/day 2/a.mp4", "day 2/a", "finished"),
    ]
    assert "--overwrite" in aerozoo(*command, "--stride", 2).err and detector.calls == 13
    (tmp_path / "=card/b.mp4").unlink()
    assert aerozoo("track", "=card", "--out", "other", *TRACKER, "--no-video").status == 0
    assert len(rows(tmp_path / "other/sources.csv")) == 2  # and none of the first results' videos or crops
    assert aerozoo("track", first, "=card/day 2/a.mp4", "--out", "two", *TRACKER, "--no-video").status == 0
    assert [row["folder"] for row in rows(tmp_path / "two/sources.csv")] == ["a", "a_2"]


def test_follow_starts_from_a_track_and_keeps_its_class(aerozoo, clip, follower, tmp_path):
    aerozoo("track", clip, "--out", tmp_path / "a:b", *TRACKER, "--no-video", "--start", 5)
    blue = next(row["id"] for row in rows(tmp_path / "a:b/summary.csv") if row["class"] == "'007")
    command = ("follow", clip, "--out", tmp_path / "out", "--no-video", "--overwrite", "--from-track")
    assert aerozoo(*command, f"{tmp_path / 'a:b'}:{blue}").status == 0
    table = read_track_table(tmp_path / "out/tracks.csv")
    assert table.names == ("007",) and table.rows.frames.tolist() == list(range(5, 41))
    assert centres(follower.first) == pytest.approx((256, 180), abs=1)
    aerozoo(*command, f"{tmp_path / 'a:b'}:{blue}", "--start", "1s", "--end", 17, "--stride", 3)
    assert (np.flatnonzero(read_boxes(tmp_path / "out/boxes.txt")[:, 0] > 0) + 1).tolist() == [11, 14, 17]
    assert aerozoo(*command, f"{tmp_path / 'a:b'}:99").refused("no track with ID 99")
    assert aerozoo(*command, tmp_path / "out").refused("RUN:ID")


def test_the_steady_clip_hides_the_cameras_shake_and_the_boxs_jitter(aerozoo, follower, tmp_path):
    texture, random = ground(), np.random.default_rng(2)
    for n in range(30):
        image = view(texture, pose(*random.uniform(-8, 8, 2)), [(100 + 3 * n, 120, 1)])
        PIL.Image.fromarray(image).save(tmp_path / f"{n}.png", compress_level=0)
    aerozoo("follow", tmp_path, "--box", "88,113,24,14", "--out", tmp_path / "out", "--no-video", "--steady")
    boxes = [ColourDetector()(frame.image).boxes[-1] for frame in zoo.frames(tmp_path / "out/steady.mp4")]
    offsets = (centres(boxes) - 240) / 4  # in the source's pixels; the box's own jitter has steps of 2 px
    assert len(boxes) == 30 and np.abs(offsets).max() < 3 and np.abs(np.diff(offsets, axis=0)).mean() < 0.7


def test_detect_goes_on_after_a_bad_image_and_after_a_stop(aerozoo, detector, tmp_path):
    folder, texture = tmp_path / "grid", ground()
    out = folder / "found"
    (folder / "sub").mkdir(parents=True)
    for name, cars in {
        "=1.png": [(50, 50, 0), (150, 90, 1)],
        "empty.png": [],
        "sub/x.partial.png": [(99, 99, 0)],
    }.items():
        PIL.Image.fromarray(view(texture, pose(), cars)).save(folder / name)
    (folder / "bad.jpg").write_text("junk")
    detector.interrupt_at = 3
    assert aerozoo("detect", folder, "--out", out, *DETECTOR).status == 130
    outcome = aerozoo("detect", folder, "--out", out, *DETECTOR)
    assert outcome.status == 2 and "1 of 4 images" in outcome.err and detector.calls == 4
    assert [list(row.values())[:6] for row in rows(out / "detections.csv")] == [
        ["'=1.png", "1", "'=car", "0.9000", "38.00", "43.00"],
        ["'=1.png", "2", "'007", "0.9000", "138.00", "83.00"],
        ["sub/x.partial.png", "1", "'=car", "0.9000", "87.00", "92.00"],
    ]
    assert [row["detections"] for row in rows(out / "images.csv")] == ["2", "", "0", "1"]
    images = {path.relative_to(out).as_posix() for path in out.rglob("*.jpg")}
    crops = {"crops/=1_1.jpg", "crops/=1_2.jpg", "crops/sub_x.partial_1.jpg"}
    assert images == {"annotated/=1.jpg", "annotated/sub_x.partial.jpg", *crops}
    assert images < set(json.loads((out / "run.json").read_text())["files"])
    assert aerozoo("detect", folder, "--out", out, *DETECTOR).refused("--overwrite")
    (out / "annotated/mine.jpg").write_text("mine")
    assert aerozoo("detect", folder / "=1.png", "--out", out, *DETECTOR, "--overwrite").refused("mine.jpg")


def test_a_result_from_before_the_tables_is_read_and_replaced(aerozoo, clip, follower, tmp_path):
    out = tmp_path / "old"
    out.mkdir()
    row = "3,5,100.00,50.00,24.00,14.00,0.9000,1,-1,-1\n"
    texts = {"tracks.txt": row, "detections.txt": row.replace(",5,", ",-1,")}
    for name, text in texts.items():
        (out / name).write_text(text)
    files = {name: sha256(out / name) for name in texts}
    details = {"source": str(clip), "class_names": ["car", "bus"], "fill_gaps": 0.0}
    write_records(out, [RunRecord("track", "finished", files, details)])
    assert (
        aerozoo("follow", clip, "--from-track", f"{out}:5", "--out", tmp_path / "f", "--end", 3).status == 0
    )
    assert [(row["frame"], row["class"]) for row in rows(tmp_path / "f/tracks.csv")] == [("3", "bus")]
    assert (
        "1 boxes in 4 images"
        in aerozoo("convert", out, "--to", "cvat", "--out", tmp_path / "c", "--end", 4).out
    )
    assert aerozoo("track", clip, "--out", out, *TRACKER, "--end", 2).refused("--overwrite")
    assert aerozoo("track", clip, "--out", out, *TRACKER, "--end", 2, "--overwrite").status == 0


def test_memory_does_not_grow_with_the_frames(tmp_path):
    recorders = [Counts(parse_regions(["20,0,20,99"], []), fixed=True), Crops()]
    image, sizes = np.zeros((64, 64, 3), np.uint8), []
    tracks = zoo.Tracks(np.arange(1, 6), np.tile([10, 10, 20, 20.0], (5, 1)))
    with (
        Output(tmp_path, "track", recorded_files(recorders)).open() as paths,
        recording(paths, recorders) as run,
    ):
        tracemalloc.start()
        try:
            for n in range(1000):
                run.add(n + 1, n / 30, zoo.Frame(n, n / 30, image), tracks)
                if n in (300, 999):
                    gc.collect()
                    sizes.append(tracemalloc.get_traced_memory()[0])
        finally:
            tracemalloc.stop()
    assert sizes[1] - sizes[0] < 100_000  # the rows alone would take 250 kB
