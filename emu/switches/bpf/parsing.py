"""Flow-mods and group-mods as values, refusing what the pipeline cannot run.

The same matches, instructions and buckets come for many switches, so each is parsed only once.
"""

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from hoplab.emu.switches.bpf import protocol
from hoplab.emu.switches.bpf.protocol import ANY, Error, Refusal, padded, parts

ADD, MODIFY, MODIFY_STRICT, DELETE, DELETE_STRICT = range(5)  # of rules
ADD_GROUP, MODIFY_GROUP, DELETE_GROUP = range(3)
ALL, SELECT, INDIRECT, FAILOVER = range(4)
CHECK_OVERLAP, RESET_COUNTS = 2, 4
INSTRUCTIONS = _GOTO_TABLE, _APPLY_ACTIONS = 1, 4
ACTIONS = _OUTPUT, _PUSH_VLAN, _POP_VLAN, _GROUP, _SET_FIELD = 0, 17, 18, 22, 25

KEY_BYTES = 32  # the first four words of the pipeline's `struct headers`
MAX_BODY = 65_000  # of a rule or a group, which must fit a reply with its counters

_CACHED = 1 << 17
_FLOW_MOD = struct.Struct("!QQBBHHHIIIH2x")
_GROUP_MOD = struct.Struct("!HBxI")
_BUCKET = struct.Struct("!HHII4x")
_FIELD = struct.Struct("!HBB")  # class, field and whether it has a mask, length
_SEND_FLOW_REMOVED = 1


class Field(NamedTuple):
    """Where a field lies in the key: its lowest bit, counted from the key's end, and its width.

    A match on it needs one on the fields of `needs`, with these values.
    """

    shift: int
    bits: int
    settable: bool = False
    needs: tuple[int, int] = 0, 0  # as a mask and a value of the key

    def of(self, value: int = -1) -> int:
        """A value, or else all ones, at the field's place."""
        return (value & ((1 << self.bits) - 1)) << self.shift


def _ending(byte: int) -> int:
    return 8 * (KEY_BYTES - byte)


_IN_PORT, _VLAN = Field(_ending(2), 16, True), Field(_ending(4), 13, True)
_ETH_TYPE, _IP_PROTO = Field(_ending(14), 16), Field(_ending(15), 8)
_TAGGED = _VLAN.of(0x1000), _VLAN.of(0x1000)
_IPV4 = _ETH_TYPE.of(), _ETH_TYPE.of(0x0800)
_TCP, _UDP = ((_IPV4[0] | _IP_PROTO.of(), _IPV4[1] | _IP_PROTO.of(number)) for number in (6, 17))
_BASIC = 0x8000
FIELDS = {
    (0, 0): _IN_PORT,  # Open vSwitch's own form, which is the one that may be set
    (_BASIC, 0): _IN_PORT,
    (_BASIC, 3): Field(_ending(22), 48, True),  # eth_dst
    (_BASIC, 4): Field(_ending(28), 48, True),  # eth_src
    (_BASIC, 5): _ETH_TYPE,
    (_BASIC, 6): _VLAN,
    (_BASIC, 7): Field(_ending(4) + 13, 3, True, _TAGGED),  # vlan_pcp
    (_BASIC, 8): Field(_ending(16) + 2, 6, needs=_IPV4),  # ip_dscp
    (_BASIC, 10): _IP_PROTO._replace(needs=_IPV4),
    (_BASIC, 11): Field(_ending(12), 32, True, _IPV4),  # ipv4_src
    (_BASIC, 12): Field(_ending(8), 32, True, _IPV4),  # ipv4_dst
    (_BASIC, 13): Field(_ending(30), 16, needs=_TCP),
    (_BASIC, 14): Field(_ending(32), 16, needs=_TCP),
    (_BASIC, 15): Field(_ending(30), 16, needs=_UDP),
    (_BASIC, 16): Field(_ending(32), 16, needs=_UDP),
}


class Match(NamedTuple):
    """The keys that equal `value` under `mask`. `wire` is the match as it came.

    `code` has mask and value for the pipeline, and `order` sorts matches as the pipeline compares.
    """

    mask: int
    value: int
    wire: bytes
    code: bytes
    order: bytes

    def covers(self, other: "Match") -> bool:
        return other.mask & self.mask == self.mask and other.value & self.mask == self.value

    def overlaps(self, other: "Match") -> bool:
        return not (self.value ^ other.value) & self.mask & other.mask


Action: TypeAlias = (
    tuple[Literal["pop_vlan", "push_vlan", "group", "output"], int] | tuple[Literal["set"], bytes]
)


