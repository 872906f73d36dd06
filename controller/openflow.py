"""Rules and groups to and from OpenFlow 1.3.

os-ken serialises about ten thousand messages a second. So it serialises each distinct match,
list of actions and bucket once, and messages are joined from those parts.
"""

import inspect
import re
import struct
from functools import lru_cache
from ipaddress import IPv4Address
from typing import Any, get_args

from os_ken.ofproto import ofproto_common
from os_ken.ofproto import ofproto_v1_3 as ofp
from os_ken.ofproto import ofproto_v1_3_parser as parser
from os_ken.ofproto.ofproto_protocol import ProtocolDesc

from hoplab.controller.changes import Phase
from hoplab.controller.rules import (
    FIELD_ORDER,
    POP_VLAN,
    Action,
    Bucket,
    Condition,
    Group,
    GroupKind,
    Rule,
)

_PROTOCOL = ProtocolDesc(ofp.OFP_VERSION)
_FLAGS = ofp.ONF_BF_ATOMIC | ofp.ONF_BF_ORDERED
_GROUP_KINDS: tuple[GroupKind, ...] = get_args(GroupKind)  # in the order of their type numbers
_HEADER = struct.Struct(ofp.OFP_HEADER_PACK_STR)
_BUNDLE_ADD = struct.Struct("!IIIxxH")  # experimenter, its message type, bundle id, flags
_CACHED = 1 << 16
_HEADER_FIELDS = ("type_", "len_", "experimenter", "subtype")


def bundle(phase: Phase, bundle_id: int) -> bytes:
    """The messages that apply `phase` atomically: open, one for each change, commit.

    Each has `bundle_id` as its xid, and so has any error. The switch confirms with an
    ONFBundleCtrlMsg of type ONF_BCT_COMMIT_REPLY.
    """
    bodies = [
        *(_group_mod(ofp.OFPGC_ADD, group) for group in phase.add_groups),
        *(_group_mod(ofp.OFPGC_MODIFY, group) for group in phase.modify_groups),
        *(_flow_mod(ofp.OFPFC_ADD, rule) for rule in phase.add_rules),
        *(_flow_mod(ofp.OFPFC_DELETE_STRICT, Rule(*rule.slot)) for rule in phase.delete_rules),
        *(_group_mod(ofp.OFPGC_DELETE, g._replace(buckets=())) for g in phase.delete_groups),
    ]
    add = _BUNDLE_ADD.pack(
        ofproto_common.ONF_EXPERIMENTER_ID, ofp.ONF_ET_BUNDLE_ADD_MESSAGE, bundle_id, _FLAGS
    )
    adds = (
        _message(ofp.OFPT_EXPERIMENTER, add + _message(kind, body, bundle_id), bundle_id)
        for kind, body in bodies
    )
    opening = _control(ofp.ONF_BCT_OPEN_REQUEST, bundle_id)
    return b"".join((opening, *adds, _control(ofp.ONF_BCT_COMMIT_REQUEST, bundle_id)))


def read_rule(stats: Any) -> Rule:
    """The rule in an OFPFlowStats. It equals the rule that was sent, if Hoplab sent it."""
    fields = [_read_field(name, value) for name, value in stats.match.items()]
    known = [field for name in FIELD_ORDER for field in fields if field.name == name]
    match = (*known, *(field for field in fields if field.name not in FIELD_ORDER))
    actions = [action for item in stats.instructions for action in _read_instruction(item)]
    for timeout in "idle_timeout", "hard_timeout":
        if seconds := getattr(stats, timeout):
            actions.append(Action("foreign", f"{timeout}={seconds}"))
    return Rule(stats.table_id, stats.priority, match, tuple(actions))


def read_group(stats: Any) -> Group:
    """The group in an OFPGroupDescStats."""
    buckets = (
        Bucket(
            (*map(_read_action, bucket.actions), *_watched_group(bucket)),
            None if bucket.watch_port == ofp.OFPP_ANY else bucket.watch_port,
            bucket.weight,
        )
        for bucket in stats.buckets
    )
    return Group(stats.group_id, _GROUP_KINDS[stats.type], tuple(buckets))


def _watched_group(bucket: Any) -> list[Action]:
    watches = bucket.watch_group != ofp.OFPG_ANY
    return [Action("foreign", f"watch_group:{bucket.watch_group}")] if watches else []


def _message(kind: int, body: bytes, xid: int) -> bytes:
    return _HEADER.pack(ofp.OFP_VERSION, kind, _HEADER.size + len(body), xid) + body


def _control(request: int, bundle_id: int) -> bytes:
    message = parser.ONFBundleCtrlMsg(_PROTOCOL, bundle_id, request, _FLAGS, [])
    message.set_xid(bundle_id)
    message.serialize()
    return bytes(message.buf)


def _flow_mod(command: int, rule: Rule) -> tuple[int, bytes]:
    head = _flow_mod_head(command, rule.table, rule.priority)
    return ofp.OFPT_FLOW_MOD, head + _match(rule.match) + _instructions(rule.actions)


def _group_mod(command: int, group: Group) -> tuple[int, bytes]:
    kind = _GROUP_KINDS.index(group.kind)
    head = struct.pack(ofp.OFP_GROUP_MOD_PACK_STR, command, kind, group.id)
    return ofp.OFPT_GROUP_MOD, head + b"".join(map(_bucket, group.buckets))


