"""A network that came from a file or from NetworkX, with an account of what was changed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hoplab.topo.files.draft import Place as Place
from hoplab.topo.graph import Graph
from hoplab.topo.topology import Link


@dataclass(frozen=True)
class ReadingChanges:
    """What a file held that a simple graph cannot. No terminals are merged: each is a host."""

    parallel_links_merged: int = 0
    self_loops_dropped: int = 0
    extra_terminals_merged: int = 0


class ImportedGraph(Graph):
    """`keys` are the file's own ids of switches, where it has labels too; `places` its x and y."""

    def __init__(
        self,
        name: str,
        labels: Sequence[str],
        links: Iterable[Link],
        *,
        keys: Mapping[str, int],
        places: Mapping[int, Place],
        changes: ReadingChanges,
        **graph: Any,
    ) -> None:
        super().__init__(name, len(labels), links, labels=labels, **graph)
        self.keys = keys
        self.places = places
        self.changes = changes

    def find_address(self, text: str) -> int | None:
        found = super().find_address(text)
        if found is None and text.startswith("("):
            return super().find_address(re.sub(r"[()\s]", "", text))
        return self.keys.get(text) if found is None and not text.isdecimal() else found

    def hosts_by_number(self) -> list[int]:
        """The hosts in the order of the file's own numbers, as in 1, 2, 3 or n1, n2, n3.

        Where its names are no such series, that is the order of their ids.
        """
        hosts = [self.host(host) for host in range(self.endpoints)]
        names = [host.name or self.address(host.switch) for host in hosts]
        found = [match for name in names if (match := re.fullmatch(r"(\D*)(\d{1,18})", name))]
        if len(found) < len(names) or len({match[1] for match in found}) > 1:
            return list(range(self.endpoints))
        return sorted(range(self.endpoints), key=lambda host: int(found[host][2]))
