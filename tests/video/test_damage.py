"""Joined, damaged and cut-off videos, and what a killed writer leaves."""

import functools
import io
import re
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo import notices
from zoo.errors import InputError
from zoo.video.encoding import VideoWriter
from zoo.video.frame_cache import frame_files

COUNT, TS_PACKET = 40, 188


@functools.cache
def encoded(form="mpegts", codec="libx264", width=96, ticks=range(COUNT), **options):
    """A panning, noisy clip, with a key frame every ten and B-frames between."""
    rng, file = np.random.default_rng(0), io.BytesIO()
    ground = rng.integers(0, 160, (16, 60, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    settings = {"g": "10", "bf": "2"} | ({"x265-params": "log-level=none"} if codec == "libx265" else {})
    with av.open(file, "w", format=form, options=options) as container:
        stream = container.add_stream(codec, 25, settings, width=width, height=64, pix_fmt="yuv420p")
        for index, tick in enumerate(ticks):
            image = ground[:, index : index + width] + rng.integers(0, 90, (64, width, 3), np.uint8)
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def read(folder, data):
    (folder / "video").write_bytes(data)
    with notices.collect() as said:
        return list(zoo.frames(folder / "video")), " ".join(said.warnings)


def lost(warning):
    return int(re.search(r"(\d+) could not be decoded", warning)[1])


def positions(data):
    with av.open(io.BytesIO(data)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize(
    "second",
    [
        {},
        {"width": 128},
        {"codec": "libx265"},
        {"mpegts_start_pid": "4113", "mpegts_pmt_start_pid": "300"},
        {"ticks": range(90_000, 90_000 + COUNT)},
    ],
    ids=str,
)
def test_joined_recordings_give_every_frame_on_one_clock(tmp_path, second):
    frames, warning = read(tmp_path, encoded() + encoded(**second) + encoded())
    assert [frame.time for frame in frames] == pytest.approx(np.arange(3 * COUNT) / 25)
    assert frames[COUNT].image.shape[1] == second.get("width", 96) and not warning
    np.testing.assert_array_equal(frames[-1].image, frames[COUNT - 1].image)


def test_joined_camcorder_files_give_every_frame(tmp_path):
    frames, warning = read(tmp_path, 2 * encoded(mpegts_m2ts_mode="1"))
    assert (len(frames), warning) == (2 * COUNT, "")


@pytest.mark.parametrize("form", ["mpegts", "matroska", "mp4", "avi", "nut", "flv"])
@pytest.mark.parametrize("ticks", [range(COUNT), (*range(10), *range(14, 30, 2), *range(40, 50))])
def test_a_whole_file_gives_no_warning_at_any_frame_rate(tmp_path, form, ticks):
    frames, warning = read(tmp_path, encoded(form, ticks=ticks))
    assert (len(frames), warning) == (len(ticks), "")


@given(st.sampled_from(["libx264", "libx265", "mpeg2video"]), st.integers(3, 24), st.integers(1, 14))
def test_frames_read_and_frames_lost_add_up(tmp_path_factory, codec, packet, length):
    data = encoded(codec=codec)
    start = positions(data)[packet][0]
    stop = min(start + length * TS_PACKET, positions(data)[28][0])
    frames, warning = read(tmp_path_factory.mktemp("lost"), data[:start] + data[stop:])
    assert len(frames) + lost(warning) == COUNT
    assert frames[-1].time == pytest.approx((COUNT - 1) / 25)


def test_a_packet_lost_inside_a_frame_is_reported(tmp_path):
    start = positions(encoded())[10][0] + TS_PACKET
    frames, warning = read(tmp_path, encoded()[:start] + encoded()[start + TS_PACKET :])
    assert len(frames) == COUNT and "1 of those read may show errors" in warning


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("mpegts", {}),
        ("mpegts", {"codec": "libx265"}),
        ("matroska", {}),
        ("matroska", {"live": "1"}),
        ("mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("avi", {}),
    ],
    ids=str,
)
@pytest.mark.parametrize("packet", [11, 20, COUNT - 1])
def test_a_file_that_ends_inside_a_frame_says_so(tmp_path, form, options, packet):
    data = encoded(form, **options)
    start, size = positions(data)[packet]
    frames, warning = read(tmp_path, data[: start + size // 2])
    assert packet <= len(frames) <= packet + 1 and f"{len(frames)} frames were read" in warning
    if form in ("matroska", "avi") and not options:
        assert len(frames) + lost(warning) == COUNT


def test_a_file_without_a_frame_that_decodes_is_refused(tmp_path):
    data = encoded("matroska")
    with pytest.raises(InputError, match=r"video: .*(no frames|cut-off)"):
        read(tmp_path, data[: positions(data)[0][0] + 20])


def test_labels_are_not_shifted_by_lost_frames(tmp_path):
    data, places = encoded(), positions(encoded())
    (tmp_path / "a.ts").write_bytes(data[: places[15][0]] + data[places[17][0] :])
    source = zoo.frames(tmp_path / "a.ts")
    assert len(list(source.part(0, 5))) == 5
    for use in (
        lambda: list(source.part(0, 30)),
        lambda: list(source.labelled()),
        lambda: frame_files(source),
    ):
        with pytest.raises(InputError, match=r"a\.ts: frames are lost after frame 1\d"):
            use()


@pytest.mark.parametrize("rate", [2, 30])
def test_a_video_plays_to_its_last_second_while_it_is_written_and_whole_afterwards(tmp_path, rate):
    """A copy of the open file holds what a killed process would leave."""
    path, copy, count = tmp_path / "a.mp4", tmp_path / "killed.mp4", 12 * rate
    with VideoWriter(path, rate) as writer:
        for index in range(count):
            writer.write(np.full((48, 64, 3), index % 200, np.uint8), index / rate)
            if index >= rate and index % 11 == 0:
                with av.open(shutil.copy(path, copy)) as killed:
                    assert not killed.streams.video[0].frames  # no count is better than a wrong one
                    assert index / rate - [frame.time for frame in killed.decode(video=0)][-1] <= 1
    with av.open(str(path)) as whole:
        stream = whole.streams.video[0]
        assert (stream.frames, whole.duration / av.time_base) == (count, pytest.approx(12))
        whole.seek(10 * av.time_base)
        sought = next(frame for frame in whole.decode(stream) if frame.time >= 10)
        assert sought.to_ndarray(format="rgb24").mean() == pytest.approx(10 * rate % 200, abs=3)
