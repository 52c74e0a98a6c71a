"""`follow`, `track` and `detect` with telemetry, as commands."""

import csv
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from geo_sets import metres_between, write_elevations, write_flight, write_still
from scipy.spatial import KDTree

from zoo.geo.camera_file import read_camera
from zoo.geo.options import GeoOptions
from zoo.pipelines.detect import DetectJob, write_results
from zoo.pipelines.still_mapping import StillsMapRecorder
from zoo.scenes.overflight import Overflight
from zoo.structures.detections import Detections

PASS = Overflight(origin=(-22.9, -43.2), seconds=4, speed=8, heading=-120, course=200)
HOVER = replace(PASS, speed=0, seconds=2)
MAPS = {"tracks.geojson", "tracks.kml", "coverage.geojson", "map.html"}


def table(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def numbers(rows, *names):
    return np.array([[float(row[name] or "nan") for name in names] for row in rows])


def written(folder):
    return {path.name for path in folder.iterdir()}


@pytest.fixture
def film(tmp_path):
    """Write a flight's video, subtitles and true detections. Returns `track`'s arguments."""

    def write(flight):
        write_flight(tmp_path / "DJI_0001.MP4", flight)
        rows = [[number, -1, *flight.box(time), 0.9] for number, time in enumerate(flight.times, start=1)]
        np.savetxt(tmp_path / "det.txt", rows, "%g", ",")
        quick = "--no-video", "--no-crops", "association=bytetrack"
        return (
            "track",
            tmp_path / "DJI_0001.MP4",
            "--detections",
            tmp_path / "det.txt",
            *quick,
            "--out",
            tmp_path / "out",
        )

    return write


def check_car(out, flight):
    values = numbers(table(out / "tracks.csv"), "time", "latitude", "longitude", "error", "speed")
    errors = metres_between(values[:, 1:3], [flight.degrees(flight.car(time)) for time in values[:, 0]])
    assert len(errors) >= 10 and errors.max() < 5 and (errors < values[:, 3]).all()
    assert np.median(values[:, 4]) == pytest.approx(np.hypot(*flight.car_velocity), rel=0.1)


def test_track_finds_the_subtitles_and_writes_the_maps(aerozoo, film, tmp_path):
    outcome, out = aerozoo(*film(PASS)), tmp_path / "out"
    assert outcome.status == 0 and "1 of 1 tracks on the map" in outcome.out and written(out) >= MAPS
    check_car(out, PASS)
    (summary,) = numbers(table(out / "summary.csv"), "distance", "first_time", "last_time")
    assert summary[0] == pytest.approx(np.hypot(2, 3) * (summary[2] - summary[1]), rel=0.1)
    (feature,) = json.loads((out / "tracks.geojson").read_text("utf-8"))["features"]
    assert (
        metres_between(feature["geometry"]["coordinates"][-1][::-1], PASS.degrees(PASS.car(summary[2]))) < 5
    )
    camera = read_camera(out / "camera.csv")
    assert camera.frame.tolist() == list(range(1, 41))
    assert camera.heading == pytest.approx(-120, abs=4) and camera.pitch == pytest.approx(-50, abs=3)


def test_a_part_of_the_video_keeps_its_times(aerozoo, film, tmp_path):
    assert aerozoo(*film(PASS), "--start", "0.5s", "--stride", "2").status == 0
    check_car(tmp_path / "out", PASS)


@pytest.mark.slow
def test_follow(aerozoo, film, tmp_path):
    video, box = film(PASS)[1], ",".join(f"{value:.1f}" for value in PASS.box(0))
    outcome = aerozoo("follow", video, "--box", box, "--out", tmp_path / "out", "tracker=csrdcf", "loop=none")
    assert outcome.status == 0 and written(tmp_path / "out") >= MAPS
    check_car(tmp_path / "out", PASS)


def test_a_hover_keeps_its_pixels_and_takes_angles_ground_points_a_lens_and_terrain(
    aerozoo, film, tmp_path, caplog
):
    command, out = film(HOVER), tmp_path / "out"
    assert aerozoo(*command).status == 0 and "--heading and --pitch" in caplog.text
    rows = table(out / "tracks.csv")
    assert (
        len(rows) >= 15 and all(row["x"] and not row["latitude"] for row in rows) and not written(out) & MAPS
    )
    points = []
    for pixel in ((50, 60), (600, 320)):
        place = np.linalg.solve(HOVER.homography(0), [*pixel, 1])
        points += ["--ground-point", "{},{},{},{}".format(*pixel, *HOVER.degrees(place[:2] / place[2]))]
    lens = {"resolution": [1280, 720], "camera_matrix": [[853.3, 0, 639.5], [0, 853.3, 359.5], [0, 0, 1]]}
    (tmp_path / "lens.json").write_text(json.dumps(lens))
    terrain = write_elevations(tmp_path / "dem.tif", HOVER.origin, lambda east, north: 0 * east + 12)
    angles = ["--heading", "-120", "--pitch", "-50"]
    for options in (angles, points, [*angles, "--lens", tmp_path / "lens.json", "--terrain", terrain]):
        assert aerozoo(*command, *options, "--overwrite").status == 0
        check_car(out, HOVER)


def test_unusable_subtitles_never_lose_the_tracks_and_bad_options_are_refused(
    aerozoo, film, tmp_path, caplog
):
    command, subtitles = film(HOVER), tmp_path / "DJI_0001.SRT"
    (tmp_path / "lens.json").write_text("[]")
    for options, words in [
        (["--pitch", "90"], "--pitch"),
        (["--heading", "nan"], "--heading"),
        (["--ground-point", "1,2,3"], "X,Y,LATITUDE,LONGITUDE"),
        (["--ground-point", "1,2,3,4"], "twice"),
        (["--ground-point", "1,2,3,4", "--ground-point", "999,2,3,4"], "outside"),
        (["--terrain", subtitles], "DJI_0001.SRT"),
        (["--lens", tmp_path / "lens.json"], "camera_matrix"),
        (["--telemetry", tmp_path / "absent.srt"], "absent.srt"),
    ]:
        assert aerozoo(*command, *options).refused(words)
    good = subtitles.read_text()
    for text in ("\0\1", "1\n00:00:00,000 --> 00:00:01,000\nHello\n", good.replace("00:00:0", "01:00:0")):
        subtitles.write_text(text)
        caplog.clear()
        assert aerozoo(*command, "--overwrite").status == 0 and "DJI_0001.SRT" in caplog.text
        assert len(table(tmp_path / "out/tracks.csv")) >= 15 and not written(tmp_path / "out") & MAPS
    subtitles.unlink()
    assert aerozoo(*command, "--heading", "10").refused("no telemetry")


class RedCars:
    names = ("car",)

    def __call__(self, image):
        red = (image[..., 0] > 190) & (image[..., 1] < 70) & (image[..., 2] < 70)
        box = np.array([cv2.boundingRect(red.astype(np.uint8))], float)[: int(red.any())]
        return Detections(box, np.full(len(box), 0.9), np.zeros(len(box), int), self.names)


@pytest.mark.parametrize("log", [False, True], ids=["metadata", "flight log"])
def test_one_car_in_several_stills_is_one_point(tmp_path, log):
    flight = Overflight(pitch=-90, heading=100, course=100, speed=4, car_velocity=(0, 0), seed=1)
    times, options = range(0, 10, 2), GeoOptions()
    images = {
        f"{t}.jpg": write_still(tmp_path / f"{t}.jpg", flight, t, 180 * (t == 4), gps=not log) for t in times
    }
    if log:  # its clock is two hours behind the camera's
        replace(flight, seconds=9).write_subtitles(tmp_path / "log.srt")
        options = GeoOptions(telemetry=tmp_path / "log.srt")
    images["phone.png"] = tmp_path / "phone.png"
    cv2.imwrite(str(images["phone.png"]), flight.image(4)[..., ::-1])
    job = DetectJob([tmp_path], images, False, False, [StillsMapRecorder("stills", images, options)])
    write_results(RedCars(), job, tmp_path / "out")
    assert [row["object"] for row in table(tmp_path / "out/detections.csv")] == ["1"] * 5 + [""]
    (row,) = table(tmp_path / "out/objects.csv")
    assert row["detections"] == "5" and written(tmp_path / "out") >= MAPS
    assert metres_between(numbers([row], "latitude", "longitude"), flight.degrees(flight.car(0))) < 2


@pytest.mark.slow
def test_junction(aerozoo, data, tmp_path):
    folder = data / "geo/junction"
    files = "--detections", folder / "det/det.txt", "--telemetry", folder / "flight_log.csv"
    assert aerozoo("track", folder, *files, "--heading", -52.1, "--pitch", -90, "--out", tmp_path).status == 0
    ours = numbers(
        table(tmp_path / "tracks.csv"), "frame", *"xywh", "latitude", "longitude", "error", "speed"
    )
    truth = numbers(
        table(folder / "reference.csv"), "frame", "u", "v", "latitude", "longitude", "speed", "id"
    )
    centres = np.column_stack([1e4 * ours[:, 0], ours[:, 1:3] + ours[:, 3:5] / 2])
    distances, nearest = KDTree(centres).query(truth[:, :3] * (1e4, 1, 1))
    assert np.mean(distances < 15) > 0.95
    ours, truth = ours[nearest[distances < 15]], truth[distances < 15]
    errors = metres_between(ours[:, 5:7], truth[:, 3:5])
    assert errors.mean() <= 6 and 3.6 * np.nanmean(np.abs(ours[:, 8] - truth[:, 5])) <= 1.2
    assert np.mean(errors < ours[:, 7]) >= 0.9 and np.median(ours[:, 7]) < 3 * np.median(errors)
    tracks = [truth[:, 6] == identity for identity in np.unique(truth[:, 6])]
    standing = [rows for rows in tracks if rows.sum() > 30 and np.ptp(truth[rows, 1:3], axis=0).max() < 8]
    assert len(standing) > 15 and max(3.6 * np.nanmean(ours[rows, 8]) for rows in standing) < 0.5
