"""Routing the network that faults leave as if it had been built so."""

from dataclasses import replace

import numpy as np

from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.forwarding.tabulate import tabulate
from hoplab.topo.graph import Graph
from hoplab.topo.routing import load_routing
from hoplab.topo.topology import Host, Topology

ON_ANY_GRAPH = (
    "floyd-warshall",
    "ecmp",
    "least-delay",
    "up-down",
    "balanced",
    "balanced-links",
    "adaptive",
)


def routed_anew(healthy: ForwardingTable, faults: Faults, seed: int) -> ForwardingTable:
    """A table of the whole network whose paths avoid the dead links and switches.

    A family's or a user's routing needs the network that it was written for, and gives way to
    `balanced-links`, or to `ecmp` if it splits flows.
    """
    topology, routing = healthy.topology, healthy.routing
    if routing not in ON_ANY_GRAPH:
        routing = "ecmp" if healthy.mode == "hashed" else "balanced-links"
    table = tabulate(load_routing(routing, _surviving(topology, faults), seed), routing)
    # A switch's live ports in their order; the last column keeps -1 as it is.
    ports = np.argsort(faults.adjacency(topology) < 0, axis=1, kind="stable")
    ports = np.pad(ports, [(0, 0), (0, 1)], constant_values=-1).astype(healthy.port.dtype)
    port = ports[np.arange(topology.nodes)[:, None, None], table.port]
    return replace(table, topology=topology, port=port, delays=None)


def _surviving(topology: Topology, faults: Faults) -> Graph:
    links = [link for link in topology.links if not faults.cuts(*link)]
    properties = {} if topology.plain_links else {link: topology.link(*link) for link in links}
    hosts = [Host(switch) for switch in topology.switch_of.tolist()]
    return Graph(topology.name, topology.nodes, links, hosts=hosts, properties=properties)
