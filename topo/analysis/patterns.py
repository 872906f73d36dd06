"""The traffic patterns, by name. The predictions, the simulator and the lab share them."""

import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from hoplab.common.errors import InputError, unknown
from hoplab.common.values import SHARE, Quantity
from hoplab.topo.analysis.pattern import NO_FLOWS, Flows, Pattern
from hoplab.topo.analysis.traffic_file import read_traffic_file
from hoplab.topo.analysis.worst_permutation import worst_permutation
from hoplab.topo.families.family import Family
from hoplab.topo.families.product import Product
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Ints, Topology

DEFAULT_HOTSPOT_SHARE = 0.2
_HOTSPOT_SHARE = Quantity(SHARE.units, 0, 1, "hotspot:HOST,SHARE, as in hotspot:0,0.2")


def _transpose(topology: Topology, seed: int) -> Ints:
    """Swaps the halves of the id: (x, y) sends to (y, x) in a square mesh."""
    side = math.isqrt(topology.endpoints)
    if side * side != topology.endpoints:
        raise _undefined("transpose", topology, "a square number of hosts, such as 16 or 64")
    return np.arange(topology.endpoints).reshape(side, side).T.ravel()


def _bit_complement(topology: Topology, seed: int) -> Ints:
    return np.arange(1 << _address_bits("bit-complement", topology))[::-1]


def _bit_reverse(topology: Topology, seed: int) -> Ints:
    bits = _address_bits("bit-reverse", topology)
    return np.arange(topology.endpoints).reshape([2] * bits).T.ravel()


def _shuffle(topology: Topology, seed: int) -> Ints:
    """Rotates the bits of the id to the left."""
    return np.arange(1 << _address_bits("shuffle", topology)).reshape(-1, 2).T.ravel()


def _neighbor(topology: Topology, seed: int) -> Ints:
    """One step up in each dimension."""
    sides = _sides(topology)
    return _shifted(sides, [1] * len(sides))


def _tornado(topology: Topology, seed: int) -> Ints:
    """Just under half way round each dimension."""
    sides = _sides(topology)
    if max(sides) < 3:
        raise _undefined("tornado", topology, "a dimension of at least 3 hosts")
    return _shifted(sides, [(side - 1) // 2 for side in sides])


def _sides(topology: Topology) -> tuple[int, ...]:
    """The hosts as a grid: a product's factors, the last with a switch's hosts; or else a ring."""
    if not isinstance(topology, Product):
        return (topology.endpoints,)
    return *topology.sizes[:-1], topology.endpoints // math.prod(topology.sizes[:-1])


def _shifted(sides: Sequence[int], steps: Sequence[int]) -> Ints:
    ids = np.arange(math.prod(sides)).reshape(sides)
    return np.roll(ids, [-step for step in steps], axis=tuple(range(len(sides)))).ravel()


def _permutation(topology: Topology, seed: int) -> Ints:
    """A seeded permutation in which no host sends to itself."""
    rng = np.random.default_rng(seed)
    while True:
        destination = rng.permutation(topology.endpoints)
        if (destination != np.arange(topology.endpoints)).all():
            return destination


_PERMUTATIONS: dict[str, Callable[[Topology, int], Ints]] = {
    "transpose": _transpose,
    "bit-complement": _bit_complement,
    "bit-reverse": _bit_reverse,
    "shuffle": _shuffle,
    "neighbor": _neighbor,
    "tornado": _tornado,
    "permutation": _permutation,
    "random-permutation": _permutation,
}
PATTERNS = ("uniform", *_PERMUTATIONS, "hotspot", "all-to-all", "next-group", "worst-case")


def traffic_pattern(
    name: str,
    topology: Topology,
    *,
    seed: int = 0,
    self_traffic: bool = False,
    table: Callable[[str | None], ForwardingTable] | None = None,
) -> Pattern:
    """The pattern called `name`: one of `PATTERNS`, `hotspot:HOST,SHARE` or the path of a file.

    A host sends 1, or 0 if it is silent; the hosts of a file keep their proportions, the busiest
    sending 1. `all-to-all` has the proportions of `uniform`. `worst-case` is that of `table(None)`,
    and `worst-case:ROUTING` that of `table(ROUTING)`.
    """
    hosts, even = np.arange(topology.endpoints), np.zeros(topology.endpoints)
    if len(hosts) < 2:
        raise InputError(f"{topology.name} has one host, and traffic needs two")
    kind, _, arguments = name.partition(":")
    if name in ("uniform", "all-to-all"):
        flows, even = NO_FLOWS, even + 1
    elif name in _PERMUTATIONS:
        flows = Flows(hosts, _PERMUTATIONS[name](topology, seed), even + 1)
    elif name == "next-group":
        return _next_group(topology)
    elif name == "worst-case" or (kind == "worst-case" and arguments):
        if table is None:
            raise InputError("the pattern 'worst-case' needs a routing whose table is known")
        flows = Flows(hosts, worst_permutation(table(arguments or None), seed), even + 1)
    elif kind == "hotspot":  # every other host sends a share there; all the rest is uniform
        hot, share = _hotspot_arguments(arguments, topology)
        flows = Flows(hosts, np.full_like(hosts, hot), share * (hosts != hot))
        even = (1 - flows.weight) / (len(hosts) - (not self_traffic))
    elif os.path.isfile(name) or Path(name).suffix or os.sep in name:
        flows = read_traffic_file(name, topology)
    else:
        raise unknown("traffic pattern", name, PATTERNS)
    return Pattern.of_flows(topology, name, flows, even, self_traffic)


def _next_group(topology: Topology) -> Pattern:
    """Each host sends to all of the next group alike: a dragonfly's adversary."""
    group = topology.group_of(topology.switch_of) if isinstance(topology, Family) else None
    if group is None:
        raise _undefined("next-group", topology, "groups of switches, as a dragonfly has")
    return Pattern.of_groups(topology, "next-group", group, (group + 1) % (group.max() + 1))


def _hotspot_arguments(arguments: str, topology: Topology) -> tuple[int, float]:
    host, comma, text = arguments.rpartition(",")
    if not comma:
        return topology.endpoint(text or 0), DEFAULT_HOTSPOT_SHARE
    if (share := _HOTSPOT_SHARE.convert(text)) is None:
        raise InputError(f"'{text}' is no share from 0 to 1: write {_HOTSPOT_SHARE.wanted}")
    return topology.endpoint(host), share


def _address_bits(pattern: str, topology: Topology) -> int:
    if topology.endpoints.bit_count() != 1:
        raise _undefined(pattern, topology, "a number of hosts that is a power of two")
    return topology.endpoints.bit_length() - 1


def _undefined(pattern: str, topology: Topology, need: str) -> InputError:
    return InputError(
        f"the pattern '{pattern}' is undefined on {topology.name}, which has "
        f"{topology.endpoints:,} hosts: it needs {need}; try 'permutation'"
    )
