"""Recursive Doubling (RD): every holder halves its partition and informs the other half."""

from hoplab.topo.broadcast.mesh import is_power, mesh_sides, unicast
from hoplab.topo.broadcast.refusals import misfit, refuse_faults
from hoplab.topo.broadcast.schedule import Schedule
from hoplab.topo.faults import Faults
from hoplab.topo.topology import Topology

FITS = "a mesh whose sides are powers of two, such as mesh:4x4, mesh:8x8x8 or mesh:16x16x8"


def recursive_doubling(
    topology: Topology, source: int, ports: int | None, faults: Faults
) -> Schedule:
    """log2 N single-port steps. Halving x, then y, then z flips the id's bits from the top."""
    sides = mesh_sides(topology)
    if not sides or not is_power(topology.nodes, 2):
        raise misfit("rd", topology, FITS)
    refuse_faults("rd", topology, faults)
    steps = []
    half = topology.nodes // 2
    while half:
        holders = range(source % (2 * half), topology.nodes, 2 * half)
        steps.append(tuple([unicast(sides, node, node ^ half) for node in holders]))
        half //= 2
    return Schedule(source, tuple(steps), ports=1)
