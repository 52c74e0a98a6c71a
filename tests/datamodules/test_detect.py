from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.config import build, compose, quoted
from zoo.datamodules.detect.ignored import ignored_mask, mask_boxes
from zoo.datamodules.detect.images import LabelledImage
from zoo.datamodules.detect.mosaic import Augmentation, Mosaics
from zoo.datasets.detection.clip import box_rows
from zoo.errors import InputError
from zoo.structures.boxes import to_corners
from zoo.structures.rows import Rows

GEOMETRY = Augmentation(
    128, mosaic=0.7, mixup=0, focus=0.8, zoom=1.5, wide_zoom=0.3, degrees=0, colour=0, clutter=0
)


def data_module(tiny, *overrides):
    overrides = [
        "task=detect",
        f"data={tiny.node}",
        quoted(f"data.root={tiny.root}", "data.root"),
        *overrides,
    ]
    module = build(compose("train", overrides).data)
    module.setup("fit")
    return module


def white_box(ignored=None):
    image = np.zeros((300, 400, 3), np.uint8)
    image[100:120, 150:180] = 255
    return LabelledImage(image, np.array([[150.0, 100, 30, 20]]), np.array([0]), ignored or Rows())


@given(st.integers(0, 10**6))
def test_boxes_stay_on_their_objects(seed):
    sample = Mosaics([white_box()], GEOMETRY, 1, (seed,))[0]
    for box in sample.boxes:
        left, top, right, bottom = to_corners(box).round().astype(int)
        assert sample.image[top:bottom, left:right].mean() > 0.85 * 255


def test_nearly_all_of_an_object_is_labelled():
    samples = [Mosaics([white_box()], GEOMETRY, 1, (seed,))[0] for seed in range(60)]
    white = sum(sample.image[..., 0].sum() / 255 for sample in samples)
    assert sum(sample.boxes[:, 2:].prod(axis=1).sum() for sample in samples) == pytest.approx(white, rel=0.05)


def filled(boxes, shape):
    """How many of `boxes` cover each pixel."""
    counts = np.zeros(shape, int)
    for left, top, right, bottom in to_corners(boxes).round().astype(int):
        counts[top:bottom, left:right] += 1
    return counts


@given(st.integers(0, 10**6), st.sampled_from([0, 1]))
def test_ignored_regions_stay_on_their_pixels_and_grow_by_a_block_at_most(seed, mixup):
    regions = np.array([[0.0, 100, 400, 30], [200, 0, 20, 300], [60, 200, 50, 50]])
    image = np.zeros((300, 400, 3), np.uint8)
    image[filled(regions, (300, 400)) > 0, 0] = 255
    source = LabelledImage(image, np.zeros((0, 4)), np.zeros(0, int), box_rows(1, regions))
    sample = Mosaics([source], replace(GEOMETRY, degrees=30, mixup=mixup), 1, (seed,))[0]
    red, ignored = sample.image[..., 0] > 0, filled(sample.ignored.boxes, (128, 128)) > 0
    assert ignored[red].all()
    assert mixup or cv2.dilate(red.astype(np.uint8), np.ones((7, 7)))[ignored].all()


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_a_masks_boxes_cover_its_blocks_once(seed, density):
    blocks = np.random.default_rng(seed).random((6, 9)) < density
    mask = np.kron(blocks, np.eye(4)).astype(np.uint8)
    np.testing.assert_array_equal(filled(mask_boxes(mask), mask.shape), np.kron(blocks, np.ones((4, 4))))


def test_a_labelled_object_is_not_part_of_the_region_around_it():
    mask = ignored_mask(white_box(box_rows(1, np.array([[140.0, 90, 50, 40]]))))
    assert not mask[100:120, 150:180].any() and np.count_nonzero(mask) == 50 * 40 - 30 * 20


def test_clutter_is_detailed_and_unlabelled():
    sample = Mosaics([white_box()], replace(GEOMETRY, focus=0, clutter=1), 1, (0,))[0]
    assert sample.image.std() > 10 and not len(sample.boxes)


def test_each_data_node_reads_its_layout(each_set):
    module = data_module(each_set)
    batch = next(iter(module.train_dataloader()))
    assert [sample.image.shape for sample in batch] == [(192, 192, 3)] * 8
    assert {module.names[kind] for sample in batch for kind in sample.classes} in ({"car", "bus"}, {"drone"})
    (sample,) = next(iter(module.val_dataloader()))
    for left, top, right, bottom in to_corners(sample.boxes).round().astype(int):
        assert sample.image[top:bottom, left:right].mean() > 200


def test_held_out_frames_are_not_trained_on(tiny_set):
    module = data_module(tiny_set("uavswarm"))
    assert (len(module.training), len(module.validation)) == (1, 1)
    assert (len(module.training[0].boxes), len(module.validation[0].boxes)) == (2, 1)


def test_max_side_shrinks_images_and_labels(tiny_set):
    sample = data_module(tiny_set("yolo"), "data.max_side=48").validation[1]
    assert sample.image.shape == (32, 48, 3)
    np.testing.assert_allclose(sample.boxes, [[6, 8, 12, 8]])


@pytest.mark.parametrize(("epochs", "share_of_time"), [(3, 0), (3, 0.3), (10, 0.35)])
def test_the_last_epochs_of_the_count_or_of_the_time_have_no_mosaic(
    tiny_set, monkeypatch, epochs, share_of_time
):
    module, shares = data_module(tiny_set("yolo")), []
    monkeypatch.setattr(
        "zoo.tasks.time_limit.time_used", lambda trainer: trainer.current_epoch * share_of_time
    )
    for epoch in range(3):
        module.trainer = SimpleNamespace(current_epoch=epoch, max_epochs=epochs)
        shares.append(module.train_dataloader().dataset.settings.mosaic)
    assert shares == [0.85, 0.85, 0]


def test_mistakes_in_the_data_are_named(tiny_set):
    tiny = tiny_set("uavswarm")
    with pytest.raises(InputError, match="no class 'car', only drone"):
        data_module(tiny, "data.names=[car]")
    (tiny.train / "UAVSwarm-01/img1/000002.jpg").unlink()
    with pytest.raises(InputError, match="labels for frame 2, but 1 frames"):
        data_module(tiny)


def test_a_class_name_is_never_read_as_an_interpolation(tiny_set):
    tiny = tiny_set("coco")
    for labels in tiny.root.rglob("*.json"):
        labels.write_text(labels.read_text().replace('"car"', '"${seed}"'))
    with pytest.raises(InputError, match="rename the class"):
        data_module(tiny)
