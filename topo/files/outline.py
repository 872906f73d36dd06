"""A network as nodes and links with attributes: what the writers write, and NetworkX gets."""

from collections.abc import Iterator
from functools import cached_property
from typing import TypeAlias

from hoplab.topo.families.product import Product
from hoplab.topo.files.imported import ImportedGraph
from hoplab.topo.links import HOST_LINK, PLAIN_LINK, LinkProperties
from hoplab.topo.topology import Host, Topology

Values: TypeAlias = dict[str, str | int | float]

# The attribute for each field of `LinkProperties`, and what it is called in warnings.
LINK_ATTRIBUTES = {
    "link_class": ("link_class", "classes"),
    "rate": ("rate_bps", "rates"),
    "delay": ("delay_s", "delays"),
    "cycles": ("delay_cycles", "cycles"),
    "loss": ("loss_fraction", "losses"),
    "queue": ("queue", "queues"),
    "cables": ("cables", "parallel links"),
}
_PARTS = dict(LINK_ATTRIBUTES.values()) | {
    "endpoint": "hosts",
    "type": "hosts",
    "ip": "addresses",
    "mac": "addresses",
    "dpid": "addresses",
    "default_gateway": "addresses",
    "port1": "ports",
    "port2": "ports",
}


class Outline:
    """The switches are the nodes 0..N-1. Hosts follow as nodes of their own, if `lists_hosts`.

    Otherwise each edge switch has one host, of which the network says nothing more.
    """

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.lists_hosts = not topology.one_host_each or any(
            topology.host(host) != Host(host) or topology.host_link(host) != HOST_LINK
            for host in range(topology.endpoints)
        )

    @cached_property
    def nodes(self) -> list[Values]:
        """The attributes of each node, by its id."""
        topology = self.topology
        nodes = [self._switch(switch) for switch in range(topology.nodes)]
        for number in range(topology.endpoints if self.lists_hosts else 0):
            host = topology.host(number)
            label = host.name or topology.host_name(number)
            addresses = {"ip": host.ip, "mac": host.mac, "default_gateway": host.default_gateway}
            nodes.append(_without_none(label=label, type="host", **addresses))
        return nodes

    @cached_property
    def switch_links(self) -> list[tuple[int, int, Values]]:
        """The links between switches, with their attributes."""
        topology = self.topology
        # A product's classes are its dimensions, which its addresses give already.
        bare = topology.plain_links and not self.lists_hosts and isinstance(topology, Product)
        return [
            (a, b, _link(PLAIN_LINK if bare else topology.link(a, b), PLAIN_LINK))
            for a, b in topology.links
        ]

    @cached_property
    def links(self) -> list[tuple[int, int, Values]]:
        """All links, hosts' own too, with their attributes and their ports."""
        topology = self.topology
        links = [
            (a, b, values | _ports(a, topology.port_number(a, b), topology.port_number(b, a)))
            for a, b, values in self.switch_links
        ]
        for number in range(topology.endpoints if self.lists_hosts else 0):
            host = topology.host(number)
            values = _link(topology.host_link(number), HOST_LINK)
            ports = _ports(host.switch, host.port, host.own_port)
            links.append((host.switch, topology.nodes + number, values | ports))
        return links

    def parts(self) -> Iterator[str]:
        """What the network has beside its switches and links, such as `hosts` and `rates`."""
        topology = self.topology
        hosts = (topology.host(host) for host in range(topology.endpoints))
        if any(host.name for host in hosts) or (
            isinstance(topology, ImportedGraph)
            and any(topology.address(node) != str(node) for node in range(topology.nodes))
        ):
            yield "labels"
        used = {name for values in self.nodes for name in values}
        used |= {name for _, _, values in self.links for name in values}
        yield from dict.fromkeys(part for name, part in _PARTS.items() if name in used)

    def _switch(self, switch: int) -> Values:
        topology = self.topology
        values: Values = {"label": topology.address(switch)}
        if self.lists_hosts:
            values["type"] = "switch"
        elif topology.edge_switches < topology.nodes:
            values["endpoint"] = int(switch < topology.edge_switches)
        if (dpid := topology.datapath_id(switch)) is not None:
            values["dpid"] = f"{dpid:016x}"
        if isinstance(topology, ImportedGraph) and switch in topology.places:
            values["x"], values["y"] = topology.places[switch]
        return values


def _link(link: LinkProperties, usual: LinkProperties) -> Values:
    fields = () if link == usual else LINK_ATTRIBUTES.items()
    return {
        name: float(value) if field in ("rate", "delay", "loss") else value
        for field, (name, _) in fields
        if (value := getattr(link, field)) != getattr(usual, field)
    }


def _ports(first: int, port1: int | None, port2: int | None) -> Values:
    """As in Mininet, `node1` says whose `port1` is, since an undirected link has no first end."""
    ports = _without_none(port1=port1, port2=port2)
    return ports and {"node1": first, **ports}


def _without_none(**values: str | int | None) -> Values:
    return {name: value for name, value in values.items() if value is not None}
