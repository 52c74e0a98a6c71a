"""Stills' poses: rendered survey lines, and real photographs of hills."""

import csv
from functools import cache

import numpy as np
import pytest
from geo_sets import metres_between, write_still

from zoo import notices
from zoo.geo.camera import HEADING, normalised
from zoo.geo.ground import cast
from zoo.geo.options import GeoOptions
from zoo.geo.pose.overlaps import features_of
from zoo.geo.pose.stills import still_poses
from zoo.geo.telemetry import read_still
from zoo.scenes.overflight import Overflight
from zoo.video.images import read_image


@cache
def features(path):
    return features_of(read_image(path))


def poses_of(paths, **options):
    stills, names = [read_still(path) for path in paths], [path.name for path in paths]
    with notices.collect() as reported:
        poses = still_poses(stills, names, lambda index: features(paths[index]), GeoOptions(**options))
    return poses, " ".join(reported.warnings)


@pytest.mark.parametrize(
    ("pitch", "errors"),
    [(-90, [0, 0, 180, 180, 0]), (-90, [180] * 5), (-60, [0, 27, 0, 0, 0]), (-60, [None] * 5)],
    ids=["two reversed", "all reversed", "one turned", "no angles"],
)
def test_wrong_headings_are_caught_and_missing_ones_found(tmp_path, pitch, errors):
    flight = Overflight(
        origin=(46.8, -92.0), heading=45, course=50, pitch=pitch, speed=7, car_velocity=(0, 0)
    )
    paths = [write_still(tmp_path / f"{n}.jpg", flight, 2 * n, error) for n, error in enumerate(errors)]
    poses, warnings = poses_of(paths)
    assert poses.corrected == [index for index, error in enumerate(errors) if error]
    assert all(f"{index}.jpg" in warnings for index in poses.corrected)
    boxes = np.array([flight.box(time) for time in (2, 4, 6)])
    found = cast(poses.views[1:4], normalised(poses.lenses[0], boxes[:, :2] + boxes[:, 2:] / 2))
    assert metres_between(poses.views.frame.to_degrees(found.points), flight.degrees(flight.car(0))).max() < 2


def test_a_single_still_needs_its_angles(tmp_path):
    path = write_still(tmp_path / "alone.jpg", Overflight(), 0, None)
    poses, warnings = poses_of([path])
    assert np.isnan(poses.views.states[0, HEADING]) and "--heading and --pitch" in warnings
    poses, warnings = poses_of([path], heading=30, pitch=-50)
    assert (
        poses.views.states[0, HEADING] == pytest.approx(np.radians(30), abs=1e-3) and "unchecked" in warnings
    )


@pytest.mark.parametrize(("terrain", "limit"), [(None, 12), ("dsm.tif", 3)])
def test_hills(data, terrain, limit):
    folder = data / "geo/hills"
    paths = sorted((folder / "images").iterdir())
    poses, _ = poses_of(paths, terrain=terrain and folder / terrain)
    _, *rows = csv.reader((folder / "reference_points.csv").read_text().splitlines())
    indices = np.array([[path.stem for path in paths].index(row[0]) for row in rows])
    values = np.array([row[1:] for row in rows], float)
    found = cast(poses.views[indices], normalised(poses.lenses[0], values[:, :2]), poses.surface)
    errors = metres_between(poses.views.frame.to_degrees(found.points), values[:, 2:4])
    assert errors.mean() <= limit and not poses.corrected
    if terrain:
        assert np.mean(errors < found.errors) >= 0.9
        assert np.median(found.errors) < 3 * np.median(errors)
