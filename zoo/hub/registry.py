"""The registry of third-party weights: all that a default or a shipped config downloads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

HUB = "https://huggingface.co/"
_MEGVII = "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0"
_ULTRALYTICS = "https://github.com/ultralytics/assets/releases"


@dataclass(frozen=True)
class Weights:
    """Weights that are downloaded on first use."""

    name: str
    """As a config names them, in `detector.weights` or `embedder.name` for example."""
    source: str
    """The URL of a file, of a Hugging Face repository, or of the releases that a library downloads from."""
    licence: str
    """The publisher's, as an SPDX identifier."""
    sha256: str | None = None
    """Of a single file, which `zoo.hub.downloads.download` fetches and verifies."""
    revision: str | None = None
    """The commit of a Hugging Face repository that is loaded."""
    member: str | None = None
    """Where the file is a ZIP archive, the weights' path inside it."""


def _megvii(name: str, sha256: str) -> Weights:
    return Weights(name, f"{_MEGVII}/{name}.onnx", "Apache-2.0", sha256=sha256)


def _timm(name: str, revision: str) -> Weights:
    return Weights(name, f"{HUB}timm/{name}", "Apache-2.0", revision=revision)


MOBILENETV2 = _timm("mobilenetv2_100.ra_in1k", "5afa12513b048c79b9147a5d210e9bdc50035481")
DETR = Weights(
    "facebook/detr-resnet-50",
    f"{HUB}facebook/detr-resnet-50",
    "Apache-2.0",
    revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
)
SAM2 = Weights(
    "facebook/sam2.1-hiera-tiny",
    f"{HUB}facebook/sam2.1-hiera-tiny",
    "Apache-2.0",
    revision="de431c4043854a71d8101e17995dfe596bf101a5",
)
# The wheel is only read, never installed, so its platform does not matter.
BLAZEPOSE = Weights(
    "blazepose",
    "https://files.pythonhosted.org/packages/2f/ee/2e9e730dc4d98c8a9541b57bad173bebddf0e4c78f179acc100248c58066"
    "/mediapipe-0.10.14-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
    "Apache-2.0",
    sha256="a807328339e7356fda0bb14df12fedbf1d33bdf81649c5f8666b0026b1cc30b4",
    member="mediapipe/modules/pose_landmark/pose_landmark_full.tflite",
)
# Ultralytics downloads these itself, from the release that its installed version names, so they have no hash.
YOLO11N = Weights("yolo11n.pt", _ULTRALYTICS, "AGPL-3.0")
YOLO11N_POSE = Weights("yolo11n-pose.pt", _ULTRALYTICS, "AGPL-3.0")

WEIGHTS: dict[str, Weights] = {
    weights.name: weights
    for weights in (
        _megvii("yolox_nano", "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d"),
        _megvii("yolox_tiny", "427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7"),
        _megvii("yolox_s", "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063"),
        MOBILENETV2,
        _timm("mobilenetv3_small_100.lamb_in1k", "76b303ec28c466e9df37f4745dfb7aef20ab87ae"),
        _timm("mobilenetv4_conv_small.e2400_r224_in1k", "331fb803779522b685cf942e15f914fb6741c1eb"),
        _timm("resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"),
        _timm("resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef"),
        DETR,
        SAM2,
        BLAZEPOSE,
        YOLO11N,
        YOLO11N_POSE,
    )
}


def hub_revision(repository: str) -> str | None:
    """The pinned commit of a Hugging Face `repository`, or None for one that is not registered."""
    return next((entry.revision for entry in WEIGHTS.values() if entry.source == HUB + repository), None)


def timm_arguments(pretrained_cfg: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments with which `timm.create_model` loads the pinned commit of a model, if it has one."""
    repository = pretrained_cfg.get("hf_hub_id") or ""
    revision = hub_revision(repository)
    return {"pretrained_cfg_overlay": {"hf_hub_id": f"{repository}@{revision}"}} if revision else {}
