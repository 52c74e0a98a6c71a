"""Detectors of the transformers library, by a hub name or a folder."""

import numpy as np
import pytest
import torch

import zoo
from zoo.api.detector import detect_config
from zoo.api.follower import follow_config
from zoo.api.names import name_overrides
from zoo.api.tracker import track_config
from zoo.errors import InputError
from zoo.live.run import settings as serve_config
from zoo.structures.boxes import centres

NAME = "PekingU/rtdetr_v2_r18vd"
LABELS = {"id2label": {0: "a", 1: "b"}}


@pytest.mark.parametrize("config", [detect_config, track_config, follow_config, serve_config])
@pytest.mark.parametrize("key", ["detector", "detector.weights"])
def test_a_hub_name_selects_the_node(config, key):
    node = config([f"{key}={NAME}", "detector.nms=0.6"]).detector
    assert (node._target_, node.weights, node.nms) == ("zoo.detection.detr.DetrDetector", NAME, 0.6)


def test_a_mistyped_path_is_not_taken_for_a_hub_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    assert name_overrides("detector", NAME, ())[0] == "detector=detr"
    for path in ("runs/missing", "mine/missing", "other/model.onnx", "./other", "a/b/c"):
        assert name_overrides("detector", path, ())[0] == "detector=yolox"
    with pytest.raises(InputError, match="leave out"):
        detect_config([f"detector={NAME}", "detector.weights=drone"])


def yolos(transformers):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.YolosConfig(image_size=[64, 64], num_detection_tokens=4, **sizes, **LABELS)
    processor = transformers.YolosImageProcessor(size={"shortest_edge": 64, "longest_edge": 128})
    return transformers.YolosForObjectDetection(config), processor, lambda logits: logits.softmax(-1)[:, :-1]


def rt_detr(transformers):
    backbone = transformers.RTDetrResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4]
    )
    sizes = {"encoder_in_channels": [8] * 3, "decoder_in_channels": [32] * 3, "encoder_hidden_dim": 32}
    sizes |= {"d_model": 32, "decoder_layers": 1, "num_queries": 4}
    model = transformers.RTDetrForObjectDetection(
        transformers.RTDetrConfig(backbone_config=backbone, **sizes, **LABELS)
    )
    return model, transformers.RTDetrImageProcessor(size={"height": 64, "width": 64}), torch.sigmoid


@pytest.mark.slow
@pytest.mark.parametrize("family", [yolos, rt_detr])
def test_other_families_give_their_own_boxes_from_half_precision_weights(family, tmp_path):
    torch.manual_seed(0)
    model, processor, probabilities = family(pytest.importorskip("transformers"))
    for part in (model.half().eval(), processor):
        part.save_pretrained(tmp_path)
    image = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    detector = zoo.detector(tmp_path, threshold=0)
    with torch.no_grad():
        own = model.float()(**processor(image, return_tensors="pt"))
    found, scores = detector.predict(image).ranked(), probabilities(own.logits[0]).max(-1).values
    assert detector.names == ("a", "b") and found.scores[0] == pytest.approx(float(scores.max()), rel=1e-3)
    assert np.abs(centres(found.boxes[0]) - own.pred_boxes[0, :, :2].numpy() * (60, 40)).max(1).min() < 0.1
