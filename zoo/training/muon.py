"""Muon for float32 training."""

from collections.abc import Callable
from typing import Any

import torch
from timm.optim import Muon
from torch.overrides import TorchFunctionMode


class _KeepFloat32(TorchFunctionMode):
    """Operations that ask for `dtype=torch.bfloat16` get float32."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if kwargs and kwargs.get("dtype") is torch.bfloat16:
            kwargs = kwargs | {"dtype": torch.float32}
        return func(*args, **kwargs or {})


class Float32Muon(Muon):
    """timm's Muon with its Newton-Schulz iteration in float32. Its arguments and state are the same.

    timm has no option for that dtype, and a CPU without bfloat16 emulates it very slowly.
    """

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        with _KeepFloat32():
            super().step()
        return loss
