"""Building networks from Python: by name, and from their constructors' defaults."""

import pytest
import torch
from hydra.utils import get_class

import zoo
from zoo.config import build, compose
from zoo.errors import InputError
from zoo.hub.checkpoints import RUN_WEIGHTS, find_checkpoint
from zoo.models.weights import create_model


@pytest.mark.parametrize("name", [model.name for model in zoo.list_models()])
def test_every_listed_model_builds_trained_and_untrained(name):
    torch.manual_seed(0)
    trained, untrained = create_model(name), create_model(name, pretrained=False)
    torch.testing.assert_close(trained.state_dict(), zoo.load_model(name)[0].state_dict())
    assert (trained.training, untrained.training) == (False, True)
    pairs = list(zip(trained.parameters(), untrained.parameters(), strict=True))
    assert all(a.shape == b.shape for a, b in pairs) and not all(torch.equal(a, b) for a, b in pairs)


@pytest.mark.parametrize("pretrained", [True, False])
def test_a_file_or_a_run_folder_builds(tmp_path, pretrained):
    (file := tmp_path / RUN_WEIGHTS).parent.mkdir()
    file.write_bytes(find_checkpoint("gnmot").read_bytes())
    assert {type(create_model(path, pretrained)).__name__ for path in (file, str(tmp_path))} == {"Gnmot"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["magic"], "the shipped ones are"),
        ([None], "NoneType"),
        ([["drone"]], "list"),
        (["drone", "no"], "true or"),
    ],
)
def test_a_wrong_name_or_type_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        create_model(*arguments)


def shapes(model):
    return {name: value.shape for name, value in model.state_dict().items()}


@pytest.mark.parametrize(
    "overrides",
    [
        "task=sot",
        "task=goturn",
        "task=gnmot",
        "task=reid model.pretrained=false",
        "task=detect model.names=[object]",
        "task=detect detector=faster_rcnn model.names=[object]",
    ],
)
def test_a_models_defaults_are_its_configs(overrides):
    node = compose("train", overrides.split()).model
    default, configured = get_class(node._target_)(), build(node)
    assert shapes(default) == shapes(configured) and default.settings() == configured.settings()


@pytest.mark.parametrize("name", ["darknet_nano", "mamba", "timm"])
def test_a_backbones_defaults_are_its_configs(name):
    node = compose("train", [f"backbone={name}"]).backbone
    backbone = get_class(node._target_)().eval()
    assert shapes(backbone) == shapes(build(node)(strides=(8, 16, 32)))
    maps = backbone(torch.zeros(1, 3, 64, 64))
    assert [level.shape[1:3] for level in maps] == list(zip(backbone.channels, (8, 4, 2), strict=True))
