import tracemalloc
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from zoo import notices
from zoo.errors import InputError
from zoo.video.encoding import VideoWriter

RED, GREEN = (220, 30, 40), (30, 200, 60)


def marked(height=48, width=64):
    image = np.full((height, width, 3), GREEN, np.uint8)
    image[:16, :16] = RED
    return image


def encode(
    path,
    codec="libx264",
    pixels="yuv420p",
    count=12,
    rotation=0,
    options=None,
    noisy=False,
    mirror=False,
    first=0,
):
    """A file from FFmpeg's encoders, without the project's writer."""
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(
            codec, 25, {"x265-params": "log-level=none"} if codec == "libx265" else {}
        )
        stream.width, stream.height, stream.pix_fmt = 64, 48, pixels
        if rotation or mirror:
            stream.set_display_rotation(rotation, hflip=mirror)
        for index in range(count):
            image = rng.integers(0, 256, (48, 64, 3), np.uint8) if noisy else marked()
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = first + index + 50 * (path.suffix == ".ts"), Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("DJI 12:30 [1].MP4", "libx264", "yuv420p"),
        ("ten-bit.mov", "libx265", "yuv420p10le"),
        ("late-clock.ts", "libx264", "yuv420p"),
        ("goggles.avi", "mjpeg", "yuvj420p"),
        ("b-frames.avi", "libx264", "yuv420p"),
        ("screen.webm", "libvpx-vp9", "yuv420p"),
    ],
)
def test_common_files_give_their_colours_and_times(tmp_path, name, codec, pixels):
    read = list(zoo.frames(encode(tmp_path / name, codec, pixels)))
    assert [frame.time for frame in read] == pytest.approx(np.arange(12) / 25)
    np.testing.assert_allclose(read[5].image[[4, 40], [4, 50]], [RED, GREEN], atol=8)


@pytest.mark.parametrize(("degrees", "corner"), [(90, (-4, 4)), (-90, (4, -4)), (180, (-4, -4))])
def test_a_phones_rotation_is_applied(tmp_path, degrees, corner):
    """FFmpeg's display rotation is anticlockwise."""
    image = next(iter(zoo.frames(encode(tmp_path / "phone.mp4", rotation=degrees)))).image
    assert image.shape[:2] == ((48, 64) if degrees == 180 else (64, 48))
    np.testing.assert_allclose(image[corner], RED, atol=8)


@pytest.mark.parametrize(("degrees", "corner"), [(0, (4, -4)), (90, (-4, -4)), (-90, (4, 4))])
def test_a_mirrored_video_is_not_turned_upside_down(tmp_path, degrees, corner):
    image = next(iter(zoo.frames(encode(tmp_path / "selfie.mp4", rotation=degrees, mirror=True)))).image
    np.testing.assert_allclose(image[corner], RED, atol=8)


def test_a_cameras_tags_need_not_be_utf8(tmp_path):
    path = encode(tmp_path / "a.mp4")
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert len(list(zoo.frames(path))) == 12


def test_a_label_file_is_not_played_as_a_video(tmp_path):
    (tmp_path / "groundtruth.txt").write_text("1,2,3,4\n" * 500)
    with pytest.raises(InputError, match="no video"):
        zoo.frames(tmp_path / "groundtruth.txt")


def test_thumbnails_are_not_taken_for_the_footage(tmp_path):
    for name in "ab":
        encode(tmp_path / f"{name}.mp4")
        PIL.Image.new("L", (8, 8)).save(tmp_path / f"{name}.jpg")
    with pytest.raises(InputError, match="name one video"):
        zoo.frames(tmp_path)


def test_a_part_beyond_a_trimmed_videos_end_is_an_error(tmp_path):
    source = zoo.frames(encode(tmp_path / "trimmed.mp4", first=-4))
    assert (source.count, len(list(source))) == (12, 8)
    with pytest.raises(InputError, match="ends after frame 8"):
        list(source.part(0, 12))


@settings(max_examples=8)
@given(st.lists(st.integers(1, 400), min_size=1, max_size=8))
def test_uneven_times_odd_sizes_and_colours_survive_writing(tmp_path_factory, gaps):
    times, path = np.cumsum([0, *gaps]) / 1000, tmp_path_factory.mktemp("video") / "out.mp4"
    with VideoWriter(path, 30) as writer:
        for time in times:
            writer.write(marked(47, 63), time)
    read = list(zoo.frames(path))
    assert [frame.time for frame in read] == pytest.approx(times)
    np.testing.assert_allclose(read[0].image[[4, 40], [4, 50]], [RED, GREEN], atol=8)


def cut_off(path, options):
    encode(path, count=100, options=options, noisy=True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return path


def test_a_cut_off_file_without_its_index_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"cut.off"):
        list(zoo.frames(cut_off(tmp_path / "a.mp4", {})))


@pytest.mark.parametrize(
    ("name", "options"), [("b.mp4", {"movflags": "faststart"}), ("c.mkv", {}), ("d.avi", {})]
)
def test_a_cut_off_file_gives_its_frames_and_counts_the_rest(tmp_path, name, options):
    with notices.collect() as said:
        count = len(list(zoo.frames(cut_off(tmp_path / name, options))))
    assert 45 <= count <= 50
    assert f"{name}: cut off: {count} frames were read, and {100 - count} could not" in said.warnings[0]


def test_image_folders_count_in_order_and_take_their_rate(tmp_path):
    for number, suffix in ((1, "png"), (2, "PNG"), (10, "bmp")):
        PIL.Image.new("L", (8, 8), number).save(tmp_path / f"f{number}.{suffix}")
    (tmp_path / "._f1.png").write_text("a Mac's resource fork")
    (tmp_path / "seqinfo.ini").write_text("My flight\n\n[sequence]\nFRAMERATE = 10\n")
    assert [(f.image[0, 0, 2], f.time) for f in zoo.frames(tmp_path)] == [(1, 0), (2, 0.1), (10, 0.2)]
    assert [(f.index, f.image[0, 0, 2]) for f in zoo.frames(tmp_path).part(1, 2)] == [(0, 2)]


def test_a_part_of_a_video_starts_its_own_count_and_clock(tmp_path):
    source = zoo.frames(encode(tmp_path / "a.mp4", noisy=True))
    part = list(source.part(3, 5))
    assert [(frame.index, round(frame.time, 3)) for frame in part] == [(0, 0), (1, 0.04)]
    np.testing.assert_array_equal(part[1].image, list(source)[4].image)


def test_frames_are_not_kept(tmp_path):
    source = zoo.frames(encode(tmp_path / "long.mp4", count=500))
    tracemalloc.start()
    count = sum(1 for _ in source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 500
    assert peak < 50 * marked().nbytes
