"""The reader of tables: text as rows of cells, whatever its separator, quotes and comments."""

import csv
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from hoplab.common.text import file_error

MAX_ROWS = 2_000_000
MAX_LEADING_ROWS = 30  # titles and headers
NUMBER = re.compile(r"[-+]?(?:[0-9]++[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")

Splitter = Callable[[str], list[str]]

# Not a spreadsheet's errors, such as #REF!; but code fences, and rules drawn under a header.
_COMMENT = re.compile(r'"?(?:#(?!N/A|NAME\?|[A-Z/0]+!)|%|//|```)|sep=.$|[-=_*+|:,;"\s]*$')
_REMARK = re.compile(r'"[^"]*"|(\s(?:#\s|#[a-zA-Z]|//).*)')
_DICTIONARY = re.compile(r"\s(\{.*\})$")
_BRACKETED = re.compile(r"[\[(]++([^\[\]()]*+)[\])]++,?")
_ARROW = re.compile(r"<?-{1,2}>|--|\s-\s|^([0-9]+)[-:]([0-9]+)$")
_WORD = re.compile(r""""([^"]*)"|'([^']*)'(?!\S)|(\([^()]*\)|\S+)""")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060")) | {0xA0: " ", 0x202F: " "}
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,. '])[0-9]{3}(?:\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
_SAMPLE = 300

_NOUN = r"(?:node|router|switch|vertex|device|host|site|id|name|label)*"
_END_WORDS = ("source|src|from|origin|start", "target|dst|dest|destination|to|end")


class Row(NamedTuple):
    """A line's cells, without the empty ones at its end, which `width` counts too.

    `dictionary` is the `{...}` with which NetworkX ends a line.
    """

    line: int
    cells: list[str]
    width: int = 0
    dictionary: str = ""

    def __str__(self) -> str:
        return " ".join(self.cells)[:60]


class Columns(NamedTuple):
    """Rows of pairs, such as links or flows. `ends` are the columns of source and destination.

    `header` names the columns, if a row does; `titles` are the other rows above the pairs.
    """

    rows: Sequence[Row]
    ends: tuple[int, int] = (0, 1)
    header: Row | None = None
    titles: Sequence[Row] = ()


def read_rows(text: str, path: str | os.PathLike[str], skip: int = 0) -> list[Row]:
    """The rows that hold anything, after `skip` lines, and without an empty margin."""
    if beyond := next(islice(re.finditer(r"(?m)^[ \t]*\S", text), MAX_ROWS, None), None):
        problem = f"it is too large: the limit for a table is {MAX_ROWS:,} rows"
        raise file_error(path, problem, text.count("\n", 0, beyond.start()) + 1)
    lines = [line for line in content_lines(text) if line[0] > skip]
    for number, line, _ in lines if '"' in text else ():
        if line.count('"') % 2 and re.search(r'[,;\t|]"[^"]*$', line):
            raise file_error(path, "check its quotes: a cell must end on its own line", number)
    sample = [line for _, line, _ in lines if not line.isalnum()][-_SAMPLE:]
    split = max(SPLITTERS, key=lambda split: _fitness(split, sample))
    rows = []
    for number, line, dictionary in lines:
        try:
            cells = split(line)
        except csv.Error as error:
            raise file_error(path, f"check its quotes: {error}", number) from None
        width = len(cells)
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells, width, dictionary))
    starts = (next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    if margin := min(starts, default=0):
        return [row._replace(cells=row.cells[margin:], width=row.width - margin) for row in rows]
    return rows


def content_lines(text: str) -> Iterator[tuple[int, str, str]]:
    """The number, the text and the closing dictionary of each line that is no comment."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)  # a terminal's colours
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip(" ")
        if _COMMENT.match(line.lstrip()):
            continue
        if "#" in line or "//" in line:
            line = _REMARK.sub(lambda found: "" if found[1] else found[0], line)
        dictionary = ""
        if line.endswith("}") and (found := _DICTIONARY.search(line)):
            line, dictionary = line[: found.start()], found[1]
        bracketed = _BRACKETED.fullmatch(line)
        yield number, bracketed[1] if bracketed else line, dictionary


def without_empty_columns(rows: Sequence[Row]) -> Sequence[Row]:
    """The rows without the columns that are empty in all of them."""
    used = {column for row in rows for column, cell in enumerate(row.cells) if cell}
    if len(used) == max((row.width for row in rows), default=0):
        return rows
    return [
        row._replace(
            cells=[cell for column, cell in enumerate(row.cells) if column in used],
            width=sum(column < row.width for column in used),
        )
        for row in rows
    ]


def named_columns(rows: Sequence[Row]) -> Columns | None:
    """The rows under a header such as `source,target`, if there is one."""
    for index, row in enumerate(rows[:MAX_LEADING_ROWS]):
        a, b = (_column_called(row, words) for words in _END_WORDS)
        if a is not None and b is not None and a != b:
            body = [below for below in rows[index + 1 :] if below.cells != row.cells]
            names = {row.cells[a], row.cells[b]}
            is_data = any(names.intersection(other.cells) for other in [*rows[:index], *body])
            if not is_data and (not body or max(a, b) < max(other.width for other in body)):
                return Columns(body, (a, b), row, rows[:index])
    return None


def require_one_decimal_mark(
    path: str, rows: Sequence[Row], columns: Sequence[int] | None = None
) -> None:
    """Beside 0,5 the number 1.200 may mean a thousand and two hundred."""
    cells = [
        (row.line, cell)
        for row in rows
        for column, cell in enumerate(row.cells)
        if not cell.isdecimal() and (columns is None or column in columns)
    ]
    if any(re.fullmatch(r"\d+,\d+", cell) for _, cell in cells):
        for line, cell in cells:
            if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell):
                problem = (
                    f"'{cell}' is ambiguous in a file with decimal commas: leave out the "
                    "thousands separators, and use one decimal mark"
                )
                raise file_error(path, problem, line)


def words_of(name: str) -> list[str]:
    """The words of a column's name: `link`, `speed` and `mbps` for `LinkSpeed (Mbps)`."""
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower())


