import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.metrics.long_term import LongTerm

# Against B, the IoU of H is 0.25 and of F is 0.
BOXES = {"B": [10, 10, 20, 20], "H": [10, 10, 20, 5], "F": [200, 10, 20, 20], "-": [np.nan] * 4}
OVERLAP = {"B": 1, "H": 0.25, "F": 0, "-": 0}


def boxes(letters):
    return np.array([BOXES[letter] for letter in letters], float)


def test_a_case_worked_by_hand(aerozoo, tmp_path):
    for name, letters in (("truth", "-BB---BBBB-BB"), ("boxes", "F-HF---FBB-H-")):
        np.savetxt(tmp_path / f"{name}.txt", boxes(letters), "%g", ",")
    arguments = ("eval", "sot", tmp_path / "truth.txt", tmp_path / "boxes.txt")
    scores = json.loads(aerozoo(*arguments, "--json").out)
    expected = {
        "tracking_precision": 3.5 / 7,
        "tracking_recall": 3.5 / 8,
        "f_score": 7 / 15,
        "false_presence": 0.25,
        "frames_to_reacquire": 2,
        "reacquired": 1,
        "returns": 2,
    }
    for found in (scores, scores["sequences"]["truth"]):
        assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert "0.500 0.438 0.467 0.250 2.0 1 of 2" in " ".join(aerozoo(*arguments).out.split())


@given(st.lists(st.tuples(st.sampled_from("B-"), st.sampled_from("BHF-")), max_size=30))
def test_the_scores_agree_with_a_frame_by_frame_reference(frames):
    frames, delays, waiting = [("B", "B"), *frames], [], False
    for (before, _), (label, result) in zip(frames, frames[1:], strict=False):  # noqa: RUF007
        if before + label == "-B":
            delays, waiting = [*delays, 0], True
        waiting = waiting and label == "B" and result != "B"
        if waiting:
            delays[-1] += 1
    found = LongTerm.of(*map(boxes, zip(*frames, strict=True)))
    total = sum(OVERLAP[result] for label, result in frames if label == "B")
    assert found.delays == tuple(delays)
    assert found.precision == pytest.approx(total / sum(result != "-" for _, result in frames))
    assert found.recall == pytest.approx(total / sum(label == "B" for label, _ in frames))
    assert found.false_positives == sum(label == "-" != result for label, result in frames)


def test_absences_are_pooled_and_none_gives_no_score():
    whole, short, long = (
        LongTerm.of(boxes(labels), boxes(results))
        for labels, results in (("BB", "BB"), ("B-", "BF"), ("B---", "B---"))
    )
    assert whole.scores()["false_presence"] is None and whole.scores()["frames_to_reacquire"] is None
    assert LongTerm.mean([whole, short, long]).scores()["false_presence"] == 0.25
