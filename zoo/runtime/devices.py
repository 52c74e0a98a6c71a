"""What a `device` setting means: a kind, and after a colon which one of that kind."""

import ctypes
import sys
from functools import cache

from zoo import notices
from zoo.errors import InputError

ONNX_ONLY = ("onnx", "tensorrt", "openvino")
"""The kinds that only ONNX Runtime has."""
SOPHGO = ("tpu", "simulator")


def split(device: str) -> tuple[str, str]:
    """`cuda:1` as `("cuda", "1")`."""
    kind, _, which = str(device).partition(":")
    return kind.lower(), which


def device_index(device: str) -> int:
    """The number after the colon, or 0."""
    which = split(device)[1] or "0"
    if not which.isdecimal():
        raise InputError(f"device={device}: what follows the colon must be a number")
    return int(which)


@cache
def has_gpu() -> bool:
    """Whether CUDA's driver sees a GPU, whatever library is installed to use it."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0


def has_cuda() -> bool:
    """Whether PyTorch has a GPU. Importing it takes seconds, which a machine without one is spared."""
    if not has_gpu():
        return False
    import torch

    return torch.cuda.is_available()


def torch_device(device: str) -> str:
    """`device` for PyTorch. `auto` is CUDA, or else the CPU, which on a machine with a GPU is a fallback."""
    import torch

    if split(device)[0] != "auto":
        return str(device).lower()
    if torch.cuda.is_available():
        return "cuda"
    if has_gpu():
        notices.fallback(f"PyTorch models run on the CPU: torch {torch.__version__} cannot use this GPU")
    return "cpu"
