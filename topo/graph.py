"""A network that is kept as a list of its links, with the names that its source gave."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from hoplab.common.errors import InputError
from hoplab.topo.links import LinkProperties
from hoplab.topo.names import Names
from hoplab.topo.topology import Host, Link, Topology, find_id


class Graph(Topology):
    """A network given by its links. Labels, where there are any, are the switches' addresses.

    Its hosts are one on each of the first `edge_switches`, or else `hosts`; switches are numbered
    in the order of their first hosts. `properties` holds the links that are not plain, the lower
    switch first, and `port_numbers` is by (switch, neighbour).
    """

    def __init__(
        self,
        name: str,
        nodes: int,
        links: Iterable[Link],
        *,
        labels: Sequence[str] | None = None,
        edge_switches: int | None = None,
        hosts: Sequence[Host] | None = None,
        properties: Mapping[Link, LinkProperties] | None = None,
        datapath_ids: Mapping[int, int] | None = None,
        port_numbers: Mapping[Link, int] | None = None,
    ) -> None:
        super().__init__(name, nodes, edge_switches)
        rows: list[set[int]] = [set() for _ in range(nodes)]
        for a, b in links:
            if a == b or not (0 <= a < nodes and 0 <= b < nodes):
                raise InputError(f"{name}: {a}-{b} is no link between two of its {nodes} nodes")
            rows[a].add(int(b))
            rows[b].add(int(a))
        self._rows = tuple(tuple(sorted(row)) for row in rows)
        self.labels = None if labels is None else tuple(labels)
        self._properties = properties or {}
        self._datapath_ids, self._port_numbers = datapath_ids or {}, port_numbers or {}
        self.own_properties = any(not link.plain for link in self._properties.values())
        if hosts is not None:
            switches = [*dict.fromkeys(host.switch for host in hosts)]
            if not hosts or switches != [*range(len(switches))] or len(switches) > nodes:
                raise InputError(f"{name}: number the switches in the order of their first hosts")
            self._hosts, self.endpoints, self.edge_switches = (
                tuple(hosts),
                len(hosts),
                len(switches),
            )

    def neighbors(self, node: int) -> tuple[int, ...]:
        return self._rows[node]

    def own_link(self, a: int, b: int) -> LinkProperties:
        return self._properties.get((a, b)) or super().own_link(a, b)

    def datapath_id(self, node: int) -> int | None:
        return self._datapath_ids.get(node)

    def port_number(self, node: int, neighbor: int) -> int | None:
        return self._port_numbers.get((node, neighbor))

    def address(self, node: int) -> str:
        return str(node) if self.labels is None else self.labels[node]

    def shown(self, node: int) -> str:
        label = self.address(node)
        return label if len(self._names.labelled.get(label, [node])) == 1 else f"id:{node}"

    def switch_name(self, node: int) -> str:
        return self._names.switches[node]

    def host_name(self, host: int) -> str:
        return self._names.hosts[host]

    def find_address(self, text: str) -> int | None:
        found = self._only("nodes", text, self._names.labelled)
        return find_id(text, self.nodes) if found is None else found

    def find_host(self, text: str) -> int | None:
        return self._only("hosts", text, self._names.host_called)

    def find_switch(self, text: str) -> int | None:
        return self._only("nodes", text, self._names.switch_called)

    def _find_name(self, text: str) -> int | None:
        return self.find_address(text)

    def _only(self, kind: str, text: str, called: Mapping[str, Sequence[int]]) -> int | None:
        matches = called.get(text, ())
        if len(matches) > 1:
            ids = " or ".join(f"id:{match}" for match in matches[:4])
            raise InputError(
                f"{len(matches)} {kind} of {self.name} are called '{text}': give {ids}"
            )
        return matches[0] if matches else None

    @cached_property
    def _names(self) -> Names:
        own = [host.name for host in self._hosts] if self._hosts else [None] * self.endpoints
        return Names(self.labels or [None] * self.nodes, own, self.one_host_each)
