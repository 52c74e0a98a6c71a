"""Tables of scores on standard output."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A name in the first column, printed as it is, and numbers in the others."""
    numeric = (Column(Text(heading), justify="right") for heading in headings[1:])
    table = Table(headings[0], *numeric, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*map(Text, row))
    # Wide enough that no number is truncated.
    Console(width=1000).print(table)
