"""Looks many packets up in a flow table at once, as a switch would each one.

A set of packets is an integer with a bit for each, so a rule costs a few operations on integers,
however many packets it takes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.controller.rules import ALL_32_BITS, VLAN_PRESENT, Condition, Rule
from hoplab.topo.topology import Ints

Packets: TypeAlias = int
Pattern: TypeAlias = tuple[int, int]  # value, mask

_PRIORITY = attrgetter("priority")


def packets_where(chosen: NDArray[np.bool_]) -> Packets:
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")


def members(packets: Packets) -> Iterator[int]:
    """The numbers of the packets in a set, ascending."""
    while packets:
        yield (packets & -packets).bit_length() - 1
        packets &= packets - 1


class Addresses:
    """IPv4 packets that differ only in their destination: packet `i` goes to `addresses[i]`."""

    def __init__(self, addresses: Ints) -> None:
        self.all = (1 << len(addresses)) - 1
        self._first = int(addresses[0])
        self._varying = int(np.bitwise_or.reduce(addresses ^ self._first))
        ones = {bit: packets_where(addresses >> bit & 1 == 1) for bit in members(self._varying)}
        self._with_bit = {bit: (self.all ^ packets, packets) for bit, packets in ones.items()}
        self.matching = lru_cache(1 << 15)(self._matching)

    def _matching(self, pattern: Pattern) -> Packets:
        value, mask = pattern
        if value & ~mask or (value ^ self._first) & mask & ~self._varying:
            return 0
        packets = self.all
        for bit in members(mask & self._varying):
            packets &= self._with_bit[bit][value >> bit & 1]
        return packets


class Lookup:
    """Rules of one flow table that match on no more than the VLAN id and the destination."""

    def __init__(self, rules: Iterable[Rule], addresses: Addresses) -> None:
        self._addresses = addresses
        self._by_vlan: dict[int, dict[int, list[Rule]]] = defaultdict(lambda: defaultdict(list))
        for rule in rules:
            (value, mask), _ = patterns(rule.match)
            self._by_vlan[mask][value].append(rule)

    def takers(self, vlan_vid: int, packets: Packets) -> Iterator[tuple[Rule | None, Packets]]:
        """Each rule with the packets that it takes. None has those for which two rules tie."""
        rules = [r for mask, alike in self._by_vlan.items() for r in alike.get(vlan_vid & mask, ())]
        matching = self._addresses.matching
        for _, equals in groupby(sorted(rules, key=_PRIORITY, reverse=True), _PRIORITY):
            taken = 0
            for rule in equals:
                if hit := packets & matching(patterns(rule.match)[1]):
                    if hit & taken:
                        yield None, hit & taken
                    yield rule, hit
                    taken |= hit
            packets ^= taken


@lru_cache(1 << 16)
def patterns(match: tuple[Condition, ...]) -> tuple[Pattern, Pattern]:
    """What a match asks of the VLAN id, and of the destination address."""
    exact = {"vlan_vid": 2 * VLAN_PRESENT - 1, "ipv4_dst": ALL_32_BITS}
    asked = {
        name: (int(value), exact[name] & (-1 if mask is None else int(mask)))
        for name, value, mask in match
        if name != "eth_type"
    }
    return asked.get("vlan_vid", (0, 0)), asked.get("ipv4_dst", (0, 0))
