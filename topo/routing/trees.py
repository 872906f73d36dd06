"""A tree of shortest paths to each destination, and a local search that evens out their loads."""

import numpy as np

from hoplab.common.kernels import Kernel
from hoplab.topo.analysis.bounds import all_pairs
from hoplab.topo.analysis.flow_programs import Demand
from hoplab.topo.analysis.loads import Floats
from hoplab.topo.distances import distances, packed
from hoplab.topo.forwarding.function import Lookup
from hoplab.topo.forwarding.tabulate import require_table_size
from hoplab.topo.topology import Ints, Topology

BARRED = 1 << 60
NOISE_VALUES = 1 << 12
MAX_STEPS = 90_000_000
MAX_FULL_SWEEP = 20_000_000  # destinations times links


def equal_hosts(topology: Topology) -> bool:
    """Whether all edge switches have equally many hosts, so that their pairs weigh the same."""
    return bool(topology.host_counts.min() == topology.host_counts.max())


class Trees:
    """`exit[destination, node]` is the node's next hop, as an index among its neighbours.

    `load` counts the ordered pairs of hosts, in `pair_unit`s, on each directed link, in the order
    of `packed`; or if `of_nodes` those that pass through each node.
    """

    def __init__(self, topology: Topology, seed: int, *, of_nodes: bool) -> None:
        require_table_size(topology)
        self.topology = topology
        self._steps = 0
        self._random = np.random.default_rng(seed)
        self._first, self._heads = packed(topology.adjacency)
        self._loaded = self._heads if of_nodes else np.arange(len(self._heads), dtype=np.int32)
        self.distance = distances(topology.adjacency, np.arange(topology.edge_switches))
        self.exit = np.full(self.distance.shape, -1, dtype=np.int16)
        # What each node's subtree sends.
        self._senders = np.zeros(
            self.distance.shape, np.int16 if equal_hosts(topology) else np.int64
        )
        self._senders[:, : topology.edge_switches] = self.demand().matrix
        self.load = np.zeros(topology.nodes if of_nodes else len(self._heads), dtype=np.int64)
        if of_nodes:  # a hop loads the node that it enters, and the last hop should not
            self.load[: topology.edge_switches] -= self._senders.sum(axis=1)
        self._size = 4 * topology.edge_switches * len(self._heads)
        self._lightest = 8 if self._size // 4 > MAX_FULL_SWEEP else 1
        plant = _plant.sized(self._size)
        choices = 0
        for to in self._random.permutation(topology.edge_switches):
            far_first = np.argsort(-self.distance[to], kind="stable")
            tree = self.distance[to], self.exit[to], self._senders[to]
            choices += plant(self._first, self._heads, self._loaded, self.load, far_first, *tree)
        self.has_choices = choices > 0

    def demand(self) -> Demand:
        """The traffic that the trees carry."""
        return all_pairs(self.topology.adjacency, self.distance, self.topology.host_counts)

    @property
    def exhausted(self) -> bool:
        """Whether the search has had its share of work. Counting keeps results repeatable."""
        return self._steps >= MAX_STEPS

    def sweep(self, free: Floats | float, temperature: float) -> None:
        """Offer every node of every tree its other next hops, taking its subtree along.

        The cost is the sum of the squares of the loads above `free`, which may differ from
        one link or node to the next. A move that adds to it is taken with the probability that
        simulated annealing gives it. On a large network the first sweep offers only the large
        subtrees, which gain the most for the work.
        """
        allowed = temperature * self._random.standard_exponential(NOISE_VALUES)
        allowed += self._random.uniform(-1e-3, 1e-3, NOISE_VALUES)  # breaks ties at random
        trees = self.distance, self.exit, self._senders
        free = free + np.zeros(len(self.load))
        graph = self._first, self._heads, self._loaded
        sweep = _sweep.sized(self._size)
        limits = self._lightest, MAX_STEPS - self._steps
        self._steps += sweep(*graph, self.load, *trees, *limits, free, allowed)
        self._lightest = 1

    def lookup(self, exits: Ints) -> Lookup:
        """The routing of `exits`, a copy of `exit` from some point of the search."""
        near = self.topology.adjacency.astype(np.int16)
        return Lookup(self.topology, near[np.arange(len(near))[:, None], exits.T][None])


@Kernel
def _plant(
    first: Ints,
    heads: Ints,
    loaded: Ints,
    load: Ints,
    far_first: Ints,
    distance: Ints,
    exits: Ints,
    senders: Ints,
) -> int:
    """Grow one tree, each node taking its least loaded next hop. Counts the hops not taken."""
    others = 0
    for node in far_first:
        if distance[node] <= 0:
            break
        best, least = -1, BARRED
        for link in range(first[node], first[node + 1]):  # no branches: they would be mispredicted
            nearer = int(distance[heads[link]] < distance[node])
            cost = load[loaded[link]] + (1 - nearer) * 2 * BARRED
            best, least = (link if cost < least else best), min(cost, least)
            others += nearer
        others -= 1
        exits[node] = best - first[node]
        load[loaded[best]] += senders[node]
        senders[heads[best]] += senders[node]
    return others


@Kernel
def _sweep(
    first: Ints,
    heads: Ints,
    loaded: Ints,
    load: Ints,
    distances: Ints,
    all_exits: Ints,
    all_senders: Ints,
    lightest: int,
    most_steps: int,
    free: Floats,
    allowed: Floats,
) -> int:
    """Try each move. The old path and the new are equally long, and are followed in step."""
    steps = 0
    for to in range(len(distances)):
        if steps >= most_steps:
            break
        distance, exits, senders = distances[to], all_exits[to], all_senders[to]
        steps += len(distance) // 2
        for node in range(len(distance)):
            moved = int(senders[node])
            if moved < lightest or distance[node] < 2:
                continue
            steps += (first[node + 1] - first[node]) // 4
            for link in range(first[node], first[node + 1]):
                old, new = first[node] + exits[node], link
                if distance[heads[link]] >= distance[node] or old == new:
                    continue
                change = 0.0
                while True:
                    steps += 1
                    if loaded[old] != loaded[new]:
                        eased = load[loaded[old]] - free[loaded[old]]
                        raised = load[loaded[new]] - free[loaded[new]]
                        change += max(eased - moved, 0.0) ** 2 - max(eased, 0.0) ** 2
                        change += max(raised + moved, 0.0) ** 2 - max(raised, 0.0) ** 2
                    a, b = heads[old], heads[new]
                    if a == b:
                        break
                    old, new = first[a] + exits[a], first[b] + exits[b]
                if change >= allowed[steps % NOISE_VALUES]:
                    continue
                old, new = first[node] + exits[node], link
                exits[node] = link - first[node]
                while True:
                    load[loaded[old]] -= moved
                    load[loaded[new]] += moved
                    a, b = heads[old], heads[new]
                    if a == b:
                        break
                    senders[a] -= moved
                    senders[b] += moved
                    old, new = first[a] + exits[a], first[b] + exits[b]
    return steps
