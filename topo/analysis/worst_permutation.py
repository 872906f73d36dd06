"""The permutation of hosts that fills a link of a table soonest (Towles and Dally, 2002).

For each link, a maximum-weight matching of sources to destinations gives the most that any
permutation puts on it. No traffic in which each host sends and receives at most 1 is worse.
A randomised routing counts by its expected loads, and an adaptive one by its first choices.
"""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from hoplab.common.errors import InputError
from hoplab.topo.analysis.delivery import require_delivery
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.analysis.phases import Phases
from hoplab.topo.analysis.state_graph import state_graphs
from hoplab.topo.forwarding.table import ForwardingTable, TwoPhase
from hoplab.topo.topology import Ints, components

MAX_CROSSINGS = 40_000_000
MAX_MATCHED = 25_000_000  # sources times destinations of one link


class _Crossings(NamedTuple):
    """The `share` of the traffic from the switch `source` to `destination` that takes `link`."""

    link: Ints
    source: Ints
    destination: Ints
    share: Floats


_NO_CROSSINGS = _Crossings._make(np.zeros(0, dtype) for dtype in (int, int, int, float))


class _LinkLoad(NamedTuple):
    """No permutation puts more than `most` on the link.

    `between()` gives sources, destinations, and the share of each such pair that takes it.
    """

    link: int
    most: float
    between: Callable[[], tuple[Ints, Ints, Floats]]


def worst_permutation(table: ForwardingTable, seed: int) -> Ints:
    """Each host's destination. Those that the worst link does not need are paired at random."""
    require_delivery(table)
    topology, faults = table.topology, table.faults
    live = faults.live_hosts(topology)
    hosts = np.arange(topology.endpoints)
    senders = [[h for h in topology.hosts_of(s) if live[h]] for s in range(topology.edge_switches)]
    receivers = [list(own) for own in senders]
    destination = np.full(len(hosts), -1)
    for a, b in _remembered_pairs(_Content(table)):
        destination[senders[a].pop()] = receivers[b].pop()

    rng = np.random.default_rng(seed)
    part = np.where(live, components(faults.adjacency(topology))[topology.switch_of], -1)
    free = ~np.isin(hosts, destination)
    for label in np.unique(part):
        sources = hosts[(part == label) & (destination < 0)]
        targets = rng.permutation(hosts[(part == label) & free])
        while len(sources) > 1 and (sources == targets).any():
            rng.shuffle(targets)
        destination[sources] = targets
    return destination


class _Content:
    """A table that equals those with the same entries, on the same links and hosts."""

    def __init__(self, table: ForwardingTable) -> None:
        self.table: ForwardingTable | None = table
        topology = table.topology
        entries = [getattr(table, each.name) for each in fields(table) if each.name != "topology"]
        parts = entries, topology.adjacency, topology.capacities, topology.switch_of
        self._digest = hashlib.blake2b(pickle.dumps(parts)).digest()

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Content) and self._digest == other._digest


@lru_cache(maxsize=32)
def _remembered_pairs(content: _Content) -> Ints:
    """The points of a sweep ask for the same table's pairs again and again."""
    table, content.table = content.table, None  # the cache must not keep it alive
    assert table
    return _worst_pairs(table)


def _worst_pairs(table: ForwardingTable) -> Ints:
    """A row of two switches for each pair of hosts that loads the worst link."""
    from scipy.optimize import linear_sum_assignment

    hosts = table.faults.live_counts(table.topology)
    together = max(1, int(np.gcd.reduce(hosts)))  # so many hosts of a switch can be matched as one
    weight, capacities = hosts // together, table.topology.capacities.ravel()
    worst, pairs = 0.0, np.empty((0, 2), dtype=np.int64)
    loads = _valiant_loads(table, table.valiant, weight) if table.valiant else _loads(table, weight)
    for link, most, between in loads:
        if most / capacities[link] <= worst * (1 + 1e-9):
            continue
        sources, destinations, load = between()
        load /= capacities[link]
        rows = np.repeat(np.arange(len(sources)), weight[sources])
        columns = np.repeat(np.arange(len(destinations)), weight[destinations])
        if len(rows) * len(columns) > MAX_MATCHED:
            raise _too_large(table, f"a link serves over {MAX_MATCHED:,} pairs of hosts")
        i, j = linear_sum_assignment(load[np.ix_(rows, columns)], maximize=True)
        matched = load[rows[i], columns[j]]
        if matched.sum() > worst:
            worst = matched.sum()
            pairs = np.column_stack([sources[rows[i]], destinations[columns[j]]])[matched > 0]
    return np.repeat(pairs, together, axis=0)


