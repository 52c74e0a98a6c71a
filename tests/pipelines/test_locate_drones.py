"""`aerozoo locate` on simulated `follow` results with telemetry."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from drone_results import Drone, errors, wander

import zoo
from zoo.scenes.overflight import Overflight
from zoo.video.encoding import VideoWriter


def write(folder, drones, subject, origin=(47.0, 8.0)):
    return [
        drone.write(folder / "runs" / name, subject, origin, ord(name))
        for name, drone in zip("abc", drones, strict=False)
    ]


@pytest.mark.parametrize("origin", [(47.0, 8.0), (-33.9, -70.7), (64.1, -21.9), (-16.8, 179.9999)])
def test_two_drones_give_latitude_longitude_and_height(aerozoo, tmp_path, origin):
    drones = [Drone(0, seconds=10, zoom=1), Drone(1.5, start=3, orbit=0.03, seconds=10)]
    outcome = aerozoo("locate", *write(tmp_path, drones, wander(0), origin), "--out", tmp_path / "out")
    assert outcome.status == 0 and "corrected" not in outcome.out
    table, across, up = errors(tmp_path / "out", wander(0), origin)
    assert table["time"][[0, -1]] == pytest.approx([3, 9.9]) and max(across.max(), up.max()) < 0.01
    assert table["altitude"] == pytest.approx(401, abs=0.01)
    (track,) = json.loads((tmp_path / "out/tracks.geojson").read_text())["features"]
    assert track["properties"]["latitude"] == pytest.approx(table["latitude"][-1], abs=1e-6)


@pytest.mark.slow
def test_two_rendered_flights_from_follow_to_locate(aerozoo, tmp_path):
    first = Overflight(seconds=4, heading=0, course=80, speed=4)
    second = replace(first, heading=-90, course=10, height=40, seed=1)
    offset = first.car(0) - second.car(0)  # so that both film one car
    for name, flight in (("a", first), ("b", replace(second, origin=first.degrees(offset)))):
        with VideoWriter(tmp_path / f"{name}.mp4", flight.rate) as video:
            for frame in flight:
                video.write(frame.image, frame.time)
        flight.write_subtitles(tmp_path / f"{name}.SRT", (0, 0))
        box, quick = ",".join(map(str, flight.box(0))), ("tracker=csrdcf", "loop=none", "--no-video")
        assert (
            aerozoo("follow", tmp_path / f"{name}.mp4", "--box", box, "--out", tmp_path / name, *quick).status
            == 0
        )
    assert aerozoo("locate", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "out").status == 0
    table, across, up = errors(
        tmp_path / "out", lambda times: np.array([[*first.car(time), 0] for time in times]), first.origin
    )
    assert len(table) > 25 and across.mean() < 3 and up.mean() < 3


def test_every_way_to_name_the_results(aerozoo, tmp_path):
    folders = write(tmp_path, [Drone(azimuth, seconds=2) for azimuth in (0, 2, 4)], wander(0))
    assert aerozoo("locate", *folders, "fusion=median", "--out", tmp_path / "1").status == 0
    assert aerozoo("locate", tmp_path / "runs", "fusion=median", "--out", tmp_path / "2").status == 0
    track = zoo.locate(folders, None, tmp_path / "3", "fusion=median")
    assert len({(tmp_path / name / "positions.csv").read_text() for name in "123"}) == 1
    table = errors(tmp_path / "3", wander(0))[0]
    assert set(table["views"]) == {3} and track.geodetic[:, 0] == pytest.approx(table["latitude"], abs=1e-8)
    assert zoo.locate(*folders[:2], tmp_path / "4").fixes.used.shape[1] == 2


@pytest.mark.parametrize(
    "fault", [{"clock": 5}, {"clock": -3 - 7200}, {"clock": None}, {"clock": 4, "heading": 27}], ids=str
)
def test_a_wrong_clock_or_compass_is_corrected(tmp_path, fault):
    folders = write(tmp_path, [Drone(0, noise=1), Drone(1.5, start=7, noise=1, **fault)], wander(1))
    track = zoo.locate(folders, out=tmp_path / "out")
    table, across, up = errors(tmp_path / "out", wander(1))
    assert len(table) > 500 and np.hypot(across, up).mean() < 0.5
    assert track.refinement.corrections["b"].rotation == pytest.approx(fault.get("heading", 0), abs=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_with_every_sensor_off_the_stated_error_holds(tmp_path, seed):
    rng = np.random.default_rng(seed)
    faults = rng.normal(0, [3, 3, 1, 1.5, 1.5, 1], (2, 6))
    drones = [
        Drone(2 * i, start=5 * i, orbit=0.02 * i, clock=clock, heading=heading, pitch=pitch, gps=gps, noise=2)
        for i, (clock, heading, pitch, *gps) in enumerate(faults)
    ]
    zoo.locate(write(tmp_path, drones, wander(seed)), out=tmp_path / "out")
    table, across, _ = errors(tmp_path / "out", wander(seed))
    assert across.mean() < 3 and np.mean(across < table["error"]) > 0.9 and np.median(table["error"]) < 8


@pytest.mark.parametrize(("seconds", "seed"), [(60, 0), (20, 0), (20, 2)])
def test_drones_that_follow_different_subjects_are_refused(aerozoo, tmp_path, seconds, seed):
    first = Drone(0, seconds=seconds, noise=2).write(tmp_path / "a", wander(seed))
    second = Drone(1.5, seconds=seconds, noise=2).write(tmp_path / "b", wander(seed + 50))
    assert aerozoo("locate", first, second, "--out", tmp_path / "out").refused("rays do not meet")


@pytest.mark.slow
def test_one_of_three_that_follows_another_subject_is_left_out(tmp_path):
    write(tmp_path, [Drone(0, noise=1), Drone(4, noise=1)], wander(0))
    Drone(2, noise=1).write(tmp_path / "runs/c", wander(50))
    zoo.locate(tmp_path / "runs", out=tmp_path / "out")
    table, across, _ = errors(tmp_path / "out", wander(0))
    assert set(table["views"]) == {2} and across.mean() < 0.3
    assert json.loads((tmp_path / "out/run.json").read_text())["warnings"][0].startswith("c is left out")


def test_a_standing_subject_cannot_show_which_compass_is_wrong(tmp_path):
    def standing(times):
        return np.tile([3.0, -4, 1], (len(times), 1))

    drones = [Drone(0, seconds=10, noise=1), Drone(1.5, seconds=10, noise=1, heading=5)]
    zoo.locate(write(tmp_path, drones, standing), out=tmp_path / "out")
    table, across, _ = errors(tmp_path / "out", standing)
    assert np.all(across < table["error"]) and np.all(table["error"] < 12)
    assert "leaves the positions uncertain" in (tmp_path / "out/run.json").read_text()


def test_a_track_that_cannot_show_a_clock_error_gets_a_warning(tmp_path):
    def along_the_baseline(times):
        return np.column_stack([0 * times, 2 * times - 20, 1 + 0 * times])

    drones = [Drone(0, seconds=20), Drone(np.pi, seconds=20)]
    zoo.locate(write(tmp_path, drones, along_the_baseline), out=tmp_path / "out")
    assert "cannot confirm the cameras' clocks" in (tmp_path / "out/run.json").read_text()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda b: (b / "camera.csv").unlink(), "b: has no telemetry"),
        (lambda b: (b / "frames.jsonl").unlink(), "b: has no frames.jsonl"),
        (lambda b: shutil.rmtree(b), "b: not a folder"),
        (lambda b: (b / "run.json").write_text((b / "run.json").read_text().replace("matrix", "m")), "lens"),
        (lambda b: shutil.rmtree(b) or Drone(1, seconds=2, heading=np.nan).write(b, wander(0)), "--heading"),
        (lambda b: shutil.rmtree(b) or Drone(1, seconds=2).write(b, wander(0), (48, 8)), "111 km from"),
    ],
)
def test_a_result_that_cannot_be_used_is_named(aerozoo, tmp_path, damage, cause):
    folders = write(tmp_path, [Drone(0, seconds=2), Drone(1, seconds=2)], wander(0))
    damage(folders[1])
    assert aerozoo("locate", *folders, "--out", tmp_path / "out").refused(cause)


def test_one_result_is_not_enough(aerozoo, tmp_path):
    (folder,) = write(tmp_path, [Drone(0, seconds=2)], wander(0))
    assert aerozoo("locate", folder, "--out", tmp_path / "out").refused("2 to 32")
    assert aerozoo("locate", folder, folder, "--out", tmp_path / "out").refused("each once")
