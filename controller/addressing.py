"""Each host's and switch's name, interfaces, addresses and ports in a lab.

What the network defines is kept, as Mininet would give it. The rest is numbered here.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Interface, IPv6Address
from itertools import chain, count
from socket import inet_ntoa

from hoplab.common.errors import InputError
from hoplab.common.wording import count_of
from hoplab.topo.topology import Topology

MAX_HOSTS = 16_384  # the proof tries every host's address in every switch
PORTS = range(1, 0xFF00)  # OpenFlow 1.0 keeps the others for itself, and so does Open vSwitch
LONGEST_INTERFACE = 15
DEFAULT_PREFIX = 8

GATEWAY_MAC = "02:00:0a:00:00:01"

_FIRST_HOST = int(IPv4Address("10.1.0.0"))
_FIRST_GATEWAY, _OTHER_GATEWAYS = int(IPv4Address("10.0.0.1")), int(IPv4Address("169.254.0.1"))
_MININET_HOSTS = range(int(IPv4Address("10.0.0.1")), _FIRST_HOST)
_FIRST_PINNED, _PINNED_BLOCK = int(IPv4Address("10.128.0.0")), 1 << 23
_TAKEN_DEVICES = ("all", "default", "lo", "ovs-netdev", "ovs-system")


@dataclass(frozen=True)
class HostAddress:
    """A host, whose `interface` leads to `switch_interface`, which is `port` of its switch."""

    name: str
    switch: int
    ip: str
    prefix: int
    mac: str
    port: int
    own_port: int
    interface: str
    switch_interface: str
    default_gateway: str | None

    @property
    def ipv6(self) -> str:
        """Its address in a lab with IPv6, which may be typed as in `fd00::10.0.0.1`."""
        return str(IPv6Address(f"fd00::{self.ip}"))


@dataclass(frozen=True)
class SwitchAddress:
    """A switch. `device` is its name for Linux; the two tuples go by the topology's ports."""

    name: str
    device: str
    datapath_id: int
    link_ports: tuple[int, ...]
    link_interfaces: tuple[str, ...]


