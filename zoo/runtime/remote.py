"""ONNX Runtime in a child process under the Python that `AEROZOO_ONNX_PYTHON` names."""

import atexit
import os
import pickle
import subprocess
import tempfile
import threading
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from zoo.errors import InputError
from zoo.runtime import worker
from zoo.runtime.devices import split

VARIABLE = "AEROZOO_ONNX_PYTHON"
# Run as a plain script, its neighbour `onnx.py` would shadow the library of that name.
_LAUNCH = "import sys; del sys.path[0]; import runpy; runpy.run_path(sys.argv[1], run_name='__main__')"


class RemoteRuntime:
    """`zoo.runtime.worker`'s functions. One process holds all sessions, which so share a CUDA context."""

    def __init__(self, python: str) -> None:
        self._python, self._lock = python, threading.Lock()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        try:
            self._process = subprocess.Popen(
                [python, "-E", "-c", _LAUNCH, worker.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                start_new_session=True,  # Ctrl-C is the parent's to handle; the child ends with its input
            )
        except OSError as error:
            raise InputError(f"{VARIABLE}={python}: {error.strerror}") from None
        atexit.register(self.close)

    def call(self, name: str, *arguments: Any) -> Any:
        """One request and its reply."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        with self._lock:
            try:
                pickle.dump((name, arguments), requests)
                requests.flush()
                succeeded, reply = pickle.load(replies)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                self.close()
                self._log.seek(0)
                cause = (self._log.read().decode(errors="replace").strip().splitlines() or ["it ended"])[-1]
                raise InputError(f"{VARIABLE}={self._python}: cannot run ONNX Runtime ({cause})") from None
            except BaseException:  # after half an exchange, the next caller would read this one's reply
                self.close()
                raise
        if not succeeded:
            raise RuntimeError(reply)
        return reply

    def close(self) -> None:
        """End the process."""
        self._process.kill()
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                assert pipe
                pipe.close()

    def available(self) -> list[str]:
        return list(self.call("available"))

    def version(self) -> str:
        return str(self.call("version"))

    def installed(self) -> list[str]:
        return list(self.call("installed"))

    def preload(self) -> str:
        return str(self.call("preload"))

    def start(self, model: str | bytes, providers: dict[str, dict[str, Any]], optimise: bool) -> Any:
        source = model if isinstance(model, bytes) else os.path.realpath(model)
        return _RemoteSession(self, *self.call("open_one", source, providers, optimise))


class _RemoteSession:
    """The part of `InferenceSession` that `zoo.runtime.onnx` uses."""

    def __init__(
        self,
        runtime: RemoteRuntime,
        index: int,
        providers: list[str],
        inputs: list[tuple[str, list[Any], str]],
        metadata: dict[str, str],
    ) -> None:
        self._runtime, self._index = runtime, index
        self._providers, self._inputs, self._metadata = providers, inputs, metadata

    def get_providers(self) -> list[str]:
        return self._providers

    def get_inputs(self) -> list[SimpleNamespace]:
        return [SimpleNamespace(name=name, shape=shape, type=kind) for name, shape, kind in self._inputs]

    def get_modelmeta(self) -> SimpleNamespace:
        return SimpleNamespace(custom_metadata_map=self._metadata)

    def run(self, outputs: None, feed: dict[str, np.ndarray]) -> list[np.ndarray]:
        packed = {name: worker.pack(value) for name, value in feed.items()}
        return [worker.unpack(output) for output in self._runtime.call("run", self._index, packed)]


_remote = cache(RemoteRuntime)


def runtime_for(device: str) -> Any:
    """`zoo.runtime.worker` itself, or for a device that may be a GPU, the other Python's if one is named."""
    python = os.environ.get(VARIABLE)
    return _remote(python) if python and split(device)[0] in ("auto", "cuda", "tensorrt") else worker
