import numpy as np
import pytest
import trackeval
from hypothesis import given
from hypothesis import strategies as st

from zoo.datasets.mot.labels import read_labels
from zoo.datasets.mot.motchallenge import format_rows, read_detections, read_tracks
from zoo.metrics import mot_pairs
from zoo.metrics.mot import count, evaluate, evaluate_classes
from zoo.structures.rows import Labels, Rows

NAMES = {
    **{name.lower(): name for name in ("HOTA", "DetA", "AssA", "LocA", "MOTA", "MOTP", "IDF1", "IDP", "IDR")},
    **{name.lower(): name for name in ("MT", "ML", "Frag", "IDSW")},
    **{"fp": "CLR_FP", "fn": "CLR_FN", "precision": "CLR_Pr", "recall": "CLR_Re"},
}


def oracle(truth, results, lengths, benchmark):
    """TrackEval's scores for each sequence and in total, from its own reading of the files."""
    quiet = {"PRINT_CONFIG": False}
    dataset = trackeval.datasets.MotChallenge2DBox(
        quiet
        | {"GT_FOLDER": str(truth), "TRACKERS_FOLDER": str(results.parent), "BENCHMARK": benchmark}
        | {"TRACKERS_TO_EVAL": [results.name], "TRACKER_SUB_FOLDER": "", "SKIP_SPLIT_FOL": True}
        | {"SEQ_INFO": dict(lengths)}
    )
    prepared = {
        name: dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data(results.name, name), "pedestrian")
        for name in lengths
    }
    scores = {name: {} for name in [*lengths, "total"]}
    metrics = trackeval.metrics
    for metric in (metrics.HOTA(), metrics.CLEAR(dict(quiet)), metrics.Identity(dict(quiet))):
        each = {name: metric.eval_sequence(prepared[name]) for name in lengths}
        for name, values in (each | {"total": metric.combine_sequences(each)}).items():
            scores[name] |= values
    return {name: {k: np.mean(values[v]) for k, v in NAMES.items()} for name, values in scores.items()}


def assert_equal(counts, expected):
    assert {name: counts.scores()[name] for name in NAMES} == pytest.approx(expected, abs=1e-9)


def crowd(rng, identities, length):
    """Whole-pixel boxes in a small space, so that ties, IoUs on thresholds and empty frames all occur."""
    present = (rng.random((length, identities)) < 0.7) & (rng.random((length, 1)) < 0.85)
    present[0, 0] = True
    index, ids = np.nonzero(present)
    boxes = rng.integers((0, 0, 4, 4), (5, 3, 7, 7), (len(ids), 4)).astype(float)
    return Rows(index + 1, ids + 1, boxes, np.ones(len(ids)), np.ones_like(ids))


@given(st.integers(0, 10_000))
def test_scores_equal_trackevals_on_random_crowds(tmp_path_factory, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("crowd")
    (folder / "results").mkdir()
    counts = {}
    for name in "ab":
        truth, results = (crowd(rng, rng.integers(1, 7), 15) for _ in range(2))
        (folder / name / "gt").mkdir(parents=True)
        (folder / name / "gt/gt.txt").write_text(format_rows(truth))
        (folder / f"results/{name}.txt").write_text(format_rows(results))
        counts[name] = count(truth, results)
    expected = oracle(folder, folder / "results", {"a": 15, "b": 15}, "MOT15")
    for name, value in (counts | {"total": counts["a"] + counts["b"]}).items():
        assert_equal(value, expected[name])


@pytest.mark.parametrize("dense_cells", [0, mot_pairs._DENSE_CELLS])
def test_mot17s_protocol_equals_trackevals(data, tmp_path, monkeypatch, dense_cells):
    monkeypatch.setattr(mot_pairs, "_DENSE_CELLS", dense_cells)
    sequence = data / "mot/mot17/val/MOT17-09"
    found = read_detections(sequence / "det/det.txt")
    # A detection's rank in its frame makes an identity that switches often.
    ranks = np.arange(len(found)) - found.frames.searchsorted(found.frames) + 1
    path = tmp_path / "MOT17-09.txt"
    path.write_text(format_rows(Rows(found.frames, ranks, found.boxes, found.scores, found.classes)))
    labels = read_labels(sequence)
    counts = evaluate(labels, read_tracks(path))
    assert labels.protocol == "mot17" and counts.results < len(found)
    assert_equal(counts, oracle(sequence.parent, tmp_path, {"MOT17-09": found.last_frame}, "MOT17")["total"])


@pytest.mark.parametrize(
    ("name", "mota", "idf1"), [("TUD-Campus", 0.526462, 0.557659), ("TUD-Stadtmitte", 0.564014, 0.644619)]
)
def test_published_tud_scores(data, name, mota, idf1):
    folder = data / "scorer_check" / name
    scores = evaluate(read_labels(folder), read_tracks(folder / "test.txt")).scores()
    assert (scores["mota"], scores["idf1"]) == pytest.approx((mota, idf1), abs=1e-6)


def boxes_at(*lefts, kind=1):
    ones = np.ones(len(lefts), np.int64)
    boxes = np.array([[left, 0, 10, 10] for left in lefts], float)
    return Rows(ones, np.arange(len(lefts)), boxes, ones.astype(float), ones * kind)


def test_nothing_on_either_side_scores_zero():
    some = boxes_at(0, 20)
    assert count(some, Rows()).scores().items() >= {"hota": 0, "mota": 0, "fn": 2, "ml": 2}.items()
    assert count(Rows(), some).scores().items() >= {"hota": 0, "mota": 0, "fp": 2}.items()
    assert count(Rows(), Rows()).scores()["idf1"] == 0


def test_a_region_ignores_only_unmatched_results_mostly_inside_it():
    region = boxes_at(0)
    region.boxes[0, 2] = 100
    scores = evaluate(Labels(boxes_at(0), regions=region), boxes_at(0, 50, 94, 96, 200)).scores()
    assert (scores["fp"], scores["fn"]) == (2, 0)


def test_classes_are_pooled_unless_asked():
    labels, results = Labels(boxes_at(0)), boxes_at(0, kind=2)
    assert evaluate(labels, results).scores()["hota"] == 1
    apart = evaluate_classes(labels, results)
    assert (apart[1].scores()["fn"], apart[2].scores()["fp"]) == (1, 1)
