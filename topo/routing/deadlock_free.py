"""Keeps a table's paths and adds the classes of virtual channel that make them safe.

Each class has an order of the links. Within a class a packet only moves to earlier links, and it
otherwise moves to a lower class, so no dependency closes a cycle. Classes are filled from the
destinations backwards: class 0 takes as much of every path's end as its order allows, class 1 as
much of the rest, and so on. Each takes at least a hop, so the longest path bounds their number.
The up*/down* order is tried too: it changes class at most at every other node.
"""

import heapq
import logging
from dataclasses import replace

import numpy as np

from hoplab.common.errors import InputError
from hoplab.common.kernels import Kernel
from hoplab.topo.analysis.delivery import require_delivery
from hoplab.topo.analysis.dependencies import dependency_cycle, grouped
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.analysis.state_graph import StateGraph, state_graphs, steps
from hoplab.topo.analysis.turns import Turns
from hoplab.topo.forwarding.function import MAX_TAG
from hoplab.topo.forwarding.table import ForwardingTable, smallest_type
from hoplab.topo.forwarding.tabulate import require_table_memory
from hoplab.topo.topology import Ints

log = logging.getLogger(__name__)

# A turn weighs four times more for each further hop that waits behind it, up to a limit.
WEIGHTS: Floats = np.array([4.0**hops for hops in range(17)])


def make_deadlock_free(table: ForwardingTable) -> ForwardingTable:
    """The table itself if it is safe; else the same paths, with the class added to each tag."""
    require_delivery(table)
    if dependency_cycle(table) is None:
        return table
    ranks = _greedy_orders(table)
    if len(ranks) > 2:
        ranks = _fewer_by_up_down(table, ranks)
    log.info("%s needs %d classes of virtual channel", table.routing, len(ranks))
    return _with_classes(table, ranks)


def _fewer_by_up_down(table: ForwardingTable, greedy: Ints) -> Ints:
    """Links to lower ids, then links to higher ids, in every class; or `greedy` if no worse."""
    adjacency = table.topology.adjacency
    node = np.arange(len(adjacency), dtype=np.int32)[:, None]
    ranks = np.tile(np.where(adjacency < node, node, -node - 1).reshape(-1), (len(greedy), 1))
    needed = 1 + max(int(_classes(table, graph, ranks)[0].max()) for graph in state_graphs(table))
    return ranks[:needed] if needed < len(greedy) else greedy


def _greedy_orders(table: ForwardingTable) -> Ints:
    """`[class, link]`: the link's place in the order that suits the hops still without a class."""
    ranks = np.empty((0, table.topology.adjacency.size), dtype=np.int32)
    while True:
        turns, unplaced = Turns(table), False
        for graph in state_graphs(table):
            classes, weight = _classes(table, graph, ranks)
            waiting = classes == len(ranks)
            unplaced |= bool(waiting.any())
            turns.add(graph, np.where(waiting, graph.link, -1), weight)
        if not unplaced:
            return ranks
        ranks = np.vstack([ranks, _rank_links(turns)])


def _classes(table: ForwardingTable, graph: StateGraph, ranks: Ints) -> tuple[Ints, Floats]:
    classes, behind = _place.sized(steps(table))(graph.order, graph.after, graph.link, ranks)
    return classes, WEIGHTS.take(behind, mode="clip")


@Kernel
def _place(order: Ints, after: Ints, link: Ints, ranks: Ints) -> tuple[Ints, Ints]:
    """Each hop's lowest class, `len(ranks)` if none has room; each state's longest path behind."""
    choices = after.shape[1]
    classes, behind = np.full(after.shape, -1, np.int32), np.zeros(len(after), np.int32)
    for state in order:
        for choice in range(choices):
            middle, lowest = after[state, choice], 0
            if middle < 0:
                break
            for onward in range(choices):
                if after[middle, onward] < 0:
                    break
                needed = classes[middle, onward]
                if needed < len(ranks):
                    needed += (
                        ranks[needed, link[state, choice]] < ranks[needed, link[middle, onward]]
                    )
                lowest = max(lowest, needed)
            classes[state, choice] = lowest
    for state in order[::-1]:
        for choice in range(choices):
            if after[state, choice] >= 0:
                behind[after[state, choice]] = max(behind[after[state, choice]], behind[state] + 1)
    return classes, behind


def _rank_links(turns: Turns) -> Ints:
    """An order in which little weight turns to a later link. Next comes the one losing least."""
    held, wanted, weight = turns.edges()
    into = grouped(wanted, np.arange(len(wanted)), turns.channels)
    at_stake = np.bincount(held, weight, turns.channels).tolist()
    holder, weights = held.tolist(), weight.tolist()
    heap = sorted(zip(at_stake, range(turns.channels), strict=True))
    rank, placed = [-1] * turns.channels, 0
    while placed < turns.channels:
        _, link = heapq.heappop(heap)
        if rank[link] < 0:
            rank[link], placed = placed, placed + 1
            for turn in into[link]:
                if rank[before := holder[turn]] < 0:
                    at_stake[before] -= weights[turn]
                    heapq.heappush(heap, (at_stake[before], before))
    return np.array(rank, dtype=np.int32)


def _with_classes(table: ForwardingTable, ranks: Ints) -> ForwardingTable:
    """Tag t in class c becomes the tag `c * table.tags + t`. Only states reached get entries."""
    old_tags, nodes, edges, choices = table.port.shape
    tags = len(ranks) * old_tags
    if tags > MAX_TAG + 1:
        raise InputError(
            f"the routing '{table.routing}' would need {tags:,} tags to be free of deadlock, and "
            f"there are {MAX_TAG + 1:,}: use fewer tags"
        )
    shape = (tags, nodes, edges, choices)
    require_table_memory(table.topology, table.routing, tags, choices)
    port = np.full(shape, -1, dtype=table.port.dtype)
    next_tag = np.zeros(shape, dtype=smallest_type(tags))
    first_tags = table.offered_tags.astype(next_tag.dtype)
    old_states, ports = old_tags * nodes, table.topology.adjacency.shape[1]
    for graph in state_graphs(table):
        classes, _ = _classes(table, graph, ranks)
        after = np.where(classes < 0, -1, classes * old_states + graph.after)
        draws, sources = np.nonzero(graph.starts >= 0)
        start = graph.starts[draws, sources]
        start += classes[start, 0] * old_states
        reached = np.zeros(tags * nodes, dtype=bool)
        reached[start] = reached[after[after >= 0]] = True
        state = np.flatnonzero(reached)
        entry, old = (*np.divmod(state, nodes), graph.destination), state % old_states
        port[entry] = np.where(after[old] < 0, -1, graph.link[old] % ports)
        next_tag[entry] = np.maximum(after[old], 0) // nodes
        first_tags[sources, graph.destination, draws] = start // nodes
    prefixes = [f"{name}/" for name in table.tag_names] if old_tags > 1 else [""]
    return replace(
        table,
        port=port,
        next_tag=next_tag,
        first_tag=np.ascontiguousarray(first_tags[..., 0]),
        first_tags=None if table.first_tags is None else first_tags,
        escape_classes=frozenset(),
        vc_class=tuple(tag // old_tags for tag in range(tags)),
        tag_names=tuple(f"{name}vc{c}" for c in range(len(ranks)) for name in prefixes),
    )
