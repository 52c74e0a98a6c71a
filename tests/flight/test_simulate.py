"""`aerozoo simulate`, checked from its files by `Boxes.audit`."""

import json
import subprocess
import sys

import numpy as np
import pytest

import zoo
from zoo.flight.simulation import safety
from zoo.flight.simulation.inputs import read_obstacles
from zoo.scenes.places import Place, place

BAD_LINK = ("link.delay=0.3", "link.loss=0.2")
HUT = np.array([[[2, 3, 0], [7, 8, 6]]], float)


def straight(seconds, rate=10):
    times = np.arange(seconds * rate + 1) / rate
    return np.column_stack([times, 2 * times, 0 * times, 0.5 + 0 * times])


@pytest.fixture
def fly(boxes, tmp_path):
    """Fly a `Place` and audit it. Returns the report, and each drone's visibility over time."""

    def run(scene, *arguments, name="out", **options):
        files = scene.save(tmp_path / name)
        report = zoo.simulate(*files, tmp_path / name, *arguments, video=False, **options)
        assert report["breaches"] == 0 and "nan" not in (tmp_path / name / "target.csv").read_text()
        return report, boxes(*scene.boxes).audit(
            tmp_path / name, np.loadtxt(files[1], delimiter=",", skiprows=1)
        )

    return run


@pytest.fixture
def hut(aerozoo, tmp_path):
    """Run the command on a second's walk past a hut."""
    scene, route = Place(HUT, straight(1)).save(tmp_path)
    return lambda *arguments: aerozoo(
        "simulate", "--scene", scene, "--route", route, "--out", tmp_path / "out", *arguments
    )


def test_the_command_writes_its_files_and_keeps_an_old_result(hut, tmp_path):
    assert "lost in 0.0% of 11 steps" in hut().out
    names = set(json.loads((tmp_path / "out/run.json").read_text())["files"])
    assert {path.name for path in (tmp_path / "out").iterdir()} == {*names, "run.json"}
    assert names == {"drones.csv", "target.csv", "report.json", "paths.png", "timeline.png", "video.mp4"}
    assert (tmp_path / "out/drones.csv").read_text().startswith("time,drone,x,y,z,yaw,pitch\n0.0,0,")
    assert sum(1 for _ in zoo.frames(tmp_path / "out/video.mp4")) == 11
    assert hut().refused("--overwrite")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["town01", "wood02"])
def test_a_whole_scene(boxes, data, tmp_path, name):
    scene, route = data / "scenes" / name / "scene.obj", data / "scenes" / name / "route.csv"
    report = zoo.simulate(scene, route, tmp_path, video=False)
    corners = np.array(
        [line.split()[1:] for line in scene.read_text().split("\n") if line[:2] == "v "], float
    )
    truth = np.loadtxt(route, delimiter=",", skiprows=1)
    views = boxes(*corners.reshape(-1, 8, 3)[:, [0, 7]]).audit(tmp_path, truth).sum(axis=1)
    estimates = np.loadtxt(tmp_path / "target.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
    error = np.linalg.norm(estimates - truth[:, 1:], axis=1)[views >= 2].mean()
    assert (views == 0).mean() <= 0.01 and (views >= 2).mean() >= 0.9 and error <= 0.031
    assert (report["two_views"], report["mean_error"]) == pytest.approx(
        ((views >= 2).mean(), error), abs=1e-5
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "arguments", "drones"),
    [
        ("wood", BAD_LINK, 3),
        ("town", BAD_LINK, 5),
        ("town", ("link.delay=0.5", "link.loss=0.7"), 4),
        ("wood", ("planner=cpo",), 3),
        ("town", ("planner=cpo_paper",), 3),
    ],
)
def test_random_scenes_are_flown_safely(fly, kind, arguments, drones):
    _, seen = fly(place(kind, seed=200 + drones, seconds=12), *arguments, drones=drones)
    assert seen.any(axis=1).mean() > (0.5 if "link.loss=0.7" in arguments else 0.95)


