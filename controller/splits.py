"""Select groups, which split the flows of a `hashed` table among several hops.

Open vSwitch hashes a flow to one of at most 64 slots, and to the same slot in every switch. With
a bucket per hop, the flows that one switch sends left would all go left at the next one too. So
a group has a bucket per slot, and each group deals its hops to the slots in an order of its own.
A random order is even only on average, so in a tree each share from below is dealt evenly.
Shares are equal to within one bucket: three hops get 22, 21 and 21 of 64.
"""

import random
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TypeAlias

from hoplab.controller.failover import send
from hoplab.controller.rules import Bucket, Group, set_vlan
from hoplab.controller.vlans import tag_vlan
from hoplab.topo.families.family import Family
from hoplab.topo.topology import Topology

Hop: TypeAlias = tuple[int, int]  # the topology's port, new tag

FIRST_ID = 1 << 16  # above the ports' groups
MAX_SLOTS = 64
FEWEST_SLOTS = 16
SLOTS_A_SWITCH = 1024  # a switch with many groups gets smaller ones: their errors cancel


def select_groups(
    topology: Topology,
    node: int,
    ports: Sequence[int],
    decisions: Iterable[tuple[Hop, ...]],
    existing: Iterable[Group],
) -> dict[tuple[Hop, ...], Group]:
    """A group for each choice of several hops. Its id follows from the hops, and is new."""
    splits = [hops for hops in decisions if len(hops) > 1]
    slots = MAX_SLOTS
    while slots > FEWEST_SLOTS and slots * len(splits) > SLOTS_A_SWITCH:
        slots //= 2
    below = topology.shares_below(node) if isinstance(topology, Family) else None
    groups = {}
    taken = {group.id for group in existing}
    for hops in sorted(splits):
        group_id = FIRST_ID + (zlib.crc32(repr(hops).encode()) >> 1)
        while group_id in taken:
            group_id += 1
        taken.add(group_id)
        rng = random.Random(node << 32 | group_id)
        buckets = [_bucket(ports[port], tag) for port, tag in rng.sample(hops, len(hops))]
        every = range(_slots_for(len(hops), slots))
        if below and below * len(hops) <= len(every):
            dealt = [buckets[sum(divmod(i, below)) % len(hops)] for i in every]  # a Latin square
        else:
            dealt = [buckets[i % len(hops)] for i in every]
            rng.shuffle(dealt)
        groups[hops] = Group(group_id, "select", tuple(dealt))
    return groups


def _slots_for(hops: int, slots: int) -> int:
    """Past 64 buckets the switch leaves its slots and weighs every bucket itself."""
    return max(hops, slots if hops <= slots // 2 else MAX_SLOTS)


@cache
def _bucket(port: int, tag: int) -> Bucket:
    return Bucket((set_vlan(tag_vlan(tag)), send(port)), weight=1)
