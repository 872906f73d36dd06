from os_ken.ofproto import ofproto_v1_3 as ofp
from os_ken.ofproto import ofproto_v1_3_parser as parser

from hoplab.controller.changes import Phase, changes
from hoplab.controller.compiler import Compiler
from hoplab.controller.explain import explain
from hoplab.controller.openflow import bundle, read_group, read_rule
from hoplab.controller.rules import (
    IPV4,
    Action,
    Bucket,
    Group,
    Rule,
    SwitchRules,
    has_vlan,
    set_vlan,
    to_addresses,
)
from tests.controller.fake_network import PROTOCOL, parse, split
from tests.scenarios import plan


def test_joined_parts_equal_os_kens_own_messages():
    group = Group(2, "ff", (Bucket((Action("output", 2),), watch_port=2),))
    actions = set_vlan(3), Action("group", 2), Action("goto_table", 4)
    rule = Rule(2, 101, (IPV4, has_vlan(1), to_addresses(0x0A010001, 6)), actions)
    flags = ofp.ONF_BF_ATOMIC | ofp.ONF_BF_ORDERED
    bucket = parser.OFPBucket(watch_port=2, actions=[parser.OFPActionOutput(2, 0)])
    applied = [parser.OFPActionSetField(vlan_vid=0x1003), parser.OFPActionGroup(2)]
    flow_mod = parser.OFPFlowMod(
        PROTOCOL,
        table_id=2,
        priority=101,
        out_port=ofp.OFPP_ANY,
        out_group=ofp.OFPG_ANY,
        match=parser.OFPMatch(
            eth_type=0x800, vlan_vid=0x1001, ipv4_dst=("10.1.0.1", "255.255.255.249")
        ),
        instructions=[
            parser.OFPInstructionActions(ofp.OFPIT_APPLY_ACTIONS, applied),
            parser.OFPInstructionGotoTable(4),
        ],
    )
    group_mod = parser.OFPGroupMod(PROTOCOL, ofp.OFPGC_ADD, ofp.OFPGT_FF, 2, [bucket])
    messages = [
        parser.ONFBundleCtrlMsg(PROTOCOL, 9, ofp.ONF_BCT_OPEN_REQUEST, flags, []),
        *(parser.ONFBundleAddMsg(PROTOCOL, 9, flags, mod, []) for mod in (group_mod, flow_mod)),
        parser.ONFBundleCtrlMsg(PROTOCOL, 9, ofp.ONF_BCT_COMMIT_REQUEST, flags, []),
    ]
    for message in messages:
        message.set_xid(9)
        message.serialize()
    ours = bundle(Phase(add_groups=(group,), add_rules=(rule,)), 9)
    assert list(split(ours)) == [bytes(message.buf) for message in messages]


def test_a_users_rules_and_groups_are_shown_and_deleted():
    table = plan("ring:4")
    planned = Compiler(table).compile(table)[0]
    match = {"eth_type": 0x800, "ip_proto": 6, "tcp_dst": 80, "ipv4_src": ("10.0.0.0", "255.0.0.0")}
    applied = parser.OFPInstructionActions(ofp.OFPIT_APPLY_ACTIONS, [parser.OFPActionDecNwTtl()])
    flow = parser.OFPFlowStats(
        table_id=2,
        priority=110,
        hard_timeout=60,
        match=parser.OFPMatch(**match),
        instructions=[applied, parser.OFPInstructionMeter(1)],
    )
    bucket = parser.OFPBucket(actions=[parser.OFPActionSetQueue(1)])
    group = read_group(parser.OFPGroupDescStats(ofp.OFPGT_ALL, 900, [bucket]))
    held = SwitchRules(planned.rules | {read_rule(flow)}, planned.groups | {group})

    (view,) = (view for view in explain(table, 0, held) if view.kind == "foreign")
    assert "tcp_dst=80" in view.match and "hard_timeout=60" in view.action

    difference = changes(held, planned)
    assert len(difference) == 2 and difference.clean.delete_groups == (group,)
    deletion = parse(list(split(bundle(difference.clean, 1)))[1][24:])
    assert deletion.command == ofp.OFPFC_DELETE_STRICT
    assert (deletion.table_id, deletion.priority, dict(deletion.match.items())) == (2, 110, match)


def test_a_tampered_rule_or_group_is_replaced_in_place():
    table = plan("ring:4")
    planned = Compiler(table).compile(table)[0]
    rule = next(rule for rule in planned.rules if rule.actions and not rule.admits)
    group = min(planned.groups)
    held = SwitchRules(
        planned.rules - {rule} | {rule._replace(actions=())},
        planned.groups - {group} | {group._replace(buckets=())},
    )
    difference = changes(held, planned)
    assert difference.prepare == Phase(modify_groups=(group,))
    assert difference.enter == Phase(add_rules=(rule,))
    assert not difference.clean
