"""Random access gives the frames, numbers and times of a pass from the start."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import zoo
from zoo.errors import InputError
from zoo.video.clip import Clip

X264 = "keyint=12:scenecut=0:bframes=3:b-adapt=0"
ENCODINGS = {
    "closed": ("libx264", {"x264-params": X264}),
    "open": ("libx264", {"x264-params": f"{X264}:open-gop=1"}),
    "refresh": ("libx264", {"x264-params": "keyint=12:intra-refresh=1:scenecut=0"}),
    "hevc": ("libx265", {"x265-params": "keyint=12:bframes=3:b-adapt=0:log-level=none:pools=none"}),
    "vp9": ("libvpx-vp9", {"g": "12", "deadline": "realtime", "cpu-used": "8"}),
    "mpeg4": ("mpeg4", {"g": "12", "bf": "2"}),
    "mpeg4 without B-frames": ("mpeg4", {"g": "12"}),
    "ffv1": ("ffv1", {}),
}
COUNT = 50


def write(path, encoding, trimmed=0, rotation=0):
    """A bar that moves 2 pixels a frame, at a variable rate. Negative timestamps become an edit list."""
    with av.open(path, "w") as container:
        stream = container.add_stream(ENCODINGS[encoding][0], 30, ENCODINGS[encoding][1])
        stream.width, stream.height = 128, 64
        stream.set_display_rotation(rotation)
        for n in range(COUNT):
            image = np.full((64, 128, 3), 40, np.uint8)
            image[:32, 2 * n : 2 * n + 8] = 220
            frame = av.VideoFrame.from_ndarray(image)
            frame.pts, frame.time_base = n + n // 7 - trimmed, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def check(path, is_copied, damaged=False):
    whole, copy = list(zoo.frames(path)), path.with_name("copy.mp4")
    clip = Clip(zoo.frames(path), copy, damaged)
    assert is_copied in (None, copy.exists())
    assert clip.times == pytest.approx([frame.time for frame in whole], abs=1e-4)
    count = len(whole)
    order = [
        *np.random.default_rng(0).integers(1, count + 1, 30),
        *range(count, 0, -1),
        *range(1, count + 1, 3),
    ]
    for frame in [*map(clip.frame, order), *clip.frames(count, 1), *clip.frames(5, count)]:
        errors = (
            [np.abs(frame.image.astype(int) - one.image).mean() for one in whole] if copy.exists() else None
        )
        if errors:
            assert np.argmin(errors) == frame.index
        else:
            assert np.array_equal(frame.image, whole[frame.index].image)
    return clip


@pytest.mark.parametrize(
    ("name", "encoding", "trimmed", "is_copied"),
    [
        *(
            ("a.mp4", encoding, trimmed, False)
            for encoding in ("closed", "open", "hevc")
            for trimmed in (0, 5)
        ),
        ("a.mkv", "open", 0, False),
        ("a.mkv", "ffv1", 0, False),
        ("a.webm", "vp9", 0, False),
        ("a.ts", "closed", 0, False),
        ("a.avi", "mpeg4 without B-frames", 0, False),
        ("a.avi", "mpeg4", 0, True),
        ("a.mp4", "refresh", 0, True),
        ("a.h264", "closed", 0, True),
    ],
)
def test_any_order_gives_the_frames_of_a_whole_pass(tmp_path, name, encoding, trimmed, is_copied):
    check(write(tmp_path / name, encoding, trimmed), is_copied)


def test_a_rotated_video_is_upright(tmp_path):
    assert check(write(tmp_path / "a.mp4", "closed", rotation=90), False).size == (64, 128)


def test_joined_recordings_whose_clock_starts_again_are_copied(tmp_path):
    path = write(tmp_path / "a.ts", "closed")
    path.write_bytes(path.read_bytes() * 2)
    clip = Clip(zoo.frames(path), tmp_path / "copy.mp4")
    assert clip.count == 2 * COUNT and (np.diff(clip.times) > 0).all()
    assert np.flatnonzero(clip.frame(COUNT + 11).image[8, :, 0] > 130)[0] == 20


def test_an_image_folder_and_frames_that_it_lacks(tmp_path):
    for number in range(1, 12):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((9, 7, 3), number, np.uint8))
    clip = Clip(zoo.frames(tmp_path), tmp_path / "copy.mp4")
    assert (clip.size, clip.count, clip.frame(10).image[0, 0, 0]) == ((7, 9), 11, 10)
    assert clip.agrees(np.array([1, 4]), np.array([0, 0.1])) and not clip.agrees(
        np.array([4]), np.array([0.13])
    )
    for number in (0, 12):
        with pytest.raises(InputError, match="frames 1 to 11"):
            clip.frame(number)
    cv2.imwrite(str(tmp_path / "3.png"), np.zeros((9, 8, 3), np.uint8))
    with pytest.raises(InputError, match="frame 3 is not 7×9"):
        clip.frame(3)
