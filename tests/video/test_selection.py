"""Parts of a video: the same frames, numbers and times as in a pass over all of it."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.video.seeking import find_key_frame
from zoo.video.selection import Seconds, Selection, Selector, parse_position

ENCODINGS = {
    "closed": ("libx264", {"x264-params": "keyint=15:bframes=3:scenecut=0"}),
    "open": ("libx264", {"x264-params": "keyint=15:bframes=3:b-adapt=0:open-gop=1:scenecut=0"}),
    "refresh": ("libx264", {"x264-params": "keyint=15:intra-refresh=1:scenecut=0"}),
    "hevc": ("libx265", {"x265-params": "keyint=15:bframes=3:b-adapt=0:log-level=none:pools=none"}),
}


@pytest.mark.parametrize("trimmed", [0, 5])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_late_start_skips_to_a_key_frame_and_changes_nothing(tmp_path, caplog, encoding, trimmed):
    path, noise = tmp_path / "clip.mp4", np.random.default_rng(0).integers(0, 255, (64, 96, 3), np.uint8)
    with av.open(path, "w") as container:
        stream = container.add_stream(ENCODINGS[encoding][0], 30, ENCODINGS[encoding][1])
        stream.width, stream.height = 96, 64
        for n in range(100):
            frame = av.VideoFrame.from_ndarray(np.roll(noise, n, axis=1))
            # A variable rate. Negative timestamps become an edit list.
            frame.pts, frame.time_base = n + n // 7 - trimmed, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    whole = list(zoo.frames(path))
    for start, first in ((70, 69), (Seconds(whole[46].time), 46), (len(whole), len(whole) - 1)):
        assert find_key_frame(path, Selection(start)) or encoding == "refresh"
        part = list(zoo.frames(path).selected(Selection(start)))
        assert [frame.index for frame in part] == list(range(first, len(whole)))
        assert [frame.time for frame in part] == pytest.approx([frame.time for frame in whole[first:]])
        assert all(np.array_equal(frame.image, whole[frame.index].image) for frame in part)
    assert not caplog.records


@given(st.integers(1, 50), st.integers(50, 120), st.integers(1, 9), st.sampled_from([10, 25, 30000 / 1001]))
def test_frames_and_times_choose_as_a_slice_does(start, end, stride, rate):
    times = (Seconds(frames / rate) for frames in (start - 1, end, stride))
    for selection in (Selection(start, end, stride), Selection(*times)):
        takes = Selector(selection)
        chosen = [n + 1 for n in range(100) if not selection.is_past(n, n / rate) and takes(n, n / rate)]
        assert chosen == list(selection.numbers(rate, 100)) == list(range(1, 101))[start - 1 : end : stride]
        assert Selection.parse(**selection.record()).numbers(rate, 100) == selection.numbers(rate, 100)


def test_a_stride_in_seconds_does_not_slip():
    takes = Selector(Selection(stride=Seconds(0.25)))
    assert sum(takes(n, n / 30) for n in range(3000)) == 400


def test_times_are_read_as_people_write_them():
    assert [parse_position("", text).value for text in ("12.5s", "1:30", "1:02:30.5")] == [12.5, 90, 3750.5]
