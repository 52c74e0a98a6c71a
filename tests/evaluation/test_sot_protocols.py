"""`follow --protocol`, `follow --point`, and the scores that `eval sot` takes from a result's states."""

import json

import cv2
import numpy as np
import pytest
from faster_coco_eval.core import mask as coco

import zoo
from zoo.errors import InputError
from zoo.evaluation.sot_protocols import episodes, paint_out
from zoo.pipelines.follow import FollowJob, write_results
from zoo.structures.boxes import has_area, iou, to_corners
from zoo.structures.masks import Mask
from zoo.tracking.single.base import Result

FAST = ("tracker=kcf", "detector=none", "embedder=colours", "--no-video")
RED = (30, 30, 220)


def sequence(folder, length):
    """A red subject that moves a quarter of a pixel a frame over a faint texture."""
    folder.mkdir(parents=True)
    ground = cv2.resize(np.random.default_rng(0).integers(100, 130, (12, 16, 3), np.uint8), (160, 120))
    boxes = [(40 + index // 4, 45, 18, 30) for index in range(length)]
    for index, box in enumerate(boxes):
        cv2.imwrite(str(folder / f"{index:04}.png"), cv2.rectangle(ground.copy(), box, RED, -1))
    np.savetxt(folder / "groundtruth.txt", boxes, "%d", ",")
    return folder


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    root = tmp_path_factory.mktemp("set")
    return sequence(root / "short", 12).parent and sequence(root / "long", 140).parent


def test_each_protocol_starts_where_it_says(truth):
    loose, again = (episodes(truth, "loose")[0] for _ in range(2))
    margins = (to_corners(loose.start) - to_corners(loose.sequence.boxes[0])) / [-18, -30, 18, 30]
    assert (margins >= 0.1).all() and (margins <= 0.5).all() and (loose.start == again.start).all()
    assert [one.sequence.first for one in episodes(truth / "long", "late")] == [35, 70, 105]
    assert episodes(truth, "click")[0].start.tolist() == [49, 60]
    (painted,) = episodes(truth, "painted")
    assert (np.flatnonzero(~has_area(painted.sequence.boxes)) + 1).tolist() == [*range(41, 121)]
    with pytest.raises(InputError, match="long enough"):
        episodes(truth / "short", "painted")


def test_painting_removes_the_subject_and_nothing_far_from_it():
    image = cv2.rectangle(np.full((100, 100, 3), 90, np.uint8), (0, 40, 20, 20), RED, -1)
    image[:10] = 200
    painted = paint_out(image, np.array([0.0, 40, 20, 20]))
    assert np.abs(painted[10:] - 90.0).max() < 8 and (painted[:10] == 200).all() and image[50, 5, 2] == 220


def test_each_id_is_followed_from_a_second_after_it_appears_until_three_after_it_leaves(tmp_path):
    (tmp_path / "gt").mkdir()
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=5\nseqLength=60\n")
    spans = {1: range(3, 21), 2: range(30, 61), 3: range(10, 14)}
    rows = [f"{frame},{identity},{frame},5,9,9,1,1,1\n" for identity, span in spans.items() for frame in span]
    (tmp_path / "gt/gt.txt").write_text("".join(rows))
    first, second = (one.sequence for one in episodes(tmp_path, "ids"))
    assert first.name.endswith("-id1") and (first.first, len(first.boxes), first.boxes[0, 0]) == (7, 28, 8)
    assert has_area(first.boxes).tolist() == [True] * 13 + [False] * 15
    assert (second.first, len(second.boxes)) == (34, 26)


@pytest.mark.parametrize("protocol", ["painted", "loose", "late", "click"])
def test_a_protocol_is_run_and_scored(aerozoo, truth, tmp_path, protocol):
    source, out = truth / ("long" if protocol == "painted" else "short"), tmp_path / "out"
    assert aerozoo("follow", source, "--protocol", protocol, "--out", out, *FAST).status == 0
    done = aerozoo("eval", "sot", source, out, "--protocol", protocol, "--json", "--out", tmp_path / "plots")
    scores = json.loads(done.out)
    assert scores["protocol"] == protocol and scores["auc"] > 0.7 and scores["wrong_subject_rate"] == 0
    assert scores["reacquired"] == scores["returns"] == (protocol == "painted")
    assert cv2.imread(str(tmp_path / "plots/reliability.png")).std() > 10
    assert aerozoo("follow", source, "--protocol", protocol, "--start", 2, "--out", out).refused("--protocol")


def test_only_frames_that_say_tracking_can_be_wrong(aerozoo, tmp_path):
    (tmp_path / "truth.txt").write_text("1,1,9,9\n" * 4 + "nan,nan,nan,nan\n")
    (tmp_path / "boxes.txt").write_text("1,1,9,9\n" * 2 + "50,1,9,9\n" * 3)
    score = lambda: zoo.evaluate_sot(tmp_path / "truth.txt", tmp_path / "boxes.txt").scores()  # noqa: E731
    assert (score()["wrong_subject_rate"], score()["calibration_error"]) == (0.75, None)
    states = ["tracking", "tracking", "occluded", "occluded", "tracking"]
    lines = [json.dumps({"state": state, "confidence": 0.75}) + "\n" for state in states]
    (tmp_path / "frames.jsonl").write_text("".join(lines))
    assert (score()["wrong_subject_rate"], score()["calibration_error"]) == (0.5, 0.25)
    assert "Wrong subject" in aerozoo("eval", "sot", tmp_path / "truth.txt", tmp_path).out
    for text, cause in [("".join(lines[:3]), "has 3 frames"), (lines[0] + "{", "line 2")]:
        (tmp_path / "frames.jsonl").write_text(text)
        assert aerozoo("eval", "sot", tmp_path / "truth.txt", tmp_path).refused("frames.jsonl", cause)


def test_one_click_picks_the_subject_and_a_click_on_nothing_writes_nothing(aerozoo, truth, tmp_path):
    follow = lambda *more: aerozoo("follow", truth / "short", "--out", tmp_path / "out", *FAST, *more)  # noqa: E731
    assert follow("--point", "130,20", "--start", 5).refused("frame 5", "no object")
    assert follow("--point", "500,20").refused("outside")
    assert follow("--point", "5").refused("two numbers")
    assert follow("--point", "5,5", "--box", "1,1,9,9").refused("give one")
    assert follow("--point", "47,55", "--start", 5).status == 0
    boxes = np.loadtxt(tmp_path / "out/boxes.txt", delimiter=",")
    assert np.isnan(boxes[:4]).all() and iou(boxes[-1], [42, 45, 18, 30]) > 0.7


def test_masks_are_written_as_cocos_run_lengths(truth, tmp_path):
    mask = Mask(np.array([[True, False], [True, True]]), np.array([0.0, 0, 40, 20]))

    class Segmenting:
        def update(self, *_):
            return Result("tracking", mask.window, 1.0, mask)

        start = update

    write_results(Segmenting(), FollowJob(zoo.frames(truth / "short"), mask.window), tmp_path)
    written = json.loads((tmp_path / "frames.jsonl").read_text().splitlines()[-1])["mask"]
    decoded = coco.decode(coco.frPyObjects([written], 120, 160))[..., 0]
    assert (decoded == mask.full(160, 120)).all()
    assert decoded[[5, 5, 15, 15, 30], [10, 30, 10, 30, 10]].tolist() == [1, 0, 1, 1, 0]
