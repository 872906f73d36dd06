import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoplab.controller.compiler import Compiler
from hoplab.controller.explain import explain, raw
from hoplab.controller.notation import AddressPatterns
from hoplab.controller.pinned import PinnedPath
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.reroute import reroute
from hoplab.topo.loading import network
from hoplab.topo.routing.detours import detours
from tests.scenarios import plan


@pytest.mark.parametrize(
    ("net", "routing"), [("mh:3,4", None), ("ring:6", None), ("fat-tree:4", "ecmp")]
)
@pytest.mark.parametrize("faults", [Faults(), Faults(nodes=frozenset({2}))])
def test_the_views_say_what_the_table_says(net, routing, faults):
    healthy = plan(net, routing=routing)
    table = reroute(healthy, faults)
    ways_round = detours(table.topology)
    switches = Compiler(healthy).compile(table, [PinnedPath(0, tuple(healthy.path(0, 1)), (1,))])
    for node, switch in enumerate(switches):
        views = explain(table, node, switch)
        assert len(views) == len(switch.rules)
        assert "foreign" not in {view.kind for view in views}
        routes = [view for view in views if view.kind == "route"]
        shown = {
            (view.tag, to): {(there, view.new_tag) for there in view.next_nodes}
            for view in routes
            for to in view.destinations
        }
        assert shown == {
            (name, to): {(there, table.tag_names[new]) for there, new in hops}
            for tag, name in enumerate(table.tag_names)
            for to in range(table.topology.endpoints)
            if (hops := table.hops(node, to, tag))
        }
        for view in routes:
            for there, backup in zip(view.next_nodes, view.backup, strict=True):
                assert backup == ways_round.get((node, there), (None, None))[1]


def test_a_teacher_recognises_the_papers_router():
    table = plan("mh:3,8")
    switch = Compiler(table).compile(table)[9]
    views = explain(table, 9, switch, dict.fromkeys(switch.rules, (3, 180)))
    lines = {(view.match, view.action) for view in views}
    assert ("to *,***", "tag S, then route") in lines
    assert ("to *,**0, tag S", "node 8, tag H") in lines
    assert ("to 3,**1, tag H", "node 17, tag M") in lines
    assert ("to 2,001", "deliver to the host") in lines
    assert json.loads(json.dumps(views[0].to_json()))["packets"] == 3
    assert [view.raw for view in views] == raw(switch)[len(switch.groups) :]


def test_raw_rules_are_in_the_syntax_of_ovs_ofctl():
    table = plan("path:2")
    lines = raw(Compiler(table).compile(table)[0])
    assert lines[0] == "group_id=2,type=ff,bucket=watch_port:2,actions=output:2"
    assert (
        "table=2,priority=100,ip,dl_vlan=1,nw_dst=10.1.0.0/255.255.255.254 actions=group:2" in lines
    )


@given(st.sets(st.integers(0, 23), min_size=1))
def test_patterns_name_exactly_their_hosts(hosts):
    addresses = list(map(network("mh:3,8").address, range(24)))
    text = AddressPatterns(addresses).text(sorted(hosts))
    if "in all" in text:
        assert text.endswith(f"({len(hosts)} in all)")
    else:
        pattern = text.replace("*", ".").replace(" ", "|")
        assert {host for host in range(24) if re.fullmatch(pattern, addresses[host])} == hosts


def test_ids_are_written_as_ranges_and_labels_in_full():
    assert AddressPatterns(list(map(str, range(12)))).text([0, 1, 2, 5, 10, 11]) == "0..2 5 10..11"
    assert AddressPatterns(["Oslo", "Rome", "Bern"]).text([0, 2]) == "Oslo Bern"
