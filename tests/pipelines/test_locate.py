"""`aerozoo locate`."""

import json

import cv2
import numpy as np
import pytest
from drone_results import wander

import zoo
from zoo.flight.cameras import attitude, bearing, interpolate, unit
from zoo.pipelines.locate import FILES

MATRIX, DISTORTION = np.array([[900.0, 0, 640], [0, 900, 360], [0, 0, 1]]), np.array([-0.2, 0.05, 0, 0, 0])
INTRINSICS = {"resolution": [1280, 720], "camera_matrix": MATRIX.tolist(), "distortion": DISTORTION.tolist()}
CAMERA_POSITIONS = {"north": [0, 25, 5], "east": [25, 0, 8], "south": [-10, -25, 3]}


def subject(times):
    return np.column_stack([4 * np.sin(times / 2), 2 * times - 4, 1 + times / 4])


def pixels(points, positions, rotations):
    local = np.einsum("...ji,...j->...i", rotations, points - positions)
    return cv2.projectPoints(local, np.zeros(3), np.zeros(3), MATRIX, DISTORTION)[0][:, 0]


def positions(folder):
    table = np.genfromtxt(folder / "positions.csv", delimiter=",", names=True)
    errors = np.linalg.norm(np.column_stack([table[axis] for axis in "xyz"]) - subject(table["time"]), axis=1)
    return table, errors


@pytest.fixture
def rig(tmp_path):
    """Three fixed cameras, each at its own rate and phase, for four seconds."""
    cameras, rows = {}, ["time,camera,u,v"]
    for (name, place), rate in zip(CAMERA_POSITIONS.items(), (30, 25, 12), strict=True):
        rotation, times = attitude(*bearing(-np.array(place))), np.arange(0.3 / rate, 4, 1 / rate)
        cameras[name] = INTRINSICS | {"position": place, "world_to_camera": rotation.T.tolist()}
        seen = pixels(subject(times), place, rotation)
        rows += [f"{time:.4f},{name},{u:.2f},{v:.2f}" for time, (u, v) in zip(times, seen, strict=True)]
    (tmp_path / "cameras.json").write_text(json.dumps(cameras))
    (tmp_path / "seen.csv").write_text("\n".join(rows) + "\n")
    return tmp_path / "cameras.json", tmp_path / "seen.csv"


@pytest.mark.parametrize("overrides", [["fusion=robust"], ["fusion=median", "locator.predictor=bspline"]])
def test_unsynchronised_cameras_locate_and_predict(aerozoo, rig, tmp_path, overrides):
    assert aerozoo("locate", *rig, "--out", tmp_path, "locator.ahead=0.5", *overrides).status == 0
    table, errors = positions(tmp_path)
    assert len(table) > 105 and errors.max() < 0.005 and np.median(table["views"]) == 3
    ahead = np.column_stack([table[f"ahead_{axis}"] for axis in "xyz"]) - subject(table["time"] + 0.5)
    assert np.linalg.norm(ahead[30:], axis=1).max() < 0.25
    assert "one view" in (tmp_path / "skipped.csv").read_text() and (tmp_path / "positions.png").is_file()
    assert aerozoo("locate", *rig, "--out", tmp_path).refused("--overwrite")


def test_outlier_pixels_and_a_drifting_tracker_are_rejected(rig, tmp_path):
    rows, rng = np.loadtxt(rig[1], "U12", delimiter=","), np.random.default_rng(0)
    rows[2:50:5, 2:] = rng.uniform(0, 700, (10, 2)).round(1)
    rows[70:100, 3] = "100"
    np.savetxt(rig[1], rows, "%s", ",")
    assert zoo.locate(*rig, tmp_path).ignored["north"] >= 10
    table, errors = positions(tmp_path)
    assert len(table) > 100 and errors.max() < 0.01


