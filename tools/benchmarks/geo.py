"""Map positions on real stills, a real hover and rendered flights, and what an hour's telemetry costs.

`python tools/benchmarks/geo.py hills passes` runs those parts. AEROZOO_BRIGHTON is the `images` folder of
the Brighton Beach data set (github.com/pierotofy/drone_dataset_brighton_beach).
"""

import csv
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from _shared import AEROZOO, DATA, header, one_core, row
from pyproj import Geod
from scipy.spatial import KDTree

import zoo
from zoo.geo.camera import normalised
from zoo.geo.ground import cast
from zoo.geo.options import GeoOptions
from zoo.geo.placing import place_tracks
from zoo.geo.pose.features import Features
from zoo.geo.pose.overlaps import features_of
from zoo.geo.pose.registration import INTERVAL, ImageMotion, Registration
from zoo.geo.pose.stills import StillPoses, still_poses
from zoo.geo.pose.video import video_poses
from zoo.geo.telemetry import read_still, read_telemetry
from zoo.scenes.overflight import Overflight
from zoo.structures.boxes import Array
from zoo.video.encoding import VideoWriter
from zoo.video.images import read_image

PASSES = 24
ACCURACY = ("Mean error, m", "Median, m", "Median radius, m", "Within the radius, %")


def _metres(first: Array, second: Array) -> Array:
    return Geod(ellps="WGS84").inv(first[:, 1], first[:, 0], second[:, 1], second[:, 0])[2]


def _accuracy(errors: Array, radii: Array) -> list[str]:
    values = errors.mean(), np.median(errors), np.median(radii)
    return [*(f"{value:.1f}" for value in values), f"{100 * np.mean(errors < radii):.0f}"]


def _columns(path: Path, *names: str) -> Array:
    rows = csv.DictReader(path.read_text("utf-8").splitlines())
    return np.array([[float(one[name] or "nan") for name in names] for one in rows])


