"""How many switches share a namespace, and whether the lab fits this machine."""

import resource

from hoplab.common.errors import MachineError
from hoplab.emu.switches.ovs.sizing import available_bytes
from hoplab.topo.topology import Topology

# For each frame that it sends, the kernel looks the interface up in a hash table of this size.
PORTS_PER_NAMESPACE = 256

BASE_BYTES = 250_000_000
NODE_BYTES = 300_000  # of a switch, and of a host
PORT_BYTES = 50_000


def switches_per_namespace(topology: Topology) -> int:
    """Refuses a lab that cannot fit. Degrees are sampled, so that a huge network is never built."""
    sample = range(0, topology.nodes, max(1, topology.nodes // 200))
    degree = sum(len(topology.neighbors(node)) for node in sample) / len(sample)
    ports = topology.nodes * degree + topology.endpoints
    needed = BASE_BYTES + (topology.nodes + topology.endpoints) * NODE_BYTES + ports * PORT_BYTES
    if needed > (free := available_bytes()):
        raise MachineError(
            f"a lab of {topology.name} ({topology.nodes:,} switches, {topology.endpoints:,} hosts) "
            f"needs about {needed / 1e9:,.1f} GB of memory, and this machine has "
            f"{free / 1e9:,.1f} GB free: choose a smaller network, or simulate it with `hoplab sim`"
        )
    files = 256 + topology.nodes + topology.nodes // 4 + topology.endpoints // 4
    if files > (allowed := resource.getrlimit(resource.RLIMIT_NOFILE)[1]):
        raise MachineError(
            f"a lab of {topology.name} opens {files:,} files, and the limit is {allowed:,}: "
            f"raise it with `ulimit -n {files}`"
        )
    return max(1, int(PORTS_PER_NAMESPACE * topology.nodes / ports))