def plain_integer(cell: str) -> str:
    """The cell, with the `3.0` of spreadsheets and the `3.000e+00` of NumPy written as `3`."""
    real = re.fullmatch(r"[0-9]{1,15}(?:\.0*|(?:\.[0-9]+)?[eE]\+[0-9]{1,2})", cell)
    return str(int(float(cell))) if real and float(cell).is_integer() else cell


def without_thousands(cell: str) -> str:
    """`1,500.5`, `1.500,5` or `1 500` without separators. `1,500` is ambiguous, and stays."""
    found = _GROUPED.fullmatch(cell)
    is_clear = found and (found[2] or found[1] not in ",." or cell.count(found[1]) > 1)
    return cell.replace(found[1], "") if found and is_clear else cell


def _column_called(row: Row, words: str) -> int | None:
    """`source_node` is preferred to `source_port`."""
    names = [words_of(cell) for cell in row.cells[:100]]
    plain = re.compile(f"{_NOUN}(?:{words}){_NOUN}")
    columns = [i for i, name in enumerate(names) if plain.fullmatch("".join(name))]
    telling = set(words.split("|")) - {"start", "end"}  # as in `start time`
    columns += [i for i, name in enumerate(names) if telling.intersection(name)]
    return next(iter(columns), None)


def _fitness(split: Splitter, sample: Sequence[str]) -> tuple[bool, bool, float]:
    """How much the first two columns look like pairs of nodes, when lines are split this way.

    So `0,0 0,1` is split at the space, and `New York,San Jose` at the comma.
    """
    try:
        rows = [cells[:2] for cells in map(split, sample) if len(cells) > 1]
    except csv.Error:
        return False, False, 0
    splits_most = 2 * len(rows) >= len(sample) or (bool(rows) and len(split(sample[-1])) > 1)
    names = [name for row in rows[len(rows) // 2 :] for name in row]
    clean = not any(re.search(r"[\t;|]|^,|,$|^-*>?$(?<=.)|^[0-9]+ +[0-9]", name) for name in names)
    first, second = ({row[column] for row in rows} for column in (0, 1))
    shared = len(first & second) / max(len(first | second), 1)
    return splits_most, clean, shared * len(rows) ** 0.5


def _split_at(mark: str, line: str) -> list[str]:
    if '"' not in line:
        return [cell.strip() for cell in line.split(mark)]
    quoted = re.sub(rf'"[ ]+(?={re.escape(mark)}|$)', '"', line)
    cells = next(csv.reader([quoted], delimiter=mark, skipinitialspace=True, strict=True))
    return [cell.strip() for cell in cells]


def _split_arrow(line: str) -> list[str]:
    return [cell.strip(' \t";') for cell in _ARROW.split(line) if cell]


def split_words(line: str) -> list[str]:
    """The line split at white space, but not within quotes or brackets."""
    if '"' in line or "(" in line or "'" in line:
        return ["".join(parts) for parts in _WORD.findall(line)]
    return line.split()


SPLITTERS: list[Splitter] = [*(partial(_split_at, m) for m in "\t;|,"), _split_arrow, split_words]
