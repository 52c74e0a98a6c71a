import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.video.background import DEPTH, BackgroundWriter, prefetch


@given(st.lists(st.none() | st.integers()))
def test_prefetch_keeps_order_bounds_its_queue_and_raises_in_order(items):
    made, taken = [], []

    def source():
        for item in items:
            made.append(threading.current_thread())
            yield item
        raise KeyError

    with pytest.raises(KeyError):
        for item in prefetch(source()):
            taken.append(item)
            assert len(made) <= len(taken) + DEPTH
    assert taken == items and threading.current_thread() not in made


def test_the_background_writer_drains_its_queue_after_an_interruption_and_reports_a_failure():
    done = []
    with pytest.raises(KeyboardInterrupt), BackgroundWriter() as behind:
        for number in range(20):
            behind.do(done.append, number)
            assert len(done) > number - DEPTH
        raise KeyboardInterrupt
    assert done == list(range(20))
    with pytest.raises(ZeroDivisionError), BackgroundWriter() as behind:
        behind.do(lambda: 1 / 0)