def test_follow_results_with_pose_logs_and_their_own_clocks(aerozoo, tmp_path):
    cameras = {}
    for (name, place), offset in zip(CAMERA_POSITIONS.items(), (0, 0.51, -0.3), strict=True):

        def pose(times, place=place):
            where = place + times[:, None] * [1, -0.5, 0.2]
            return np.column_stack([times, where, bearing(-where) + times[:, None] / 50, np.sin(times) / 5])

        logged, taken = pose(np.arange(-1, 5, 0.05)), pose(np.arange(90) / 30 + offset)
        np.savetxt(
            tmp_path / f"{name}.csv", logged, "%.6f", ",", header="time,x,y,z,yaw,pitch,roll", comments=""
        )
        cameras[name] = INTRINSICS | {"poses": f"{name}.csv", "time_offset": offset}
        seen = pixels(subject(taken[:, 0]), taken[:, 1:4], attitude(*taken[:, 4:].T))
        frames = [
            {"time": i / 30, "state": "tracking", "box": [u - 8.5, v - 19.5, 18, 40]}
            for i, (u, v) in enumerate(seen)
        ]
        for frame in frames[40:55] if name == "north" else []:
            frame["state"], frame["box"][0] = "occluded", frame["box"][0] + 5
        frames[-1] |= {"state": "lost", "box": None}
        (tmp_path / "runs" / name).mkdir(parents=True)
        (tmp_path / "runs" / name / "frames.jsonl").write_text("".join(json.dumps(f) + "\n" for f in frames))
    (tmp_path / "cameras.json").write_text(json.dumps(cameras))
    assert aerozoo("locate", tmp_path / "cameras.json", tmp_path / "runs", "--out", tmp_path).status == 0
    table, errors = positions(tmp_path)
    assert len(table) > 80 and errors.max() < 0.005
    assert set(table["views"][(table["time"] > 1.35) & (table["time"] < 1.8)]) == {2}


def test_a_table_from_a_spreadsheet_gives_the_same_positions(rig, tmp_path):
    clean = zoo.locate(*rig, tmp_path / "clean").fixes.points
    rows = [line.split(",") for line in rig[1].read_text().split()[1:]]
    lines = [f"{name.title()};{v};{u};{time}".replace(".", ",") for time, name, u, v in rows[::-1]]
    text = "\r\n".join(["Flight 7", "", "Camera;V (px);U (px);Time (s)", *lines, lines[0], "East;;;9", ";;;"])
    rig[1].write_text(text, "utf-8-sig", newline="")
    assert np.array_equal(zoo.locate(*rig, tmp_path / "saved").fixes.points, clean, equal_nan=True)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("9,west,1,1", "no camera 'west'"),
        ("9,east,2000,1", "outside"),
        ("9,east,a,1", "expected a number"),
        ("nan,east,1,1", "finite"),
        ("0.0100,north,1,1", "a second pixel"),
        ("9,east,1,5,1,5", "6 values"),
    ],
)
def test_a_bad_row_is_named(aerozoo, rig, tmp_path, row, cause):
    text = rig[1].read_text()
    rig[1].write_text(text + row)
    line = len(text.split()) + 1
    assert aerozoo("locate", *rig, "--out", tmp_path / "out").refused(f"seen.csv, line {line}", cause)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"position"', '"place"', "north: has no position"),
        ('"distortion"', '"distorsion"', "is it distortion?"),
        ("[-0.2, 0.05, 0.0,", "[", "distortion must be"),
        ('"east"', '"North"', "twice"),
        ('"world_to_camera": [[-1.0', '"world_to_camera": [[1.0', "not a rotation"),
        ("{", "", "not JSON"),
    ],
)
def test_a_bad_camera_is_named(aerozoo, rig, tmp_path, old, new, cause):
    rig[0].write_text(rig[0].read_text().replace(old, new, 1))
    assert aerozoo("locate", *rig, "--out", tmp_path).refused("cameras.json", cause)


def test_one_view_throughout_is_an_error_that_says_so(aerozoo, rig, tmp_path):
    rig[1].write_text("\n".join(rig[1].read_text().split()[:50]))
    assert aerozoo("locate", *rig, "--out", tmp_path).refused("no position", "skipped: 49 (one view)")


def late(path, offsets, keep=lambda time: True):
    """The rows of a table of observations for these cameras, with seconds added to each one's times."""
    header, *rows = (line.split(",") for line in path.read_text().split())
    kept = (row for row in rows if row[1] in offsets and keep(float(row[0])))
    return np.array([header, *([f"{float(t) + offsets[name]:.4f}", name, u, v] for t, name, u, v in kept)])


