"""Tables as CSV and LaTeX. Text from users' files stays text in both."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import wrap
from typing import Literal, TypeAlias

from hoplab.common.wording import readable
from hoplab.common.writing import replacing

Tone: TypeAlias = Literal["", "good", "doubt", "bad"]

LONG_TABLE_ROWS = 40  # more do not fit a page
LONG_CELL_LETTERS = 45  # more are wrapped
MEANING_LETTERS = 20  # on a line
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_LATEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{RIGHTWARDS ARROW}": r"$\rightarrow$",
    "\N{LESS-THAN OR EQUAL TO}": r"$\leq$",
    "\N{GREATER-THAN OR EQUAL TO}": r"$\geq$",
    "\N{DAGGER}": r"\dag{}",
    "\N{EN DASH}": "--",
}
_BUILT_LETTERS = "ßæÆøØœŒłŁ"  # LaTeX's default fonts have these, and the accents below
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"


@dataclass(frozen=True)
class Cell:
    """A value with a colour on the page. `suffix` follows it, as an interval or a unit does."""

    value: object
    tone: Tone = ""
    suffix: str = ""
    interval: float | None = None  # half its width, which a CSV file gives a column of its own
    left_out: int = 0  # the seeds that a mean lacks, likewise


@dataclass(frozen=True)
class ReportTable:
    """`name` is the stem of its files. A cell is a plain value or a `Cell`.

    `meanings` say what a column holds, by its heading; they stand under it, except in CSV.
    """

    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    meanings: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def cells(self) -> list[list[Cell]]:
        return [[c if isinstance(c, Cell) else Cell(c) for c in row] for row in self.rows]

    @cached_property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers alone."""
        columns = zip(*self.cells, strict=True) if self.rows else ([] for _ in self.header)
        return [
            all(isinstance(c.value, int | float | None) and type(c.value) is not bool for c in cs)
            for cs in columns
        ]


def shown(value: object) -> str:
    """A value as readers see it."""
    if isinstance(value, Cell):
        return shown(value.value) + value.suffix
    if value is None:
        return "\N{EN DASH}"
    return "".join(letter if letter.isprintable() else " " for letter in readable(value))


def write_csv(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Numbers keep all their digits. Text that a spreadsheet would run gets a leading quote."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_csv_field, header))
        writer.writerows(map(_csv_field, row) for row in rows)


def write_table_csv(path: str | os.PathLike[str], table: ReportTable) -> None:
    """Columns of numbers stay numbers: an interval goes into a column beside its value."""
    cells, header, columns = table.cells, [], []
    for index, name in enumerate(table.header):
        header.append(name)
        columns.append([row[index].value for row in cells])
        if any(row[index].interval for row in cells):
            header.append(f"{name} ci")
            columns.append([row[index].interval for row in cells])
        if any(row[index].left_out for row in cells):
            header.append(f"{name} seeds left out")
            columns.append([row[index].left_out for row in cells])
    marked = [any(cell.suffix.endswith("\N{DAGGER}") for cell in row) for row in cells]
    if any(marked):
        header.append("invalid")
        columns.append([*marked])
    write_csv(path, header, zip(*columns, strict=True))


def write_rows(path: str | os.PathLike[str], rows: Sequence[Mapping[str, object]]) -> None:
    """Rows as CSV, with a column for each key that any of them has."""
    header = list(dict.fromkeys(name for row in rows for name in row))
    write_csv(path, header, ([row.get(name) for name in header] for row in rows))


def _csv_field(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def latex(table: ReportTable) -> str:
    """A `booktabs` table to `\\input`, shrunk to fit the line; a long one is a `longtable`."""
    columns = "".join(_latex_column(table, index) for index in range(len(table.header)))
    caption = rf"\caption{{{latex_text(table.caption)}}}\label{{tab:{table.name}}}"
    head = [r"\toprule", _latex_heading(table), r"\midrule"]
    body = [*map(_latex_row, table.rows), r"\bottomrule"]
    lines = [r"% Needs \usepackage{booktabs,graphicx,longtable}"]
    if len(table.rows) > LONG_TABLE_ROWS:
        lines += [r"{\scriptsize\setlength{\tabcolsep}{3pt}", rf"\begin{{longtable}}{{{columns}}}"]
        lines += [caption + r"\\", *head, r"\endfirsthead", *head, r"\endhead"]
        lines += [*body, r"\end{longtable}}"]
    else:
        lines += [r"\begin{table}[htbp]", r"\centering\small", caption]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", *head, *body]
        lines += [r"\end{tabular}}", r"\end{table}"]
    return "\n".join(lines)


def _latex_column(table: ReportTable, index: int) -> str:
    if table.numeric[index]:
        return "r"
    longest = max(len(shown(row[index])) for row in table.rows)
    return r"p{0.4\linewidth}" if longest > LONG_CELL_LETTERS else "l"


def latex_text(text: str) -> str:
    """Text that pdfLaTeX sets as it is. A letter that its fonts lack becomes `[U+6771]`."""
    unjoined = re.sub("-(?=-)", "-\0", unicodedata.normalize("NFC", shown(text)))
    return "".join("{}" if letter == "\0" else _latex_letter(letter) for letter in unjoined)


def _latex_letter(letter: str) -> str:
    if letter in _LATEX:
        return _LATEX[letter]
    base, *marks = list(unicodedata.normalize("NFD", letter))
    accented = base.isalpha() and base.isascii() and letter < "\u0180" and marks
    if letter.isascii() or letter in _BUILT_LETTERS or (accented and marks[0] in _ACCENTS):
        return letter
    return f"{{[}}U+{ord(letter):04X}{{]}}"


def _latex_heading(table: ReportTable) -> str:
    """A column's meaning is set small under its heading, in lines that do not widen it much."""
    cells = []
    for name, numeric in zip(table.header, table.numeric, strict=True):
        lines = map(latex_text, wrap(table.meanings.get(name, ""), MEANING_LETTERS))
        stack = r"\\".join([latex_text(name), *(rf"\scriptsize {line}" for line in lines)])
        start = rf"\begin{{tabular}}[t]{{@{{}}{'r' if numeric else 'l'}@{{}}}}"
        cells.append(rf"{start}{stack}\end{{tabular}}" if table.meanings.get(name) else stack)
    return " & ".join(cells) + r" \\"


def _latex_row(cells: Sequence[object]) -> str:
    return " & ".join(latex_text(shown(cell)) for cell in cells) + r" \\"
