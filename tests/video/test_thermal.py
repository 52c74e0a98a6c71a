"""Images and videos with more than 8 bits a sample."""

import av
import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import zoo
from zoo.video.contrast import AutoContrast
from zoo.video.files import Source, read_image
from zoo.video.frame_cache import frame_files

PERSON, GROUND = np.s_[30:36, 40:43], np.s_[50:, :]


def heat(seed=0, person=True):
    """What an 8-bit copy holds: mild ground, and a warm subject that is 0.15% of the image."""
    field = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, (96, 128)), (0, 0), 5)
    field = 50 + 14 * field / field.std() + np.random.default_rng(seed + 1).normal(0, 1, field.shape)
    field[PERSON] = 250 if person else field[PERSON]
    return field.clip(0, 255)


def counts(field):
    return np.rint(7700 + 2 * field).astype(np.uint16)


def assert_like_the_copy(image, field):
    """The oracle is OpenCV's min-max normalisation of the field itself."""
    assert image.dtype == np.uint8 and image.shape == (*field.shape, 3)
    assert np.abs(image - cv2.normalize(field, None, 0, 255, cv2.NORM_MINMAX)[..., None]).max() < 6


def write_video(path, images, pixels, codec="ffv1", stored=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 30, width=128, height=96, pix_fmt=stored or pixels)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, pixels)))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "store"),
    [
        ("counts.png", counts),
        ("counts.tiff", counts),
        ("three channels.png", lambda field: np.dstack([counts(field)] * 3)),
        (
            "with alpha.tiff",
            lambda field: np.dstack([*[counts(field)] * 3, np.full_like(counts(field), 65535)]),
        ),
        ("signed.tiff", lambda field: (4 * field - 500).astype(np.int16)),
        ("long.tiff", lambda field: (100 * field + 290_000).astype(np.int32)),
        ("celsius.tiff", lambda field: (field / 10 - 8).astype(np.float32)),
        ("kelvin.tiff", lambda field: field / 20 + 285),
        ("radiance.tiff", lambda field: np.dstack([(field / 1e6 + 1e-3).astype(np.float32)] * 3)),
    ],
)
def test_a_thermal_image_reads_as_its_8_bit_copy(tmp_path, name, store):
    assert cv2.imwrite(str(tmp_path / name), store(heat()))
    assert_like_the_copy(read_image(tmp_path / name), heat())
    assert_like_the_copy(next(iter(zoo.frames(tmp_path))).image, heat())


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "base"),
    [
        ("a.mkv", "ffv1", "gray10le", 300),
        ("a.mkv", "ffv1", "gray12le", 1700),
        ("a.avi", "ffv1", "gray14le", 7700),
        ("a.mkv", "ffv1", "gray16le", 29_000),
        ("a.nut", "rawvideo", "gray16be", 7700),
        ("a.mkv", "ffv1", "gbrp16le", 7700),
        ("a.mkv", "ffv1", "yuv444p16le", 2000),
    ],
)
def test_a_thermal_video_reads_as_its_8_bit_copy(tmp_path, name, codec, pixels, base):
    grey = np.rint(base + heat()).astype(np.uint16)
    rest = [np.full_like(grey, 2**15)] * 2 if "yuv" in pixels else [grey] * 2
    image = grey if "gray" in pixels else np.dstack([grey, *rest])
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream(codec, 30, width=128, height=96, pix_fmt=pixels)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(image, pixels, channel_last=True)))
        container.mux(stream.encode())
    source = zoo.frames(tmp_path / name)
    assert_like_the_copy(next(iter(source)).image, heat())
    assert np.ptp(read_image(frame_files(source)[0])) > 200


@pytest.mark.parametrize("fault", [0, 65535, np.nan, np.inf, -9999, -3.4e38])
def test_dead_pixels_and_a_dead_column_leave_the_contrast(fault):
    values, bad = counts(heat()).astype(float), np.zeros((96, 128), bool)
    bad[5::20, 7::20] = bad[:, 100] = True
    clean = AutoContrast()(values)
    values[bad] = fault
    assert np.abs(AutoContrast()(values).astype(int) - clean)[~bad].max() <= 3


