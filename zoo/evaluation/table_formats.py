"""A table of scores as Markdown, CSV and LaTeX. Names stay text in each: no markup, formula or command."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from zoo.evaluation.comparison import Column, ScoreTable

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # At the start of a row, these would be read as arguments of the line break or rule before it.
    **{sign: f"{{{sign}}}" for sign in "[]*("},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}


def one_line(text: str) -> str:
    """`text`, with a space for each line break and control character."""
    return "".join(character if character.isprintable() else " " for character in text)


def markdown_text(text: str) -> str:
    """Escaped for a cell of GitHub's Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&~$:@])", r"\\\1", one_line(text))


def latex_text(text: str) -> str:
    """Escaped for LaTeX, in any font encoding."""
    escaped = one_line(text).translate(str.maketrans(_LATEX))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # a pair would be a ligature


def spreadsheet_text(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_rows(rows: Iterable[Sequence[str | float | None]]) -> str:
    """Strings are quoted, so that no locale's separator splits them, and numbers are bare."""
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return file.getvalue()


def cells(
    table: ScoreTable[Any], text: Callable[[str], str] = one_line, bold: str = "%s", minus: str = "-"
) -> list[list[str]]:
    """The headings, then each tracker's row. `text` escapes names, and `bold` marks a column's best."""
    lines = [["Tracker", *(text(column.heading) for column in table.columns)]]
    for name in table.rows:
        lines.append([text(name), *(_cell(table, name, column, bold, minus) for column in table.columns)])
    return lines


def _cell(table: ScoreTable[Any], name: str, column: Column, bold: str, minus: str) -> str:
    def number(value: float) -> str:
        sign = "" if column.best else "+"
        return f"{column.scale * value:{sign}z.{column.digits}f}".replace("-", minus)

    if (score := table.rows[name].get(column.key)) is None:
        return "-"
    values = [row[column.key].value for row in table.rows.values() if column.key in row]
    text = number(score.value)
    if column.best and len(values) > 1 and text == number(max(values, key=lambda one: column.best * one)):
        text = bold % text
    if column.shows_interval and score.interval:
        text += f" [{', '.join(map(number, score.interval))}]"
    return text


def to_markdown(table: ScoreTable[Any]) -> str:
    """A table of GitHub's Markdown, and its caption."""
    head, *rows = cells(table, markdown_text, "**%s**")
    lines = (head, ["---", *["---:"] * len(table.columns)], *rows)
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{table.caption}\n"


def to_latex(table: ScoreTable[Any]) -> str:
    """A `table*` float that is as wide as the page at most. It needs booktabs and graphicx."""
    head, *rows = (" & ".join(line) + r" \\" for line in cells(table, latex_text, r"\textbf{%s}", "$-$"))
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{latex_text(table.caption)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
        *(r"\toprule", head, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def to_csv(table: ScoreTable[Any]) -> str:
    """Scores as fractions, each with the ends of its interval where it has one."""
    records: list[dict[str, float]] = [{} for _ in table.rows]
    names: dict[str, None] = {}
    for column in table.columns:
        for record, row in zip(records, table.rows.values(), strict=True):
            if score := row.get(column.key):
                values = zip(("", "_low", "_high"), (score.value, *(score.interval or ())), strict=False)
                found = {column.key + end: round(value, 6) for end, value in values}
                record |= found
                names |= dict.fromkeys(found)
    rows = ([name, *map(record.get, names)] for name, record in zip(table.rows, records, strict=True))
    return csv_rows([["tracker", *names], *rows])


FORMATS = {"table.md": to_markdown, "table.csv": to_csv, "table.tex": to_latex}
