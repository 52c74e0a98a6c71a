import json

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.metrics.sot import SotCurves, compare

NAN = [np.nan] * 4
BOX, HALF, FAR = [10, 10, 20, 20], [10, 10, 20, 10], [200, 10, 20, 20]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, "%g", ",")
    return path


@pytest.mark.parametrize(
    ("benchmark", "tracker", "auc", "precision"),
    [("OTB100", "ECO", 0.691, 0.910), ("UAV123_10fps", "AutoTrack", 0.477, 0.671)],
)
def test_published_scores_are_reproduced(aerozoo, data, benchmark, tracker, auc, precision):
    folder = data / "scorer_check" / benchmark
    scores = json.loads(aerozoo("eval", "sot", folder / "gt", folder / tracker, "--json").out)
    assert (round(scores["auc"], 3), round(scores["precision"], 3)) == (auc, precision)


def test_both_protocols_on_a_case_worked_by_hand(tmp_path):
    truth = write(tmp_path / "truth.txt", [BOX, BOX, BOX, NAN, BOX])
    results = write(tmp_path / "boxes.txt", [FAR, HALF, NAN, FAR, FAR])
    # IoU 1 (set to the label), 0.5, 0.5 (repeated), 0 (absent), 0.
    expected = {
        "auc": 40 / 105,
        "precision": 0.8,
        "ap": 0.4,
        "mean_overlap": 0.4,
        "failure_rate": 0.4,
        "frames": 5,
    }
    assert zoo.evaluate_sot(truth, results).total.scores() == pytest.approx(expected)
    # IoU 1, 0.5, 0 (no answer), 0.
    expected = {
        "auc": 30 / 84,
        "precision": 0.5,
        "ap": 0.375,
        "mean_overlap": 0.375,
        "failure_rate": 0.5,
        "frames": 4,
    }
    assert zoo.evaluate_sot(truth, results, visible_only=True).total.scores() == pytest.approx(expected)


@given(st.lists(st.tuples(*[st.integers(1, 12)] * 8), min_size=1, max_size=20))
def test_overlap_is_that_of_counted_pixels_and_ap_is_its_mean(rows):
    labels, results = np.hsplit(np.array(rows, dtype=float), 2)
    results[0] = labels[0]

    def pixels(box):
        x, y, w, h = map(int, box)
        return {(i, j) for i in range(x, x + w) for j in range(y, y + h)}

    overlaps = [
        len(pixels(a) & pixels(b)) / len(pixels(a) | pixels(b)) for a, b in zip(labels, results, strict=True)
    ]
    scores = SotCurves.of(compare(labels, results)).scores()
    assert scores["mean_overlap"] == pytest.approx(np.mean(overlaps))
    assert scores["ap"] == pytest.approx(np.mean(overlaps), abs=0.01)


def test_attributes_occluded_frames_and_plots(aerozoo, tmp_path):
    for name, tags in (("a[red]", "0\n1\n1\n"), ("b", "0\n")):
        write(tmp_path / "set" / name / "groundtruth.txt", [BOX] * 4)
        (tmp_path / "set" / name / "occlusion.tag").write_text(tags)
    (tmp_path / "set" / "b" / "$\\odd$.tag").write_text("1\n")
    write(tmp_path / "results" / "a[red]" / "boxes.txt", [BOX, HALF, FAR, BOX])
    write(tmp_path / "results" / "B.TXT", [BOX] * 4)
    outcome = aerozoo("eval", "sot", tmp_path / "set", tmp_path / "results", "--out", tmp_path / "plots")
    occluded = json.loads((tmp_path / "plots" / "scores.json").read_text())["attributes"]["occluded frames"]
    assert (occluded["mean_overlap"], occluded["frames"], occluded["sequences"]) == (0.25, 2, 1)
    assert all(text in outcome.out for text in ("a[red]", "occluded frames (1)", "Protocol benchmark"))
    assert all(
        np.array(PIL.Image.open(tmp_path / "plots" / f"{n}.png")).std() > 0 for n in ("success", "precision")
    )


@pytest.mark.parametrize("early", [0, 5])
def test_a_tiger1_result_may_hold_the_rows_that_otb_skips(tmp_path, early):
    truth = write(tmp_path / "Tiger1.txt", [BOX] * 354)
    scores = zoo.evaluate_sot(truth, write(tmp_path / "boxes.txt", [FAR] * early + [BOX] * 349)).scores()
    assert (scores["frames"], scores["mean_overlap"]) == (349, 1)


def test_bad_input_is_refused_in_one_line(aerozoo, tmp_path):
    truth, short = write(tmp_path / "gt" / "a.txt", [BOX] * 3), write(tmp_path / "out" / "a.txt", [BOX] * 2)
    assert aerozoo("eval", "sot", truth, short).refused(short, "2 rows", truth, "3 frames")
    write(tmp_path / "gt" / "b.txt", [BOX])
    assert aerozoo("eval", "sot", truth.parent, short.parent).refused("no result for b")
    assert aerozoo("eval", "sot", truth.parent, short).refused("2 sequences")
    assert aerozoo("eval", "sot", tmp_path / "none", short).refused("no such file")
    assert aerozoo("eval", "sot", write(tmp_path / "gone.txt", [NAN] * 2), short).refused("no box")
