import pickle
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.datamodules.aerial import pasting, sprites
from zoo.datamodules.aerial.samples import MIN_SIZE, Samples
from zoo.datamodules.aerial.sources import NAMES, RealSet, SetOptions
from zoo.datamodules.aerial.splatting import Solid, View, render
from zoo.datamodules.detect.images import LabelledImage
from zoo.datasets.detection.clip import box_rows
from zoo.structures.boxes import iou, mean_sides
from zoo.structures.rows import Rows

TOOLS = Path(__file__).parents[2] / "tools"
SEEDS = st.integers(0, 10**6)
CAR, DOUBTFUL = (130, 100, 60, 28), (20, 20, 30, 30)


def bounds(mask):
    return np.array(cv2.boundingRect(mask.astype(np.uint8)), float)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """One image: a red, rounded vehicle on black, and a region to ignore."""
    image = np.zeros((240, 320, 3), np.uint8)
    cv2.rectangle(image, (142, 112), (177, 115), (255, 0, 0), 24)
    sample = LabelledImage(image, np.array([CAR], float), np.array([1]), box_rows(1, np.array([DOUBTFUL])))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(TOOLS)
        write_set = runpy.run_path(str(TOOLS / "prepare_aerial.py"))["write_set"]
    write_set((folder := tmp_path_factory.mktemp("aerial")) / "footage", [sample])
    return folder


@pytest.fixture(scope="module", autouse=True)
def few_sprites():
    """Rendering the whole stock takes minutes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            pasting, "draw_sprite", lambda _, kind, view: sprites._sprite(kind, view // 150 * 150, 0)
        )
        yield


@given(st.floats(0.2, np.pi / 2), st.floats(0, 2 * np.pi))
def test_a_rendered_box_spans_its_projected_corners(pitch, heading):
    view, (length, width, height) = View(pitch, heading, np.array([0, 0.6, 0.8]), 1), (4, 2, 1.5)
    solid = Solid((0, 0, height / 2), (length, width, height), (1, 0, 0), power=60)
    sprite = render(np.random.default_rng(0), [solid], view, 10)
    cos, sin = np.abs([np.cos(heading), np.sin(heading)])
    across, along = length * cos + width * sin, length * sin + width * cos
    expected = 10 * np.array([across, along * np.sin(pitch) + height * np.cos(pitch)])
    np.testing.assert_allclose(sprite.box[2:], expected, atol=1.5)
    np.testing.assert_array_equal(sprite.box, bounds(sprite.rgba[..., 3]))


@given(SEEDS, st.sampled_from([10, 180]))
def test_a_box_follows_its_object_through_zoom_and_rotation(root, seed, degrees):
    real = RealSet(root / "footage", SetOptions(1, 0, (0.8, 1.2), degrees))
    crop = real.crop(np.random.default_rng(seed), np.zeros((640, 640, 3), np.uint8))
    assert crop.classes.tolist() == [NAMES.index("vehicle")] and len(crop.ignored) == 1
    assert iou(crop.boxes[0], bounds(crop.image[..., 0] > 127)) > 0.8


@given(SEEDS)
def test_a_pasted_objects_box_is_where_its_pixels_are(seed):
    rng, image = np.random.default_rng(seed), np.zeros((300, 300, 3), np.uint8)
    white = render(rng, [Solid((0, 0, 1), (4, 2, 2), (1, 1, 1))], sprites.view(seed % sprites.VIEWS), 15)
    placed = pasting.Placed("car", white, rng.uniform(120, 180, 2), rng.uniform(6, 25))
    pasting._paste_all(rng, image, [placed])
    np.testing.assert_allclose(placed.box(), bounds(image[..., 0] > 0.25 * image.max()), atol=3)


def test_pasted_objects_keep_clear_of_real_ones():
    real, added = np.array([[40.0, 40, 60, 60]]), []
    for seed in range(20):
        scene = LabelledImage(np.full((192, 192, 3), 120, np.uint8), real, np.array([0]), Rows())
        scene = pasting.populate(np.random.default_rng(seed), scene, road=False)
        assert (scene.boxes[0] == real[0]).all()
        added += scene.classes[1:].tolist()
        assert (iou(scene.boxes[1:], real[0]) < 0.2).all()
    assert set(added) == {0, 1}


def test_samples_are_seeded_lie_in_their_image_and_reach_a_worker(root):
    samples = Samples(
        [RealSet(root / "footage", SetOptions(1, 0.5, (0.3, 1.2), thermal=True))], 1, 96, 25, (3,)
    )
    copied = pickle.loads(pickle.dumps(samples))
    for index in range(len(samples)):
        one = samples[index]
        assert one.image.shape == (96, 96, 3) and (one.image == copied[index].image).all()
        assert (one.boxes >= -1e-6).all() and (one.boxes[:, :2] + one.boxes[:, 2:] <= 96 + 1e-6).all()
        assert (mean_sides(one.boxes) >= MIN_SIZE).all()


@pytest.mark.slow
def test_the_recipe_trains(root, aerozoo, tmp_path):
    unused = [f"data.sets.{name}.share=0" for name in ("hit_uav", "kit_ais", "photos", "backgrounds")]
    done = aerozoo(
        *("train", "experiment=aerial_detector", "init=aerial", f"out={tmp_path}/run", f"data.root={root}"),
        *(f"data.val=[{root}/footage/labels.json]", "data.samples=4", "data.batch_size=2", "data.size=96"),
        *("trainer.max_epochs=1", "trainer.precision=32-true", *unused),
    )
    assert done.status == 0, done.err
    assert zoo.detector(tmp_path / "run").names == NAMES
