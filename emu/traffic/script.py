"""Fault scripts: a time and a command on each line, as in `1.5s fail link 0 1`."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from hoplab.common.errors import InputError, unknown
from hoplab.common.rows import SPLITTERS, content_lines, plain_integer, split_words
from hoplab.common.text import read_text
from hoplab.common.values import Time

VERSION = 1
ACTIONS = ("fail", "repair")
MAX_LINES = 1000

_TIME = re.compile(r"(?:at )?([-+]?[0-9.][0-9.,]*?(?:e[-+]?[0-9]+)?(?: ?[mun\u00b5]?s(?:ec)?)?),?")
_NOTE = re.compile(r"remark|note|comment|description|reason|why", re.IGNORECASE)
_VERSION = re.compile(r"\W*version\W+([0-9]{1,9})\W*", re.IGNORECASE)
_MEANT_AS_EVENT = re.compile(r"\b(fail|repair)\b|^\W*(at\s+)?[0-9]", re.IGNORECASE)
_SILENT = ("silent", "--silent")


@dataclass(frozen=True)
class ScriptLine:
    """One command, `at` seconds after the start. `place` names the line in errors."""

    place: str
    at: float
    action: str
    kind: str
    names: tuple[str, ...]
    silent: bool

    @property
    def command(self) -> str:
        return " ".join([self.action, self.kind, *self.names, *["--silent"] * self.silent])


def read_script(file: str | os.PathLike[str]) -> tuple[ScriptLine, ...]:
    """The commands of a file, in order of time."""
    return parse_script(read_text(file, "fault script").splitlines(), os.fspath(file))


def parse_script(lines: Iterable[str], file: str | None = None) -> tuple[ScriptLine, ...]:
    """The commands in order of time. A file may begin with a title, a header and its version."""
    events: list[ScriptLine] = []
    notes: set[int] = set()  # the columns that the header gives to remarks
    for number, text, _ in content_lines("\n".join(map(str, lines))):
        place = f"{file}, line {number}" if file else f"the event '{text}'"
        heading = file and not events and not _MEANT_AS_EVENT.search(text)
        try:
            if version := _VERSION.fullmatch(text):
                if int(version[1]) != VERSION:
                    raise InputError(f"fault scripts have version {VERSION} here: upgrade Hoplab")
            elif heading:
                cells = max(_splits(text), key=len)
                notes = {column for column, name in enumerate(cells) if _NOTE.match(name)} - {0, 1}
            else:
                events.append(_parse_line(text, notes, place))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if len(events) > MAX_LINES:
            raise InputError(f"a fault script holds {MAX_LINES:,} events at most: split it")
    if file and not events:
        raise InputError(f"{file} holds no events: write lines such as `1.5s fail link 0 1`")
    return tuple(sorted(events, key=lambda line: line.at))


def _parse_line(text: str, notes: set[int], place: str) -> ScriptLine:
    time, words = _time_and_words(text, notes)
    action, kind = (word.lower() for word in [*words, "all"][:2])
    if action not in ACTIONS:
        raise unknown("command after the time", action, ACTIONS)
    if (action, kind) == ("fail", "all"):
        raise InputError("say what fails: `fail link A B`, `fail node N` or `fail host N`")
    names = tuple(plain_integer(word) for word in words[2:] if word.lower() not in _SILENT)
    silent = len(names) < len(words[2:])
    if kind == "link" and names[2:]:
        raise InputError(f"a link has two ends: remove '{names[2]}', or head its column 'note'")
    if silent and (action, kind) != ("fail", "link"):
        raise InputError("only a link can fail silently: leave `silent` out")
    at = Time(bare=1).read("the time", time)
    return ScriptLine(place, at, action, kind, names, silent)


def _time_and_words(text: str, notes: set[int]) -> tuple[str, list[str]]:
    """Each line has its own separator: the one that parts a time from a command."""
    for row in _splits(re.sub(r"^([^a-z:]*[a-z]{0,4}|at [^:\s]*):", r"\1 ", text)):
        cells = [cell for column, cell in enumerate(row) if cell and column not in notes]
        for start in reversed(range(1, min(4, len(cells)))):
            time = _TIME.fullmatch(" ".join(cells[:start]).lower())
            if time and cells[start][0].isalpha():
                command = cells[start : start + 2]
                words = [word for cell in command for word in split_words(cell)]
                return time[1], words + cells[start + 2 :]
    raise InputError("write a time and a command, as in `1.5s fail link 0 1`")


def _splits(text: str) -> Iterator[list[str]]:
    for split in SPLITTERS:
        with suppress(csv.Error):  # quotes that do not suit this separator
            yield split(text)
