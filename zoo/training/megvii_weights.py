"""Megvii's YOLOX weights, from its `.pth` or its ONNX file, as a network to fine-tune.

Both are read as a list of convolutions with their batch norms folded in, which is all that the ONNX file
holds. `unfold_norms` then gives the network batch norms that fit the new data.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from zoo.detection.megvii import COCO_NAMES, is_foreign_onnx
from zoo.errors import InputError
from zoo.hub.checkpoints import ModelInfo
from zoo.hub.downloads import download, is_downloadable
from zoo.layers.conv import ConvNormAct
from zoo.models.detectors.megvii import MegviiYOLOX

TARGET = f"{MegviiYOLOX.__module__}.{MegviiYOLOX.__name__}"
_NORM_EPSILON = 1e-3  # Megvii's
_MAX_DEPTH = 4  # YOLOX-X's
_Layer = tuple[Tensor, Tensor]
"""A convolution's weight and bias."""


def megvii_file(checkpoint: str | Path) -> Path | None:
    """The file of a published name, a `.pth` or a foreign ONNX file. None for any other checkpoint."""
    path = download(str(checkpoint)) if is_downloadable(checkpoint) else Path(str(checkpoint)).expanduser()
    return path if path.is_file() and (path.suffix.lower() == ".pth" or is_foreign_onnx(path)) else None


@torch.no_grad()
def load_megvii(path: Path) -> tuple[MegviiYOLOX, ModelInfo]:
    """The network in the file's own shape, in eval mode, and taking RGB."""
    is_onnx = path.suffix.lower() == ".onnx"
    try:
        layers = _read_onnx(path) if is_onnx else _read_pth(path)
        separable = layers[1][0].shape[1] == 1
        (depth,) = (d for d in range(1, _MAX_DEPTH + 1) if len([*_layer_names(d, separable)]) == len(layers))
        classes = len(layers[[*_layer_names(depth, separable)].index("head.cls_preds.0")][0])
        names = list(COCO_NAMES if classes == len(COCO_NAMES) else map(str, range(classes)))
        shape = {"stem": len(layers[0][0]), "depth": depth, "separable": separable}
        model = MegviiYOLOX(names, len(layers[0][0]), depth, separable).eval()
        _assign(model, [(_stem_weight(layers[0][0]), layers[0][1]), *layers[1:]])
    except (LookupError, ValueError, RuntimeError, TypeError, AttributeError):
        raise InputError(
            f"{path}: does not hold the layers of one of Megvii's YOLOX, from Nano to X"
        ) from None
    if is_onnx:
        _check_outputs(model, path)
    return model, ModelInfo("detect", {"_target_": TARGET, "names": names, **shape})


@torch.no_grad()
def unfold_norms(model: nn.Module, images: Tensor) -> None:
    """Give the batch norms the statistics of `images`, and keep the function that `model` computes.

    Filters also get unit length, so that a learning rate means the same in every layer.
    """

    def unfold(block: nn.Module, inputs: tuple[Tensor]) -> None:
        convolution, norm, _ = block.children()
        assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        assert norm.running_mean is not None and norm.running_var is not None
        lengths = convolution.weight.flatten(1).norm(dim=1).clamp(min=1e-8)
        convolution.weight.div_(lengths[:, None, None, None])
        variance, mean = torch.var_mean(convolution(*inputs), (0, 2, 3))
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)
        norm.weight.copy_(lengths * (variance + norm.eps).sqrt())
        norm.bias.add_(lengths * mean)

    blocks, was_training = [one for one in model.modules() if isinstance(one, ConvNormAct)], model.training
    hooks = [block.register_forward_pre_hook(unfold) for block in blocks]
    model.eval()(images)
    model.train(was_training)
    for hook in hooks:
        hook.remove()


