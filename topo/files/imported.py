"""A network that came from a file or from NetworkX, with an account of what was changed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hoplab.topo.topology import Graph, Link, Topology

Place = tuple[float, float]


@dataclass(frozen=True)
class ReadingChanges:
    """What a source held that a simple graph with one host per endpoint cannot."""

    parallel_links_merged: int = 0
    self_loops_dropped: int = 0
    extra_terminals_merged: int = 0


class ImportedGraph(Graph):
    """`keys` are the source's own node ids, where it has labels as well; `places` its x and y."""

    def __init__(
        self,
        name: str,
        labels: Sequence[str],
        links: Iterable[Link],
        *,
        endpoints: int,
        keys: Mapping[str, int],
        places: Mapping[int, Place],
        changes: ReadingChanges,
    ) -> None:
        super().__init__(name, len(labels), links, labels=labels, edge_switches=endpoints)
        self.keys = keys
        self.places = places
        self.changes = changes

    def find_address(self, text: str) -> int | None:
        found = super().find_address(text)
        if found is None and text.startswith("("):
            return super().find_address(re.sub(r"[()\s]", "", text))
        return self.keys.get(text) if found is None and not text.isdecimal() else found


def node_attributes(topology: Topology, node: int) -> dict[str, str | int | float]:
    """What the formats with attributes write of a node, beside its id."""
    attributes: dict[str, str | int | float] = {"label": topology.address(node)}
    if topology.endpoints < topology.nodes:
        attributes["endpoint"] = int(node < topology.endpoints)
    if isinstance(topology, ImportedGraph) and node in topology.places:
        attributes["x"], attributes["y"] = topology.places[node]
    return attributes
