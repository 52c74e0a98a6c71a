"""The selective scan's back ends beside a per-token torch loop: on one thread, and on any GPU."""

import time
import timeit
from collections.abc import Callable

import torch
from torch import Tensor

from zoo.layers.scan import has_triton, scan_log_steps
from zoo.layers.scan_cpu import scan_cpu

# Batch, tokens, states and channels: the default tracker's search image, and two larger cases.
CASES = ((1, 256, 1, 64), (16, 256, 1, 64), (1, 1024, 16, 64))
DIRECTIONS = 4


def per_token(x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
    """The fastest plain loop: only the recurrence is in it, and `unbind` keeps the backward pass linear."""
    decay, written = (delta[..., None, :] * A[:, None]).exp(), (delta * x)[..., None, :] * B[..., None]
    h, rows = torch.zeros(()), []
    for kept, new, read in zip(decay.unbind(2), written.unbind(2), C[..., None].unbind(2), strict=True):
        h = kept * h + new
        rows.append((read * h).sum(2))
    return torch.stack(rows, dim=2) + D[:, None] * x


def _milliseconds(scan: Callable[..., Tensor], inputs: list[Tensor], backward: bool) -> float:
    def run() -> None:
        with torch.set_grad_enabled(backward):
            y = scan(*inputs)
            if backward:
                torch.autograd.grad(y, inputs, inputs[0].detach())
        if y.is_cuda:
            torch.cuda.synchronize()

    timer = time.perf_counter if inputs[0].is_cuda else time.process_time
    return 1000 * min(timeit.repeat(run, timer=timer, number=1, repeat=9))


def _table(name: str, scan: Callable[..., Tensor], device: str) -> None:
    print(
        f"| Batch, tokens, states, channels | Pass | Loop, ms | Log steps, ms | {name}, ms | Loop ÷ {name} |"
    )
    print("|---|---|---|---|---|---|")
    for case in CASES:
        batch, tokens, states, channels = case
        x, B, C = (torch.randn(batch, DIRECTIONS, tokens, n) for n in (channels, states, states))
        A, D = -torch.rand(DIRECTIONS, states, channels), torch.randn(DIRECTIONS, channels)
        inputs = [value.to(device).requires_grad_() for value in (x, 0.2 * torch.rand_like(x), A, B, C, D)]
        for what, backward in (("forward", False), ("and backward", True)):
            loop, steps, ours = (
                _milliseconds(f, inputs, backward) for f in (per_token, scan_log_steps, scan)
            )
            shape = " × ".join(map(str, case))
            print(
                f"| {shape} | {what} | {loop:.2f} | {steps:.2f} | {ours:.2f} | {loop / ours:.1f} |",
                flush=True,
            )


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    _table("Numba", scan_cpu, "cpu")
    if torch.cuda.is_available() and has_triton(torch.device("cuda")):
        from zoo.layers.scan_triton import scan_triton

        print(f"\n{torch.cuda.get_device_name()}\n")
        _table("Triton", scan_triton, "cuda")


if __name__ == "__main__":
    main()
