"""Switches that take the controller's real bytes, and forward packets as OpenFlow says."""

import struct
from dataclasses import dataclass, replace
from functools import cache
from ipaddress import IPv4Address

from os_ken.ofproto import ofproto_parser
from os_ken.ofproto import ofproto_v1_3 as ofp
from os_ken.ofproto import ofproto_v1_3_parser as parser
from os_ken.ofproto.ofproto_protocol import ProtocolDesc

from hoplab.controller.addressing import GATEWAY_MAC, addressing_of
from hoplab.controller.changes import changes
from hoplab.controller.openflow import bundle, read_group, read_rule
from hoplab.controller.rules import SwitchRules
from hoplab.topo.faults import NO_FAULTS

PROTOCOL = ProtocolDesc(ofp.OFP_VERSION)
PHASES = "prepare", "enter", "clean"


@cache
def number(value):
    return int(IPv4Address(value)) if isinstance(value, str) else value


@dataclass(frozen=True)
class Packet:
    ipv4_dst: str
    eth_type: int = 0x0800
    eth_dst: str = GATEWAY_MAC
    vlans: tuple[int, ...] = ()  # the outer one first
    vlan_pcp: int = 0
    in_port: int = 1
    flow_hash: int = 0
    reached: int | None = None  # the host
    path: tuple[int, ...] = ()
    wire: tuple[tuple[int, ...], ...] = ()  # the VLAN ids on each link crossed

    @property
    def vlan_vid(self):
        return 0x1000 | self.vlans[0] if self.vlans else 0


def split(data):
    while data:
        (length,) = struct.unpack_from("!H", data, 2)
        yield data[:length]
        data = data[length:]


def parse(data):
    return ofproto_parser.msg(PROTOCOL, *ofproto_parser.header(data), data)


@cache
def parse_change(data):
    """A flow-mod; or (command, group), since os-ken parses a group only as a switch reports it."""
    if data[1] == ofp.OFPT_FLOW_MOD:
        message = parse(data)
        message.conditions = [
            (name, *map(number, value if isinstance(value, tuple) else (value, -1)))
            for name, value in message.match.items()
        ]
        return message
    assert data[1] == ofp.OFPT_GROUP_MOD
    reported = struct.pack("!H", len(data) - 8) + data[10:]
    return int.from_bytes(data[8:10]), parser.OFPGroupDescStats.parser(reported, 0)


def groups_used(actions):
    return {action.group_id for action in actions if action.type == ofp.OFPAT_GROUP}


class Switch:
    def __init__(self):
        self.flows = {}
        self.groups = {}

    def receive(self, data):
        opening, *adds, commit = split(data)
        opening, commit = parse(opening), parse(commit)
        assert (opening.type, commit.type) == (ofp.ONF_BCT_OPEN_REQUEST, ofp.ONF_BCT_COMMIT_REQUEST)
        assert opening.flags & ofp.ONF_BF_ATOMIC
        for add in adds:
            assert struct.unpack_from("!IxxH", add, 16) == (opening.bundle_id, opening.flags)
            change = parse_change(add[24:])
            if isinstance(change, tuple):
                self.change_group(*change)
            else:
                self.change_flow(change)

    def change_flow(self, flow):
        slot = flow.table_id, flow.priority, frozenset(flow.conditions)
        if flow.command == ofp.OFPFC_DELETE_STRICT:
            del self.flows[slot]
            return
        assert flow.command == ofp.OFPFC_ADD
        for instruction in flow.instructions:
            assert groups_used(getattr(instruction, "actions", ())) <= set(self.groups)
        self.flows[slot] = flow

    def change_group(self, command, group):
        assert (group.group_id in self.groups) == (command != ofp.OFPGC_ADD)
        assert all(groups_used(bucket.actions) <= set(self.groups) for bucket in group.buckets)
        self.groups[group.group_id] = group
        if command == ofp.OFPGC_DELETE:
            del self.groups[group.group_id]

    def holds(self):
        return SwitchRules(
            frozenset(map(read_rule, self.flows.values())),
            frozenset(map(read_group, self.groups.values())),
        )

    def look_up(self, table, packet):
        hits = [
            flow
            for flow in self.flows.values()
            if flow.table_id == table
            and all(number(getattr(packet, f)) & mask == v for f, v, mask in flow.conditions)
        ]
        hits.sort(key=lambda flow: -flow.priority)
        assert len(hits) < 2 or hits[0].priority > hits[1].priority, "two rules tie"
        return hits[0].instructions if hits else []

    def forward(self, packet, is_up):
        """The (port, packet) pairs that leave."""
        outputs, table = [], 0
        while table is not None:
            instructions, table = self.look_up(table, packet), None
            for instruction in instructions:
                if instruction.type == ofp.OFPIT_GOTO_TABLE:
                    table = instruction.table_id
                else:
                    packet = self.act(instruction.actions, packet, is_up, outputs)
        return outputs

    def act(self, actions, packet, is_up, outputs):
        for action in actions:
            match action:
                case parser.OFPActionOutput(port=port):
                    if port != packet.in_port and is_up(port):
                        outputs.append((port, packet))
                case parser.OFPActionGroup(group_id=group_id):
                    self.act(self.choose(group_id, packet, is_up), packet, is_up, outputs)
                case parser.OFPActionPushVlan():
                    assert len(packet.vlans) < 2
                    packet = replace(packet, vlans=(0, *packet.vlans))
                case parser.OFPActionPopVlan():
                    assert packet.vlans
                    packet = replace(packet, vlans=packet.vlans[1:])
                case parser.OFPActionSetField(key="vlan_vid", value=value):
                    assert packet.vlans and 0x1000 < value < 0x1FFF
                    packet = replace(packet, vlans=(value & 0xFFF, *packet.vlans[1:]))
                case _:
                    packet = replace(packet, **{action.key.removesuffix("_nxm"): action.value})
        return packet

    def choose(self, group_id, packet, is_up):
        group = self.groups[group_id]
        if group.type == ofp.OFPGT_SELECT:  # as in Open vSwitch, every switch hashes alike
            return group.buckets[packet.flow_hash % len(group.buckets)].actions
        assert group.type == ofp.OFPGT_FF
        return next((bucket.actions for bucket in group.buckets if is_up(bucket.watch_port)), [])


