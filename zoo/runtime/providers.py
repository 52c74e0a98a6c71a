"""From a `device` setting to ONNX Runtime's execution providers."""

from pathlib import Path
from typing import Any

from zoo.errors import InputError
from zoo.runtime import devices
from zoo.runtime.devices import device_index, split
from zoo.runtime.remote import runtime_for

CPU, CUDA, TENSORRT = "CPUExecutionProvider", "CUDAExecutionProvider", "TensorrtExecutionProvider"
_KINDS = {
    "cpu": (CPU, "onnxruntime"),
    "onnx": (CPU, "onnxruntime"),
    "cuda": (CUDA, "onnxruntime-gpu"),
    "tensorrt": (TENSORRT, "onnxruntime-gpu"),
    "openvino": ("OpenVINOExecutionProvider", "onnxruntime-openvino"),
}
# Input sizes vary from call to call, and the default would benchmark every convolution anew for each.
_CUDA_OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC"}

Providers = dict[str, dict[str, Any]]


def providers(device: str, path: Path) -> Providers:
    """The providers and their options for the model at `path`. Each takes what those before it cannot run."""
    (kind, which), available = split(device), runtime_for(device).available()
    if kind == "auto":
        return {CUDA: dict(_CUDA_OPTIONS), CPU: {}} if CUDA in available and devices.has_gpu() else {CPU: {}}
    if kind not in _KINDS:
        raise InputError(f"{path}: cannot run on device={device}; choose from auto, {', '.join(_KINDS)}")
    name, package = _KINDS[kind]
    if name not in available:
        raise InputError(f"device={device} {install_hint(package, device)}")
    if kind == "openvino":
        # Its GPU would otherwise round to 16 bits.
        return {name: {"device_type": which.upper() or "CPU", "precision": "ACCURACY"}, CPU: {}}
    if name == CPU:
        return {CPU: {}}
    gpu = {"device_id": device_index(device)}
    return ({TENSORRT: gpu} if name == TENSORRT else {}) | {CUDA: gpu | _CUDA_OPTIONS, CPU: {}}


def install_hint(package: str, device: str) -> str:
    """What to do about a provider that is missing from the installed ONNX Runtime."""
    installed = runtime_for(device).installed()
    if package in installed and len(installed) > 1:
        return (
            f"needs {package} alone, and {' and '.join(installed)} overwrite each other: "
            f"uninstall them all, then install {package}"
        )
    return f"needs {package} to be installed in the place of onnxruntime"
