import cv2
import numpy as np
import pytest

import zoo
from zoo.video.encoding import VideoWriter
from zoo.video.sampling import MAX_DECODED, sample_images
from zoo.video.selection import Selection

BITS = 2 ** np.arange(10)


def numbered(number):
    return np.tile(np.where(number & BITS, 255, 0).astype(np.uint8).repeat(16)[:, None], (32, 1, 3))


def numbers(images):
    return [int(BITS @ (image[16, 8::16, 0] > 127)) for image in images]


def clip(path, count):
    with VideoWriter(path, 30) as writer:
        for index in range(count):
            writer.write(numbered(index + 1), index / 30)
    return zoo.frames(path)


@pytest.mark.parametrize(
    ("count", "selection", "expected"),
    [(80, (), [11, 31, 51, 71]), (80, (41, 56), [43, 47, 51, 55]), (2, (), [1, 2])],
)
def test_samples_are_evenly_spaced(tmp_path, count, selection, expected):
    assert numbers(sample_images(clip(tmp_path / "a.mp4", count), 4, Selection(*selection))) == expected


def test_a_long_video_is_sampled_by_seeking(tmp_path):
    found = np.array(numbers(sample_images(clip(tmp_path / "a.mp4", 1000), 4)))
    early = np.array([126, 376, 626, 876]) - found
    assert (early >= 0).all() and (early <= 250 - MAX_DECODED).all()


def test_an_unreadable_image_is_left_out(tmp_path):
    for number in range(1, 9):
        cv2.imwrite(tmp_path / f"{number}.png", numbered(number))
    (tmp_path / "4.png").write_bytes(b"cut off")
    assert numbers(sample_images(zoo.frames(tmp_path), 4)) == [2, 6, 8]
