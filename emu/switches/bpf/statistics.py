"""A switch's answers to multipart requests: its rules, groups, ports and tables, with counters."""

import struct
import time
from collections.abc import Callable, Iterable, Iterator

from hoplab.emu.switches.bpf import links, parsing, protocol
from hoplab.emu.switches.bpf.maps import MAX_RULES
from hoplab.emu.switches.bpf.parsing import FIELDS, FlowMod, Selection, read_match
from hoplab.emu.switches.bpf.protocol import ALL_GROUPS, ANY, Error, Kind, Refusal
from hoplab.emu.switches.bpf.switch import Switch, describe

_MULTIPART = struct.Struct("!HH4x")  # kind, whether more follow
_ROOM = protocol.MAX_MESSAGE - protocol.HEADER.size - _MULTIPART.size
_FLOW_REQUEST = struct.Struct("!B3xII4xQQ")
_FLOW = struct.Struct("!HBxIIH4xH4xQQQ")
_GROUP = struct.Struct("!H2xII4xQQII")
_PORT = struct.Struct("!I4x12QII")
_NUMBER = struct.Struct("!I")


def replies(switch: Switch, xid: int, request: bytes) -> Iterator[bytes]:
    """The messages that answer the body of a request."""
    kind, _ = _MULTIPART.unpack_from(request)
    if kind not in _ANSWERS:
        raise Refusal(Error.UNSUPPORTED_STATISTICS)
    body = b""
    for entry in _ANSWERS[kind](switch, request[_MULTIPART.size :]):
        if len(body) + len(entry) > _ROOM:
            yield protocol.message(Kind.MULTIPART_REPLY, xid, _MULTIPART.pack(kind, True) + body)
            body = b""
        body += entry
    yield protocol.message(Kind.MULTIPART_REPLY, xid, _MULTIPART.pack(kind, False) + body)


def _since(start: float) -> tuple[int, int]:
    return divmod(int((time.monotonic() - start) * 1e9), 10**9)


def _description(switch: Switch, _: bytes) -> Iterator[bytes]:
    texts = "Hoplab", "eBPF", "Hoplab", "None", switch.setup.device
    yield struct.pack("256s256s256s32s256s", *map(str.encode, texts))


def _selected(switch: Switch, request: bytes) -> list[FlowMod]:
    table, out_port, out_group, cookie, cookie_mask = _FLOW_REQUEST.unpack_from(request)
    match = read_match(request, _FLOW_REQUEST.size)
    rules = switch.tables.select(Selection(table, match, cookie, cookie_mask, out_port, out_group))
    return sorted(rules, key=lambda rule: (rule.selection.table, -rule.priority))


def _flows(switch: Switch, request: bytes) -> Iterator[bytes]:
    counts = switch.maps.counts(switch.node)
    for rule in _selected(switch, request):
        counter, own = switch.tables.rule_counters[rule.slot], rule.selection
        rest = own.match.wire + rule.instructions.wire
        head = _FLOW.size + len(rest), own.table, *_since(counter.born), rule.priority, rule.flags
        yield _FLOW.pack(*head, own.cookie, *counts[counter]) + rest


def _aggregate(switch: Switch, request: bytes) -> Iterator[bytes]:
    counts = switch.maps.counts(switch.node)
    each = [counts[switch.tables.rule_counters[rule.slot]] for rule in _selected(switch, request)]
    yield struct.pack("!QQI4x", sum(c[0] for c in each), sum(c[1] for c in each), len(each))


def _tables(switch: Switch, _: bytes) -> Iterator[bytes]:
    counts, in_table = switch.maps.counts(switch.node), [slot[0] for slot in switch.tables.rules]
    for table in range(protocol.TABLES):
        counters = switch.tables.table_counters.get(table, ())
        lookups, misses = [counts.get(c, (c.packets,))[0] for c in counters] or (0, 0)
        yield struct.pack(
            "!B3xIQQ", table, in_table.count(table), lookups, max(0, lookups - misses)
        )


def _ports(switch: Switch, request: bytes) -> Iterator[bytes]:
    (wanted,) = _NUMBER.unpack_from(request)
    if wanted != ANY and wanted not in switch.ports:
        raise Refusal(Error.NO_SUCH_PORT)
    counts = links.counts(switch.setup.namespace)
    for number, interface in sorted(switch.setup.interfaces.items()):
        if wanted in (ANY, number) and interface in counts:
            yield _PORT.pack(number, *counts[interface], 0, 0, 0, 0, *_since(switch.started))


def _groups(switch: Switch, request: bytes) -> Iterator[bytes]:
    (wanted,) = _NUMBER.unpack_from(request)
    counts, tables = switch.maps.counts(switch.node), switch.tables
    users = [group for rule in tables.rules.values() for group in rule.instructions.groups]
    for number, (own, *buckets) in sorted(tables.group_counters.items()):
        if wanted in (ALL_GROUPS, number):
            rest = b"".join(struct.pack("!QQ", *counts[bucket]) for bucket in buckets)
            head = _GROUP.size + len(rest), number, users.count(number)
            yield _GROUP.pack(*head, *counts[own], *_since(own.born)) + rest


def _group_descriptions(switch: Switch, _: bytes) -> Iterator[bytes]:
    for number, group in sorted(switch.tables.groups.items()):
        yield struct.pack("!HBxI", 8 + len(group.wire), group.kind, number) + group.wire


def _port_descriptions(switch: Switch, _: bytes) -> Iterator[bytes]:
    return (describe(number, port) for number, port in sorted(switch.ports.items()))


def _table_features(switch: Switch, request: bytes) -> Iterator[bytes]:
    """What rules may match and do. `ovs-ofctl` asks for it before it reads a rule."""
    if request:  # which would change them
        raise Refusal(Error.UNSUPPORTED_STATISTICS)
    masked, fields = (
        b"".join(parsing.field_header(key, mask) for key in FIELDS if key[0])
        for mask in (True, False)
    )
    settable = b"".join(parsing.field_header(key) for key in FIELDS if FIELDS[key].settable)
    instructions, actions = (
        b"".join(struct.pack("!HH", kind, 4) for kind in kinds)
        for kinds in (parsing.INSTRUCTIONS, parsing.ACTIONS)
    )
    for table in range(protocol.TABLES):
        later = bytes(range(table + 1, protocol.TABLES))
        # Their kinds are 0, 2, 4 and so on. The two empty ones are for the instruction to write.
        properties = instructions, later, b"", actions, masked, fields, b"", settable
        rest = b"".join(
            struct.pack("!HH", 2 * index, 4 + len(data)) + data + bytes((4 - len(data)) % 8)
            for index, data in enumerate(properties)
        )
        yield struct.pack("!HB57xI", 64 + len(rest), table, MAX_RULES) + rest


_ANSWERS: dict[int, Callable[[Switch, bytes], Iterable[bytes]]] = {
    0: _description,
    1: _flows,
    2: _aggregate,
    3: _tables,
    4: _ports,
    6: _groups,
    7: _group_descriptions,
    12: _table_features,
    13: _port_descriptions,
}
