"""Tables made deadlock-free after faults replace each other without misleading a packet."""

from itertools import pairwise

import pytest

from hoplab.controller import staging
from hoplab.controller.compiler import Compiler
from hoplab.controller.vlans import vlan_tag
from hoplab.topo.faults import Faults
from hoplab.topo.scenario import Scenario
from tests.controller.fake_network import FakeNetwork

FAULTS = [Faults(), Faults(frozenset({(0, 1)})), Faults(frozenset({(3, 4)})), Faults()]


def follows_one_of(tables, network, source, destination):
    try:
        packet = network.send(source, destination)
    except AssertionError:  # a loop
        return False
    ends = tuple(network.topology.switch_of[[source, destination]])
    wire = [vlan_tag(vlan) for (vlan,) in packet.wire] if packet else []
    return packet is not None and any(
        max(wire, default=0) < table.tags
        and table.allows(packet.path, [table.first_tag[ends], *wire])
        for table in tables
    )


def misled_packets(net, in_stages):
    """Of packets sent after every switch's bundle. All links work, so either table delivers."""
    plan = Scenario(net, deadlock_free=True).plan
    compiler, misled = Compiler(plan.healthy), 0
    network = FakeNetwork(plan.healthy.topology, compiler.compile(plan.healthy))
    for old, new in pairwise(map(plan.table, FAULTS)):
        steps = [compiler.compile(new)]
        if in_stages and staging.is_needed(dict(enumerate(network.planned)), steps[0]):
            steps.insert(0, staging.staged(steps[0], staging.free_stages(network.planned)[0]))
        for step in steps:
            for phase in network.steps(step):
                if phase != "clean":
                    pairs = new.pairs().tolist()
                    misled += sum(not follows_one_of((old, new), network, *pair) for pair in pairs)
        assert [switch.holds() for switch in network.switches] == compiler.compile(new)
    return misled


@pytest.mark.parametrize("net", ["ring:7", "ring:6,hosts=2"])
def test_every_packet_follows_one_table_from_end_to_end(net):
    assert misled_packets(net, in_stages=True) == 0


def test_without_stages_packets_are_misled():
    assert misled_packets("ring:7", in_stages=False) > 0
