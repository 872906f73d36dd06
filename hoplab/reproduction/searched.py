"""A network's metrics by search of the built graph.

`info` answers for these families by formula, which is no test of a paper's formula.
"""

from dataclasses import dataclass

import numpy as np

from hoplab.topo.analysis.connectivity import connectivity
from hoplab.topo.distances import distances
from hoplab.topo.topology import Ints, Topology


@dataclass(frozen=True)
class Searched:
    nodes: int
    links: int
    degree_min: int
    degree_max: int
    diameter: int
    connectivity: int
    mean_distance_with_self: float


def searched(topology: Topology) -> Searched:
    degrees, hops = (topology.adjacency >= 0).sum(axis=1), all_distances(topology)
    return Searched(
        nodes=len(degrees),
        links=len(topology.links),
        degree_min=int(degrees.min()),
        degree_max=int(degrees.max()),
        diameter=int(hops.max()),
        connectivity=connectivity(topology.adjacency)[0].lower,
        mean_distance_with_self=float(hops.mean()),
    )


def all_distances(topology: Topology) -> Ints:
    """By breadth-first search."""
    return distances(topology.adjacency, np.arange(topology.nodes))
