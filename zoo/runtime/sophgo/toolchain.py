"""Sophgo's compiler and simulator, tpu-mlir, in an environment of their own."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from zoo.cache import cache_entry
from zoo.errors import InputError, file_errors
from zoo.progress import progress

VERSION = "1.30.2"
PYTHON = "3.10"
_PACKAGES = (
    *(f"python={PYTHON}", "pip", "libstdcxx", "libgcc", "psutil"),
    *("pytorch=*=cpu_generic*", "numpy=1.24", "setuptools<80"),
)
# The wheel brings Ubuntu 22.04's own, which crash beside another system's loader.
_FROM_SYSTEM = ("libc.so.6", "libm.so.6", "libpthread.so.0")
_FROM_CONDA = ("libstdc++.so.6", "libgcc_s.so.1")
_READY = f"tpu-mlir-{VERSION}.ready"


def home() -> Path:
    """`AEROZOO_SOPHGO`, or a folder in the cache."""
    return Path(os.environ.get("AEROZOO_SOPHGO") or cache_entry("sophgo", VERSION)).expanduser().absolute()


def is_ready() -> bool:
    """Whether `install` has finished."""
    return (home() / _READY).is_file()


def require() -> None:
    """Refuse to go on without the toolchain."""
    if not is_ready():
        raise InputError(f"Sophgo's compiler and simulator are not in {home()}; run `aerozoo setup-sophgo`")


def install() -> None:
    """Make the environment, from conda-forge and Sophgo's wheel. An unfinished one is made anew."""
    if is_ready():
        return
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise InputError("Sophgo's compiler runs on x86-64 Linux only; export there, and copy the folder")
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None:
        raise InputError("Sophgo's compiler needs micromamba, mamba or conda on PATH, for its own Python")
    prefix, log = _prefix(), home() / "setup.log"
    if any(character.isspace() for character in str(prefix)):
        raise InputError(f"{home()}: the compiler cannot lie in a path with spaces; set AEROZOO_SOPHGO")
    with file_errors():
        home().mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")
        shutil.rmtree(prefix, ignore_errors=True)
    steps = (
        [conda, "create", "-y", "-p", str(prefix), "--override-channels", "-c", "conda-forge", *_PACKAGES],
        ["python", "-m", "pip", "install", "--no-compile", "--no-cache-dir", f"tpu-mlir[onnx]=={VERSION}"],
    )
    for step in progress(steps, "Installing Sophgo's compiler"):
        call(step, log)
    bundled = prefix / f"lib/python{PYTHON}/site-packages/tpu_mlir/lib/third_party"
    for name in (*_FROM_SYSTEM, *_FROM_CONDA):
        (bundled / name).unlink(missing_ok=True)
    for name in _FROM_CONDA:
        (bundled / name).symlink_to(prefix / "lib" / name)
    call(["model_transform", "--help"], log)
    (home() / _READY).touch()


def call(command: list[str], log: Path) -> None:
    """Run one of the environment's programs in the folder of `log`, to which its output is added.

    The tools pass file names through a shell, so those must be plain ones, in that folder.
    """
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    environment |= {"PATH": f"{_prefix() / 'bin'}{os.pathsep}{os.environ['PATH']}", "PYTHONNOUSERSITE": "1"}
    with log.open("ab") as file:
        done = subprocess.run(
            command, cwd=log.parent, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file
        )
    if done.returncode:
        kept = cache_entry("sophgo", "failure.log")
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(log, kept)
        raise InputError(
            f"{Path(command[0]).name} failed with status {done.returncode}; its output is in {kept}"
        )


def _prefix() -> Path:
    return home() / f"tpu-mlir-{VERSION}"
