"""Progress bars on standard error."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import track

T = TypeVar("T")


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Yield `items` with a progress bar, which is drawn only on a terminal."""
    console = Console(stderr=True)
    hidden = not console.is_terminal
    return track(items, escape(description), total=total, console=console, transient=True, disable=hidden)
