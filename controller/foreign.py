"""A user's rules in words: os-ken's names, with what is behind each port and each address."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address

from hoplab.common.record import Record
from hoplab.controller.addressing import addressing_of
from hoplab.controller.notation import RESERVED_PORTS, host_text, is_timeout, joined, switch_text
from hoplab.controller.rules import VLAN_PRESENT, Action, Bucket, Condition, Group, Rule
from hoplab.topo.topology import Topology

_NAMED_VALUES: dict[str, dict[int | str, str]] = {
    "eth_type": {0x0800: "IPv4", 0x0806: "ARP", 0x86DD: "IPv6", 0x8847: "MPLS", 0x88CC: "LLDP"},
    "ip_proto": {1: "ICMP", 6: "TCP", 17: "UDP", 58: "ICMPv6", 132: "SCTP"},
    "arp_op": {1: "request", 2: "reply"},
    "eth_dst": {"ff:ff:ff:ff:ff:ff": "broadcast", "01:80:c2:00:00:00": "spanning tree"},
}
_RESERVED_OUTPUTS = {
    "IN_PORT": "send back by the input port",
    "NORMAL": "switch it as an ordinary bridge",
    "FLOOD": "flood",
    "ALL": "output on all other ports",
    "LOCAL": "output to the switch itself",
}
_GROUP_KINDS = {"all": "all of", "select": "one of", "indirect": "always", "ff": "first live of"}
_WHOLE_PACKET = 0xFFFF


@dataclass(frozen=True)
class PortView(Record):
    """A port of a switch. Its `neighbor` is the switch `node` or the `host`; None if neither."""

    number: int
    neighbor: str | None
    node: int | None = None
    host: int | None = None

    def __str__(self) -> str:
        behind = self.neighbor or "no such port"
        return RESERVED_PORTS.get(self.number) or f"{self.number} ({behind})"


class Ports:
    """What is behind the ports of one switch, and where its `groups` lead."""

    def __init__(self, topology: Topology, node: int, groups: Iterable[Group]) -> None:
        addressing = addressing_of(topology)
        self.groups = {group.id: group for group in groups}
        links = zip(addressing.switches[node].link_ports, topology.neighbors(node), strict=True)
        self._views = {}
        for port, far in links:
            name = switch_text(topology, far)
            self._views[port] = PortView(port, f"switch {name}" if name.isdigit() else name, far)
        for host in topology.hosts_of(node):
            port = addressing.hosts[host].port
            self._views[port] = PortView(port, host_text(topology, host), host=host)

    def view(self, port: int) -> PortView:
        return self._views.get(port) or PortView(port, None)

    def entering(self, rule: Rule) -> PortView | None:
        ports = (field.value for field in rule.match if field.name == "in_port")
        return next((self.view(int(port)) for port in ports), None)

    def leaving(self, actions: Iterable[Action]) -> tuple[PortView, ...]:
        """The ports that the actions name, those of their groups included."""
        return tuple(map(self.view, dict.fromkeys(self._outputs(actions, set()))))

    def _outputs(self, actions: Iterable[Action], entered: set[int | str]) -> Iterator[int]:
        for kind, value in actions:
            if kind == "output" and value not in RESERVED_PORTS:
                yield int(value)
            elif kind == "group" and value in self.groups and value not in entered:
                entered.add(value)
                for bucket in self.groups[int(value)].buckets:
                    yield from self._outputs(bucket.actions, entered)


class Wording:
    """Every field and action appears. One that has no words of its own keeps its name."""

    def __init__(self, topology: Topology, ports: Ports) -> None:
        self._ports, self._hosts = ports, _host_names(topology)

    def match(self, rule: Rule) -> str:
        return ", ".join(map(self._field, rule.match)) or "anything"

    def action(self, rule: Rule) -> str:
        limits = [str(action.value) for action in rule.actions if is_timeout(action)]
        steps = self._steps([action for action in rule.actions if not is_timeout(action)], ())
        return "; ".join([steps, *limits])

    def _field(self, field: Condition) -> str:
        name, value, mask = field
        if name == "in_port":
            return f"in_port={self._ports.view(int(value))}"
        if name == "vlan_vid" and mask is None:
            return f"vlan_vid={int(value) & ~VLAN_PRESENT}" if value else "untagged"
        text = "/".join(_value(name, part, mask) for part in (value, mask) if part is not None)
        meaning = _NAMED_VALUES.get(name, {}).get(value) if mask is None else None
        meaning = meaning or self._hosts.get(text)
        return f"{name}={text}" + f" ({meaning})" * bool(meaning)

    def _steps(self, actions: Iterable[Action], within: tuple[int, ...]) -> str:
        return joined((self._step(action, within) for action in actions), ", ") or "drop"

    def _step(self, action: Action, within: tuple[int, ...]) -> str:
        match action:
            case ("output", int(port)):
                reserved = _RESERVED_OUTPUTS.get(RESERVED_PORTS.get(port, ""))
                return reserved or f"output {self._ports.view(port)}"
            case ("group", int(number)):
                return f"group {number}{self._group(number, within)}"
            case ("goto_table", table):
                return f"go to table {table}"
            case ("push_vlan" | "pop_vlan", _):
                return action.kind
            case ("foreign", str(text)):
                if found := re.fullmatch(r"set_field:(.*)->(\w+)", text):
                    return self._setting(found[2], found[1])
                if found := re.fullmatch(r"CONTROLLER:(\d+)", text):
                    cut = int(found[1]) != _WHOLE_PACKET
                    return "to the controller" + f" (max_len={found[1]})" * cut
                return text
        return self._setting(action.kind.removesuffix("_nxm"), action.value)

    def _setting(self, name: str, value: int | str) -> str:
        plain = name == "in_port" or (name == "vlan_vid" and not value)
        return f"set {f'{name}={value}' if plain else self._field(Condition(name, value))}"

    def _group(self, number: int, within: tuple[int, ...]) -> str:
        if number in within or number not in self._ports.groups:
            return ""
        group = self._ports.groups[number]
        buckets = (self._bucket(bucket, (*within, number)) for bucket in group.buckets)
        return f" [{_GROUP_KINDS[group.kind]}: {' | '.join(buckets) or 'drop'}]"

    def _bucket(self, bucket: Bucket, within: tuple[int, ...]) -> str:
        text = self._steps(bucket.actions, within)
        if bucket.watch_port is not None:
            text += f" while port {bucket.watch_port} is up"
        return text + f" at weight {bucket.weight}" * bool(bucket.weight)


def _value(name: str, value: int | str, mask: int | str | None) -> str:
    if isinstance(value, str):
        return value
    if name == "ipv4_dst":
        return str(IPv4Address(value))
    return f"{value:#06x}" if name == "eth_type" or mask is not None else str(value)


@lru_cache(1)
def _host_names(topology: Topology) -> Mapping[str, str]:
    hosts = enumerate(addressing_of(topology).hosts)
    return {at: host_text(topology, n) for n, own in hosts for at in (own.mac, own.ip, own.ipv6)}
