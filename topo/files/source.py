"""A graph file's text, and the options that follow its name."""

import codecs
import gzip
import os
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from hoplab.common.errors import InputError, warn

MAX_FILE_BYTES = 64_000_000

Item = TypeVar("Item")

_OPTION = re.compile(r"undirected|format=[\w-]+|graph=[0-9]{1,9}|skip=[0-9]{1,9}")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass(frozen=True)
class Source:
    """`name` is `PATH` or `PATH:OPTION,...`. Lines of `text` end in a line feed."""

    name: str
    path: str
    text: str
    format: str | None = None
    undirected: bool = False
    graph: int | None = None
    skip: int | None = None

    def with_option(self, option: str) -> str:
        """The name to give in order to add an option."""
        return f"{self.name}{':' if self.name == self.path else ','}{option}"

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.path}{'' if line is None else f', line {line}'}: {problem}")

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def choose(self, graphs: Sequence[Item]) -> Item:
        """The only graph of the file, or the one that the `graph` option names."""
        count = len(graphs)
        if count == 0:
            raise self.error("it holds no graph")
        if self.graph is None and count > 1:
            first = self.with_option("graph=1")
            raise self.error(f"it holds {count} graphs: choose from 1 to {count}, as in {first}")
        if self.graph is not None and not 1 <= self.graph <= count:
            raise self.error(f"it has no graph {self.graph}: choose from 1 to {count}")
        return graphs[(self.graph or 1) - 1]


def open_source(name: str) -> Source:
    """Read and decode the file that `name` begins with."""
    path, options = _split_name(name)
    text = _decode(path, _read(path)).replace("\r\n", "\n").replace("\r", "\n")
    graph, skip = (int(options[key]) if key in options else None for key in ("graph", "skip"))
    source = Source(name, path, text, options.get("format"), "undirected" in options, graph, skip)
    if not text.strip():
        raise source.error("it is empty")
    return source


def _split_name(name: str) -> tuple[str, dict[str, str]]:
    path, colon, tail = name.rpartition(":")
    if not colon or os.path.exists(os.path.expanduser(name)):
        return name, {}
    wrong = [option for option in tail.split(",") if not _OPTION.fullmatch(option)]
    if not wrong:
        return path, {key: value for key, _, value in (o.partition("=") for o in tail.split(","))}
    if os.path.exists(os.path.expanduser(path)):
        raise InputError(
            f"{path}: unknown option '{wrong[0]}': choose from undirected, graph=N, skip=N and "
            "format=NAME, with commas between them"
        )
    return name, {}


def _read(path: str) -> bytes:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            data = stream.read(MAX_FILE_BYTES + 1) if size <= MAX_FILE_BYTES else b""
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the network file {path}: {cause}") from None
    if max(size, len(data)) > MAX_FILE_BYTES:
        raise InputError(f"{path} is too large: the limit is {MAX_FILE_BYTES // 10**6} MB")
    return data


def _decode(path: str, data: bytes) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a spreadsheet or an archive: save it as CSV, or unpack it")
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except (UnicodeError, LookupError):
        text = data.decode("cp1252", errors="replace")
        encoding = ""
    if re.search(r"[\x00-\x08]", text):
        raise InputError(f"{path} is not a text file: give a graph file such as an edge list")
    if not encoding:
        warn(f"{path} is not in UTF-8 and was read as Windows-1252: check its labels")
    return text.replace("\ufeff", "").rstrip("\x1a")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[0:400:2].count(0), data[1:400:2].count(0)
    if max(even, odd) > len(data[:400]) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    declared = re.match(rb"""<\?xml[^>]*encoding=["'](?!utf)([\w-]+)""", data, re.IGNORECASE)
    return declared[1].decode() if declared else "utf-8"
