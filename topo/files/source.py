"""A graph file's text, and the options that follow its name."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from hoplab.common.errors import InputError
from hoplab.common.rows import MAX_LEADING_ROWS, Row, read_rows
from hoplab.common.text import file_error, read_text
from hoplab.topo.files.draft import MAX_FILE_NODES, require_size

Item = TypeVar("Item")

_OPTION = re.compile(
    r"undirected|plain|format=[\w-]+|(?:graph|skip)=[0-9]{1,9}|nolink=[\w.+-]+"
    r"|ends=([1-9][0-9]?)-(?!\1$)[1-9][0-9]?"
)


class UnknownFormat(InputError):
    """A file of no format that Hoplab reads. The message lacks the list of those that it does."""


@dataclass(frozen=True)
class GraphFile:
    """`name` is `PATH` or `PATH:OPTION,...`. Lines of `text` end in a line feed."""

    name: str
    path: str
    text: str
    format: str | None = None
    undirected: bool = False
    plain: bool = False
    graph: int | None = None
    skip: int | None = None
    nolink: str | None = None
    ends: str | None = None

    def with_option(self, option: str) -> str:
        """The name to give in order to add an option."""
        return f"{self.name}{':' if self.name == self.path else ','}{option}"

    def error(self, problem: str, line: int | None = None) -> InputError:
        return file_error(self.path, problem, line)

    def unknown_format(self, cause: str, line: int | None = None) -> InputError:
        return UnknownFormat(*self.error(cause, line).args)

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def rows(self) -> list[Row]:
        """The file as a table, without the lines that the `skip` option names."""
        self.choose([self])
        if self.text.count("\n") > MAX_FILE_NODES:  # count before the slow work of splitting
            firsts = set(re.findall(r"\n *([0-9]+)[ \t,;][0-9]+ *(?=\n)", self.text))
            lines = sum(1 for _ in re.finditer(r"\n *[^#%\s]", self.text))
            require_size(self.path, len(firsts), lines - MAX_LEADING_ROWS)
        if rows := read_rows(self.text, self.path, self.skip or 0):
            return rows
        raise self.error("it holds no links")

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


def open_source(name: str) -> GraphFile:
    """Read and decode the file that `name` begins with."""
    path, options = _split_name(name)
    text = read_text(path, "network file")
    source = GraphFile(name, path, text, **options)
    if not text.strip():
        raise source.error("it is empty")
    return source


def _split_name(name: str) -> tuple[str, dict[str, Any]]:
    path, colon, tail = name.rpartition(":")
    if not colon or os.path.exists(os.path.expanduser(name)):
        return name, {}
    wrong = [option for option in tail.split(",") if not _OPTION.fullmatch(option)]
    if not wrong:
        pairs = (option.partition("=")[::2] for option in tail.split(","))
        return path, {k: int(v) if k in ("graph", "skip") else v or True for k, v in pairs}
    if os.path.exists(os.path.expanduser(path)):
        raise InputError(
            f"{path}: unknown option '{wrong[0]}': choose from undirected, plain, hosts=P, "
            "graph=N, skip=N, ends=A-B, nolink=VALUE and format=NAME, with commas between them"
        )
    return name, {}