@dataclass(frozen=True, eq=False, slots=True)
class Instructions:
    """What a rule or a bucket does. `wire` is that as it came."""

    actions: tuple[Action, ...]
    next_table: int | None
    groups: frozenset[int]
    wire: bytes


class Selection(NamedTuple):
    """The rules that a request is about."""

    table: int
    match: Match
    cookie: int
    cookie_mask: int
    out_port: int
    out_group: int


class FlowMod(NamedTuple):
    """A change of rules, and the rule that it adds.

    A rule replaces the one in its `slot`, which is its table, priority and `match.order`.
    """

    command: int
    slot: bytes
    priority: int
    flags: int
    selection: Selection
    instructions: Instructions


class Bucket(NamedTuple):
    weight: int
    watch_port: int
    instructions: Instructions


class GroupMod(NamedTuple):
    """A change of a group, and the group. `wire` has its buckets as they came."""

    command: int
    kind: int
    id: int
    buckets: tuple[Bucket, ...]
    wire: bytes


@lru_cache(_CACHED)
def flow_mod(body: bytes) -> FlowMod:
    cookie, cookie_mask, table, command, idle, hard, priority, buffer, *outs, flags = (
        _FLOW_MOD.unpack_from(body)
    )
    match = read_match(body, _FLOW_MOD.size)
    if command > DELETE_STRICT:
        raise Refusal(Error.BAD_FLOW_COMMAND)
    if table >= protocol.TABLES and (table != protocol.ALL_TABLES or command < DELETE):
        raise Refusal(Error.NO_SUCH_TABLE)
    instructions = _instructions(b"")
    if command < DELETE:
        instructions, outs = _instructions(body[_FLOW_MOD.size + len(match.wire) :]), [ANY, ANY]
        if len(body) > MAX_BODY:
            raise Refusal(Error.BAD_LENGTH)
        if idle or hard:
            raise Refusal(Error.UNSUPPORTED_TIMEOUT)
        if flags & _SEND_FLOW_REMOVED:
            raise Refusal(Error.UNSUPPORTED_FLAG)
        if buffer != ANY:
            raise Refusal(Error.NO_SUCH_BUFFER)
        if instructions.next_table is not None and instructions.next_table <= table:
            raise Refusal(Error.BAD_NEXT_TABLE)
    slot = struct.pack("!BH", table, priority) + match.order
    selection = Selection(table, match, cookie, cookie_mask, *outs)
    return FlowMod(command, slot, priority, flags, selection, instructions)


@lru_cache(_CACHED)
def group_mod(body: bytes) -> GroupMod:
    command, kind, group = _GROUP_MOD.unpack_from(body)
    if command > DELETE_GROUP:
        raise Refusal(Error.BAD_GROUP_COMMAND)
    if command == DELETE_GROUP:
        return GroupMod(command, kind, group, (), b"")
    if kind > FAILOVER:
        raise Refusal(Error.BAD_GROUP_TYPE)
    buckets, start = [], _GROUP_MOD.size
    while start < len(body):
        length = int.from_bytes(body[start : start + 2])
        buckets.append(_bucket(body[start : start + length]))
        start += length
    if start > min(len(body), MAX_BODY):
        raise Refusal(Error.BAD_LENGTH)
    unwatched = kind == FAILOVER and any(bucket.watch_port == ANY for bucket in buckets)
    if group > protocol.MAX_GROUP or unwatched or (kind == INDIRECT and len(buckets) != 1):
        raise Refusal(Error.INVALID_GROUP)
    return GroupMod(command, kind, group, tuple(buckets), body[_GROUP_MOD.size :])


def read_match(body: bytes, start: int) -> Match:
    """The match that begins at `start`."""
    return _match(body[start : start + padded(int.from_bytes(body[start + 2 : start + 4]))])


@lru_cache(_CACHED)
def _match(wire: bytes) -> Match:
    kind, end = struct.unpack_from("!HH", wire)
    if kind != 1:
        raise Refusal(Error.UNSUPPORTED_MATCH)
    if len(wire) != padded(end):
        raise Refusal(Error.BAD_LENGTH)
    mask, value, start = 0, 0, 4
    while start < end:
        length = _FIELD.size + _FIELD.unpack_from(wire, start)[2]
        field, its_mask, its_value = _field(wire[start : min(end, start + length)])
        if mask & field.of():
            raise Refusal(Error.REPEATED_FIELD)
        if (mask & field.needs[0], value & field.needs[0]) != field.needs:
            raise Refusal(Error.BAD_PREREQUISITE)
        mask, value, start = mask | its_mask, value | its_value, start + length
    code = _code(mask, value)
    return Match(mask, value, wire, code, struct.pack("!8Q", *struct.unpack("=8Q", code)))


