"""Where each node is drawn: the family's natural layout, or one computed from the distances."""

from collections.abc import Sequence
from functools import lru_cache

from hoplab.common.errors import InputError
from hoplab.figures.free_layout import free_layout, known_places
from hoplab.figures.hosts import hosts_apart, with_hosts
from hoplab.figures.layered import layered_layout
from hoplab.topo.families.family import Family
from hoplab.topo.families.geometry import Layout, Points, chordal_ring, product_layout, ungrouped
from hoplab.topo.families.product import Product
from hoplab.topo.topology import Topology

MAX_DRAWN_NODES = 4096
MAX_DRAWN_LINKS = 50_000


def positions(topology: Topology) -> Points:
    """The x and y of each switch, and then of the hosts if they are drawn apart. A radius is 1."""
    return layout(topology).points


def spot(topology: Topology, host: int) -> int:
    """The index in `positions` of a host, or of its switch if hosts are not drawn apart."""
    apart = len(positions(topology)) > topology.nodes
    return topology.nodes + host if apart else topology.host(host).switch


def host_route(topology: Topology, source: int, path: Sequence[int], destination: int) -> list[int]:
    """A path of switches between two hosts, as indices in `positions`."""
    first, last = spot(topology, source), spot(topology, destination)
    return [first, *path, last] if first >= topology.nodes else list(path)


@lru_cache(maxsize=2)
def layout(topology: Topology) -> Layout:
    """The positions, and the groups that they form."""
    if topology.nodes > MAX_DRAWN_NODES or len(topology.links) > MAX_DRAWN_LINKS:
        raise InputError(
            f"{topology.name} is too large to draw: the limits are {MAX_DRAWN_NODES:,} nodes and "
            f"{MAX_DRAWN_LINKS:,} links. Draw a smaller one, or export it"
        )
    switches = _natural(topology)
    return with_hosts(topology, switches) if hosts_apart(topology) else switches


def _natural(topology: Topology) -> Layout:
    if isinstance(topology, Family) and (own := topology.layout()):
        return own
    if isinstance(topology, Product):
        return product_layout([_natural(factor) for factor in topology.factors])
    if known_places(topology):
        return ungrouped(free_layout(topology))
    has_an_edge = topology.edge_switches < topology.nodes or hosts_apart(topology)
    if has_an_edge and (layered := layered_layout(topology)):
        return layered
    ring = all((n + 1) % topology.nodes in topology.neighbors(n) for n in range(topology.nodes))
    if ring and topology.nodes <= 64:
        return chordal_ring(topology.nodes)
    return ungrouped(free_layout(topology))