def turned(path, out, degrees, names=None, seed=0):
    """Write the cameras again, each turned by this angle about a random axis."""
    cameras, rng = json.loads(path.read_text()), np.random.default_rng(seed)
    for camera in cameras.values():
        turn = cv2.Rodrigues(np.radians(degrees) * unit(rng.normal(size=3)))[0]
        camera["world_to_camera"] = (turn @ camera["world_to_camera"]).tolist()
    out.write_text(json.dumps({name: cameras[name] for name in names or cameras}))
    return out


def test_a_late_clock_is_corrected_and_good_poses_stay(aerozoo, rig, tmp_path):
    np.savetxt(rig[1], late(rig[1], {"north": 0, "east": 0.73, "south": -0.4}), "%s", ",")
    outcome = aerozoo("locate", *rig, "--out", tmp_path)
    assert "clocks corrected: east by -0.73 s, south by +0.40 s" in outcome.out and "poses" not in outcome.out
    table, errors = positions(tmp_path)
    assert len(table) > 100 and errors.max() < 0.02
    recorded = json.loads((tmp_path / "run.json").read_text())["corrections"]
    assert recorded["east"]["time_offset"] == pytest.approx(-0.73, abs=0.01)


def test_a_turned_camera_is_corrected_and_good_clocks_stay(rig, tmp_path):
    cameras = json.loads(rig[0].read_text())
    turn = cv2.Rodrigues(np.radians([1.5, 0, 0]))[0]
    cameras["east"]["world_to_camera"] = (turn @ cameras["east"]["world_to_camera"]).tolist()
    rig[0].write_text(json.dumps(cameras))
    corrections = zoo.locate(*rig, tmp_path).refinement.corrections
    assert not any(correction.time_offset for correction in corrections.values())
    assert max(corrections, key=lambda name: corrections[name].rotation) == "east"
    assert positions(tmp_path)[1].mean() < 0.3


def test_rays_that_do_not_meet_are_refused_unless_the_check_is_off(aerozoo, rig, tmp_path):
    cameras = json.loads(rig[0].read_text())
    cameras["east"]["position"][2] += 2
    rig[0].write_text(json.dumps(cameras))
    command = ("locate", *rig, "--out", tmp_path / "out", "refine.poses=false", "refine.max_offset=0")
    np.savetxt(rig[1], late(rig[1], {"north": 0, "east": 0}), "%s", ",")
    assert aerozoo(*command).refused("rays do not meet", "miss by") and not (tmp_path / "out").exists()
    assert aerozoo(*command, "refine.max_miss=null").status == 0


@pytest.mark.parametrize("wrong", ["video", "first video", "video and log"])
def test_moving_cameras_with_a_late_clock(tmp_path, wrong):
    path, cameras, rows, times = wander(0), {}, [], np.arange(200) / 10
    for index, (name, place) in enumerate({"a": [0, 90, 30], "b": [90, 0, 40]}.items()):
        where = place + times[:, None] * [1, -0.5, 0.2]
        angles = bearing(path(times) - where) + 0.1 * np.sin(times[:, None] + index)
        lag = 2.3 * (index == (wrong != "first video"))
        logged = np.column_stack([times + lag * (wrong == "video and log"), where, angles])
        np.savetxt(tmp_path / f"{name}.csv", logged, "%.6f", ",")
        cameras[name] = INTRINSICS | {"poses": f"{name}.csv"}
        seen = pixels(path(times), where, attitude(*angles.T))
        rows += [f"{time + lag:.4f},{name},{u},{v}\n" for time, (u, v) in zip(times, seen, strict=True)]
    (tmp_path / "cameras.json").write_text(json.dumps(cameras))
    (tmp_path / "seen.csv").write_text("time,camera,u,v\n" + "".join(rows))
    track = zoo.locate(tmp_path / "cameras.json", tmp_path / "seen.csv", tmp_path / "out")
    errors = np.linalg.norm(track.fixes.points - path(track.times), axis=1)[track.fixes.located]
    assert len(errors) > 180 and errors.mean() < 0.05


