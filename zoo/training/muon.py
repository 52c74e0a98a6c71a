"""Muon for float32 training."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import reduce
from typing import Any

import torch
from timm.optim import Muon, muon
from torch import Tensor
from torch.overrides import TorchFunctionMode

GRAM_STEPS = 5
"""The most steps on one Gram matrix. Each multiplies its rounding errors by up to twelve."""


class _KeepFloat32(TorchFunctionMode):
    """Operations that ask for `dtype=torch.bfloat16` get float32."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if kwargs and kwargs.get("dtype") is torch.bfloat16:
            kwargs = kwargs | {"dtype": torch.float32}
        return func(*args, **kwargs or {})


def orthogonalised(x: Tensor, coefficients: Sequence[Sequence[float]]) -> Tensor:
    """The Newton-Schulz steps `X = (a + b·XXᵀ + c·(XXᵀ)²)·X`, on `(batch, rows, columns)` of norm 1.

    For a wide matrix, several steps are taken on the small `XXᵀ` alone, and then applied together.
    """
    together = GRAM_STEPS if x.shape[2] > 2 * x.shape[1] else 1
    for first in range(0, len(coefficients), together):
        gram, factors = x @ x.mT, list[Tensor]()
        for a, b, c in coefficients[first : first + together]:
            if factors:
                gram = factors[-1] @ gram @ factors[-1]
            factors.append(torch.baddbmm(gram, gram, gram, beta=b, alpha=c))
            factors[-1].diagonal(0, 1, 2).add_(a)
        x = reduce(torch.matmul, factors) @ x
    return x


class Float32Muon(Muon):
    """timm's Muon with its Newton-Schulz iteration in float32. Its arguments and state are the same.

    timm has no option for that dtype, and a CPU without bfloat16 emulates it very slowly. With the usual
    settings, matrices of one shape are updated together once timm's first step has given them a state.
    """

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        done = {p: p.grad for group in self.param_groups for p in self._update_matrices(group)}
        for parameter in done:
            parameter.grad = None  # so timm leaves it out
        others = (p for group in self.param_groups for p in group["params"] if p.grad is not None)
        with _KeepFloat32() if any(self.state[p].get("use_muon", True) for p in others) else nullcontext():
            super().step()
        for parameter, gradient in done.items():
            parameter.grad = gradient
        return loss

    @torch.no_grad()
    def _update_matrices(self, group: dict[str, Any]) -> list[Tensor]:
        if group.get("algo", "muon") != "muon" or group["conv_mode"] != "flatten" or group.get("scale_eps"):
            return []
        matrices = [p for p in group["params"] if p.grad is not None and self.state[p].get("use_muon")]
        by_shape: dict[tuple[int, int], list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for p in matrices:
            momentum = self.state[p]["momentum_buffer"].lerp_(p.grad, 1 - group["momentum"])
            update = p.grad.lerp(momentum, group["momentum"]) if group["nesterov"] else momentum
            by_shape[len(p), p.numel() // len(p)].append((p, update.flatten(1)))
        listed = muon.resolve_ns_coefficients(group["ns_coefficients"], muon._COEFFICIENTS)
        coefficients = [listed[min(step, len(listed) - 1)] for step in range(group["ns_steps"])]
        for (rows, columns), pairs in by_shape.items():
            x = torch.stack([update for _, update in pairs]).float()
            x /= (x.norm(dim=(1, 2), keepdim=True) * group["safety_factor"]).clamp(min=group["eps"])
            x = orthogonalised(x.mT, coefficients).mT if rows > columns else orthogonalised(x, coefficients)
            scale = muon.get_lr_scale(x.shape, group["adjust_lr_fn"]) if group["adjust_lr_fn"] else 1
            for (p, _), update in zip(pairs, x, strict=True):
                p.mul_(1 - group["lr"] * group["weight_decay"])
                p.add_(update.reshape(p.shape), alpha=-group["lr"] * scale)
        return matrices