def field_header(key: tuple[int, int], masked: bool = False) -> bytes:
    """How one of `FIELDS` begins on the wire."""
    size = 4 if key == (_BASIC, 0) else (FIELDS[key].bits + 7) // 8
    masked &= FIELDS[key] is _VLAN or FIELDS[key].bits >= 32  # OpenFlow allows no others a mask
    return _FIELD.pack(key[0], key[1] << 1 | masked, size << masked)


def _field(wire: bytes) -> tuple[Field, int, int]:
    """A field with its mask and its value, both at its place in the key."""
    family, number, length = _FIELD.unpack_from(wire)
    if not (field := FIELDS.get((family, number >> 1))):
        raise Refusal(Error.UNSUPPORTED_FIELD)
    size = field_header((family, number >> 1))[3]
    if length != size << (number & 1) or len(wire) < _FIELD.size + length:
        raise Refusal(Error.BAD_LENGTH)
    value = int.from_bytes(wire[_FIELD.size :][:size])
    mask = int.from_bytes(wire[_FIELD.size + size :][:size]) if number & 1 else -1
    if value >> field.bits:
        raise Refusal(Error.BAD_VALUE)
    return field, field.of(mask), field.of(value & mask)


def _code(mask: int, value: int) -> bytes:
    return mask.to_bytes(KEY_BYTES) + value.to_bytes(KEY_BYTES)


@lru_cache(_CACHED)
def _instructions(wire: bytes) -> Instructions:
    found = dict(every := list(parts(wire)))
    if found.keys() - set(INSTRUCTIONS) or len(found) < len(every):
        raise Refusal(Error.UNSUPPORTED_INSTRUCTION)
    next_table = struct.unpack("B3x", found[_GOTO_TABLE])[0] if _GOTO_TABLE in found else None
    if next_table and next_table >= protocol.TABLES:
        raise Refusal(Error.BAD_NEXT_TABLE)
    return _doing(_actions(found.get(_APPLY_ACTIONS, b"")[4:]), next_table, wire)


@lru_cache(_CACHED)
def _bucket(wire: bytes) -> Bucket:
    """Its actions are a set, which runs in a fixed order and has one output or group at most."""
    _, weight, watch_port, watch_group = _BUCKET.unpack_from(wire)
    if watch_group != ANY:
        raise Refusal(Error.UNSUPPORTED_WATCH)
    given = _actions(wire[_BUCKET.size :])
    last = {action[0]: [action] for action in given}
    actions = last.get("pop_vlan", []) + last.get("push_vlan", [])
    actions += [action for action in given if action[0] == "set"]
    actions += last.get("group") or last.get("output", [])
    return Bucket(weight, watch_port, _doing(actions, None, wire))


def _doing(actions: list[Action], next_table: int | None, wire: bytes) -> Instructions:
    groups = frozenset(action[1] for action in actions if action[0] == "group")
    return Instructions(tuple(actions), next_table, groups, wire)


def _actions(wire: bytes) -> list[Action]:
    return [_action(*part) for part in parts(wire)]


def _action(kind: int, body: bytes) -> Action:
    if kind == _OUTPUT:
        (port,) = struct.unpack("!I8x", body)
        reserved = protocol.IN_PORT, protocol.FLOOD, protocol.ALL_PORTS
        if not 0 < port < protocol.MAX_PORT and port not in reserved:
            raise Refusal(Error.UNSUPPORTED_PORT)
        return "output", port
    if kind == _PUSH_VLAN:
        (ether_type,) = struct.unpack("!H2x", body)
        if ether_type not in (0x8100, 0x88A8):
            raise Refusal(Error.BAD_ARGUMENT)
        return "push_vlan", ether_type
    if kind == _POP_VLAN:
        return "pop_vlan", 0
    if kind == _GROUP:
        return "group", struct.unpack("!I", body)[0]
    if kind != _SET_FIELD:
        raise Refusal(Error.UNSUPPORTED_ACTION)
    field, mask, value = _field(body)
    if not field.settable:
        raise Refusal(Error.FIELD_CANNOT_BE_SET)
    if field is _VLAN and not value & _TAGGED[0]:
        raise Refusal(Error.BAD_VALUE_TO_SET)
    return "set", _code(mask, value)
