"""Where each switch is drawn: the family's natural layout, or one computed from the distances."""

from functools import lru_cache

from hoplab.common.errors import InputError
from hoplab.figures.free_layout import free_layout, known_places
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout, Points, chordal_ring, product_layout, ungrouped
from hoplab.topo.families.product import Product
from hoplab.topo.topology import Topology

MAX_DRAWN_NODES = 4096
MAX_DRAWN_LINKS = 50_000


def positions(topology: Topology) -> Points:
    """The x and y of each node, in units of a drawn node's radius."""
    return layout(topology).points


@lru_cache(maxsize=2)
def layout(topology: Topology) -> Layout:
    """The positions, and the groups that they form."""
    if topology.nodes > MAX_DRAWN_NODES or len(topology.links) > MAX_DRAWN_LINKS:
        raise InputError(
            f"{topology.name} is too large to draw: the limits are {MAX_DRAWN_NODES:,} nodes and "
            f"{MAX_DRAWN_LINKS:,} links. Draw a smaller one, or export it"
        )
    return _natural(topology)


def _natural(topology: Topology) -> Layout:
    if isinstance(topology, Family) and (own := topology.layout()):
        return own
    if isinstance(topology, Product):
        return product_layout([_natural(factor) for factor in topology.factors])
    ring = all((n + 1) % topology.nodes in topology.neighbors(n) for n in range(topology.nodes))
    if ring and topology.nodes <= 64 and not known_places(topology):
        return chordal_ring(topology.nodes)
    return ungrouped(free_layout(topology))
