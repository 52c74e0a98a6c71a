"""`make gpu-check`: test and time the selective scans, mixed precision, DDP and ONNX Runtime on CUDA.

Each check has a process of its own, since a CUDA error spoils all later calls. `--device cpu` runs the same
checks on the CPU's back ends. The exit status is 1 if a check fails.
"""

import argparse
import csv
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from zoo.runtime.devices import has_gpu

SCAN_TOLERANCE = 1e-3
LOSS_TOLERANCE = 0.1
"""Of the first step's loss, relative to float32's. Rounding changes which cells SimOTA assigns."""
# Batch, tokens, states and channels: sizes that fill no block, the default tracker's, and a large one.
SCAN_CASES = ((2, 37, 3, 21), (16, 256, 1, 64), (4, 1024, 16, 64))
STEPS = 30
_SMALL = {
    "sot": "model.template_size=64 model.search_size=64 model.widths=[8] model.depths=[1] "
    "backbone.widths=[8,8,8,8] backbone.depths=[0,0,1,0]",
    "detect": "data.augmentation.size=64 model.strides=[16,32] model.width=8 data.val_samples=1 "
    "backbone.stem=4 backbone.widths=[8,8,8,8] backbone.depths=[0,0,0,0]",
}


def report(name: str, passed: bool | None, details: str) -> bool:
    """Print one line. None is a skip, which is no failure."""
    verdict = {True: "pass", False: "FAIL", None: "skip"}[passed]
    print(f"{verdict}  {name}: {details}", flush=True)
    return passed is not False


def milliseconds(run: Callable[[], object], repeats: int) -> float:
    """The median time of `run`, which waits for its result and has been called before."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def scans(device: str, small: bool) -> bool:
    """Each back end's output and gradients, against the Numba scan in float64."""
    import torch

    from zoo.layers import scan

    backends: dict[str, Callable[..., torch.Tensor]] = {"log steps": scan.scan_log_steps}
    if device == "cpu":
        backends["Numba"] = scan.scan_cpu
    else:
        if scan.gpu_scan(torch.device(device), True) is scan.scan_mamba_ssm:
            backends["mamba-ssm"] = scan.scan_mamba_ssm
        else:
            report("scan, mamba-ssm", None, "its kernel does not load; it comes with the extra `cuda`")
        if scan.has_triton(torch.device(device)):
            backends["Triton"] = scan.gpu_scan(torch.device(device), False)
        else:
            report("scan, Triton", None, "needs an Ampere GPU or later, a C compiler and Python's headers")

    def run(backend: Callable[..., torch.Tensor], inputs: list[torch.Tensor]) -> list[torch.Tensor]:
        y = backend(*inputs)
        outputs = [y.detach(), *torch.autograd.grad(y, inputs, inputs[0].detach())]
        if y.is_cuda:
            torch.cuda.synchronize()
        return outputs

    results = []
    torch.manual_seed(0)
    for case in SCAN_CASES[:1] if small else SCAN_CASES:
        batch, tokens, states, channels = case
        x, B, C = (torch.randn(batch, 4, tokens, width) for width in (channels, states, states))
        values = x, 0.2 * torch.rand_like(x), -torch.rand(4, states, channels), B, C, torch.randn(4, channels)
        expected = run(scan.scan_cpu, [value.double().requires_grad_() for value in values])
        inputs = [value.to(device, copy=True).requires_grad_() for value in values]
        for name, backend in backends.items():
            pairs = zip(run(backend, inputs), expected, strict=True)
            error = float(torch.stack([(a.cpu() - b).norm() / b.norm() for a, b in pairs]).max())
            spent = milliseconds(partial(run, backend, inputs), 1 if small else 9)
            details = f"error {error:.1e}, {spent:.2f} ms forward and backward"
            results.append(
                report(f"scan, {name}, {'×'.join(map(str, case))}", error < SCAN_TOLERANCE, details)
            )
    return all(results)


def _overrides(task: str, device: str, small: bool) -> list[str]:
    settings = f"task={task} trainer.accelerator={device} trainer.log_every_n_steps=1 "
    if small:
        settings += f"{_SMALL[task]} trainer.max_steps=2 data.batch_size=2 trainer.limit_val_batches=1"
    else:
        workers = min(4, (os.cpu_count() or 1) - 1)
        settings += f"trainer.max_steps={STEPS} data.workers={workers} trainer.limit_val_batches=2"
    return [*settings.split(), "trainer.enable_progress_bar=false"]


