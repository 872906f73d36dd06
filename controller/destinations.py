"""The hosts' IP addresses as the compiler sees them: few bits that tell their switches apart.

Addresses that lie close together form a block. A block's cells are the values of its telling bits,
and a cell holds hosts of one switch at most. Routes are compressed over the cells of each block,
so neither more hosts on a switch nor gaps between subnets enlarge them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from operator import or_
from socket import inet_aton

import numpy as np

from hoplab.controller.addressing import addressing_of
from hoplab.controller.rules import Condition, to_addresses
from hoplab.topo.topology import Ints, Topology

NOBODY = -1
SMALL_BLOCK = 256  # cells; a larger block is split, unless a quarter of its cells have hosts


@dataclass(frozen=True, eq=False)
class Block:
    """Cell `i` is the address `base + offsets[i]` with any value in the bits of `free`."""

    base: int
    free: int
    offsets: tuple[int, ...]
    switch_at: Ints  # by cell; NOBODY for one without a host

    def match(self, cell: int, wildcards: int = 0) -> Condition:
        """Matches the cells that equal `cell` but for the bits of `wildcards`."""
        return to_addresses(self.base | self.offsets[cell], self.offsets[wildcards] | self.free)


class Destinations:
    """The `blocks` of a network, and for each switch with hosts the matches of its `cells`."""

    def __init__(self, topology: Topology) -> None:
        self.hosts = [int.from_bytes(inet_aton(host.ip)) for host in addressing_of(topology).hosts]
        self._switch_of = dict(zip(self.hosts, topology.switch_of.tolist(), strict=True))
        self.blocks = list(_blocks(self._switch_of))
        self.cells: list[list[Condition]] = [[] for _ in range(topology.edge_switches)]
        # For each switch, its cells that are not full, each with an address that no host has.
        self.gaps: list[dict[Condition, int]] = [{} for _ in range(topology.nodes)]
        self._empty: list[int] = []
        for block in self.blocks:
            for cell, switch in enumerate(block.switch_at.tolist()):
                first = block.base | block.offsets[cell]
                if switch == NOBODY:
                    self._empty.append(first)
                    continue
                self.cells[switch].append(match := block.match(cell))
                for address in _addresses_in(first, block.free):
                    if address not in self._switch_of:
                        self.gaps[switch][match] = address
                        break

    @cached_property
    def samples(self) -> tuple[Ints, Ints]:
        """An address of every kind, and the switch that it leads to. The hosts' come first."""
        gaps = {address: node for node, own in enumerate(self.gaps) for address in own.values()}
        every = self._switch_of | gaps | dict.fromkeys(self._empty, NOBODY)
        return np.array([*every]), np.array([*every.values()])


@lru_cache(4)
def destinations_of(topology: Topology) -> Destinations:
    """The destinations of a network, worked out once."""
    return Destinations(topology)


def _blocks(switch_of: Mapping[int, int]) -> Iterator[Block]:
    some = next(iter(switch_of))
    varying = reduce(or_, (address ^ some for address in switch_of))
    cells, free = dict(switch_of), 0
    for bit in _bits(varying):
        merged = {address & ~bit: switch for address, switch in cells.items()}
        if len(merged) < len(cells) and all(merged[a & ~bit] == s for a, s in cells.items()):
            cells, free = merged, free | bit
    telling = varying & ~free
    if 1 << telling.bit_count() > max(SMALL_BLOCK, 4 * len(cells)):
        top = _bits(varying)[-1]
        for half in 0, top:
            yield from _blocks({a: switch for a, switch in switch_of.items() if a & top == half})
        return
    base, offsets = some & ~varying, tuple(_addresses_in(0, telling))
    yield Block(base, free, offsets, np.array([cells.get(base | o, NOBODY) for o in offsets]))


def _bits(mask: int) -> list[int]:
    return [1 << place for place in range(mask.bit_length()) if mask >> place & 1]


def _addresses_in(first: int, mask: int) -> Iterator[int]:
    """`first` with every value in the bits of `mask`, ascending."""
    part = 0
    yield first
    while part := (part - mask) & mask:
        yield first | part
