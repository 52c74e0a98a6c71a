import cv2
import numpy as np
import pytest

from zoo import notices
from zoo.errors import InputError
from zoo.video.files import frames

RAMP = np.tile(np.linspace(0, 1, 64), (48, 1))


def assert_ramp(image):
    assert np.abs(image[..., 0] - 255 * RAMP).max() < 8


@pytest.mark.parametrize(
    ("dtype", "low", "span"),
    [("i1", -100, 200), ("i2", -200, 500), ("i4", 30_000, 500), ("f4", -20, 5), ("f8", 290, 5)],
)
def test_a_single_signed_or_float_tiff_keeps_its_contrast(tmp_path, dtype, low, span):
    cv2.imwrite(str(tmp_path / "a.tif"), (low + span * RAMP).astype(dtype))
    (frame,) = frames(tmp_path / "a.tif")
    assert_ramp(frame.image)


def test_a_tiff_stack_gives_every_page(tmp_path):
    pages = [(7700 + 500 * RAMP).astype(np.uint16) for _ in range(4)]
    for index, page in enumerate(pages):
        page[index, -1] = 7700
    cv2.imwritemulti(str(tmp_path / "stack.tif"), pages)
    source = frames(tmp_path / "stack.tif")
    assert [frame.image[:, -1, 0].argmin() for frame in source] == [0, 1, 2, 3]
    assert [(f.index, f.image[:, -1, 0].argmin()) for f in source.part(1, 3)] == [(0, 1), (1, 2)]
    with pytest.raises(InputError, match=r"stack\.tif, page 5"):
        list(source.part(3, 5))


def test_a_tiffs_thumbnail_is_not_a_frame(tmp_path):
    image = (255 * RAMP).astype(np.uint8)
    cv2.imwritemulti(str(tmp_path / "a.tif"), [image, image[::4, ::4].copy()])
    assert [frame.image.shape for frame in frames(tmp_path / "a.tif")] == [(48, 64, 3)]


def test_a_corrupt_tiff_is_refused(tmp_path):
    (tmp_path / "a.tif").write_bytes(b"II*\0 no directory")
    with pytest.raises(InputError, match="not an image"):
        list(frames(tmp_path / "a.tif"))


def test_a_folder_of_16_bit_pgm_files_is_read_beside_an_empty_subfolder(tmp_path):
    (tmp_path / "images").mkdir()
    cv2.imwrite(str(tmp_path / "1.pgm"), (7700 + 500 * RAMP).astype(np.uint16))
    (frame,) = frames(tmp_path)
    assert_ramp(frame.image)


def test_a_missing_imdir_is_reported(tmp_path):
    (tmp_path / "img1").mkdir()
    cv2.imwrite(str(tmp_path / "img1/1.png"), np.zeros((8, 8), np.uint8))
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nimDir=thermal\n")
    with notices.collect() as reported:
        assert frames(tmp_path).count == 1
    (warning,) = reported.warnings
    assert "imDir thermal does not exist; reading" in warning and warning.endswith("img1")