class Addressing:
    """The `hosts` and `switches` of a network, by id. `warnings` name what could not be kept.

    Hosts send everything to `gateway`, a static neighbour that does not exist, so they need no
    ARP. Neither it nor any address of `pinned` is a host's. `span` has the lowest and the highest
    address that a host may send to.
    """

    def __init__(self, topology: Topology) -> None:
        if topology.endpoints > MAX_HOSTS:
            raise InputError(
                f"{topology.name} has {topology.endpoints:,} hosts, and rules are compiled for "
                f"{MAX_HOSTS:,} at most: choose a smaller network, or use `sim`"
            )
        self.topology = topology
        self.warnings: list[str] = []
        self._renamed: list[tuple[str, str]] = []
        self._host_ports: dict[int, int] = {}
        self.switches = list(map(self._switch, range(topology.nodes), self._datapath_ids()))
        addresses, prefixes = self._addresses()
        self._given_macs = {(topology.host(h).mac or "").lower() for h in range(topology.endpoints)}
        self.hosts = list(map(self._host, range(topology.endpoints), addresses, prefixes))
        taken = set(addresses)
        gateways = chain([_FIRST_GATEWAY], count(_OTHER_GATEWAYS))
        self.gateway = str(IPv4Address(next(_unused(gateways, taken))))
        blocks = {address - address % _PINNED_BLOCK for address in taken}
        first = next(_unused(count(_FIRST_PINNED, _PINNED_BLOCK), blocks))
        self.pinned = range(first, first + _PINNED_BLOCK - 1)
        self.span = IPv4Address(min(*taken, first)), IPv4Address(max(*taken, self.pinned[-1]))
        if self._renamed:
            name, device = self._renamed[0]
            self.warnings.append(
                f"{count_of(len(self._renamed), 'name')} of {topology.name} cannot begin an "
                f"interface's name: the interfaces of '{name}' are called {device}-ethN"
            )

    def pinned_ip(self, index: int) -> str:
        """The address that the sender of pinned path `index` sends to."""
        return str(IPv4Address(self.pinned[index]))

    def link_interface(self, node: int, neighbor: int) -> str:
        """The interface of switch `node` that faces `neighbor`."""
        return self.switches[node].link_interfaces[self.topology.port(node, neighbor)]

    def hosts_of(self, node: int) -> list[HostAddress]:
        return [self.hosts[host] for host in self.topology.hosts_of(node)]

    def interfaces(self, node: int) -> dict[int, str]:
        """All interfaces of a switch, by port."""
        switch = self.switches[node]
        to_hosts = {host.port: host.switch_interface for host in self.hosts_of(node)}
        return to_hosts | dict(zip(switch.link_ports, switch.link_interfaces, strict=True))

    def _datapath_ids(self) -> list[int]:
        """The controller tells switches apart by these, so one that repeats is replaced."""
        topology, owners = self.topology, {}
        for node in range(topology.nodes):
            if (given := topology.datapath_id(node)) and given not in owners:
                owners[given] = node
        kept = {node: given for given, node in owners.items()}
        ids = _filled([kept.get(node) for node in range(topology.nodes)], count(1))
        if lost := [n for n, own in enumerate(ids) if topology.datapath_id(n) not in (None, own)]:
            self.warnings.append(
                f"{count_of(len(lost), 'switch')} of {topology.name} had a datapath id of 0, or "
                f"another's, and got a free one: {topology.switch_name(lost[0])} has "
                f"{ids[lost[0]]:#x}"
            )
        return ids

    def _switch(self, node: int, datapath_id: int) -> SwitchAddress:
        """Hosts take the lowest ports. Port 1 is no link's, unless the network says so."""
        topology, name = self.topology, self.topology.switch_name(node)
        hosts = topology.hosts_of(node)
        given = [topology.host(host).port for host in hosts]
        given += (topology.port_number(node, far) for far in topology.neighbors(node))
        known = [port for port in given if port is not None]
        if len({port for port in known if port in PORTS}) < len(known):
            raise InputError(
                f"switch {name} of {topology.name} has the ports {sorted(known)}: give each "
                f"number once, from {PORTS[0]} to {PORTS[-1]:,}"
            )
        ports = _filled(given, count(1 if hosts else 2))
        self._host_ports.update(zip(hosts, ports, strict=False))
        device = self._device(name, f"_s{node}", max(ports, default=1))
        links = tuple(ports[len(hosts) :])
        interfaces = tuple(f"{device}-eth{port}" for port in links)
        return SwitchAddress(name, device, datapath_id, links, interfaces)

    def _addresses(self) -> tuple[list[int], list[int]]:
        """The hosts' addresses and prefixes. Those of a switch usually share an aligned block."""
        topology = self.topology
        given = [topology.host(host).ip for host in range(topology.endpoints)]
        own = [self._read_ip(host, text) if text else None for host, text in enumerate(given)]
        block = 1 << int(topology.host_counts.max() - 1).bit_length()
        usual = [0] * topology.endpoints
        for node in range(topology.edge_switches):
            for place, host in enumerate(topology.hosts_of(node)):
                usual[host] = _FIRST_HOST + node * block + place
        numbers = _filled([int(address) if address else None for address in own], usual)
        broadcasts = {
            int(a.network.broadcast_address) for a in own if a and a.network.prefixlen < 31
        }
        seen: dict[int, int] = {}
        for host, number in enumerate(numbers):
            if (first := seen.setdefault(number, host)) != host:
                raise self._refusal(host, f"shares its address with {topology.host_name(first)}")
            if number in broadcasts:
                raise self._refusal(
                    host, f"has {IPv4Address(number)}, a subnet's broadcast address"
                )
        return numbers, [a.network.prefixlen if a else DEFAULT_PREFIX for a in own]

    def _read_ip(self, host: int, text: str) -> IPv4Interface:
        try:
            address = IPv4Interface(text if "/" in text else f"{text}/{DEFAULT_PREFIX}")
        except ValueError:
            raise self._refusal(host, f"has '{text}', which is no IPv4 address") from None
        if not 0 < address.packed[0] < 224 or address.is_loopback:
            raise self._refusal(host, f"has {text}, which no host can be reached at")
        return address

    def _host(self, host: int, address: int, prefix: int) -> HostAddress:
        own, name = self.topology.host(host), self.topology.host_name(host)
        mac = (own.mac or self._usual_mac(address)).lower()
        if int(mac[:2], 16) & 1 or not mac.strip("0:"):
            raise self._refusal(host, f"has the MAC address {mac}, which no interface may have")
        port, own_port = self._host_ports[host], own.own_port or 0
        return HostAddress(
            name=name,
            switch=own.switch,
            ip=inet_ntoa(address.to_bytes(4)),
            prefix=prefix,
            mac=mac,
            port=port,
            own_port=own_port,
            interface=f"{self._device(name, f'_h{host}', own_port)}-eth{own_port}",
            switch_interface=f"{self.switches[own.switch].device}-eth{port}",
            default_gateway=own.default_gateway,
        )

    def _usual_mac(self, address: int) -> str:
        """Mininet's usual addresses go with those of `mn --mac`, which apps often spell out."""
        if address in _MININET_HOSTS:
            numbered = (address - _MININET_HOSTS.start + 1).to_bytes(6).hex(":")
            if numbered not in self._given_macs:
                return numbered
        return "02:00:" + address.to_bytes(4).hex(":")

    def _device(self, name: str, by_id: str, highest_port: int) -> str:
        """No name of a network begins with an underscore, so `by_id` is nobody else's."""
        fits = len(f"{name}-eth{highest_port}") <= LONGEST_INTERFACE
        if fits and "-eth" not in name and name not in _TAKEN_DEVICES:
            return name
        self._renamed.append((name, by_id))
        return by_id

    def _refusal(self, host: int, problem: str) -> InputError:
        name = self.topology.host_name(host)
        return InputError(f"host {name} of {self.topology.name} {problem}: give it another")


@lru_cache(4)
def addressing_of(topology: Topology) -> Addressing:
    """The addressing of a network, worked out once."""
    return Addressing(topology)


def _unused(candidates: Iterable[int], taken: set[int]) -> Iterator[int]:
    return (number for number in candidates if number not in taken)


def _filled(given: Sequence[int | None], usual: Iterable[int]) -> list[int]:
    """`given`, with each gap filled by its usual number, or else by the next that is free."""
    taken = {number for number in given if number is not None}
    numbers = []
    for number, wanted in zip(given, usual, strict=False):
        if number is None:
            taken.add(number := next(_unused(count(wanted), taken)))
        numbers.append(number)
    return numbers