@pytest.mark.slow
def test_a_subject_that_runs_at_a_drone_in_a_dead_end_passes_under_it(fly):
    walls = np.array(
        [[[-20, 2, 0], [9, 3, 20]], [[-20, -3, 0], [9, -2, 20]], [[8, -3, 0], [9, 3, 20]]], float
    )
    route = straight(8)
    route[:, 1] = np.interp(route[:, 0], [0, 2, 4.8, 8], [0, -4, 7, -5])
    _, seen = fly(Place(walls, route), *BAD_LINK, "starts=[[6,0,3],[-6,0,3]]", drones=2)
    assert seen.any(axis=1).mean() > 0.9


@pytest.mark.slow
def test_a_drone_that_drops_out_hovers_and_the_others_go_on(fly, tmp_path):
    arguments = ("dropout.drone=1", "dropout.after=1", "noise.position=0.05", "noise.degrees=0.2")
    report, seen = fly(Place(HUT, straight(10)), *arguments)
    last = np.loadtxt(tmp_path / "out/drones.csv", delimiter=",", skiprows=1)[1::3][-30:, 2:5]
    assert np.ptp(last, axis=0).max() == 0 and seen[:, [0, 2]].mean() > 0.95
    assert report["plans"]["out of touch"] > 70 and 0.02 < report["mean_error"] < 0.15


@pytest.mark.slow
def test_a_subject_that_passes_under_a_roof_is_found_again(fly):
    report, seen = fly(Place(np.array([[[5, -6, 1], [13, 6, 1.5]]], float), straight(12)), drones=2)
    assert not seen[45].any() and seen[-20:].all() and report["sights"]["no view"] > 10


def test_the_seed_fixes_the_flight_and_the_future_route_does_not_change_it(fly, tmp_path):
    turning = straight(2)
    turning[11:, 2] = np.arange(10) / 5
    logs = []
    for name, route, seed in (
        ("a", straight(2), 5),
        ("b", straight(2), 5),
        ("c", turning, 5),
        ("d", turning, 6),
    ):
        fly(Place(HUT, route), "link.loss=0.2", name=name, seed=seed)
        logs.append((tmp_path / name / "drones.csv").read_text().split())
    assert logs[0] == logs[1] != logs[2] and logs[0][:40] == logs[2][:40] != logs[3][:40]


def test_a_route_at_another_rate_on_a_map_far_from_the_origin(tmp_path):
    far = np.array([500_000, 5_000_000, 0])
    route = straight(2, rate=25) + np.array([1.7e9, *far])
    report = zoo.simulate(*Place(HUT + far, route).save(tmp_path), tmp_path, video=False)
    times = np.loadtxt(tmp_path / "drones.csv", delimiter=",", skiprows=1)[::3, 0]
    assert np.array_equal(times, route[:, 0]) and report["breaches"] == 0
    assert report["two_views"] == 1 and report["mean_error"] < 0.02


@pytest.mark.slow
def test_a_zoo_tracker_follows_in_rendered_views(hut, tmp_path):
    assert hut("--render", "--drones", 2, "tracker.device=cpu", "sampler.distance=7").status == 0
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["two_views"] == 1 and report["mean_error"] < 0.3
    assert len((tmp_path / "out/boxes.csv").read_text().split()) == 23


def test_only_a_box_in_the_state_tracking_makes_a_ray(fly):
    from zoo.tracking.single.base import Result

    class OccludedFollower:
        def start(self, frame, box):
            self.box = box
            return Result("tracking", box, 1.0)

        def update(self, frame):
            return Result("occluded", self.box, 0.0)

    report, seen = fly(Place(HUT, straight(0.5)), follower=OccludedFollower, drones=2)
    assert seen.all() and report["sights"] == {"located": 1, "no view": 5} and report["lost"] == 5 / 6


def test_flying_and_locating_need_no_torch(tmp_path):
    _, route = Place(HUT, straight(0.2)).save(tmp_path)
    code = "import sys, zoo; zoo.locate; zoo.simulate(None, *sys.argv[1:]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, route, tmp_path], check=True)


