import os
import subprocess
import sys
import types
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from zoo import notices
from zoo.layers import scan as scans
from zoo.layers.scan import scan_log_steps, scan_mamba_ssm
from zoo.layers.scan_cpu import scan_cpu
from zoo.layers.vss import SS2D

shapes = st.tuples(*(st.integers(1, most) for most in (2, 4, 37, 3, 9)))


def inputs(shape, dtype=torch.float64):
    batch, groups, tokens, states, channels = shape
    torch.manual_seed(sum(shape))
    x, B, C = (torch.randn(batch, groups, tokens, n) for n in (channels, states, states))
    values = (
        x,
        torch.rand_like(x),
        -2 * torch.rand(groups, states, channels),
        B,
        C,
        torch.randn(groups, channels),
    )
    return [value.to(dtype).requires_grad_() for value in values]


def recurrence(x, delta, A, B, C, D):
    h, rows = 0, []
    for t in range(x.shape[2]):
        step = delta[:, :, t, None]
        h = torch.exp(step * A) * h + step * B[:, :, t, :, None] * x[:, :, t, None]
        rows.append((C[:, :, t, :, None] * h).sum(2) + D * x[:, :, t])
    return torch.stack(rows, dim=2)


def with_gradients(scan, values):
    y = scan(*values)
    weights = torch.randn(y.shape, dtype=y.dtype, generator=torch.Generator().manual_seed(0))
    return y, *torch.autograd.grad((y * weights).sum(), values, materialize_grads=True)


@pytest.mark.parametrize("scan", [scan_cpu, scan_log_steps])
@given(shapes)
def test_scan_is_the_plain_recurrence(scan, shape):
    values = inputs(shape)
    torch.testing.assert_close(with_gradients(scan, values), with_gradients(recurrence, values))


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2, 4, 64, 1, 16), (1, 2, 33, 16, 5)])
def test_scan_is_mamba_ssms_reference(shape, monkeypatch):
    """The CUDA adapter runs too, with mamba-ssm's reference in the place of its kernel."""
    monkeypatch.setitem(sys.modules, "selective_scan_cuda", types.ModuleType("selective_scan_cuda"))
    interface = pytest.importorskip("mamba_ssm.ops.selective_scan_interface")
    monkeypatch.setattr(interface, "selective_scan_fn", interface.selective_scan_ref)
    values = inputs(shape, torch.float32)
    expected = with_gradients(scan_mamba_ssm, values)
    for scan in (scan_cpu, scan_log_steps):
        torch.testing.assert_close(with_gradients(scan, values), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.slow
def test_tritons_kernels_are_the_plain_recurrence(request):
    pytest.importorskip("triton")
    if not os.environ.get("TRITON_INTERPRET"):  # Triton reads it when it is imported
        command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::{request.node.name}"]
        subprocess.run(command, env=os.environ | {"TRITON_INTERPRET": "1"}, check=True)
        return
    from zoo.layers.scan_triton import scan_triton

    for shape in ((1, 1, 1, 1, 1), (2, 4, 9, 1, 64), (2, 2, 7, 3, 37), (1, 2, 5, 40, 9)):
        values = inputs(shape)
        torch.testing.assert_close(with_gradients(scan_triton, values), with_gradients(recurrence, values))


@pytest.mark.slow
@pytest.mark.parametrize("states", [1, 16])
def test_tritons_kernels_compile_for_a_gpu(states, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    triton = pytest.importorskip("triton")
    from triton.backends.compiler import GPUTarget

    from zoo.layers.scan_triton import _backward, _forward

    for kernel, more in ((_forward, {"KEEP": True}), (_backward, {})):
        constants = {"STATES": states, "BLOCK": 32} | more
        kinds = dict.fromkeys(constants, "constexpr") | dict.fromkeys(
            ("groups", "tokens", "states", "channels"), "i32"
        )
        source = triton.compiler.ASTSource(
            kernel, {n: kinds.get(n, "*fp32") for n in kernel.arg_names}, constants
        )
        assert triton.compile(source, GPUTarget("cuda", 80, 32), {"num_warps": 1}).asm["cubin"]


@pytest.mark.slow
def test_the_custom_op_keeps_torchs_contract():
    assert set(torch.library.opcheck(scan_cpu, inputs((1, 2, 5, 2, 3))).values()) == {"SUCCESS"}


@pytest.mark.parametrize(
    ("installed", "triton", "chosen", "fallback"),
    [
        (["mamba_ssm"], True, "scan_triton", "on Triton: mamba-ssm's kernel does not load"),
        (["mamba_ssm"], False, "scan_log_steps", "on plain PyTorch"),
        (["mamba_ssm", "selective_scan_cuda"], True, "scan_mamba_ssm", None),
        ([], True, "scan_triton", None),
    ],
)
def test_a_gpu_takes_the_fastest_scan_that_loads(installed, triton, chosen, fallback, monkeypatch):
    pytest.importorskip("triton")
    for name in ("mamba_ssm", "selective_scan_cuda", "mamba_ssm.ops.selective_scan_interface"):
        module = module_from_spec(ModuleSpec(name, None)) if name.split(".")[0] in installed else None
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(scans, "has_triton", lambda device: triton)
    with notices.collect() as noted:
        assert scans.gpu_scan.__wrapped__(torch.device("cuda"), True).__name__ == chosen
    assert [fallback in message for message in noted.fallbacks] == ([True] if fallback else [])


def test_four_directions_each_scan_their_own_order():
    torch.manual_seed(0)
    layer, x = SS2D(6, states=2).double(), torch.randn(2, 3, 5, 6, dtype=torch.float64)
    rows = [(i, j) for i in range(3) for j in range(5)]
    columns = [(i, j) for j in range(5) for i in range(3)]
    expected = torch.zeros_like(x)
    for d, order in enumerate((rows, columns, rows[::-1], columns[::-1])):
        h, rate = 0, layer.log_rate.view(4, 2, 6)[d].exp()
        for i, j in order:
            rank, B, C = (x[:, i, j] @ layer.select[d]).split([1, 2, 2], dim=1)
            step = torch.log1p(torch.exp(rank @ layer.step[d] + layer.step_bias.view(4, 6)[d]))[:, None]
            h = torch.exp(-rate * step) * h + step * B[..., None] * x[:, None, i, j]
            expected[:, i, j] += (C[..., None] * h).sum(1) + layer.skip.view(4, 6)[d] * x[:, i, j]
    torch.testing.assert_close(layer(x), expected)
