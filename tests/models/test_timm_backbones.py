"""timm's families as backbones. Those with large default sizes are narrowed by timm's own arguments."""

import json

import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

import zoo
from zoo import notices
from zoo.errors import InputError
from zoo.layers.resize import resize_antialiased
from zoo.models.backbones.timm import TimmBackbone
from zoo.models.normalise import Normalise

FAMILIES = {
    "vit_tiny_patch16_224": "+backbone.depth=3",
    "swin_tiny_patch4_window7_224": "+backbone.embed_dim=24 +backbone.depths=[1,2,2,1]",
    "mambaout_femto": "+backbone.depths=[1,1,1,1]",
    "vit_small_patch14_dinov2": "+backbone.depth=3 +backbone.embed_dim=48",
    "convnext_atto": "+backbone.depths=[1,1,1,1]",
    "test_resnet": "+backbone.drop_path_rate=0.1",
    "test_efficientnet": "",
    "mobilenetv4_conv_small_035": "",
    "regnetx_002": "",
    "pvt_v2_b0": "+backbone.depths=[1,1,1,1]",
    "beit_base_patch16_224": "+backbone.depth=3 +backbone.embed_dim=24 +backbone.img_size=64",
}
TRACKER = (
    "model.template_size=64 model.search_size=96 model.widths=[8,8] model.depths=[0,0] ffn=mlp "
    "activation=relu data.batch_size=2 optimizer=adamw trainer.max_steps=1 trainer.limit_val_batches=0 "
    "trainer.precision=32"
)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_trains_a_step_and_exports(aerozoo, tmp_path, name):
    arguments = f"{TRACKER} backbone=timm backbone.name={name} {FAMILIES[name]}".split()
    outcome = aerozoo("train", *arguments, f"out={tmp_path}")
    assert outcome.status == 0, outcome.err
    assert f"TemplateTracker (backbone={name} " in outcome.err
    state = torch.load(tmp_path / "checkpoints/last.ckpt", weights_only=True)["optimizer_states"][0]["state"]
    assert state[0]["exp_avg"].abs().sum() > 0  # a gradient reached the backbone's first layers
    assert aerozoo("export", f"checkpoint={tmp_path}", f"out={tmp_path / 'onnx'}").status == 0
    files = json.loads((tmp_path / "onnx/report.json").read_text())["files"]
    assert max(error for file in files.values() for error in file["errors"].values()) < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("name", list(FAMILIES)[:3])
def test_a_detector_on_a_transformer_exports_for_any_image_size(aerozoo, tmp_path, name):
    arguments = (
        f"task=detect backbone=timm backbone.name={name} {FAMILIES[name]} model.strides=[8,16] model.width=8 "
        "data.batch_size=2 data.augmentation.size=64 optimizer=adamw trainer.max_steps=1 "
        "trainer.limit_val_batches=0 trainer.precision=32"
    )
    assert aerozoo("train", *arguments.split(), f"out={tmp_path}").status == 0
    assert zoo.export_onnx(tmp_path, tmp_path / "onnx")["metadata"]["image_size"]["fixed"] is None


def test_a_vits_map_is_timms_for_an_image_in_its_own_normalisation():
    backbone, images = TimmBackbone((16,), "test_vit").eval(), 255 * torch.rand(1, 3, 160, 160)
    plain = timm.create_model("test_vit", features_only=True, out_indices=[-1]).eval()
    plain.load_state_dict(backbone.network.state_dict())
    mean, std = (torch.tensor(plain.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    torch.testing.assert_close(backbone(Normalise()(images)), plain((images / 255 - mean) / std))


def test_a_network_of_one_size_says_that_images_are_resized():
    with notices.collect() as noted:
        backbone = TimmBackbone((8, 16), "beit_base_patch16_224", depth=3, embed_dim=24, img_size=32)
    assert "takes only 32×32 pixels" in noted.warnings[0]
    assert [level.shape[2:] for level in backbone(torch.zeros(1, 3, 64, 96))] == [(8, 12), (4, 6)]


@pytest.mark.parametrize("argument", ["drop_path", "checkpoint_path", "in_chans"])
def test_an_argument_that_cannot_work_is_named(argument):
    with pytest.raises(InputError, match=argument):
        TimmBackbone(name="test_resnet", **{argument: 1})


@given(st.tuples(*[st.integers(2, 20)] * 4), st.sampled_from(["bilinear", "bicubic"]))
def test_the_exportable_resize_is_torchs(sides, mode):
    maps = torch.randn(2, 3, *sides[:2], generator=torch.Generator().manual_seed(0))
    expected = F.interpolate(maps, sides[2:], mode=mode, antialias=True)
    torch.testing.assert_close(resize_antialiased(maps, sides[2:], mode), expected, rtol=0, atol=2e-5)
