"""The routing of the recursive Petersen network."""

import numpy as np

from hoplab.topo.families.petersen import RecursivePetersen
from hoplab.topo.forwarding.function import Hops, RoutingFunction, require_family
from hoplab.topo.topology import Ints, Topology


class PetersenRouting(RoutingFunction):
    """Corrects the most significant differing digit, directly or by the one common neighbour.

    This is the paper's rule with its case of two inner nodes corrected: as printed, that case takes
    a longer path for 10 of the 90 pairs.
    """

    def __init__(self, topology: Topology, seed: int = 0) -> None:
        super().__init__(topology, seed)
        self.network = require_family(topology, RecursivePetersen, "petersen", "petersen:2")
        base = self.network.factors[0]
        self.next_digit = np.diag(np.arange(10))
        for digit in range(10):
            for near in base.neighbors(digit):
                for target in {near, *base.neighbors(near)} - {digit}:
                    self.next_digit[digit, target] = near

    def hops(self, node: Ints, destination: Ints, tag: Ints) -> Hops:
        move = np.zeros_like(node)
        for stride in self.network.strides:
            digit = node // stride % 10
            step = self.next_digit[digit, destination // stride % 10] - digit
            move = np.where(move == 0, step * stride, move)
        return Hops(node + move, tag)