def _trained(run: Path) -> tuple[bool, float, str]:
    """Whether a run's losses and weights are finite, its first loss, and a description."""
    from safetensors.torch import load_file

    from zoo.hub.checkpoints import RUN_WEIGHTS

    with (run / "metrics/version_0/metrics.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["train/loss"]]
    losses = [float(row["train/loss"]) for row in rows]
    # The logged speed is a mean from the start, which includes compilation.
    elapsed = [(int(row["step"]) + 1) / float(row["train/steps_per_second"]) for row in rows]
    later = elapsed[(len(rows) - 1) // 2 :]
    speed = (len(later) - 1) / (later[-1] - later[0])
    finite = all(value.isfinite().all() for value in load_file(run / RUN_WEIGHTS).values())
    details = f"loss {losses[0]:.3f} to {losses[-1]:.3f} in {len(losses)} steps, {speed:.1f} steps/s"
    return finite and all(map(math.isfinite, losses)), losses[0], details


def precision(device: str, small: bool) -> bool:
    """The tracker and the detector train in each precision, and start at float32's loss."""
    import torch

    from zoo.config import compose
    from zoo.training.runner import train

    precisions = ["32-true", "bf16-mixed"] if device == "cpu" else ["32-true", "bf16-mixed", "16-mixed"]
    if device != "cpu" and not torch.cuda.is_bf16_supported(including_emulation=False):
        precisions.remove("bf16-mixed")
        report("training, bf16-mixed", None, "this GPU has no bfloat16")
    results = []
    for task in _SMALL:
        first_losses = []
        for name in precisions:
            overrides = [*_overrides(task, device, small), f"trainer.precision={name}"]
            with tempfile.TemporaryDirectory() as run:
                finite, loss, details = _trained(train(compose("train", overrides), Path(run), overrides))
            first_losses.append(loss)
            agrees = math.isclose(loss, first_losses[0], rel_tol=LOSS_TOLERANCE)
            results.append(report(f"training, task={task}, {name}", finite and agrees, details))
    return all(results)


def ddp(device: str, small: bool) -> bool:
    """The tracker trains on two devices, by the command that a user would run."""
    import torch

    if device != "cpu" and torch.cuda.device_count() < 2:
        return report("DDP", None, "needs two GPUs")
    with tempfile.TemporaryDirectory() as run:
        overrides = [*_overrides("sot", device, small), "trainer.devices=2", f"out={run}"]
        script = Path(__file__).resolve().parents[1] / "train.py"
        subprocess.run([sys.executable, script, *overrides], check=True, stdout=subprocess.DEVNULL)
        finite, _, details = _trained(Path(run))
    return report("DDP, task=sot, 2 devices", finite, details)


def onnx(device: str, small: bool) -> bool:
    """The shipped networks on ONNX Runtime, against PyTorch on the CPU."""
    from zoo.hub.checkpoints import shipped
    from zoo.runtime.onnx import open_session
    from zoo.runtime.providers import CUDA
    from zoo.runtime.reference import TOLERANCES, ReferenceModel, difference
    from zoo.runtime.remote import runtime_for

    if device != "cpu" and CUDA not in runtime_for(device).available():
        return report("ONNX on CUDA", None, "needs onnxruntime-gpu, which `make gpu` installs")
    results = []
    for name in ["goturn"] if small else shipped():
        reference = ReferenceModel.load(name, checks=1)
        for graph, feed in reference.check_inputs[0].items():
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, "model.onnx")
                path.write_bytes(reference.traced(graph).SerializeToString())
                session = open_session(path, device)
            expected = list(reference.graphs[graph].run(feed).values())
            pairs = zip(expected, session.run(None, feed), strict=True)
            errors = [difference([truth], [value], elementwise=False) for truth, value in pairs]
            spent = milliseconds(partial(session.run, None, feed), 1 if small else 20)
            # CUDA multiplies in TF32, which has float16's precision.
            passed = session.device.startswith(device) and all(one < TOLERANCES["f16"] for one in errors)
            details = f"error {max(errors):.1e}, {spent:.2f} ms on {session.device}"
            results.append(report(f"ONNX, {name}, {graph}", passed, details))
    return all(results)


CHECKS: dict[str, tuple[Callable[[str, bool], bool], int]] = {
    "scans": (scans, 100),
    "precision": (precision, 220),
    "ddp": (ddp, 120),
    "onnx": (onnx, 120),
}
"""Each check with its limit in seconds. Together they stay under ten minutes."""


def run_apart(name: str, command: list[Any], limit: float) -> bool:
    """Run a check's process, and end it and its children at `limit` seconds."""
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            status = process.wait(limit)
        except subprocess.TimeoutExpired:
            return report(name, False, f"did not finish in {limit} s")
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    return status == 0 or report(name, False, f"ended with status {status}; see above")


def describe_gpus() -> bool:
    """Print the GPUs and the versions. False if PyTorch cannot use them."""
    import torch

    if not torch.cuda.is_available():
        return report("PyTorch", False, f"torch {torch.__version__} cannot use this machine's GPU")
    names = ", ".join(map(torch.cuda.get_device_name, range(torch.cuda.device_count())))
    return report("PyTorch", True, f"torch {torch.__version__} with CUDA {torch.version.cuda} on {names}")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--small", action="store_true", help="tiny sizes, whose times mean nothing")
    parser.add_argument("--only", choices=CHECKS, help="one check, in this process and without a time limit")
    options = parser.parse_args(arguments)
    if options.device == "cuda" and not has_gpu():
        print("No CUDA GPU was found, so nothing was checked.")
        return 0
    if options.only:
        return int(not CHECKS[options.only][0](options.device, options.small))
    if options.device == "cuda" and not describe_gpus():
        return 1
    command = [sys.executable, __file__, "--device", options.device, *["--small"] * options.small, "--only"]
    failed = [name for name, (_, limit) in CHECKS.items() if not run_apart(name, [*command, name], limit)]
    print(f"Failed: {', '.join(failed)}" if failed else "No check failed.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