def _run(*arguments: object) -> float:
    """The command's CPU seconds."""
    process = subprocess.Popen([*AEROZOO, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime


@cache
def _features(path: Path) -> Features:
    return features_of(read_image(path))


def _poses(paths: list[Path], terrain: Path | None = None) -> StillPoses:
    stills = [still for path in paths if (still := read_still(path))]
    return still_poses(
        stills, [p.name for p in paths], lambda i: _features(paths[i]), GeoOptions(terrain=terrain)
    )


def junction(scratch: Path) -> None:
    folder = DATA / "geo/junction"
    files = "--detections", folder / "det/det.txt", "--telemetry", folder / "flight_log.csv"
    _run("track", folder, *files, "--heading", -52.1, "--pitch", -90, "--out", scratch)
    ours = _columns(scratch / "tracks.csv", "frame", *"xywh", "latitude", "longitude", "error", "speed")
    truth = _columns(folder / "reference.csv", "frame", "u", "v", "latitude", "longitude", "speed", "id")
    centres = np.column_stack([1e4 * ours[:, 0], ours[:, 1:3] + ours[:, 3:5] / 2])
    distances, nearest = KDTree(centres).query(truth[:, :3] * (1e4, 1, 1))
    ours, truth = ours[nearest[distances < 15]], truth[distances < 15]
    tracks = [truth[:, 6] == identity for identity in np.unique(truth[:, 6])]
    standing = [rows for rows in tracks if rows.sum() > 30 and np.ptp(truth[rows, 1:3], axis=0).max() < 8]
    speeds = np.nanmean(np.abs(ours[:, 8] - truth[:, 5])), max(np.nanmean(ours[rows, 8]) for rows in standing)
    header("Junction, boxes", *ACCURACY, "Speed error, km/h", "Fastest standing car, km/h")
    accuracy = _accuracy(_metres(ours[:, 5:7], truth[:, 3:5]), ours[:, 7])
    row(len(ours), *accuracy, *(f"{3.6 * speed:.2f}" for speed in speeds))


def hills(scratch: Path) -> None:
    folder = DATA / "geo/hills"
    paths, reference = sorted((folder / "images").iterdir()), folder / "reference_points.csv"
    stems = [line.partition(",")[0] for line in reference.read_text("utf-8").splitlines()[1:]]
    indices = np.array([[path.stem for path in paths].index(stem) for stem in stems])
    header("Hills", *ACCURACY)
    for name, terrain in (("flat ground", None), ("`--terrain`", folder / "dsm.tif")):
        poses = _poses(paths, terrain)
        found = cast(
            poses.views[indices], normalised(poses.lenses[0], _columns(reference, "px", "py")), poses.surface
        )
        errors = _metres(poses.views.frame.to_degrees(found.points), _columns(reference, "lat", "lon"))
        row(name, *_accuracy(errors, found.errors))


def brighton(scratch: Path) -> None:
    if not (folder := os.environ.get("AEROZOO_BRIGHTON")):
        print("\nBrighton Beach needs AEROZOO_BRIGHTON")
        return
    paths = sorted(Path(folder).glob("*.JPG"))
    poses, gaps = _poses(paths), []
    for pair in combinations(range(len(paths)), 2):
        # Every pair and every epipolar inlier, of which the adjustment used only a few.
        points = _features(paths[pair[0]]).match(_features(paths[pair[1]]))
        inliers = (
            cv2.findFundamentalMat(points[0], points[1], cv2.FM_RANSAC, 6)[1]
            if points.shape[1] >= 40
            else None
        )
        if inliers is not None and inliers.sum() >= 30:
            first, second = (
                cast(poses.views[np.full(len(pixels), index)], normalised(poses.lenses[index], pixels)).points
                for index, pixels in zip(pair, points[:, inliers.ravel() > 0], strict=True)
            )
            gaps.append(np.hypot(*(first - second).T))
    header("Brighton Beach: headings corrected", "Pairs", "Features", "Mean gap, m", "Mean over pairs, m")
    corrected, every = ", ".join(paths[index].stem[-2:] for index in poses.corrected), np.concatenate(gaps)
    row(
        corrected,
        len(gaps),
        len(every),
        f"{every.mean():.1f}",
        f"{np.mean([gap.mean() for gap in gaps]):.1f}",
    )


def _random_flight(seed: int) -> Overflight:
    rng = np.random.default_rng([1, seed])
    turn, car = rng.choice([0, 0, -10, 10]), rng.uniform(1.5, 8) * np.exp(2j * np.pi * rng.random())
    return Overflight(
        origin=(rng.uniform(5, 70) * (-1) ** seed, rng.uniform(5, 179) * (-1) ** (seed // 2)),
        seconds=round(rng.uniform(5, 10)),
        heading=rng.uniform(-180, 180),
        pitch=rng.uniform(-90, -30),
        course=rng.uniform(0, 360),
        speed=rng.uniform(3, 12),
        turn=turn,
        pan=turn,
        focal_35mm=rng.choice([20, 24, 28, 48]),
        car_velocity=(car.real, car.imag),
        gps_rate=rng.choice([1, 5, 10]),
        gps_noise=rng.uniform(0, 1),
        seed=seed,
    )


def passes(scratch: Path) -> None:
    kinds = {"none": None, "27° off": (27, 0), "180° off, and pitch 15°": (180, 15)}
    results: dict[str, list[Array]] = {kind: [] for kind in kinds}
    for flight in map(_random_flight, range(PASSES)):
        registration, boxes = Registration(), np.array([flight.box(time) for time in flight.times])
        for frame in flight:
            registration.update(frame.time, frame.image, boxes[frame.index, None])
        seen = np.flatnonzero(((boxes[:, :2] > 0) & (boxes[:, :2] + boxes[:, 2:] < flight.size)).all(axis=1))
        truth = np.array([flight.degrees(flight.car(time)) for time in flight.times[seen]])
        for kind, errors in kinds.items():
            flight.write_subtitles(scratch / "pass.srt", errors)
            log = read_telemetry(scratch / "pass.srt")
            poses = video_poses(flight.times, registration.finish(), log, flight.size, GeoOptions())
            placed = place_tracks(poses.views, poses.lens, None, seen, 0 * seen, boxes[seen])
            misses = _metres(poses.views.frame.to_degrees(placed.points), truth)
            speeds = 100 * np.abs(placed.speeds / np.hypot(*flight.car_velocity) - 1)
            results[kind].append(np.column_stack([misses, placed.errors, speeds]))
    header(f"Logged angles, {PASSES} passes", *ACCURACY, "Worst pass, m", "Speed error, %", "Worst pass, %")
    for kind, parts in results.items():
        every, worst = np.concatenate(parts), np.max([part.mean(axis=0) for part in parts], axis=0)
        row(
            kind,
            *_accuracy(every[:, 0], every[:, 1]),
            f"{worst[0]:.1f}",
            f"{every[:, 2].mean():.1f}",
            f"{worst[2]:.1f}",
        )


def _exact_motion(flight: Overflight) -> ImageMotion:
    """What registration would measure, with 0.2 px of noise and a keyframe every six frames."""
    times = flight.times[:: round(INTERVAL * flight.rate)]
    parents = np.maximum((np.arange(len(times)) - 1) // 6 * 6, -1)
    corners = np.array([[0.25, 0.25, 1], [0.75, 0.25, 1], [0.75, 0.75, 1], [0.25, 0.75, 1]]) * (
        *flight.size,
        1,
    )
    views = np.array([flight.homography(time) for time in times])
    moved = corners @ (views @ np.linalg.inv(views[parents])).transpose(0, 2, 1)
    after = moved[..., :2] / moved[..., 2:] + np.random.default_rng(0).normal(0, 0.2, (len(times), 4, 2))
    points = np.stack([np.broadcast_to(corners[:, :2], after.shape), after], axis=1)
    return ImageMotion(times, parents, points, np.full(len(times), 0.4))


def _timed(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def hour(scratch: Path) -> None:
    """The runs and the registration are timed on a clip and scaled. The rest is timed on a whole hour."""
    clip = Overflight(seconds=6, rate=30, size=(1280, 720))
    with VideoWriter(scratch / "clip.mp4", clip.rate) as writer:
        for frame in clip:
            writer.write(frame.image, frame.time)
    registration, long = Registration(), replace(clip, seconds=3600, turn=1.5, pan=1.5)
    registering = sum(
        _timed(lambda: registration.update(frame.time, frame.image, clip.box(frame.time)[None]))  # noqa: B023
        for frame in zoo.frames(scratch / "clip.mp4")
    )
    long.write_subtitles(scratch / "hour.srt")
    motion, began = _exact_motion(long), time.process_time()
    log = read_telemetry(scratch / "hour.srt")
    read = time.process_time()
    poses = video_poses(long.times, motion, log, long.size, GeoOptions())
    solved, frames = time.process_time(), np.arange(len(long.times)).repeat(10)
    ids, boxes = frames // 300 * 10 + np.arange(len(frames)) % 10, np.tile(clip.box(3), (len(frames), 1))
    placing = _timed(lambda: place_tracks(poses.views, poses.lens, None, frames, ids, boxes))
    parts = read - began, registering * long.seconds / clip.seconds, solved - read, placing
    header("An hour: subtitles, CPU s", "Registration", "Poses", "10 boxes a frame", "Worst heading error, °")
    misses = np.degrees(poses.views.states[::30, 3]) - [long.angles(time)[0] for time in long.times[::30]]
    row(*(f"{part:.1f}" for part in parts), f"{np.abs((misses + 180) % 360 - 180).max():.1f}")
    header("Command, 720p", "CPU s for an hour without telemetry", "Telemetry adds, %")
    for command, *options in (
        ["track"],
        ["follow", "detector=none", "--box", ",".join(map(str, clip.box(0)))],
    ):
        arguments = command, scratch / "clip.mp4", *options, "--out", scratch / command, "--overwrite"
        _run(*arguments, "--end", 30)  # fills the caches
        start, whole = _run(*arguments, "--end", 30), _run(*arguments)
        seconds = (whole - start) / (len(clip.times) - 30) * len(long.times)
        row(f"`{command}`", f"{seconds:.0f}", f"{100 * sum(parts) / seconds:.1f}")


def main() -> None:
    parts = {part.__name__: part for part in (junction, hills, brighton, passes, hour)}
    one_core()
    logging.disable(logging.WARNING)
    for name in sys.argv[1:] or parts:
        if name in ("junction", "hills") and not (DATA / "geo").is_dir():
            print(f"{name} needs {DATA / 'geo'}; set AEROZOO_DATA")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
