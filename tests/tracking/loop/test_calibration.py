"""Which fitted weights a loop uses, and the colour histograms that they weigh."""

import json

import cv2
import numpy as np
import pytest

import zoo
from zoo import notices
from zoo.errors import InputError
from zoo.tracking.loop import embedding
from zoo.tracking.loop.calibration import FOLDER, Calibration, fingerprint

SHIPPED = {path.stem: json.loads(path.read_text()) for path in FOLDER.glob("*.json")}


def mean_colour(image, boxes):
    """A user's embedder."""
    means = np.array(
        [image[y : y + h, x : x + w].mean(axis=(0, 1)) + 1 for x, y, w, h in boxes.clip(0).astype(int)]
    )
    return means / np.linalg.norm(means, axis=1, keepdims=True)


@pytest.mark.parametrize("name", ["mobilenetv2", "colours"])
def test_each_shipped_embedder_has_its_own_weights(name):
    with notices.collect() as noted:
        models = zoo.follower("kcf", detector="none", embedder=name).scorer.models
    assert not noted.fallbacks
    assert all(model.weights == SHIPPED[name][key] for key, model in models.items())


def test_another_embedder_never_gets_mobilenets_weights_and_the_user_is_told():
    with notices.collect() as noted:
        models = Calibration().models(mean_colour)
    assert ["no calibration" in message for message in noted.fallbacks] == [True]
    assert models["candidate"].weights == SHIPPED["colours"]["candidate"]
    assert models["appearance"].weights["embedding_margin"] > 0
    assert "embedding_distance" not in models["appearance"].weights


def test_a_file_serves_only_the_embedder_that_it_was_fitted_for(tmp_path):
    path = tmp_path / "my (1).json"
    path.write_text(json.dumps(SHIPPED["mobilenetv2"] | {"embedder": fingerprint(mean_colour).tolist()}))
    with notices.collect() as noted:
        zoo.follower("kcf", f"loop.judge.file={path}", detector="none", embedder=mean_colour)
    assert not noted.fallbacks
    with pytest.raises(InputError, match="another embedder"):
        Calibration(path).models(None)


@pytest.mark.parametrize("text", ["", "[1]", "{}", '{"colour": {"bias": "x"}}', '{"embedder": "x"}'])
def test_a_damaged_file_is_refused(tmp_path, text):
    (tmp_path / "c.json").write_text(text)
    with pytest.raises(InputError):
        Calibration(tmp_path / "c.json").models(None)


def test_any_weight_and_any_constant_can_be_overridden():
    overrides = "+loop.judge.candidate.bias=-7", "+loop.tuning.confirm_frames=9"
    follower = zoo.follower("kcf", *overrides, detector="none", embedder="colours")
    assert follower.scorer.models["candidate"].weights["bias"] == -7 and follower.tuning.confirm_frames == 9
    assert zoo.follower("kcf", "+loop.presence.bias=3", loop="none").presence.model.weights["bias"] == 3
    with pytest.raises(InputError, match="choose from identity"):
        zoo.follower("kcf", "+loop.judge.candidate.luck=1", detector="none", embedder="colours")


def test_the_compiled_histogram_agrees_with_dense_interpolation():
    side, margin = embedding.SIDE, embedding.MARGIN
    image = np.random.default_rng(0).integers(0, 256, (side + 2 * margin,) * 2 + (3,), np.uint8)
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)[margin:-margin].astype(float)
    inner = lab[:, margin:-margin]
    beside = np.stack([lab[:, : margin - 2].mean(axis=1), lab[:, 2 - margin :].mean(axis=1)])[:, :, None]
    contrast = (np.square(inner - beside) @ [1, 4, 4]).min(axis=0)
    weights = embedding._WEIGHTS * (1.05 - np.exp(-contrast / embedding.BACKGROUND_STD**2))
    hats = [
        np.stack([np.interp(inner[..., channel], knots, one) for one in np.eye(len(knots))], axis=-1)
        for channel, knots in enumerate(embedding._KNOTS)
    ]
    bands = np.einsum("yx,yxi,yxj,yxk->yijk", weights, *hats).reshape(4, side // 4, -1).sum(axis=1)
    (found,) = embedding.ColourEmbedder()(image, np.array([[margin, margin, side, side]], float))
    np.testing.assert_allclose(found**2, (bands / bands.sum(axis=1, keepdims=True) / 4).ravel(), atol=2e-5)
