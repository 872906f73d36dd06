"""How many switches share a namespace, and whether the lab fits this machine."""

import math

from hoplab.emu import sizing
from hoplab.topo.topology import Topology

# For each frame that it sends, the kernel looks the interface up in a hash table of this size.
PORTS_PER_NAMESPACE = 256

# Fitted to benchmarks/lab_scale.py, kernel memory included, and rounded up.
BASE_BYTES = 320_000_000
HOST_BYTES = 400_000  # its namespace and its link
LINK_BYTES = 120_000  # with its share of the rules
ROUTE_BYTES = 20  # from one switch to another, in all the processes that hold the table


def estimate_bytes(topology: Topology) -> int:
    """The memory of a lab."""
    parts = topology.endpoints * HOST_BYTES + sizing.link_count(topology) * LINK_BYTES
    return int(BASE_BYTES + parts + topology.nodes * topology.edge_switches * ROUTE_BYTES)


def switches_per_namespace(topology: Topology) -> int:
    """Refuses a lab that cannot fit."""
    if (needed := estimate_bytes(topology)) > sizing.available_bytes():
        raise sizing.too_large(topology, needed)
    ports = 2 * sizing.link_count(topology) + topology.endpoints
    sharing = max(1, int(PORTS_PER_NAMESPACE * topology.nodes / ports))
    # The agent has a connection for each switch, and probing a socket for each host.
    files = max(topology.nodes, topology.endpoints) + 3 * math.ceil(topology.nodes / sharing)
    sizing.require_files(f"a lab of {topology.name}", files)
    return sharing
