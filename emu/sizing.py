"""What a lab takes of the machine whatever its switches, and the refusal of what cannot fit."""

import resource
from pathlib import Path

import numpy as np
import psutil

from hoplab.common.errors import MachineError, spell
from hoplab.topo.distances import distances
from hoplab.topo.topology import Topology

PROBE_BYTES, RECORD_BYTES = 1200, 250  # of a pair and each switch on its path, until the report
SPARE_FILES = 256

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def link_count(topology: Topology) -> float:
    """The links between switches. Degrees are sampled, so that a huge network is never built."""
    sample = range(0, topology.nodes, max(1, topology.nodes // 200))
    return topology.nodes * sum(len(topology.neighbors(node)) for node in sample) / len(sample) / 2


def available_bytes() -> int:
    """The free memory of the machine, or a container's limit if that is lower."""
    limits = [Path(path).read_text().strip() for path in _CGROUP_LIMITS if Path(path).exists()]
    return min([psutil.virtual_memory().available, *map(int, filter(str.isdigit, limits))])


def too_large(topology: Topology, needed: float, limit: str | None = None) -> MachineError:
    """The refusal of a lab of `needed` bytes: for the free memory, unless `limit` names another."""
    limit = limit or f"this machine has {available_bytes() / 1e9:,.1f} GB free"
    return MachineError(
        f"a lab of {topology.name} ({topology.nodes:,} switches, {topology.endpoints:,} hosts) "
        f"needs about {needed / 1e9:,.1f} GB of memory, and {limit}: "
        "choose a smaller network, or simulate it with `hoplab sim`"
    )


def require_files(what: str, files: int) -> None:
    """Refuse `what` if one of the lab's processes could not open that many files for it."""
    needed, allowed = SPARE_FILES + files, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if needed > allowed:
        raise MachineError(
            f"{what} opens {needed:,} files, and the limit is {allowed:,}: "
            f"start the lab after `ulimit -n {needed}`, or choose a smaller network"
        )


def probe_bytes(topology: Topology, pairs: int) -> float:
    """The memory of probing, if paths are as long as the shortest from the first switch."""
    hops = distances(topology.adjacency, np.array([0]))[0]
    return pairs * (PROBE_BYTES + RECORD_BYTES * (1 + float(hops[hops >= 0].mean())))


def require_room_for_probes(topology: Topology, pairs: int, lab_bytes: float = 0) -> None:
    """Refuse to probe more pairs than fit, beside a lab of `lab_bytes` that is yet to start."""
    needed, free = probe_bytes(topology, pairs), available_bytes() - lab_bytes
    if needed > free:
        raise MachineError(
            f"probing {pairs:,} pairs needs about {needed / 1e9:,.1f} GB of memory, and the lab "
            f"leaves {max(0, free) / 1e9:,.1f} GB free: probe a sample, with {spell('pairs')}"
        )
