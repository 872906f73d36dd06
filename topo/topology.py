"""What every network is: switches, the hosts on them, the links between them, and their names."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import InputError
from hoplab.common.values import Whole
from hoplab.topo.distances import Ints as Ints
from hoplab.topo.links import (
    DEFAULT_CLASS,
    HOST_CLASS,
    HOST_LINK,
    Changes,
    LinkProperties,
    plain_link,
)
from hoplab.topo.switches import MAX_BUILT_NODES as MAX_BUILT_NODES
from hoplab.topo.switches import Link as Link
from hoplab.topo.switches import SwitchGraph
from hoplab.topo.switches import components as components

if TYPE_CHECKING:
    import networkx as nx

# Which links a setting is for: all between switches (None), a class, one link, or a host's own.
Overrides: TypeAlias = Mapping[str | Link | int | None, Changes]

MAX_STORED_LINKS = 1_000_000
HOSTS_A_SWITCH = Whole(1, 4096)


@dataclass(frozen=True)
class Host:
    """A host as its network defines it. What is None is left to the lab.

    `ip` may have a prefix, as in 10.0.0.1/8. `port` is its switch's port, and `own_port` its own.
    Only under a user's controller does it use its `default_gateway`.
    """

    switch: int
    name: str | None = None
    link: LinkProperties = HOST_LINK
    ip: str | None = None
    mac: str | None = None
    port: int | None = None
    own_port: int | None = None
    default_gateway: str | None = None


class Topology(SwitchGraph):
    """An immutable network: the switches 0..nodes-1, the hosts 0..endpoints-1, and their links.

    The switches that have hosts come first, and `edge_switches` counts them. With one host on
    each of those, a host's id is its switch's.
    """

    default_routing = "balanced-links"
    cycle_time: float | None = None  # seconds
    own_properties = False  # whether `own_link` ever gives more than a class

    _hosts: tuple[Host, ...] | None = None  # without a list, each edge switch has equally many
    _overrides: tuple[Overrides, ...] = ()

    def __init__(self, name: str, nodes: int, edge_switches: int | None = None) -> None:
        super().__init__(name, nodes)
        self.endpoints = self.edge_switches = nodes if edge_switches is None else edge_switches

    def __repr__(self) -> str:
        return f"<network {self.name}: {self.nodes} switches, {self.endpoints} hosts>"

    def to_networkx(self) -> "nx.Graph[Any]":
        """The network as a NetworkX graph that `hoplab.network` reads back; see docs/python.md."""
        from pkgutil import resolve_name

        graph: nx.Graph[Any] = resolve_name("hoplab.topo.files.python:to_networkx")(self)
        return graph

    # Hosts

    @property
    def one_host_each(self) -> bool:
        """Whether each edge switch has one host, which then shares its id."""
        return self.endpoints == self.edge_switches

    @property
    def listed_hosts(self) -> tuple[Host, ...]:
        """The hosts, unless they are all alike and each edge switch has equally many."""
        return self._hosts or ()

    def host(self, host: int) -> Host:
        """A host's switch, and what else the network says of it."""
        if self._hosts:
            return self._hosts[host]
        return Host(host // (self.endpoints // self.edge_switches))

    def hosts_of(self, switch: int) -> Sequence[int]:
        """The hosts on a switch, ascending."""
        if switch >= self.edge_switches:
            return ()
        if self._hosts:
            return self._hosts_by_switch[switch]
        each = self.endpoints // self.edge_switches
        return range(switch * each, (switch + 1) * each)

    @cached_property
    def _hosts_by_switch(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in range(self.edge_switches)]
        for number, host in enumerate(self._hosts or ()):
            found[host.switch].append(number)
        return found

    @cached_property
    def switch_of(self) -> Ints:
        """Each host's switch. `host(h).switch` answers for one host at any size."""
        if self.endpoints > MAX_BUILT_NODES:
            raise InputError(
                f"{self.name} has {self.endpoints:,} hosts, and this needs them all: "
                f"the limit is {MAX_BUILT_NODES:,}"
            )
        if self._hosts:
            return np.array([host.switch for host in self._hosts])
        return np.arange(self.endpoints) // (self.endpoints // self.edge_switches)

    @cached_property
    def host_counts(self) -> Ints:
        """The number of hosts on each edge switch."""
        return np.bincount(self.switch_of)

    def with_hosts(self, each: int, name: str | None = None) -> Self:
        """This network with `each` new hosts on every edge switch, linked as its first one was."""
        other = self._copy()
        other.name, other.endpoints, other._hosts = (
            name or self.name,
            each * self.edge_switches,
            None,
        )
        if self._hosts and any(host.link != HOST_LINK for host in self._hosts):
            firsts = (self._hosts[hosts[0]] for hosts in self._hosts_by_switch)
            new = (Host(first.switch, link=first.link) for first in firsts)
            other._hosts = tuple(host for host in new for _ in range(each))
        return other

    # Links

    def link_class(self, a: int, b: int) -> str:
        """The class of the link between two switches, the lower one first."""
        return DEFAULT_CLASS

    def own_link(self, a: int, b: int) -> LinkProperties:
        """The link as the family or the file defines it, before any option; `a` is below `b`."""
        return plain_link(self.link_class(a, b))

    def link_census(self) -> Counter[LinkProperties]:
        """How many links there are with each set of properties, before any option."""
        return Counter(self.own_link(a, b) for a, b in self.links)

    @cached_property
    def link_classes(self) -> tuple[str, ...]:
        """The classes of the links between switches."""
        return tuple(dict.fromkeys(link.link_class for link in self.link_census()))

    def link(self, a: int, b: int) -> LinkProperties:
        """The properties of the link between two switches."""
        pair = min(a, b), max(a, b)
        own = self.own_link(*pair)
        return self.overridden(own, None, own.link_class, pair)

    def host_link(self, host: int) -> LinkProperties:
        """The properties of the link between a host and its switch."""
        return self.overridden(self.host(host).link, HOST_CLASS, host)

    def overridden(self, link: LinkProperties, *keys: str | Link | int | None) -> LinkProperties:
        """`link` with the options' settings for these keys of `Overrides`."""
        for overrides in self._overrides:
            for key in keys:
                link = link.changed(overrides[key]) if key in overrides else link
        return link.timed(self.cycle_time) if self.cycle_time else link

    def with_links(self, overrides: Overrides, cycle_time: float | None = None) -> Self:
        """This network with other link settings. A link's win over its class's, and over all's."""
        other = self._copy()
        other._overrides = (*self._overrides, overrides) if overrides else self._overrides
        other.cycle_time = cycle_time or self.cycle_time
        return other

    @property
    def overrides(self) -> tuple[Overrides, ...]:
        """The settings that options have laid over the network's own, in order."""
        return self._overrides

    @cached_property
    def plain_links(self) -> bool:
        """Whether every link, hosts' own too, is one cable with nothing but a class."""
        own = self.own_properties or any(not host.link.plain for host in self._hosts or ())
        return not own and not self._overrides

    @cached_property
    def unit_rate(self) -> float | None:
        """The bits a second that a load of 1 stands for; None if no link has a rate.

        It is the rate of the fastest host's link; without one, the rate that an option gave all
        links; and else that of the fastest cable.
        """
        if self.plain_links:
            return None
        if hosts := max(self.host_link(host).rate or 0 for host in range(self.endpoints)):
            return hosts
        given: list[float | None] = [each.get(None, {}).get("rate") for each in self._overrides]
        links = (self.link(a, b) for a, b in self.links)
        cables = ((link.rate or 0) / link.cables for link in links)
        return next(filter(None, reversed(given)), None) or max(cables, default=0) or None

    @cached_property
    def capacities(self) -> NDArray[np.float64]:
        """`[switch, port]`: what the link carries, in units of `unit_rate`; 0 without a link.

        Without any rates a cable carries 1. Among links with rates, one without is unlimited.
        """
        capacities = (self.adjacency >= 0).astype(np.float64)
        for a, b in () if self.plain_links else self.links:
            link, unit = self.link(a, b), self.unit_rate
            capacity = (link.rate or math.inf) / unit if unit else link.cables
            capacities[a, self.port(a, b)] = capacities[b, self.port(b, a)] = capacity
        return capacities

    @cached_property
    def host_capacities(self) -> NDArray[np.float64]:
        """What each host's link carries, in units of `unit_rate`; without a rate, 1 a cable."""
        if self.plain_links:
            return np.ones(len(self.switch_of))
        links, unit = map(self.host_link, range(len(self.switch_of))), self.unit_rate
        return np.array(
            [link.rate / unit if link.rate and unit else link.cables for link in links], float
        )

    def _copy(self) -> Self:
        """A copy that keeps the built graph, and works all else out again."""
        other, kept = copy(self), ("adjacency", "links", "_distances")
        for name in vars(self).keys() - kept:
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(other)[name]
        return other

    # Names

    def address(self, node: int) -> str:
        """The switch as its paper or file writes it."""
        return str(node)

    def shown(self, node: int) -> str:
        """The switch for a message: text that `node` takes back, the user's name if it has one."""
        return str(node)

    def shown_host(self, host: int) -> str:
        """As `shown`, for a host."""
        as_switch = self.one_host_each and not self.host(host).name
        return self.shown(host) if as_switch else self.host_name(host)

    def switch_name(self, node: int) -> str:
        """What a lab calls the switch: `s3`, unless the network has names of that kind."""
        return f"s{node}"

    def host_name(self, host: int) -> str:
        """What a lab calls the host: `h3`, unless the network has names of that kind."""
        return f"h{host}"

    def datapath_id(self, node: int) -> int | None:
        """The switch's OpenFlow datapath id, if the network gives one."""
        return None

    def port_number(self, node: int, neighbor: int) -> int | None:
        """The number of the switch's port that faces `neighbor`, if the network gives one."""
        return None

    def find_address(self, text: str) -> int | None:
        """The switch whose address is `text`, if there is one."""
        return find_id(text, self.nodes)

    def find_host(self, text: str) -> int | None:
        """The host that is called `text`, if there is one."""
        return find_id(text[1:], self.endpoints) if text.startswith("h") else None

    def find_switch(self, text: str) -> int | None:
        """The switch that a lab calls `text`, if there is one."""
        return find_id(text[1:], self.nodes) if text.startswith("s") else None

    def node(self, name: int | str) -> int:
        """The switch that is given by id (`23`, `id:23`), address (`3,111`) or name (`s23`).

        Where hosts share their switches' ids and have no names of their own, `h23` serves too.
        """
        text = str(name).strip()
        if _is_id(name):
            found = find_id(text.removeprefix("id:"), self.nodes)
        elif (found := self._find_name(text)) is None and (found := self.find_switch(text)) is None:
            found = host = self.find_host(text)
            if host is not None and (self.host(host).name or not self.one_host_each):
                switch = self.switch_name(self.host(host).switch)
                raise InputError(
                    f"'{text}' is a host of {self.name}, linked to {switch} alone: give a switch"
                )
        if found is None:
            last = self.nodes - 1
            example = self.address(last)
            also = "" if example == str(last) else f" or an address such as '{example}'"
            raise InputError(f"{self.name} has no node '{text}': give an id from 0 to {last}{also}")
        return found

    def endpoint(self, name: int | str) -> int:
        """The host that is given by id (`23`, `id:23`) or name (`h23`), or by its own switch."""
        text, last = str(name).strip(), self.endpoints - 1
        if not _is_id(name) and (found := self.find_host(text)) is not None:
            return found
        hint = f"give one from 0 to {last}, or a name such as {self.host_name(last)}"
        if self.one_host_each:
            switch = self.node(name)
        elif _is_id(name) or text.isdecimal():
            if (found := find_id(text.removeprefix("id:"), self.endpoints)) is None:
                raise InputError(f"{self.name} has no host '{text}': {hint}")
            return found
        elif (at := self._find_name(text)) is None and (at := self.find_switch(text)) is None:
            raise InputError(f"{self.name} has no host '{text}': {hint}")
        else:
            switch = at
        if len(hosts := self.hosts_of(switch)) > 1:
            names = " or ".join(map(self.host_name, hosts[:3]))
            raise InputError(
                f"'{text}' of {self.name} has {len(hosts)} hosts: give one, as {names}"
            )
        if not hosts:
            raise InputError(f"node {text} of {self.name} has no host: {hint}")
        return hosts[0]

    def _find_name(self, text: str) -> int | None:
        found = find_id(text, self.nodes)
        return self.find_address(re.sub(r"[()\s]", "", text)) if found is None else found


def _is_id(name: object) -> bool:
    return isinstance(name, Integral) or str(name).strip().startswith("id:")


def find_id(text: str, count: int) -> int | None:
    """The number below `count` that `text` is, if it is one."""
    if re.fullmatch(r"0|[1-9][0-9]{0,18}", text) and int(text) < count:
        return int(text)
    return None
