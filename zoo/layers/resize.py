"""Antialiased resizing in the operations of ONNX's opset 17, for vision transformers' position embeddings."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode


def _bilinear(distance: Tensor) -> Tensor:
    return (1 - distance).relu()


def _bicubic(distance: Tensor) -> Tensor:
    """Keys' kernel with a = -0.5, as a sum of truncated powers."""
    wide, narrow = (2 - distance).relu(), (1 - distance).relu()
    return wide**2 * (wide - 1) / 2 + narrow**2 * (1 - 2 * narrow)


_KERNELS = {"bilinear": _bilinear, "bicubic": _bicubic}


def _weights(inputs: Any, outputs: Any, mode: str) -> Tensor:
    """`(outputs, inputs)`. While tracing, the two sizes are tensors."""
    source, target = (torch.arange(size, dtype=torch.float32) + 0.5 for size in (inputs, outputs))
    scale = (source[-1] + 0.5) / (target[-1] + 0.5)
    weights = _KERNELS[mode]((source - scale * target[:, None]).abs() / scale.clamp(min=1))
    return weights / weights.sum(1, keepdim=True)


def resize_antialiased(maps: Tensor, size: Sequence[int], mode: str) -> Tensor:
    """`F.interpolate(maps, size, mode=mode, antialias=True)`, as two matrix products."""
    rows, columns = (_weights(maps.shape[2 + axis], size[axis], mode).to(maps) for axis in (0, 1))
    return rows @ maps @ columns.T


class ExportableResize(TorchFunctionMode):
    """Inside this context, an antialiased `F.interpolate` to a size runs as `resize_antialiased`."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        is_plain = kwargs.get("size") is not None and not kwargs.get("align_corners")
        if func is F.interpolate and kwargs.get("antialias") and is_plain:
            return resize_antialiased(args[0], kwargs["size"], kwargs["mode"])
        return func(*args, **kwargs)
