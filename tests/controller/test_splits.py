"""The order in which select groups deal their hops to the hash's slots."""

from collections import Counter

import pytest

import hoplab
from hoplab.controller.failover import send
from hoplab.controller.splits import select_groups


def uplinks(topology, switch):
    """The neighbour above that each slot leads to."""
    neighbors = topology.neighbors(switch)
    hops = tuple((port, 0) for port, far in enumerate(neighbors) if far > switch)
    (group,) = select_groups(topology, switch, range(len(neighbors)), [hops], ()).values()
    behind = {send(port): far for port, far in enumerate(neighbors)}
    return [behind[bucket.actions[-1]] for bucket in group.buckets]


@pytest.mark.parametrize("net", ["fat-tree:4,3", "fat-tree:6,3", "fat-tree:8,3", "fat-tree:4,4"])
def test_the_slots_of_every_edge_switch_reach_all_cores_equally(net):
    topology = hoplab.network(net)
    cores = topology.tiers[-1]
    above = {switch: uplinks(topology, switch) for switch in range(cores.start)}
    for edge in topology.tiers[0]:
        reached = Counter()
        for slot in range(64):
            switch = edge
            while switch not in cores:
                switch = above[switch][slot]
            reached[switch] += 1
        assert len(reached) == len(cores) and max(reached.values()) - min(reached.values()) <= 1
