"""Starts ONNX Runtime sessions, in this process or as a script under another Python.

JetPack 6's onnxruntime-gpu exists only for Python 3.10 and NumPy 1. So this file imports nothing from the
package, keeps to what those versions have, and exchanges only built-in types with `zoo.runtime.remote`.
"""

import contextlib
import functools
import io
import os
import pickle
import sys
from importlib.metadata import distributions
from typing import Any

import numpy as np
import onnxruntime

CUDA = "CUDAExecutionProvider"
Packed = tuple[str, tuple[int, ...], bytes]


def available() -> list[str]:
    """The execution providers that this build of ONNX Runtime has."""
    return list(onnxruntime.get_available_providers())


def version() -> str:
    """ONNX Runtime's version."""
    return str(onnxruntime.__version__)


def installed() -> list[str]:
    """The distributions that own the `onnxruntime` import name. Several overwrite each other's files."""
    names = {str(one.metadata["Name"]).lower().replace("_", "-") for one in distributions()}
    return sorted(names & {"onnxruntime", "onnxruntime-gpu", "onnxruntime-openvino"})


@functools.cache
def preload() -> str:
    """Load CUDA and cuDNN from NVIDIA's wheels, which are not on the loader's path. Returns any failure."""
    printed = io.StringIO()
    if hasattr(onnxruntime, "preload_dlls"):  # from 1.21 on
        with contextlib.redirect_stdout(printed):  # it prints its failures where results go
            onnxruntime.preload_dlls()
    return next((line for line in printed.getvalue().splitlines() if line.startswith("Failed")), "")


def start(model: str | bytes, providers: dict[str, dict[str, Any]], optimise: bool) -> Any:
    """An `InferenceSession` that never changes its providers by itself."""
    if CUDA in providers:
        preload()
        onnxruntime.set_default_logger_severity(4)  # the caller reports a provider that did not start
    options = onnxruntime.SessionOptions()
    # ONNX Runtime's own default counts the machine's cores, and not the ones that a container allows.
    options.intra_op_num_threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    options.log_severity_level = 4
    # Threads that spin after a run would take the cores from the next network.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options, list(providers.items()), enable_fallback=0)
    session.disable_fallback()  # older versions ignore the argument
    return session


def pack(array: np.ndarray) -> Packed:
    """NumPy 1 cannot unpickle NumPy 2's arrays."""
    return array.dtype.str, array.shape, array.tobytes()


def unpack(packed: Packed) -> np.ndarray:
    """The reverse of `pack`, as a writable array."""
    return np.frombuffer(packed[2], packed[0]).reshape(packed[1]).copy()


def serve() -> None:
    """Answer pickled `(name, arguments)` calls on standard input until it closes."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print must not mix with the replies
    sessions: list[Any] = []

    def open_one(*arguments: Any) -> tuple[int, list[str], list[tuple[str, list[Any], str]], dict[str, str]]:
        sessions.append(session := start(*arguments))
        inputs = [(node.name, node.shape, node.type) for node in session.get_inputs()]
        return len(sessions) - 1, session.get_providers(), inputs, session.get_modelmeta().custom_metadata_map

    def run(index: int, feed: dict[str, Packed]) -> list[Packed]:
        arrays = {name: unpack(value) for name, value in feed.items()}
        return [pack(output) for output in sessions[index].run(None, arrays)]

    calls: dict[str, Any] = {
        call.__name__: call for call in (available, version, installed, preload, open_one, run)
    }
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            name, arguments = pickle.load(sys.stdin.buffer)
            try:
                reply = True, calls[name](*arguments)
            except Exception as error:  # ONNX Runtime's exceptions share no other base
                reply = False, str(error)
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    serve()
