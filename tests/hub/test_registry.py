import re
from importlib.resources import files
from pathlib import Path

import pytest
import timm
from omegaconf import OmegaConf

from zoo.errors import InputError
from zoo.hub.checkpoints import shipped
from zoo.hub.downloads import download_timm
from zoo.hub.registry import DETR, HUB, MOBILENETV2, WEIGHTS
from zoo.models.backbones.timm import TimmBackbone
from zoo.models.embedder import Embedder


def test_every_entry_has_a_licence_and_a_pin():
    for name, entry in WEIGHTS.items():
        assert entry.name == name and entry.licence and entry.source.startswith("https://")
        if entry.source.startswith(HUB):
            assert re.fullmatch("[0-9a-f]{40}", entry.revision)
        elif "ultralytics" not in entry.source:
            assert re.fullmatch("[0-9a-f]{64}", entry.sha256)


def test_all_weights_that_a_config_names_are_shipped_or_registered():
    named = set()
    for group in ("detector", "embedder", "pose", "tracker", "association", "backbone"):
        for path in Path(str(files("zoo.conf")), group).glob("*.yaml"):
            node = OmegaConf.to_container(OmegaConf.load(path))
            node = node.get("model") or node
            if name := node.get("name") or ("pretrained" in node and node.get("stem")):
                named.add(timm.get_pretrained_cfg(name).hf_hub_id.removeprefix("timm/"))
            named.add(node.get("weights"))
    assert named - {None, "auto", *shipped()} == set(WEIGHTS) - {"yolox_tiny", "yolox_s"}


@pytest.mark.parametrize(
    "load",
    [
        lambda: Embedder(pretrained=True),
        lambda: TimmBackbone(name="mobilenetv2_100", pretrained=True),
        lambda: download_timm(MOBILENETV2.name),
    ],
)
def test_timm_weights_are_requested_at_their_pinned_revision(load, monkeypatch):
    requests = []

    def offline(repo_id, *_, revision, **__):
        requests.append((HUB + repo_id, revision))
        raise ConnectionError("offline")

    monkeypatch.setattr("timm.models._hub.hf_hub_download", offline)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    with pytest.raises((InputError, ConnectionError), match="offline"):
        load()
    assert set(requests) == {(MOBILENETV2.source, MOBILENETV2.revision)}


@pytest.mark.slow
def test_detr_is_requested_at_its_pinned_revision(monkeypatch):
    transformers = pytest.importorskip("transformers")
    from zoo.detection.detr import DetrDetector

    def offline(name, revision, trust_remote_code):
        assert trust_remote_code is False
        raise OSError(f"{name}@{revision}")

    monkeypatch.setattr(transformers.AutoImageProcessor, "from_pretrained", offline)
    with pytest.raises(InputError, match=f"{DETR.name}@{DETR.revision}"):
        DetrDetector()