@pytest.mark.parametrize("fill", [0, np.nan, -9999])
def test_a_border_without_data_leaves_the_contrast(fill):
    assert_like_the_copy(AutoContrast()(np.pad(7700 + heat(), 8, constant_values=fill))[8:-8, 8:-8], heat())


def test_a_fire_does_not_hide_a_person():
    values = counts(heat())
    values[:20, 90:] = 40_000
    image = AutoContrast()(values, (0, 65535))
    assert image[PERSON].mean() - image[GROUND].mean() > 100


def sequence(kind, folder, images):
    if kind == "video":
        return zoo.frames(write_video(folder / "a.mkv", images, "gray16le"))
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"{number}.png"), image)
    return zoo.frames(folder)


@pytest.mark.parametrize("kind", ["video", "folder"])
@pytest.mark.parametrize("at_first", [False, True])
def test_the_background_does_not_flicker_as_a_subject_comes_and_goes(tmp_path, kind, at_first):
    present = [(number // 5 % 2 == 0) == at_first for number in range(20)]
    read = list(sequence(kind, tmp_path, [counts(heat(n, person)) for n, person in enumerate(present)]))
    assert np.abs(np.diff([frame.image[GROUND].mean() for frame in read])).max() < 2
    assert all(frame.image[PERSON].min() > 240 for frame in read if present[frame.index])


@pytest.mark.parametrize("offset", [lambda n: 3 * n, lambda n: n // 10 * 150, lambda n: n // 10 * -900])
def test_drift_and_flat_field_jumps_do_not_show(offset):
    contrast = AutoContrast()
    levels = [contrast(7700 + 2 * heat(n) + offset(n), (0, 65535))[GROUND].mean() for n in range(60)]
    assert np.ptp(levels) < 30 and np.abs(np.diff(levels)).max() < 2


def test_another_scene_gets_its_own_window_at_once():
    contrast, other = AutoContrast(), heat()[::-1, ::-1].copy()
    contrast(20_000 + 40 * heat())
    assert_like_the_copy(contrast(22_000 + other), other)
    assert_like_the_copy(contrast(9000 + 5 * heat()), heat())


def test_a_data_sets_images_are_stretched_one_by_one_as_in_training(tmp_path):
    paths = tuple(tmp_path / f"{number}.png" for number in range(2))
    for path, person in zip(paths, (True, False), strict=True):
        cv2.imwrite(str(path), counts(heat(person=person)))
    for frame, path in zip(Source(tmp_path, 1.0, 2, paths), paths, strict=True):
        np.testing.assert_array_equal(frame.image, read_image(path))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("store", [lambda a: a.astype(np.uint16) * 257, lambda a: a.astype(np.float32) / 255])
def test_an_ordinary_16_bit_photo_keeps_its_tones(tmp_path, channels, store):
    photo = cv2.resize(np.random.default_rng(0).integers(40, 200, (6, 8, channels), np.uint8), (64, 48))
    cv2.imwrite(str(tmp_path / "deep.tiff"), store(photo))
    cv2.imwrite(str(tmp_path / "plain.png"), photo)
    np.testing.assert_array_equal(
        read_image(tmp_path / "deep.tiff"), PIL.Image.open(tmp_path / "plain.png").convert("RGB")
    )


def test_dim_black_and_white_10_bit_video_is_not_stretched(tmp_path):
    dim = np.dstack([(heat() / 4).astype(np.uint8)] * 3)
    (frame,) = zoo.frames(write_video(tmp_path / "a.mkv", [dim], "rgb24", stored="yuv420p10le"))
    np.testing.assert_allclose(frame.image, dim, atol=2)


def test_a_thermal_image_follows_its_exif_orientation(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(counts(heat())).save(tmp_path / "a.png", exif=exif)
    assert_like_the_copy(read_image(tmp_path / "a.png"), np.rot90(heat(), -1).copy())


@pytest.mark.filterwarnings("error")
@given(st.lists(arrays(np.float32, (5, 6)), min_size=1, max_size=3))
def test_warmer_is_never_darker(images):
    contrast = AutoContrast()
    for values in images:
        known = np.abs(values) < 1e29
        levels = contrast(values, (0, 1))[..., 0][known][np.argsort(values[known])]
        assert (np.diff(levels.astype(int)) >= 0).all()