def two_real_cameras(data, folder, rows):
    np.savetxt(folder / "seen.csv", rows, "%s", ",")
    cameras = turned(data / "multiview/cameras.json", folder / "cameras.json", 0, ["cam0", "cam2"])
    return zoo.locate(cameras, folder / "seen.csv", folder / "out")


def test_two_real_cameras_whose_clocks_differ_by_2_s(data, tmp_path):
    rows = late(data / "multiview/observations.csv", {"cam0": 0, "cam2": 2}, lambda time: 100 <= time < 150)
    track, truth = (
        two_real_cameras(data, tmp_path, rows),
        np.loadtxt(data / "multiview/truth.csv", delimiter=",", skiprows=1),
    )
    expected = interpolate(truth[:, 0], truth[:, 1:], track.times)
    assert np.linalg.norm(track.fixes.points - expected, axis=1)[track.fixes.located].mean() < 0.4
    assert track.refinement.corrections["cam2"].time_offset == pytest.approx(-2, abs=0.05)


@pytest.mark.slow
def test_the_good_poses_of_two_real_cameras_stay_over_a_long_flight(data, tmp_path):
    rows = late(data / "multiview/observations.csv", {"cam0": 0, "cam5": 1})
    np.savetxt(tmp_path / "seen.csv", rows, "%s", ",")
    cameras = turned(data / "multiview/cameras.json", tmp_path / "cameras.json", 0, ["cam0", "cam5"])
    track = zoo.locate(cameras, tmp_path / "seen.csv", tmp_path / "out", "locator.rate=2")
    assert not any(correction.rotation for correction in track.refinement.corrections.values())


def test_two_real_cameras_that_show_different_parts_of_the_flight_are_refused(data, tmp_path):
    table = data / "multiview/observations.csv"
    first = late(table, {"cam0": 0}, lambda time: 100 <= time < 150)
    second = late(table, {"cam2": -200}, lambda time: 300 <= time < 350)
    with pytest.raises(zoo.InputError, match="rays do not meet"):
        two_real_cameras(data, tmp_path, np.vstack([first, second[1:]]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("offsets", "degrees", "outliers", "max_error"),
    [
        ([0, 3.2, -5, 1.7, 5, -2.4], 0, 0, 0.23),
        ([0, -5, 0.4, 5, -1.1, 4], 2, 0, 0.27),
        ([0] * 6, 0, 0.2, 0.25),
    ],
)
def test_the_real_flight(data, tmp_path, offsets, degrees, outliers, max_error):
    folder, rng = data / "multiview", np.random.default_rng(1)
    rows = late(folder / "observations.csv", {f"cam{index}": offset for index, offset in enumerate(offsets)})
    corrupted = (rows[:, 1] == "cam0") & (rng.random(len(rows)) < outliers)
    rows[corrupted, 2:] = rng.uniform(0, (1920, 1080), (corrupted.sum(), 2)).round(2)
    np.savetxt(tmp_path / "seen.csv", rows, "%s", ",")
    zoo.locate(
        turned(folder / "cameras.json", tmp_path / "cameras.json", degrees), tmp_path / "seen.csv", tmp_path
    )
    found, truth = (
        np.loadtxt(p, delimiter=",", skiprows=1) for p in (tmp_path / "positions.csv", folder / "truth.csv")
    )
    nearest = found[np.interp(truth[:, 0], found[:, 0], np.arange(len(found))).round().astype(int)]
    covered = np.abs(nearest[:, 0] - truth[:, 0]) < 0.02
    assert (
        covered.mean() >= 0.9
        and np.linalg.norm(nearest[:, 1:4] - truth[:, 1:], axis=1)[covered].mean() <= max_error
    )


def test_the_summary_names_the_positions_whatever_the_order_of_files(aerozoo, rig, tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.pipelines.locate.FILES", FILES[::-1])
    summary = aerozoo("locate", *rig, "--out", tmp_path).out
    assert summary.startswith(f"{tmp_path / 'positions.csv'}: located {len(positions(tmp_path)[0])} of ")