def _layer_names(depth: int, separable: bool) -> Iterator[str]:
    """Megvii's names of the convolutions, in the order in which they run."""

    def spatial(name: str) -> list[str]:
        return [f"{name}.dconv", f"{name}.pconv"] if separable else [name]

    def cross_stage(name: str, blocks: int) -> Iterator[str]:
        yield from (f"{name}.conv1", f"{name}.conv2")
        for block in range(blocks):
            yield from (f"{name}.m.{block}.conv1", *spatial(f"{name}.m.{block}.conv2"))
        yield f"{name}.conv3"

    yield "backbone.backbone.stem.conv"
    for level, blocks in enumerate((depth, 3 * depth, 3 * depth, depth), 2):
        stage = f"backbone.backbone.dark{level}"
        yield from spatial(f"{stage}.0")
        yield from [f"{stage}.1.conv1", f"{stage}.1.conv2"] if level == 5 else []
        yield from cross_stage(f"{stage}.{2 if level == 5 else 1}", blocks)
    for reduce, merge in (("lateral_conv0", "C3_p4"), ("reduce_conv1", "C3_p3")):
        yield from (f"backbone.{reduce}", *cross_stage(f"backbone.{merge}", depth))
    for shrink, merge in (("bu_conv2", "C3_n3"), ("bu_conv1", "C3_n4")):
        yield from (*spatial(f"backbone.{shrink}"), *cross_stage(f"backbone.{merge}", depth))
    for level in range(3):
        yield f"head.stems.{level}"
        for branch in ("cls", "reg"):
            for block in range(2):
                yield from spatial(f"head.{branch}_convs.{level}.{block}")
            yield f"head.{branch}_preds.{level}"
        yield f"head.obj_preds.{level}"


def _read_pth(path: Path) -> list[_Layer]:
    """No code in the file is run. Megvii's trainer stores its scores there as NumPy scalars."""
    scalar = np.float64().__reduce__()[0]
    allowed: list = [scalar, (scalar, "numpy.core.multiarray.scalar"), np.dtype, np.dtypes.Float64DType]
    try:
        with torch.serialization.safe_globals(allowed):
            contents = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a foreign file fails inside pickle or zip in any number of ways
        raise ValueError from error
    state = contents.get("model", contents)
    depth = sum(f"backbone.C3_p4.m.{block}.conv1.conv.weight" in state for block in range(_MAX_DEPTH))
    return [
        _folded(state, name) for name in _layer_names(depth, "backbone.bu_conv1.dconv.conv.weight" in state)
    ]


def _folded(state: Mapping[str, Tensor], name: str) -> _Layer:
    if "_preds." in name:
        return state[f"{name}.weight"].float(), state[f"{name}.bias"].float()
    keys = ("conv.weight", "bn.weight", "bn.bias", "bn.running_mean", "bn.running_var")
    weight, gain, bias, mean, variance = (state[f"{name}.{key}"].float() for key in keys)
    gain = gain / (variance + _NORM_EPSILON).sqrt()
    return weight * gain[:, None, None, None], bias - gain * mean


def _read_onnx(path: Path) -> list[_Layer]:
    import onnx

    graph = onnx.load(path).graph
    tensors = {one.name: torch.tensor(onnx.numpy_helper.to_array(one)) for one in graph.initializer}
    convolutions = [node.input for node in graph.node if node.op_type == "Conv"]
    return [(tensors[weight].float(), tensors[bias].float()) for _, weight, bias in convolutions]


def _stem_weight(weight: Tensor) -> Tensor:
    """From 3×3 on the four BGR slices of an image, by column and then row parity, to 6×6 on RGB."""
    return weight.reshape(len(weight), 2, 2, 3, 3, 3).flip(3).permute(0, 3, 4, 2, 5, 1).reshape(-1, 3, 6, 6)


def _assign(model: nn.Module, layers: list[_Layer]) -> None:
    modules = list(model.modules())
    places = [index for index, module in enumerate(modules) if isinstance(module, nn.Conv2d)]
    for index, (weight, bias) in zip(places, layers, strict=True):
        convolution = modules[index]
        if convolution.bias is not None:
            convolution.load_state_dict({"weight": weight, "bias": bias})
            continue
        norm = modules[index + 1]
        assert isinstance(norm, nn.BatchNorm2d) and norm.running_var is not None
        convolution.load_state_dict({"weight": weight})
        norm.bias.copy_(bias)
        norm.running_var.sub_(norm.eps)


def _check_outputs(model: MegviiYOLOX, path: Path) -> None:
    """The graph's layers are taken in their order, so another graph of the same shapes must not pass."""
    from zoo.runtime.onnx import open_session

    session = open_session(path, "cpu")
    sides = [side if isinstance(side, int) else 64 for side in session.inputs[0].shape[2:]]
    coarse = torch.rand(1, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    images = 255 * nn.functional.interpolate(coarse, sides)
    theirs = np.asarray(session.run(None, {session.inputs[0].name: images.flip(1).numpy()})[0])[..., 4:]
    ours = model(images)[..., 4:].sigmoid().numpy()
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0.05, atol=1e-4):
        raise InputError(f"{path}: its graph is not the one that Megvii exports; start from the .pth file")