def test_the_safety_check_counts_each_kind_of_breach(boxes, limits):
    positions = np.array([[[0, 0, 1], [0, 0, 2.5]], [[0, 0, 1], [1.8, 3, 5]], [[0, 0, 1], [0, 0, 13]]])
    log = safety.FlightLog(
        np.arange(3) / 10, positions, np.arange(12).reshape(3, 2, 2) / 10, np.zeros((3, 3))
    )
    checks = safety.check_limits(log, boxes(*HUT).obstacles.triangles, vars(limits))
    assert [check["breaches"] for check in checks.values()] == [1, 1, 3, 3, 1, 2, 1, 2]
    assert checks["clearance"]["worst"] == pytest.approx(0.2)


def test_every_form_of_a_map_gives_the_same_solid(boxes, tmp_path):
    mesh, cells = Place(HUT, None).mesh, np.ones((5, 5, 6), bool)
    for name in ("a.obj", "a.ply", "a.stl"):
        mesh.export(tmp_path / name)
    np.savez(tmp_path / "a.npz", occupied=cells, resolution=1, origin=HUT[0, 0])
    lines = [f"  v\t{x} {y} {z} 1 0 0  # red" for x, y, z in mesh.vertices]
    lines += ["usemtl wall", *(f"f {a - 8}//1 {b - 8}//1 \\\r\n{c + 1}/2" for a, b, c in mesh.faces)]
    (tmp_path / "b.OBJ").write_text("\r\n".join(lines), "utf-8-sig", newline="")
    points = np.random.default_rng(0).uniform((-3, -3, 0), (1, 12, 9), (30, 3))
    for path in tmp_path.iterdir():
        assert np.allclose(read_obstacles(path).distances(points, 20), boxes(*HUT).distances(points)), path


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--drones", 1, "starts=[[4,5,3]]"], "drone 0 starts inside an obstacle"),
        (["--drones", 2, "starts=[[-5,0,3],[-5,1,3]]"], "drone 1 starts against the limit of separation"),
        (["starts=[1,2]"], "starts must be 3×3 numbers"),
        (["--drones", 0], "--drones must be a whole number from 1"),
        (["dropout.drone=0.5"], "dropout.drone must be a whole number"),
        (["+sampler.base=100.5"], "sampler.base must be a whole number"),
        (["planner.optimiser.population=8.5"], "planner.optimiser.population must be a whole number"),
        (["link.loss=20"], "link.loss must be a number from 0 to 1"),
        (["limits.speed=fast"], "limits.speed must be a number"),
        (["limits.min_altitude=30", "limits.max_altitude=40"], "no visible viewpoint"),
        (["dropout.drone=3"], "dropout.drone must be a whole number from 0 to 2"),
        (["planner=astar"], "choose from cpo, cpo_paper, pso"),
    ],
)
def test_a_bad_setting_is_named(hut, tmp_path, arguments, cause):
    assert hut(*arguments).refused(cause) and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("route.csv", "time,x,y,z\n0,4,5,1\n1,4,5,1", "the subject starts inside an obstacle"),
        ("route.csv", "time,x,y,z\n0,0,0,1\n0,1,0,1", "route.csv, line 3: time 0.0 does not come after"),
        ("route.csv", "time,x,y,z\n0,0,0,400.9\n1,1,0,400.9", "altitude limit, limits.max_altitude=12"),
        ("route.csv", "time,x,y\n0,0,0\n1,1,0", "needs one column z"),
        ("route.csv", "time,x,y,z\n0,0,0,1\n60000,1,0,1", "over the limit of 3600 s"),
        ("scene.obj", "v 0 0 0\nv 1,5 0 0", "scene.obj, line 2: expected three numbers"),
        ("scene.obj", "v 0 0 0\nf 1 2 3", "scene.obj, line 2: expected three or more of the vertices"),
        ("scene.obj", "", "has no faces"),
        ("scene.obj", "v 0 0 9\nv 9000 0 9\nv 0 9000 9\nf 1 2 3", "crop it"),
    ],
)
def test_a_bad_file_is_named(hut, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    assert hut().refused(cause)


def test_a_route_that_climbs_out_of_sight_names_the_altitude_limit(hut, tmp_path):
    (tmp_path / "route.csv").write_text("time,x,y,z\n0,-9,0,1\n1,-9,0,90")
    assert hut("--no-video").status == 0
    assert "limits.max_altitude=12" in json.loads((tmp_path / "out/run.json").read_text())["warnings"][0]
