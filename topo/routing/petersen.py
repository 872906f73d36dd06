"""The routing of the recursive Petersen network."""

from hoplab.topo.families.petersen import RecursivePetersen
from hoplab.topo.forwarding.function import RoutingFunction, require_family
from hoplab.topo.routing.floyd_warshall import floyd_warshall
from hoplab.topo.routing.product import FactorByFactor
from hoplab.topo.topology import Topology


def petersen(topology: Topology, seed: int = 0) -> RoutingFunction:
    """Corrects the most significant differing digit, over the one shortest path that there is.

    This is the paper's rule with its case of two inner nodes corrected: as printed, that case takes
    a longer path for 10 of the 90 pairs.
    """
    network = require_family(topology, RecursivePetersen, "petersen", "petersen:2")
    return FactorByFactor(network, floyd_warshall)
