import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import zoo


def write_rows(path, rows):
    path.write_text("".join(f"{f},-1,{x},{y},{w},{h},{s},{k},-1,-1\n" for f, (x, y, w, h), s, k in rows))
    return path


def perfect(tiny):
    return [(frame, box, 0.5, int(kind == "bus")) for frame, kind, box in tiny.objects]


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_scores_equal_pycocotools(tmp_path_factory, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("coco")
    labels, results = [], []
    for index in range(40):
        place = {"image_id": int(rng.integers(1, 9)), "category_id": int(rng.choice([2, 5, 7]))}
        box = rng.uniform((0, 0, 10, 10), (80, 80, 40, 40))
        crowd = int(rng.random() < 0.15)
        labels.append(
            place | {"id": index + 1, "bbox": box.tolist(), "iscrowd": crowd, "area": box[2] * box[3]}
        )
        for _ in range(rng.integers(3)):
            stray = {"image_id": 9, "category_id": 1} if rng.random() < 0.1 else {}
            results.append(
                place | stray | {"bbox": (box + rng.normal(0, 2, 4)).tolist(), "score": rng.random()}
            )
    document = {
        "info": {},
        "images": [{"id": number, "file_name": f"{number}.jpg"} for number in range(1, 11)],
        "categories": [{"id": number, "name": f"kind {number}"} for number in (1, 2, 5, 7)],
        "annotations": labels,
    }
    for name, contents in (("truth.json", document), ("results.json", results)):
        (folder / name).write_text(json.dumps(contents))
    report = zoo.evaluate_detections(folder / "truth.json", folder / "results.json", per_class=True)

    truth = COCO(folder / "truth.json")
    for by_class, ours in ((1, report.by_class), (0, report.total)):
        oracle = COCOeval(truth, truth.loadRes(results), "bbox")
        oracle.params.useCats = by_class
        oracle.evaluate()
        oracle.accumulate()
        oracle.summarize()
        assert [ours.ap, ours.ap50, ours.ap75] == pytest.approx(oracle.stats[:3], abs=1e-6)


def test_perfect_rows_score_one_in_every_layout(each_set, aerozoo, tmp_path):
    results = write_rows(tmp_path / "rows.txt", perfect(each_set)[::-1])
    assert json.loads(aerozoo("eval", "detect", each_set.train, results, "--json").out)["ap"] == 1


@pytest.mark.parametrize(("layout", "ap50"), [("uavdt", 1), ("visdrone", 1), ("coco", 1), ("yolo", 0.75)])
def test_a_box_in_an_ignored_region_is_not_penalised(tiny_set, tmp_path, layout, ap50):
    tiny = tiny_set(layout)
    results = write_rows(tmp_path / "rows.txt", [*perfect(tiny), (1, (5, 50, 10, 10), 0.9, 0)])
    assert zoo.evaluate_detections(tiny.train, results).total.ap50 == pytest.approx(ap50)


def test_classes_are_pooled_unless_asked(tiny_set, aerozoo, tmp_path):
    tiny = tiny_set("video_csv")
    command = ("eval", "detect", tiny.train, write_rows(tmp_path / "rows.txt", perfect(tiny)), "--json")
    assert "classes" not in json.loads(aerozoo(*command).out)
    assert aerozoo(*command, "--per-class").refused("--names")
    for names, expected in (("Car,bus", 1), ("bus,car", 0)):
        scores = json.loads(aerozoo(*command, "--per-class", "--names", names).out)
        assert (scores["ap50"], scores["classes"]["car"]["ap50"]) == (1, expected)


@pytest.mark.parametrize(("layout", "folder"), [("yolo", "labels"), ("visdrone", "annotations")])
def test_results_may_be_in_the_labels_own_form(tiny_set, layout, folder):
    split = tiny_set(layout).train
    classes = zoo.evaluate_detections(split, split / folder, per_class=True).by_class.classes
    assert {name: scores.ap for name, scores in classes.items()} == {"car": 1, "bus": 1}


def test_frames_count_the_folders_images_whatever_cocos_order(tiny_set, tmp_path):
    tiny = tiny_set("coco")
    document = json.loads(tiny.train.read_text())
    tiny.train.write_text(json.dumps(document | {"images": document["images"][::-1]}))
    assert zoo.evaluate_detections(tiny.train, write_rows(tmp_path / "a.txt", perfect(tiny))).total.ap == 1
    (tiny.root / "train2017/p0.jpg").touch()
    rows = [(1, (70, 0, 9, 9), 0.9, 0), *((frame + 1, *rest) for frame, *rest in perfect(tiny))]
    assert zoo.evaluate_detections(tiny.train, write_rows(tmp_path / "b.txt", rows)).total.ap == 1


def test_results_of_a_class_that_the_labels_lack_are_pointed_out(tiny_set, tmp_path):
    tiny = tiny_set("uavswarm")
    results = write_rows(tmp_path / "rows.txt", perfect(tiny))
    assert "2 results of other classes (0)" in zoo.evaluate_detections(tiny.train, results, True).protocol
    assert (
        "other"
        not in zoo.evaluate_detections(tiny.train, tiny.train / "UAVSwarm-01/gt/gt.txt", True).protocol
    )


def test_empty_and_degenerate_results_do_no_harm(tiny_set, tmp_path):
    tiny = tiny_set("uavswarm")
    assert zoo.evaluate_detections(tiny.train, write_rows(tmp_path / "none.txt", [])).total.ap50 == 0
    rows = [*perfect(tiny), (1, (3, 3, 0, 5), 0.9, 0), (2, (np.nan, 3, 5, 5), 0.9, 0)]
    assert zoo.evaluate_detections(tiny.train, write_rows(tmp_path / "odd.txt", rows)).total.ap50 == 1


def test_a_swarm_of_over_a_hundred_is_scored_in_full(tmp_path):
    boxes = [f"{20 * i},0,10,10" for i in range(300)]
    (tmp_path / "gt.txt").write_text("".join(f"1,{i},{box},1,1,1\n" for i, box in enumerate(boxes)))
    assert zoo.evaluate_detections(tmp_path / "gt.txt", tmp_path / "gt.txt").total.ap50 == 1


def test_bad_results_are_named(tiny_set, aerozoo, tmp_path):
    tiny = tiny_set("yolo")
    results = write_rows(tmp_path / "rows.txt", [*perfect(tiny), (0, (1, 1, 5, 5), 1, 0)])
    assert aerozoo("eval", "detect", tiny.train, results).refused("rows.txt, line 4", "from 1")
    write_rows(results, [(3, (1, 1, 5, 5), 1, 0)])
    assert aerozoo("eval", "detect", tiny.train, results).refused("frame 3", "2 images")
    assert aerozoo("eval", "detect", tiny.train, tmp_path / "missing").refused("missing")


def test_the_table_and_the_plot_keep_names_as_text(tiny_set, aerozoo, tmp_path):
    tiny = tiny_set("yolo")
    (tiny.root / "data.yaml").write_text("names: ['[red]$\\x$', no]")
    command = ("eval", "detect", tiny.train, tiny.train / "labels", "--per-class", "--out", tmp_path / "out")
    outcome = aerozoo(*command)
    assert all(text in outcome.out for text in ("class [red]$\\x$", "class no", "Protocol: COCO AP on yolo"))
    assert (tmp_path / "out/precision.png").stat().st_size
    assert aerozoo(*command).refused("--overwrite")


@pytest.mark.slow
def test_the_shipped_detector_keeps_its_accuracy(data, aerozoo):
    arguments = ("detector=yolox", "--per-class", "--every", 60, "--json")
    scores = json.loads(aerozoo("eval", "detect", data / "halmstad/val", *arguments).out)
    assert scores["classes"]["drone"]["ap50"] > 0.55
