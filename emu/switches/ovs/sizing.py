"""How much memory a lab takes, and how many switches share a daemon."""

import math
import resource
from pathlib import Path

import psutil

from hoplab.common.errors import MachineError
from hoplab.topo.topology import Topology

MB = 1_000_000
# Fitted to benchmarks/lab_scale.py, kernel memory included, and rounded up.
BASE_BYTES = 250 * MB
DAEMON_BYTES = 16 * MB
SWITCH_BYTES = MB
HOST_BYTES = MB
LINK_BYTES = MB // 2

MAX_SWITCHES = 1100
MAX_HOSTS = 2048
MAX_DAEMONS = 256  # idle daemons wake on timers, and more of them would keep a core busy
MAX_SHARING = 8  # a daemon polls all its ports for every packet
FILES_PER_NODE = 2  # of a switch, and of a host

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def estimate_bytes(topology: Topology, switches_per_daemon: int) -> int:
    """The memory of a lab. Degrees are sampled, so that a huge network is never built."""
    sample = range(0, topology.nodes, max(1, topology.nodes // 200))
    links = topology.nodes * sum(len(topology.neighbors(node)) for node in sample) / len(sample) / 2
    daemons = math.ceil(topology.nodes / switches_per_daemon)
    nodes = topology.nodes * SWITCH_BYTES + topology.endpoints * HOST_BYTES
    return int(BASE_BYTES + daemons * DAEMON_BYTES + nodes + links * LINK_BYTES)


def available_bytes() -> int:
    """The free memory of the machine, or a container's limit if that is lower."""
    limits = [Path(path).read_text().strip() for path in _CGROUP_LIMITS if Path(path).exists()]
    return min([psutil.virtual_memory().available, *map(int, filter(str.isdigit, limits))])


def switches_per_daemon(topology: Topology) -> int:
    """The least sharing with which the lab fits this machine. Refuses a lab that cannot fit."""
    free = available_bytes()
    fewest = min(math.ceil(topology.nodes / MAX_DAEMONS), MAX_SHARING)
    choices = range(fewest, MAX_SHARING + 1)
    fitting = [sharing for sharing in choices if estimate_bytes(topology, sharing) <= free]
    if not fitting or topology.nodes > MAX_SWITCHES or topology.endpoints > MAX_HOSTS:
        needed = estimate_bytes(topology, fitting[0] if fitting else choices[-1])
        limit = (
            f"a lab holds {MAX_SWITCHES:,} switches and {MAX_HOSTS:,} hosts at most"
            if fitting
            else f"this machine has {free / 1e9:,.1f} GB free"
        )
        raise MachineError(
            f"a lab of {topology.name} ({topology.nodes:,} switches, {topology.endpoints:,} hosts) "
            f"needs about {needed / 1e9:,.1f} GB of memory, and {limit}: "
            "choose a smaller network, or simulate it with `hoplab sim`"
        )
    needed = 256 + FILES_PER_NODE * (topology.nodes + topology.endpoints)
    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if needed > allowed:
        raise MachineError(
            f"a lab of {topology.name} opens {needed:,} files, and the limit is {allowed:,}: "
            f"raise it with `ulimit -n {needed}`"
        )
    return fitting[0]
