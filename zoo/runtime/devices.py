"""What a `device` word means: a kind, and after a colon which one of that kind."""

import ctypes
import sys

from zoo.errors import InputError

CONVERTING = ("onnx", "tensorrt", "openvino")
"""The kinds that only ONNX Runtime has."""
SOPHGO = ("tpu", "simulator")


def split(device: str) -> tuple[str, str]:
    """`cuda:1` as `("cuda", "1")`."""
    kind, _, which = str(device).partition(":")
    return kind.lower(), which


def number(device: str) -> int:
    """Which one of its kind `device` is."""
    which = split(device)[1] or "0"
    if not which.isdecimal():
        raise InputError(f"device={device}: what follows the colon must be a number")
    return int(which)


def has_nvidia_driver() -> bool:
    """Whether CUDA's driver is installed."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def has_cuda() -> bool:
    """Whether PyTorch has a GPU. Importing it takes seconds, which a machine without a driver is spared."""
    if not has_nvidia_driver():
        return False
    import torch

    return torch.cuda.is_available()
