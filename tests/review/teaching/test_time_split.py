import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.datasets.detection.clip import box_rows
from zoo.errors import InputError
from zoo.review.teaching.annotations import Annotations
from zoo.review.teaching.split import split_by_time

TIMES = np.arange(3000) / 30


def rows(frames, classes=0):
    return box_rows(list(frames), np.tile([5.0, 5, 10, 10], (len(frames), 1)), classes)


@given(st.integers(0, 10**6), st.integers(20, 2000))
def test_no_training_frame_is_within_a_second_of_the_validation(seed, count):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.uniform(0.01, 0.2, 3000))
    checked, rejected, complete = (rng.choice(3000, n, replace=False) + 1 for n in (count, 500, 60))
    said = Annotations(["a"], rows(checked), rejected=rows(rejected), complete=complete.tolist())
    training, validation = split_by_time(said, times)
    first, last = times[validation[[0, -1]] - 1]
    assert not ((times[training - 1] >= first - 1) & (times[training - 1] <= last + 1)).any()
    assert 0 < len(validation) <= 30 and set(validation) <= set(checked) and len(training) <= 240
    assert all(set(training) & set(frames) for frames in (checked, rejected, complete))


def test_the_last_fifth_validates():
    training, validation = split_by_time(Annotations(["a"], rows(range(1, 501))), TIMES)
    assert (validation[0], validation[-1], training[0]) == (401, 500, 1) and training[-1] in (370, 371)


def test_a_late_rare_class_and_a_complete_frame_are_trained_on():
    said = Annotations(["a", "b"], rows([*range(1, 3001), 2902], [0] * 3000 + [1]), complete=[2000])
    training, validation = split_by_time(said, TIMES)
    assert {2902, 2000} <= set(training) and validation[-1] == 1800


def test_too_little_is_refused():
    with pytest.raises(InputError, match="5 frames or more, and 4"):
        split_by_time(Annotations(["a"], rows(range(1, 5))), TIMES)
    with pytest.raises(InputError, match="no track is checked"):
        Annotations(["a"], rows([1])).cleaned((4, 4))


def test_only_checked_classes_are_named_and_each_once():
    said = Annotations(["unused", "red  car", " ", " red car"], rows([1, 2, 3, 4], [3, 2, 1, -1])).cleaned(
        (12, 40)
    )
    assert [said.names[one] for one in said.checked.classes] == ["red car", "object", "red car", "object"]
    assert len(said.names) == 2 and said.checked.boxes[0].tolist() == [5, 5, 7, 10]
    with pytest.raises(InputError, match="rename the class"):
        Annotations(["${seed}"], rows([1])).cleaned((40, 40))
