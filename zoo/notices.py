"""A run's devices, fallbacks and warnings, for the user and for `run.json`.

Library code reports them here. Fallbacks and warnings are logged at once, and all three are kept in the
`run.json` of the result folder that is being written.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

MAX_KEPT = 100
"""Messages of each kind that a run keeps, so that a long stream's record stays small."""

_log = logging.getLogger("zoo")
_collecting: list["Notices"] = []  # not a ContextVar: decoding threads report too


@dataclass(eq=False)
class Notices:
    """What was reported during one `collect` block."""

    devices: dict[str, str] = field(default_factory=dict)
    fallbacks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@contextmanager
def collect() -> Iterator[Notices]:
    """Gather what is reported inside the block.

    A nested block starts with the outer one's devices and fallbacks, since models outlive one source's run.
    """
    outer = current()
    notices = Notices(dict(outer.devices), list(outer.fallbacks))
    _collecting.append(notices)
    try:
        yield notices
    finally:
        _collecting.remove(notices)


def current() -> Notices:
    """The innermost block's notices; empty ones outside any block."""
    return _collecting[-1] if _collecting else Notices()


def device(model: str, name: str) -> None:
    """Record where a model runs, such as `device("detector", "cuda (ONNX Runtime)")`."""
    for notices in _collecting:
        notices.devices[model] = name


def print_devices() -> None:
    """Print to standard error the device of each model loaded so far."""
    if devices := current().devices:
        print("Running", ", ".join(f"{model} on {name}" for model, name in devices.items()), file=sys.stderr)


def inform(message: str) -> None:
    """Tell the user of a choice that was made for them."""
    _log.warning("%s", message)


def fallback(message: str) -> None:
    """Report that the run uses something other than what was requested, and why."""
    _report(message, [notices.fallbacks for notices in _collecting])


def warn(message: str) -> None:
    """Report a problem with the input that affects the result, such as frames that failed to decode."""
    _report(message, [notices.warnings for notices in _collecting])


def _report(message: str, records: list[list[str]]) -> None:
    if not records or message not in records[-1]:
        _log.warning("warning: %s", message)
    for record in records:
        if message not in record and len(record) < MAX_KEPT:
            record.append(message)