class FakeNetwork:
    """`faults` says what is really broken, whatever the controller knows."""

    def __init__(self, topology, planned):
        self.topology = topology
        self.addressing = addressing_of(topology)
        self.hosts = self.addressing.hosts
        self.host_at = {(host.switch, host.port): number for number, host in enumerate(self.hosts)}
        self.port_to = {
            (node, far): port
            for node, switch in enumerate(self.addressing.switches)
            for far, port in zip(topology.neighbors(node), switch.link_ports, strict=True)
        }
        self.behind = {(node, port): far for (node, far), port in self.port_to.items()}
        self.switches = [Switch() for _ in range(topology.nodes)]
        self.planned = [SwitchRules()] * topology.nodes
        self.faults = NO_FAULTS
        self.install(planned)

    def steps(self, planned):
        """Installs `planned`, yielding the phase's name after each switch's bundle."""
        differences = list(map(changes, self.planned, planned))
        self.planned = planned
        for name in PHASES:
            for switch, difference in zip(self.switches, differences, strict=True):
                if phase := getattr(difference, name):
                    switch.receive(bundle(phase, 1))
                    yield name

    def install(self, planned):
        return list(self.steps(planned))

    def inject(self, source, packet):
        """The packets that reach hosts, when the host `source` sends this one."""
        if source in self.faults.hosts:
            return []
        sender = self.hosts[source]
        return self.carry(sender.switch, replace(packet, in_port=sender.port))

    def carry(self, switch, packet):
        arrived, travelling = [], [(switch, packet)]
        while travelling:
            node, packet = travelling.pop()
            packet = replace(packet, path=(*packet.path, node))
            assert len(packet.path) < 10 * self.topology.nodes, f"a loop: {packet.path}"
            for port, out in self.switches[node].forward(packet, self.port_check(node)):
                if (host := self.host_at.get((node, port))) is not None:
                    assert (out.ipv4_dst, out.eth_dst) == (
                        self.hosts[host].ip,
                        self.hosts[host].mac,
                    )
                    assert not out.vlans
                    arrived.append(replace(out, reached=host))
                else:
                    there = self.behind[node, port]
                    in_port = self.port_to[there, node]
                    out = replace(out, in_port=in_port, wire=(*out.wire, out.vlans))
                    travelling.append((there, out))
        return arrived

    def port_check(self, node):
        def is_up(port):
            if (node, port) in self.host_at:
                return self.host_at[node, port] not in self.faults.hosts
            return not self.faults.cuts(node, self.behind[node, port])

        return is_up

    def send(self, source, destination, flow_hash=0):
        """The packet as its destination receives it, or None."""
        arrived = self.inject(source, Packet(self.hosts[destination].ip, flow_hash=flow_hash))
        assert [packet.reached for packet in arrived] in ([], [destination])
        return arrived[0] if arrived else None