@lru_cache(_CACHED)
def _flow_mod_head(command: int, table: int, priority: int) -> bytes:
    message = parser.OFPFlowMod(
        _PROTOCOL,
        table_id=table,
        command=command,
        priority=priority,
        out_port=ofp.OFPP_ANY,
        out_group=ofp.OFPG_ANY,
    )
    message.serialize()
    return bytes(message.buf[_HEADER.size : ofp.OFP_FLOW_MOD_SIZE - ofp.OFP_MATCH_SIZE])


@lru_cache(_CACHED)
def _match(match: tuple[Condition, ...]) -> bytes:
    """The fields keep their order, since a switch wants a field's prerequisites before it."""
    fields = b"".join(map(_field, match))
    head = struct.pack("!HH", ofp.OFPMT_OXM, 4 + len(fields))
    return head + fields + bytes(-(4 + len(fields)) % 8)


@lru_cache(_CACHED)
def _field(field: Condition) -> bytes:
    value = _for_os_ken(field.name, field.value)
    masked = value if field.mask is None else (value, _for_os_ken(field.name, field.mask))
    buffer = bytearray()
    ofp.oxm_serialize(*ofp.oxm_from_user(field.name, masked), buffer, 0)
    return bytes(buffer)


@lru_cache(_CACHED)
def _instructions(actions: tuple[Action, ...]) -> bytes:
    applied = [_action(action) for action in actions if action.kind != "goto_table"]
    parts = [parser.OFPInstructionActions(ofp.OFPIT_APPLY_ACTIONS, applied)] if applied else []
    parts += [parser.OFPInstructionGotoTable(a.value) for a in actions if a.kind == "goto_table"]
    return b"".join(map(_serialised, parts))


@lru_cache(_CACHED)
def _bucket(bucket: Bucket) -> bytes:
    watch_port = ofp.OFPP_ANY if bucket.watch_port is None else bucket.watch_port
    actions = list(map(_action, bucket.actions))
    return _serialised(parser.OFPBucket(bucket.weight, watch_port, ofp.OFPG_ANY, actions))


def _serialised(part: Any) -> bytes:
    buffer = bytearray()
    part.serialize(buffer, 0)
    return bytes(buffer)


def _action(action: Action) -> Any:
    match action.kind:
        case "output":
            return parser.OFPActionOutput(action.value, 0)
        case "group":
            return parser.OFPActionGroup(action.value)
        case "push_vlan":
            return parser.OFPActionPushVlan(action.value)
        case "pop_vlan":
            return parser.OFPActionPopVlan()
        case "foreign":
            raise ValueError(f"a user's action can be deleted but not installed: {action.value}")
        case field:
            return parser.OFPActionSetField(**{field: _for_os_ken(field, action.value)})


def _read_instruction(instruction: Any) -> list[Action]:
    if instruction.type == ofp.OFPIT_APPLY_ACTIONS:
        return list(map(_read_action, instruction.actions))
    if instruction.type == ofp.OFPIT_GOTO_TABLE:
        return [Action("goto_table", instruction.table_id)]
    if instruction.type == ofp.OFPIT_WRITE_ACTIONS:
        written = map(_read_action, instruction.actions)
        return [Action("foreign", "write_actions("), *written, Action("foreign", ")")]
    if instruction.type == ofp.OFPIT_CLEAR_ACTIONS:
        return [Action("foreign", "clear_actions")]
    return [_foreign(instruction)]


def _foreign(part: Any) -> Action:
    """Any other action or instruction, by os-ken's names: `set_queue(queue_id=1)`."""
    kind = re.sub("^(OFP|NX)(Action|Instruction)", "", type(part).__name__)
    name = re.sub("(?<=[a-z])(?=[A-Z])", "_", kind).lower()
    keys = [key for key in inspect.signature(type(part)).parameters if key not in _HEADER_FIELDS]
    values = ",".join(f"{key}={getattr(part, key)}" for key in keys if hasattr(part, key))
    return Action("foreign", f"{name}({values})" if values else name)


def _read_action(action: Any) -> Action:
    match action:
        case parser.OFPActionOutput(port=ofp.OFPP_CONTROLLER):
            return Action("foreign", f"CONTROLLER:{action.max_len}")
        case parser.OFPActionOutput():
            return Action("output", action.port)
        case parser.OFPActionGroup():
            return Action("group", action.group_id)
        case parser.OFPActionPushVlan():
            return Action("push_vlan", action.ethertype)
        case parser.OFPActionPopVlan():
            return POP_VLAN
        case parser.OFPActionSetField(
            key="in_port_nxm" | "vlan_vid" | "vlan_pcp" | "eth_dst" | "ipv4_dst"
        ):
            return Action(action.key, _from_os_ken(action.key, action.value))
        case parser.OFPActionSetField():
            return Action("foreign", f"set_field:{action.value}->{action.key}")
    return _foreign(action)


def _read_field(name: str, value: Any) -> Condition:
    parts = value if isinstance(value, tuple) else (value,)
    return Condition(name, *(_from_os_ken(name, part) for part in parts))


def _for_os_ken(field: str, value: int | str) -> int | str:
    return str(IPv4Address(value)) if field == "ipv4_dst" else value


def _from_os_ken(field: str, value: int | str) -> int | str:
    return int(IPv4Address(value)) if field == "ipv4_dst" else value
