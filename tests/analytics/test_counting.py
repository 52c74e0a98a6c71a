import csv
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Polygon

from zoo import InputError
from zoo.analytics.counting import find_crossings
from zoo.analytics.regions import Zone, parse_regions
from zoo.analytics.summary import summarise
from zoo.structures.boxes import from_centres
from zoo.structures.rows import Rows
from zoo.structures.track_table import TrackTable

UP = parse_regions(["100,200,100,0"], [])


def table(xs, y=100.0, ids=1):
    """A 40 × 20 box at 10 frames a second."""
    centre, count = np.column_stack(np.broadcast_arrays(xs, y)), len(xs)
    boxes = from_centres(centre, np.tile([40, 20], (count, 1)))
    frames, ids = np.arange(count) + 1, np.broadcast_to(ids, count)
    return TrackTable(
        Rows(frames, ids, boxes, np.ones(count), np.zeros(count, int)), (frames - 1) / 10, ("car",)
    )


def directions(tracks, regions=UP):
    return [one.direction for one in find_crossings(tracks, regions)]


def test_directions_are_as_seen_along_the_line():
    there = np.arange(5, 200, 10.0)
    assert directions(table(there)) == ["left_to_right"]
    assert directions(table(there), parse_regions(["100,0,100,200"], [])) == ["right_to_left"]
    assert directions(table([*there, *there[::-1]])) == ["left_to_right", "right_to_left"]
    assert directions(table(there, y=201)) == []
    assert find_crossings(table(there), UP)[0].frame == 11


@given(st.integers(0, 1000), st.booleans())
def test_a_vehicle_that_waits_on_the_line_counts_once(seed, changes_id):
    wait = 100 + np.random.default_rng(seed).normal(0, 2.5, 200)
    come, go = np.arange(0, 100, 5.0), np.arange(105, 200, 5.0)
    ids = 1 + changes_id * (np.arange(239) // 50)
    assert directions(table([*come, *wait, *go], ids=ids)) == ["left_to_right"]
    assert directions(table([*come, *wait, *come[:0:-1]], ids=ids)) == []
    assert directions(table(100 + (wait - 100) / 2)) == []


def test_a_zone_counts_entries_and_exits_even_if_it_is_narrow():
    for zone in ("50,50,150,50,150,150,50,150", "97,0,103,0,103,200,97,200"):
        assert directions(table(np.arange(0.5, 200)), parse_regions([], [zone])) == ["in", "out"]
        assert directions(table(np.arange(100.5, 200)), parse_regions([], [zone])) == ["out"]


@given(st.integers(0, 1000))
def test_a_zones_inside_is_matplotlibs(seed):
    random = np.random.default_rng(seed)
    angles = np.sort(random.uniform(0, 2 * np.pi, 9))
    corners = random.uniform(10, 100, (9, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    points = random.uniform(-100, 100, (200, 2))
    assert ((Zone("", corners).distances(points) > 0) == Polygon(corners).contains_points(points)).all()


@pytest.mark.parametrize(
    ("lines", "zones"),
    [
        (["1,2,3"], []),
        (["0.1,0.5,0.9,0.5"], []),
        (["0,0,nan,9"], []),
        (["a=0,0,9,9", "a=1,1,9,0"], []),
        ([], ["0,0,90,90"]),
        ([], ["0,0,50,50,99,99"]),
        ([], ["0,0,99,0,0,50,200,70"]),
        ([], ["x"]),
    ],
)
def test_malformed_regions_are_refused(lines, zones):
    with pytest.raises(InputError):
        parse_regions(lines, zones)


def test_a_summary_measures_motion_and_not_jitter():
    (moving,) = summarise(table(np.arange(0, 205, 5.0))).rows()
    assert [moving[key] for key in ("class", "last_time", "frames")] == ["car", 4, 41]
    assert [moving[f"{key}_px"] for key in ("distance", "mean_speed", "max_speed")] == pytest.approx(
        [200, 50, 50]
    )
    (standing,) = summarise(table(np.random.default_rng(0).normal(0, 1, 500))).rows()
    assert standing["distance_px"] == 0 and "distance" not in standing


def test_a_summary_integrates_speeds_on_the_ground():
    latitude = np.array([np.nan, *np.linspace(50, 51, 40)])
    tracks = table(np.zeros(41)).with_columns(
        latitude=latitude, longitude=latitude, speed=np.linspace(0, 8, 41)
    )
    (row,) = summarise(tracks).rows()
    keys = ("distance", "mean_speed", "max_speed", "first_latitude", "last_longitude")
    assert [row[key] for key in keys] == pytest.approx([16, 4, 8, 50, 51])


def reference_counts(paths, line):
    """The vehicles that end on the other side of a line across the whole image.

    A queue stands on y = 1800, and the drone's drift moves it a few pixels: those are no crossings.
    """
    axis, sign = (0, -1) if line[0] == line[2] else (1, 1)
    ends = sign * (np.array([(path[0][axis], path[-1][axis]) for path in paths]) - line[axis])
    ends = ends[(ends.prod(axis=1) < 0) & (np.ptp(ends, axis=1) > 8)]
    return {"left_to_right": (ends[:, 1] > 0).sum(), "right_to_left": (ends[:, 1] < 0).sum()}


def test_counts_at_a_real_junction_are_within_one_of_the_references(aerozoo, data, tmp_path):
    junction = data / "geo/junction"
    lines = [(x, 0, x, 2160) for x in range(400, 3600, 400)] + [
        (0, y, 3840, y) for y in range(300, 2000, 300)
    ]
    options = [part for line in lines for part in ("--line", ",".join(map(str, line)))]
    assert (
        aerozoo(
            "track", junction, "--detections", junction / "det/det.txt", "--out", tmp_path, *options
        ).status
        == 0
    )
    paths = defaultdict(list)
    with (junction / "reference.csv").open() as file:
        for row in csv.DictReader(file):
            paths[row["id"]].append((float(row["u"]), float(row["v"])))
    expected = {f"line{n}": reference_counts(paths.values(), line) for n, line in enumerate(lines, start=1)}
    with (tmp_path / "counts.csv").open() as file:
        pairs = [(int(row["count"]), expected[row["name"]][row["direction"]]) for row in csv.DictReader(file)]
    assert len(pairs) == 2 * len(lines) and sum(true for _, true in pairs) > 30
    assert max(abs(found - true) for found, true in pairs) <= 1, pairs
