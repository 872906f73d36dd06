"""Fault scripts: a time and a command on each line, as in `1.5s fail link 0 1`."""

import csv
import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hoplab.common.errors import InputError, unknown
from hoplab.common.values import Time

VERSION = 1
ACTIONS = ("fail", "repair")
MAX_LINES = 1000

_GAP = r"""[\s,;|:"']"""
_EVENT = re.compile(
    rf"{_GAP}*(?:at\s+)?(?P<time>[-+]?[0-9.][0-9.,]*?(?:e[-+]?[0-9]+)?(?:\s*(?:[mu\u00b5]?s|m?sec))?){_GAP}+"
    rf"(?P<action>[a-z]+)(?:{_GAP}+(?P<kind>[a-z]+))?\"?(?P<names>{_GAP}.*)?",
    re.IGNORECASE,
)
_VERSION = re.compile(rf"{_GAP}*version{_GAP}+([0-9]+){_GAP}*", re.IGNORECASE)
# A comment, an empty row or a rule; but not a spreadsheet's error, such as #REF!.
_NOTHING = re.compile(r"""["\s]*(#(?!N/A|NAME\?|[A-Z/0]+!)|//|```)|sep=.$|[-=_*+|:,;"\s]*$""")
_MEANT_AS_EVENT = re.compile(r"\b(fail|repair)\b|^\W*(at\s+)?[0-9]", re.IGNORECASE)
_SILENT = ("silent", "--silent")


@dataclass(frozen=True)
class Line:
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


def read_script(file: str | os.PathLike[str]) -> tuple[Line, ...]:
    """The commands of a file, in order of time."""
    from hoplab.topo.analysis.traffic_file import read_text

    return parse_script(read_text(Path(file), "fault script").splitlines(), os.fspath(file))


def parse_script(lines: Iterable[str], file: str | None = None) -> tuple[Line, ...]:
    """The commands in order of time. A file may begin with a title, a header and its version."""
    events: list[Line] = []
    for number, raw in enumerate(lines, 1):
        text = re.sub(r"\s#.*", "", str(raw)).strip()
        place = f"{file}, line {number}" if file else f"the event '{text}'"
        heading = file and not events and not _MEANT_AS_EVENT.search(text)
        try:
            if version := _VERSION.fullmatch(text):
                _require_version(int(version[1]))
            elif not _NOTHING.match(text) and not heading:
                events.append(_parse_line(text, place))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if len(events) > MAX_LINES:
            raise InputError(f"a fault script holds {MAX_LINES:,} events at most: split it")
    if file and not events:
        raise InputError(f"{file} holds no events: write lines such as `1.5s fail link 0 1`")
    return tuple(sorted(events, key=lambda line: line.at))


def _require_version(version: int) -> None:
    if version != VERSION:
        raise InputError(f"this Hoplab reads fault scripts of version {VERSION}: upgrade it")


def _parse_line(text: str, place: str) -> Line:
    found = _EVENT.fullmatch(text)
    if not found:
        raise InputError("write a time and a command, as in `1.5s fail link 0 1`")
    action, kind = found["action"].lower(), (found["kind"] or "all").lower()
    if action not in ACTIONS:
        raise unknown("command after the time", action, ACTIONS)
    if (action, kind) == ("fail", "all"):
        raise InputError("say what fails: `fail link A B`, `fail node N` or `fail host N`")
    words = _words(found["names"] or "")
    names = tuple(word for word in words if word.lower() not in _SILENT)
    silent = len(names) < len(words)
    if silent and (action, kind) != ("fail", "link"):
        raise InputError("only a link can fail silently: leave `silent` out")
    at = Time(bare=1).read("the time", found["time"])
    return Line(place, at, action, kind, names, silent)


def _words(text: str) -> list[str]:
    """Split at the separator that the text begins with, since addresses may hold commas."""
    try:
        if mark := re.match(r" *([,;|\t])", text):
            cells = next(csv.reader([text], delimiter=mark[1], skipinitialspace=True))
        else:
            bare = text.rstrip(",;| \t")  # of empty columns, and the quote that closed the command
            cells = shlex.split(bare.removesuffix('"') if bare.count('"') % 2 else bare)
    except (ValueError, csv.Error) as error:
        raise InputError(f"check its quotes: {error}") from None
    return [re.sub(r"^([0-9]+)\.0+$", r"\1", cell.strip()) for cell in cells if cell.strip()]
