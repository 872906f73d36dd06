"""Text as rows of fields, whatever its separator, quotes and comments."""

import csv
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from hoplab.topo.files.draft import MAX_FILE_NODES, require_size
from hoplab.topo.files.source import Source
from hoplab.topo.topology import MAX_STORED_LINKS

Splitter = Callable[[str], list[str]]

NUMBER = re.compile(r"[-+]?(?:[0-9]++[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")

# Not a spreadsheet's errors, such as #REF!; but code fences, and rules drawn under a header.
_COMMENT = re.compile(r'"?(?:#(?!N/A|NAME\?|[A-Z/0]+!)|%|//|```)|sep=.$|[-=_*+|:,;\s]*$')
_TAIL = re.compile(r"\s(?:#\s.*|#[a-zA-Z].*|//.*|\{.*\})$")  # a comment, or NetworkX's attributes
_BRACKETED = re.compile(r"[\[(]++([^\[\]()]*+)[\])]++,?")
_ARROW = re.compile(r"<?-{1,2}>|--|\s-\s|^([0-9]+)[-:]([0-9]+)$")
_WORD = re.compile(r'"([^"]*)"|(\([^()]*\)|\S+)')
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060")) | {0xA0: " ", 0x202F: " "}
_SAMPLE = 300


class Row(NamedTuple):
    line: int
    fields: list[str]

    def __str__(self) -> str:
        return " ".join(self.fields)[:60]


def read_rows(source: Source) -> list[Row]:
    """The rows that hold anything, without the lines that the `skip` option names."""
    source.choose([source])
    lines = _lines(source)
    split = _splitter([text for _, text in lines if not text.isalnum()][-_SAMPLE:])
    rows = []
    for number, text in lines:
        try:
            fields = split(text)
        except csv.Error as error:
            raise source.error(f"check its quotes: {error}", number) from None
        while fields and not fields[-1]:
            fields.pop()
        if fields:
            rows.append(Row(number, fields))
    if not rows:
        raise source.error("it holds no links")
    if margin := min(next(i for i, field in enumerate(row.fields) if field) for row in rows):
        return [Row(row.line, row.fields[margin:]) for row in rows]
    return rows


def _lines(source: Source) -> list[tuple[int, str]]:
    _require_small(source)
    text = re.sub(r"\x1b\[[0-9;]*m", "", source.text)  # a terminal's colours
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    lines = []
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip(" ")
        if number > (source.skip or 0) and not _COMMENT.match(line.lstrip()):
            if '"' not in line:
                line = _TAIL.sub("", line)
            bracketed = _BRACKETED.fullmatch(line)
            lines.append((number, bracketed[1] if bracketed else line))
    return lines


def _require_small(source: Source) -> None:
    """Count rows, and numbered nodes in the first column, before the slow work of splitting."""
    if source.text.count("\n") > MAX_FILE_NODES:
        rows = islice(re.finditer(r"\n *[^#%\s]", source.text), 2 * MAX_STORED_LINKS)
        require_size(source.path, links=sum(1 for _ in rows) - _SAMPLE)  # some may be titles
        firsts = set(re.findall(r"\n *([0-9]+)[ \t,;][0-9]+ *(?=\n)", source.text))
        require_size(source.path, nodes=len(firsts))


def _splitter(sample: Sequence[str]) -> Splitter:
    """The way of splitting under which the first two columns most look like the ends of links.

    So `0,0 0,1` is split at the space, and `New York,San Jose` at the comma.
    """
    candidates: list[Splitter] = [
        *(partial(_split_at, mark) for mark in "\t;|,"),
        _split_arrow,
        _split_words,
    ]
    return max(candidates, key=lambda split: _fitness(split, sample))


def _fitness(split: Splitter, sample: Sequence[str]) -> tuple[bool, bool, float]:
    try:
        rows = [fields[:2] for fields in map(split, sample) if len(fields) > 1]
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
        return [field.strip() for field in line.split(mark)]
    quoted = re.sub(rf'"[ ]+(?={re.escape(mark)}|$)', '"', line)
    fields = next(csv.reader([quoted], delimiter=mark, skipinitialspace=True, strict=True))
    return [field.strip() for field in fields]


def _split_arrow(line: str) -> list[str]:
    return [field.strip(' \t";') for field in _ARROW.split(line) if field]


def _split_words(line: str) -> list[str]:
    if '"' in line or "(" in line:
        return [quoted or bare for quoted, bare in _WORD.findall(line)]
    return line.split()
