"""How much memory a lab takes, and how many switches share a daemon."""

import math

from hoplab.emu.sizing import available_bytes, link_count, require_files, too_large
from hoplab.topo.topology import Topology

MB = 1_000_000
# Fitted to benchmarks/lab_scale.py, kernel memory included, and rounded up.
BASE_BYTES = 250 * MB
DAEMON_BYTES = 16 * MB
SWITCH_BYTES = MB
HOST_BYTES = MB
LINK_BYTES = MB // 2
# An idle handler thread takes 30 KB. The rest is an estimate, for its batch of 64 upcalls.
HANDLER_BYTES = MB // 4

MAX_SWITCHES = 1100
MAX_HOSTS = 2048
MAX_DAEMONS = 256  # idle daemons wake on timers, and more of them would keep a core busy
MAX_HANDLERS = 16_384  # threads of all daemons: half of the process ids that Linux may have
MAX_SHARING = 8  # a daemon polls all its ports for every packet
FILES_PER_NODE = 2  # of a switch, and of a host


def estimate_bytes(topology: Topology, switches_per_daemon: int, handlers: int = 1) -> int:
    """The memory of a lab whose daemons have that many handler threads each."""
    daemons = math.ceil(topology.nodes / switches_per_daemon)
    nodes = topology.nodes * SWITCH_BYTES + topology.endpoints * HOST_BYTES
    daemon = DAEMON_BYTES + (handlers - 1) * HANDLER_BYTES
    return int(BASE_BYTES + daemons * daemon + nodes + link_count(topology) * LINK_BYTES)


def switches_per_daemon(topology: Topology, handlers: int = 1) -> int:
    """The least sharing with which the lab fits this machine. Refuses a lab that cannot fit."""
    free = available_bytes()
    daemons = min(MAX_DAEMONS, MAX_HANDLERS // handlers)
    fewest = min(math.ceil(topology.nodes / daemons), MAX_SHARING)
    choices = range(fewest, MAX_SHARING + 1)
    fitting = [each for each in choices if estimate_bytes(topology, each, handlers) <= free]
    if not fitting or topology.nodes > MAX_SWITCHES or topology.endpoints > MAX_HOSTS:
        needed = estimate_bytes(topology, fitting[0] if fitting else choices[-1], handlers)
        limit = f"Open vSwitch holds {MAX_SWITCHES:,} switches and {MAX_HOSTS:,} hosts at most"
        raise too_large(topology, needed, limit if fitting else None)
    files = FILES_PER_NODE * (topology.nodes + topology.endpoints)
    require_files(f"a lab of {topology.name}", files)
    return fitting[0]