def _loads(table: ForwardingTable, weight: Ints) -> Iterator[_LinkLoad]:
    for crossings in _by_link(table):
        most = _most(*_as_matrix(crossings), weight)
        yield _LinkLoad(crossings.link[0], most, partial(_as_matrix, crossings))


def _valiant_loads(table: ForwardingTable, two_phase: TwoPhase, weight: Ints) -> list[_LinkLoad]:
    """A pair's share of a link is its source's in the first phase plus its own in the second."""
    phases, everyone = Phases(table, two_phase), np.arange(len(weight))
    kind, chance, own = phases.kinds
    first, second = ({c.link[0]: c for c in _by_link(table, first_phase=f)} for f in (True, False))
    apart = (table.first_tag >= 0) & (everyone[:, None] != everyone)

    def parts(link: int) -> tuple[Floats, Floats, tuple[Ints, Ints, Floats]]:
        """The shares by source, by its kind and destination, and of packets that turn at once."""
        before = first.get(link, _NO_CROSSINGS)
        by_source = np.bincount(before.source, before.share, len(weight)) * phases.share
        turns, destinations, load = _as_matrix(second.get(link, _NO_CROSSINGS))
        by_kind = np.zeros(chance.shape)
        by_kind[:, destinations] = chance[:, turns] @ load
        return by_source, by_kind, (turns, destinations, load * own[turns, None])

    def most(link: int) -> float:
        by_source, by_kind, at_once = parts(link)
        return float(weight @ by_source + weight @ by_kind.max(axis=0)) + _most(*at_once, weight)

    def between(link: int) -> tuple[Ints, Ints, Floats]:
        by_source, by_kind, (sources, destinations, at_once) = parts(link)
        load = by_source[:, None] + by_kind[kind]
        load[np.ix_(sources, destinations)] += at_once
        return everyone, everyone, load * apart

    links = [_LinkLoad(link, most(link), partial(between, link)) for link in {**first, **second}]
    return sorted(links, key=lambda each: -each.most / table.topology.capacities.flat[each.link])


def _as_matrix(crossings: _Crossings) -> tuple[Ints, Ints, Floats]:
    sources, row = np.unique(crossings.source, return_inverse=True)
    destinations, column = np.unique(crossings.destination, return_inverse=True)
    load = np.zeros((len(sources), len(destinations)))
    np.add.at(load, (row, column), crossings.share)
    return sources, destinations, load


def _most(sources: Ints, destinations: Ints, load: Floats, weight: Ints) -> float:
    """What no matching exceeds."""
    sent = weight[sources] @ load.max(axis=1, initial=0)
    return float(min(sent, weight[destinations] @ load.max(axis=0, initial=0)))


def _by_link(table: ForwardingTable, *, first_phase: bool = False) -> Iterator[_Crossings]:
    """The crossings of each link that has any, those with most first."""
    found, count = [], 0
    for crossings in _crossings(table, first_phase):
        found.append(crossings)
        if (count := count + len(crossings.link)) > MAX_CROSSINGS:
            raise _too_large(table, f"its paths have over {MAX_CROSSINGS:,} hops")
    if not found:
        return
    every = _Crossings._make(map(np.concatenate, zip(*found, strict=True)))
    found.clear()
    groups = np.split(np.argsort(every.link, kind="stable"), np.bincount(every.link).cumsum())
    for chosen in sorted(filter(len, groups), key=len, reverse=True):
        yield _Crossings._make(column[chosen] for column in every)


def _crossings(table: ForwardingTable, first_phase: bool) -> Iterator[_Crossings]:
    """All sources' packets for one destination after another, a hop at a time."""
    for graph in state_graphs(table, first_phase=first_phase):
        after, states = graph.after[:, : table.live_choices], len(graph.after)
        draw, source = np.nonzero(graph.starts >= 0)
        state, share = graph.starts[draw, source], 1 / np.bincount(source)[source]
        while (offered := after[state] >= 0).any():
            i, choice = np.nonzero(offered)
            source, share = source[i], share[i] / offered.sum(axis=1)[i]
            destination = np.full(len(i), graph.destination, dtype=np.int16)
            link = graph.link[state[i], choice]
            yield _Crossings(link, source.astype(np.int16), destination, share)
            met, index = np.unique(source * states + after[state[i], choice], return_inverse=True)
            source, state = np.divmod(met, states)
            share = np.bincount(index, share).astype(np.float64)


def _too_large(table: ForwardingTable, cause: str) -> InputError:
    return InputError(
        f"{table.topology.name} is too large for the pattern 'worst-case': under "
        f"'{table.routing}' {cause}; try 'tornado' or 'permutation'"
    )
