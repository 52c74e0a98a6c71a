"""The `aerozoo` commands, one module each. They import heavy libraries lazily, to keep --help quick."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from zoo import notices
from zoo.errors import InputError


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    """Turn an `InputError` into one line on standard error and exit status 2."""
    try:
        yield
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def main(arguments: list[str] | None = None) -> None:
    """Run a command."""
    from zoo.cli.app import app

    if isinstance(sys.stdout, io.TextIOWrapper):  # a class or file name may not fit a pipe's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    # SIGTERM and SIGHUP unwind as Ctrl-C does: videos are closed, and a drone hovers.
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    previous = {number: signal.getsignal(number) for number in numbers}
    for number in numbers:
        if previous[number] != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        with exit_on_input_error(), notices.collect():
            app(arguments, prog_name="aerozoo")
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
