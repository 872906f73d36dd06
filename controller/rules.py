"""OpenFlow rules and groups as plain values, which are cheap to hash, compare and pickle."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

from hoplab.controller.addressing import HostAddress

VLAN_PRESENT = 0x1000  # OpenFlow sets this bit in the id of every VLAN tag
ALL_32_BITS = 0xFFFFFFFF


class FlowTable(IntEnum):
    """The flow tables, in the order in which a packet meets them."""

    CLASSIFY = 0  # by input port and outer VLAN id
    ENTER = 1  # a host's packet: destination -> first tag
    ROUTE = 2  # (tag, destination) -> new tag and next switch


class Priority(IntEnum):
    """The bands of priority. A masked rule adds the number of address bits that it fixes."""

    MISS = 0
    MASKED = 100
    DEAD_HOST = 150
    REROUTE = 200
    STAGED = 240
    NO_HOST = 290
    DELIVER = 300
    FROM_LINK = 400
    DETOUR_PASS = 450
    PINNED_STRAY = 460
    DETOUR = 500
    PINNED = 600
    HOST_REFUSED = 700
    FROM_HOST = 800
    PINNED_ENTRY = 900


_MASKED_BANDS = Priority.MASKED, Priority.STAGED


class Condition(NamedTuple):
    """One condition of a match, under os-ken's name for the field."""

    name: str
    value: int | str
    mask: int | str | None = None


ActionKind: TypeAlias = Literal[
    "output", "group", "push_vlan", "pop_vlan", "goto_table",
    "in_port_nxm", "vlan_vid", "vlan_pcp", "eth_dst", "ipv4_dst",  # these set the field
    "foreign",  # something that only a user installs, as text
]  # fmt: skip


class Action(NamedTuple):
    kind: ActionKind
    value: int | str = 0


class Rule(NamedTuple):
    """A flow entry. The match lists its fields in `FIELD_ORDER`; no actions means drop."""

    table: int
    priority: int
    match: tuple[Condition, ...] = ()
    actions: tuple[Action, ...] = ()

    @property
    def slot(self) -> tuple[int, int, tuple[Condition, ...]]:
        """What a switch knows the rule by: adding a rule replaces the one in its slot."""
        return self.table, self.priority, self.match

    @property
    def band(self) -> int:
        """The priority, without what a masked rule adds to it."""
        masked = (band for band in _MASKED_BANDS if 0 <= self.priority - band <= 32)
        return next(masked, self.priority)

    @property
    def admits(self) -> bool:
        """Whether the rule chooses the path of a host's packet, rather than carrying it on."""
        return self.table == FlowTable.ENTER or self.priority == Priority.PINNED_ENTRY


class Bucket(NamedTuple):
    actions: tuple[Action, ...]
    watch_port: int | None = None
    weight: int = 0


GroupKind: TypeAlias = Literal["all", "select", "indirect", "ff"]


class Group(NamedTuple):
    """A group entry. A port's fast-failover (`ff`) group has the port's number as its id."""

    id: int
    kind: GroupKind
    buckets: tuple[Bucket, ...]


@dataclass(frozen=True)
class SwitchRules:
    """Everything that one switch holds, or should."""

    rules: frozenset[Rule] = frozenset()
    groups: frozenset[Group] = frozenset()

    def adding(self, rules: Iterable[Rule], groups: Iterable[Group] = ()) -> "SwitchRules":
        return SwitchRules(self.rules.union(rules), self.groups.union(groups))


FIELD_ORDER = ("in_port", "eth_type", "vlan_vid", "ipv4_dst", "vlan_pcp")

IPV4 = Condition("eth_type", 0x0800)
UNTAGGED = Condition("vlan_vid", 0)

PUSH_VLAN = Action("push_vlan", 0x8100)
POP_VLAN = Action("pop_vlan")
# A switch refuses to send a packet back the way it came. Only Open vSwitch's own form of the
# field may be set.
FORGET_IN_PORT = Action("in_port_nxm", 0)


@cache
def has_vlan(vlan: int) -> Condition:
    """Matches the outer VLAN id."""
    return Condition("vlan_vid", VLAN_PRESENT | vlan)


def has_vlan_in(vlans: range) -> Condition:
    """Matches an aligned block of outer VLAN ids, a power of two in number."""
    return Condition("vlan_vid", VLAN_PRESENT | vlans.start, 2 * VLAN_PRESENT - len(vlans))


@cache
def set_vlan(vlan: int) -> Action:
    """Rewrites the outer VLAN id."""
    return Action("vlan_vid", VLAN_PRESENT | vlan)


def from_port(port: int) -> Condition:
    """Matches the input port."""
    return Condition("in_port", port)


def to_addresses(address: int, wildcards: int = 0) -> Condition:
    """Matches the destinations that equal `address` but for the bits of `wildcards`."""
    return Condition("ipv4_dst", address, ALL_32_BITS ^ wildcards if wildcards else None)


def hand_to(host: HostAddress) -> tuple[Action, ...]:
    """The last switch's actions, once it has taken the tag off."""
    return Action("eth_dst", host.mac), Action("output", host.port)
