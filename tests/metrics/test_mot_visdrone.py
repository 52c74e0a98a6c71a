"""VisDrone's multi-object protocol."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo import notices
from zoo.metrics.mot_visdrone import in_regions
from zoo.structures.rows import Rows

# A pedestrian, a car, a bicycle, and a van that two regions cover between them.
OBJECTS = {1: (10, 1), 2: (60, 4), 3: (110, 3), 4: (200, 5)}
REGIONS = "1,0,190,0,18,99,0,0,0,0\n1,9,212,0,18,99,0,11,0,0\n"


def scores(folder, found, **options):
    """`found` holds each result's left edge and class."""
    labels = "".join(f"1,{i},{x},10,20,20,1,{kind},0,0\n" for i, (x, kind) in OBJECTS.items())
    (folder / "truth.txt").write_text(labels + REGIONS)
    rows = (f"1,{i},{x},10,20,20,1,{kind},-1,-1\n" for i, (x, kind) in enumerate(found, start=1))
    (folder / "found.txt").write_text("".join(rows))
    return zoo.evaluate_mot(folder / "truth.txt", folder / "found.txt", **options).scores()


@pytest.mark.parametrize(
    ("found", "false", "missed"),
    [
        ([(10, 1), (60, 4)], 0, 0),
        (list(OBJECTS.values()), 0, 0),
        ([(10, 1), (60, 4), (200, 4), (400, 10), (450, 0)], 0, 0),
        ([(10, 1), (60, 4), (110, 1)], 1, 0),
        ([(10, 4), (60, 1)], 2, 2),
        ([(10, 1), (60, 9)], 0, 1),
        ([], 0, 2),
    ],
)
def test_five_classes_count_separately_and_outside_the_regions(tmp_path, found, false, missed):
    with notices.collect() as told:
        total = scores(tmp_path, found)
    assert (total["protocol"], total["objects"], total["fp"], total["fn"]) == ("visdrone", 2, false, missed)
    assert len(told.warnings) == 1 and "leaves out 2 labels" in told.warnings[0]


def test_only_scored_classes_get_a_row(tmp_path):
    assert list(scores(tmp_path, OBJECTS.values(), per_class=True)["classes"]) == ["pedestrian", "car"]


@pytest.mark.parametrize("classes", [(-1, -1, -1), (0, 3, 2), (0, 2, 1)])
def test_results_with_a_detectors_own_classes_are_pooled(tmp_path, classes):
    with notices.collect() as told:
        total = scores(tmp_path, zip((10, 60, 110), classes, strict=True))
    assert total["hota"] == 1 and "pooled" in told.warnings[0]


def rows(boxes):
    ones = np.ones(len(boxes), np.int64)
    return Rows(ones, ones, np.array(boxes, float), ones.astype(float), ones)


boxes = st.lists(st.tuples(*[st.integers(1, 12)] * 4), min_size=1, max_size=6)


@given(boxes, boxes)
def test_the_coverage_of_regions_is_that_of_a_painted_mask(objects, regions):
    mask = np.zeros((30, 30), bool)
    for x, y, w, h in regions:
        mask[y : y + h + 1, x : x + w + 1] = True
    expected = [mask[y + 1 : y + h + 1, x + 1 : x + w + 1].mean() >= 0.5 for x, y, w, h in objects]
    assert in_regions(rows(objects), rows(regions)).tolist() == expected
