"""A shortest-path routing for the supercube. The embedding paper gives none; this one is ours."""

import numpy as np

from hoplab.topo.families.supercube import Supercube
from hoplab.topo.forwarding.function import Hops, RoutingFunction, lowest_bit, require_family
from hoplab.topo.topology import Ints, Topology


class SupercubeRouting(RoutingFunction):
    """Corrects the low k bits one by one, and changes half for free where a merged node allows.

    A hop between the halves costs extra only if every node on the path has a twin in the other.
    """

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        super().__init__(topology, seed)
        self.network = require_family(topology, Supercube, "supercube", "supercube:13")

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        top, twins = self.network.low_nodes, self.network.high_nodes
        here, there = node % top, destination % top
        is_high, wants_high = node >= top, destination >= top
        to_set, to_clear = lowest_bit(there & ~here), lowest_bit(here & ~there)

        def high_if_present(low: Ints) -> Ints:
            return np.where(low < twins, low + top, low)

        cases = [
            (~is_high & ~wants_high, node ^ lowest_bit(here ^ there)),
            (is_high & wants_high, node ^ np.where(to_clear > 0, to_clear, to_set)),
            ((here | there) < twins, node ^ top),
            (is_high, high_if_present(here ^ to_set)),
            (to_set > 0, here ^ to_set),
        ]
        conditions, choices = zip(*cases, strict=True)
        return Hops(np.select(conditions, choices, high_if_present(here ^ to_clear)), tag)
