"""Segmented objects, the subjects that are made from them, and the masks of a batch."""

import cv2
import numpy as np
import pytest

from zoo.datamodules.sot.crops import SubjectCrop, truncate
from zoo.datamodules.sot.cutouts import TEXTURE_SIDE, CutOut, JointedBody, read_objects
from zoo.datamodules.sot.pairs import MASK_STRIDE, LabelledTrack, PairDataset, PairSettings
from zoo.errors import InputError
from zoo.ops.crops import BORDER
from zoo.scenes.figures import FigurePose
from zoo.structures.boxes import clip, iou

BOX = (140, 130, 40, 60)


def write_view(stem, side=320):
    x, y, w, h = BOX
    stem.parent.mkdir(parents=True, exist_ok=True)
    mask = cv2.rectangle(np.zeros((side, side), np.uint8), (x, y), (x + w - 1, y + h - 1), 255, -1)
    cv2.imwrite(stem.with_suffix(".png"), mask)
    cv2.imwrite(stem.with_suffix(".jpg"), mask[..., None] // 255 * np.uint8([0, 0, 200]) + 20)


@pytest.fixture
def objects(tmp_path):
    for name in ("cars/1/00", "cars/1/01", "cars/2/00", "people/1/00"):
        write_view(tmp_path / name)
    return read_objects(tmp_path)


def test_objects_are_read_by_kind_with_their_masks_boxes(objects):
    assert [[len(one.files) for one in kind] for kind in objects] == [[2, 1], [1]]
    one = objects[0][0]
    assert one.boxes.tolist() == [list(BOX)] * 2 and one.sprites[0].shape == (60, 40, 4)
    assert one.sprites[0][30, 20] == pytest.approx((220, 20, 20, 255), abs=4)


def test_bad_object_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="has no KIND/OBJECT"):
        read_objects(tmp_path)
    write_view(view := tmp_path / "cars/1/00")
    cv2.imwrite(view.with_suffix(".png"), np.zeros((320, 320), np.uint8))
    with pytest.raises(InputError, match=r"00\.png: the mask is empty"):
        read_objects(tmp_path)
    view.with_suffix(".png").unlink()
    with pytest.raises(InputError, match=r"00\.png"):
        read_objects(tmp_path)


@pytest.mark.parametrize("seed", range(20))
def test_a_sprite_touches_all_sides_of_its_box_and_changes_with_its_pose(objects, seed):
    rng = np.random.default_rng(seed)
    texture = rng.integers(255, size=(TEXTURE_SIDE, TEXTURE_SIDE, 3), dtype=np.uint8)
    for subject in (CutOut.sample(rng, objects[0][0].sprites), JointedBody.sample(rng, [texture])):
        first, second = (subject.sprite(FigurePose(*rng.uniform(0, (6, 1, 0.1, 6)))) for _ in range(2))
        solid = first[..., 3] > 127
        assert all(edge.any() for edge in (solid[0], solid[-1], solid[:, 0], solid[:, -1]))
        assert not first[first[..., 3] == 0].any(), "alpha is premultiplied"
        assert not np.array_equal(first, second)


@pytest.mark.parametrize("seed", range(20))
def test_a_truncated_box_is_what_is_left_of_the_subject(seed):
    mask = cv2.rectangle(np.zeros((128, 128), np.uint8), (40, 50), (79, 89), 255, -1)
    view = SubjectCrop(mask[..., None].repeat(3, 2), np.array([40.0, 50, 40, 40]), mask=mask)
    cut, whole = (truncate(np.random.default_rng(seed), view, keep) for keep in (False, True))
    for result in (cut, whole):
        assert (result.image == BORDER).all(axis=2).any()
        np.testing.assert_array_equal(result.mask > 0, result.image[..., 0] == 255)
        assert list(cv2.boundingRect(result.mask)) == result.box.tolist()
    assert whole.box.tolist() == view.box.tolist()


@pytest.mark.parametrize(("figures", "share"), [(1, 0), (0, 1)])
def test_a_batchs_masks_fill_its_boxes(objects, figures, share):
    track = LabelledTrack(objects[0][0].files, np.arange(2), objects[0][0].boxes)
    settings = PairSettings(
        figures=figures, patches=0, absent=0, object_share=share, stretch=0.3, truncated=0.3
    )
    batch = PairDataset([track], settings, 32, 1, [0], objects=objects)[0]
    found = [cv2.boundingRect((mask > 0.1).numpy().astype(np.uint8)) for mask in batch["mask"]]
    overlaps = iou(MASK_STRIDE * np.array(found, float), clip(batch["box"].numpy(), (0, 0, 256, 256)))
    assert np.median(overlaps) > 0.8 and overlaps.min() > 0.5


def test_a_mask_is_unknown_for_a_labelled_box_and_empty_for_an_absent_subject(objects):
    track = LabelledTrack(objects[0][0].files, np.arange(2), objects[0][0].boxes)
    assert PairDataset([track], PairSettings(figures=0, patches=0), 4, 1, [0])[0]["mask"].max() == -1
    assert not PairDataset([], PairSettings(absent=1), 4, 1, [0])[0]["mask"].any()
