"""Short texts: sets of addresses as the papers write them, and rules as `ovs-ofctl` does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address
from itertools import groupby
from math import prod

from hoplab.controller.rules import VLAN_PRESENT, Action, Bucket, Condition, Group, Rule
from hoplab.topo.files.imported import ImportedGraph
from hoplab.topo.topology import Topology

MAX_TERMS = 8
RESERVED_PORTS = dict(
    enumerate(("IN_PORT", "TABLE", "NORMAL", "FLOOD", "ALL", "CONTROLLER", "LOCAL"), 0xFFFFFFF8)
)


class AddressPatterns:
    """Writes sets of hosts: `3,1**` and `[2-4],0110` where addresses are words of one length."""

    def __init__(self, addresses: Sequence[str]) -> None:
        self.addresses = addresses
        self.are_ids = all(address == str(host) for host, address in enumerate(addresses))
        self.alphabets = [set(place) for place in zip(*addresses, strict=False)]
        self.are_words = len(set(map(len, addresses))) == 1 and (
            len(set(addresses)) == len(addresses) >= prod(map(len, self.alphabets)) / 2
        )

    def text(self, hosts: Sequence[int]) -> str:
        """`hosts`, which ascend, in a few terms."""
        words = [self.addresses[host] for host in hosts]
        if self.are_ids:
            terms = _ranges(hosts)
        else:
            terms = self._patterns(words) if self.are_words and words else words
        return few_terms(terms, len(hosts))

    def _patterns(self, words: Iterable[str], place: int = 0) -> list[str]:
        """Characters that the same endings follow share a pattern."""
        if place == len(self.alphabets):
            return [""]
        endings = defaultdict(set)
        for word in words:
            endings[word[0]].add(word[1:])
        starts = defaultdict(list)
        for start in sorted(endings):
            starts[frozenset(endings[start])].append(start)
        return [
            self._one_of(characters, place) + rest
            for ending, characters in starts.items()
            for rest in self._patterns(ending, place + 1)
        ]

    def _one_of(self, characters: list[str], place: int) -> str:
        if len(characters) == 1:
            return characters[0]
        if len(characters) == len(self.alphabets[place]):
            return "*"
        first, last = characters[0], characters[-1]
        is_run = ord(last) - ord(first) + 1 == len(characters) > 2
        return f"[{first}-{last}]" if is_run else f"[{''.join(characters)}]"


def has_labels(topology: Topology) -> bool:
    """Whether a user's file or graph says what the switches are called."""
    return isinstance(topology, ImportedGraph) and topology.labels is not None


def switch_text(topology: Topology, node: int) -> str:
    """A switch by the user's label, or else by its name in a lab."""
    return topology.shown(node) if has_labels(topology) else topology.switch_name(node)


def host_text(topology: Topology, host: int) -> str:
    """A host by its name, or as that of a labelled switch if it has none of its own."""
    if has_labels(topology) and topology.one_host_each and not topology.host(host).name:
        return f"host {topology.shown(host)}"
    return topology.host_name(host)


def few_terms(terms: Sequence[str], count: int) -> str:
    """The terms that stand for `count` things, cut short if they are many."""
    if len(terms) > MAX_TERMS:
        return " ".join(terms[: MAX_TERMS - 1]) + f" ... ({count} in all)"
    return " ".join(terms) or "none"


def _ranges(numbers: Sequence[int]) -> list[str]:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    return [str(run[0]) if len(run) == 1 else f"{run[0]}..{run[-1]}" for run in runs]


def rule_text(rule: Rule) -> str:
    """The rule as `ovs-ofctl add-flow` takes it."""
    conditions = [f"table={rule.table:d}", f"priority={rule.priority:d}"]
    conditions += (str(action.value) for action in rule.actions if is_timeout(action))
    conditions += map(_field_text, rule.match)
    actions = [action for action in rule.actions if not is_timeout(action)]
    return f"{','.join(conditions)} actions={_actions_text(actions)}"


def is_timeout(action: Action) -> bool:
    """A user's rule keeps its time-outs among its actions."""
    return action.kind == "foreign" and str(action.value).startswith(("idle_t", "hard_t"))


def joined(actions: Iterable[str], separator: str) -> str:
    """Actions in a row. The brackets of `write_actions` are actions of their own."""
    return separator.join(actions).replace(f"({separator}", "(").replace(f"{separator})", ")")


def group_text(group: Group) -> str:
    """The group as `ovs-ofctl add-group` takes it."""
    return ",".join([f"group_id={group.id},type={group.kind}", *map(_bucket_text, group.buckets)])


def _bucket_text(bucket: Bucket) -> str:
    watch = "" if bucket.watch_port is None else f"watch_port:{bucket.watch_port},"
    return f"bucket={watch}actions={_actions_text(bucket.actions)}"


def _field_text(field: Condition) -> str:
    parts = [field.value] if field.mask is None else [field.value, field.mask]
    match field:
        case ("eth_type", 0x0800, None):
            return "ip"
        case ("vlan_vid", int(value), None) if value:
            return f"dl_vlan={value & ~VLAN_PRESENT}"
        case ("vlan_vid", value, mask):
            return f"vlan_tci={value:#06x}/{mask or 0x1FFF:#06x}"
        case ("ipv4_dst", _, _):
            return "nw_dst=" + "/".join(str(IPv4Address(part)) for part in parts)
    return f"{field.name}=" + "/".join(map(str, parts))


def _actions_text(actions: Sequence[Action]) -> str:
    return joined(map(_action_text, actions), ",") or "drop"


def _action_text(action: Action) -> str:
    match action.kind:
        case "pop_vlan":
            return "pop_vlan"
        case "push_vlan":
            return f"push_vlan:{action.value:#x}"
        case "output" if action.value in RESERVED_PORTS:
            return RESERVED_PORTS[int(action.value)]
        case "output" | "group" | "goto_table":
            return f"{action.kind}:{action.value:d}"
        case "ipv4_dst":
            return f"set_field:{IPv4Address(action.value)}->ip_dst"
        case "foreign":
            return str(action.value)
        case field:
            return f"set_field:{action.value}->{field.removesuffix('_nxm')}"
