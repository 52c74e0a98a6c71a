"""From a `device` word to ONNX Runtime's execution providers."""

from pathlib import Path
from typing import Any

import onnxruntime

from zoo.errors import InputError
from zoo.io.cache import cache_entry, sha256
from zoo.runtime.devices import has_nvidia_driver, number, split

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_KINDS = {
    "cpu": (CPU, "onnxruntime"),
    "onnx": (CPU, "onnxruntime"),
    "cuda": (CUDA, "onnxruntime-gpu"),
    "tensorrt": ("TensorrtExecutionProvider", "onnxruntime-gpu"),
    "openvino": ("OpenVINOExecutionProvider", "onnxruntime-openvino"),
}


def providers(device: str, path: Path) -> dict[str, dict[str, Any]]:
    """The providers and their options for the model at `path`. Each takes what those before it cannot run."""
    (kind, which), available = split(device), onnxruntime.get_available_providers()
    if kind == "auto":
        return {CUDA: {}, CPU: {}} if CUDA in available and has_nvidia_driver() else {CPU: {}}
    if kind not in _KINDS:
        raise InputError(f"{path}: cannot run on device={device}; choose from auto, {', '.join(_KINDS)}")
    name, package = _KINDS[kind]
    if name not in available:
        raise InputError(f"device={device} needs {package} to be installed in the place of onnxruntime")
    if kind == "openvino":
        # Its GPU would otherwise round to 16 bits.
        return {name: {"device_type": which.upper() or "CPU", "precision": "ACCURACY"}, CPU: {}}
    if name == CPU:
        return {CPU: {}}
    gpu = {"device_id": number(device)}
    if name == CUDA:
        return {CUDA: gpu, CPU: {}}
    # An engine takes minutes to build, and its own cache does not notice new weights or versions.
    engines = cache_entry("tensorrt", f"{sha256(path)[:32]}-{onnxruntime.__version__}")
    engines.mkdir(parents=True, exist_ok=True)
    cached = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(engines)}
    return {name: gpu | cached, CUDA: gpu, CPU: {}}
