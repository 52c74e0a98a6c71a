"""The selective scan, `h = exp(Δ·A)·h + Δ·B·x` and `y = C·h + D·x`, on back ends that share weights.

Every back end takes `x` and `delta` as `(batch, groups, tokens, channels)`, `A` as `(groups, states,
channels)`, `B` and `C` as `(batch, groups, tokens, states)` and `D` as `(groups, channels)`. A group is
one scan direction.
"""

import os
import shutil
import sysconfig
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo import notices
from zoo.errors import first_line
from zoo.layers.scan_cpu import scan_cpu

MAMBA_SSM_MAX_STATES = 256


def _before(decay: Tensor, drive: Tensor) -> Tensor:
    """The state before each token, for `h = decay·h + drive` along axis 1 of three (Blelloch's scan).

    Each pair of tokens becomes one, until one is left.
    """
    batch, tokens, width = (int(n) for n in drive.shape)
    if tokens == 1:
        return torch.zeros(batch, 1, width, dtype=drive.dtype, device=drive.device)
    if tokens % 2:
        return _before(*(F.pad(part, (0, 0, 0, 1)) for part in (decay, drive)))[:, :tokens]
    (early_decay, late_decay), (early, late) = (
        part.reshape(batch, tokens // 2, 2 * width).split(width, dim=2) for part in (decay, drive)
    )
    first = _before(early_decay * late_decay, late + late_decay * early)
    second = early + early_decay * first if tokens > 2 else early
    return torch.cat([first, second], dim=2).reshape(batch, tokens, width)


def scan_log_steps(x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
    """The portable form: log₂(tokens) rounds of slice, concat, mul and add, which every exporter takes."""
    batch, groups, tokens, channels = (int(n) for n in x.shape)
    # Four axes at most, for edge compilers.
    shape = (batch * groups, tokens, -1, channels)
    steps = delta.repeat(1, 1, 1, A.shape[1]) if A.shape[1] > 1 else delta
    decay = torch.exp(steps * A.reshape(groups, 1, -1))
    drive = (delta * x).reshape(shape) * B.reshape(batch * groups, tokens, -1, 1)
    decay, drive = decay.reshape(shape[:3]), drive.reshape(shape[:3])
    h = (decay * _before(decay, drive) + drive).reshape(shape)
    y = h * C.reshape(batch * groups, tokens, -1, 1)
    return (y.sum(2) if A.shape[1] > 1 else y).reshape(x.shape) + D[:, None] * x


def scan_mamba_ssm(x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
    """mamba-ssm's CUDA kernel, which wants tokens last and the groups stacked along the channels."""
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

    y = selective_scan_fn(
        x.mT.flatten(1, 2).contiguous(),
        delta.mT.flatten(1, 2).contiguous(),
        A.mT.flatten(0, 1).contiguous(),
        B.mT.contiguous(),
        C.mT.contiguous(),
        D.flatten(),
    )
    return y.unflatten(1, D.shape).mT


@cache
def has_triton(device: torch.device) -> bool:
    """Triton supports GPUs from Ampere on, and builds its launcher with a C compiler and Python's headers."""
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    builds = compiler and Path(sysconfig.get_path("include"), "Python.h").is_file()
    return bool(builds and find_spec("triton") and torch.cuda.get_device_capability(device) >= (8, 0))


@cache
def gpu_scan(device: torch.device, fits_mamba_ssm: bool) -> Callable[..., Tensor]:
    """The fastest back end that works on a CUDA `device`. Skipping one is reported as a fallback."""
    causes = []
    if fits_mamba_ssm and find_spec("mamba_ssm"):
        try:
            # The kernel comes first: it is missing from some builds, or was built for another torch.
            import_module("selective_scan_cuda")
            import_module("mamba_ssm.ops.selective_scan_interface")
        except Exception as error:  # the package also imports transformers and Triton
            causes.append(f"mamba-ssm's kernel does not load ({first_line(error)})")
        else:
            return scan_mamba_ssm
    if has_triton(device):
        from zoo.layers.scan_triton import scan_triton

        if causes:
            notices.fallback(f"the selective scan runs on Triton: {causes[0]}")
        return scan_triton
    causes.append("Triton needs its package, an Ampere GPU or later, a C compiler and Python's headers")
    notices.fallback(f"the selective scan runs on plain PyTorch, which is slower: {'; '.join(causes)}")
    return scan_log_steps


def selective_scan(x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
    """The scan on the fastest back end, in at least float32: a long recurrence needs the precision."""
    inputs = [t.to(torch.promote_types(x.dtype, torch.float32)) for t in (x, delta, A, B, C, D)]
    if torch.jit.is_tracing() or torch.onnx.is_in_onnx_export():
        return scan_log_steps(*inputs)
    if x.is_cpu:
        return scan_cpu(*inputs)
    if x.is_cuda:
        return gpu_scan(x.device, A.shape[1] <= MAMBA_SSM_MAX_STATES and x.dtype != torch.float64)(*inputs)
    return scan_log_steps(*inputs)
