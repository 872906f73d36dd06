"""The broadcast algorithms, by name."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TypeAlias

from hoplab.common.errors import InputError, unknown
from hoplab.topo.broadcast.schedule import Schedule
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.topology import Topology

Builder: TypeAlias = Callable[[Topology, int, int | None, Faults], Schedule]

# Each entry is `module:function`; the function is a `Builder` of (topology, source, ports, faults).
ALGORITHMS = {
    "rd": "doubling:recursive_doubling",
    "edn": "dominating:extended_dominating_nodes",
    "db": "coded_path:deterministic_broadcast",
    "ab": "coded_path:adaptive_broadcast",
    "petersen-tree": "petersen:petersen_tree",
    "petersen-paper": "petersen:paper_tree",
    "tree": "tree:spanning_tree",
}

MAX_NODES = 1 << 17


def build_schedule(
    algorithm: str,
    topology: Topology,
    source: int,
    *,
    ports: int | None = None,
    faults: Faults = NO_FAULTS,
) -> Schedule:
    """The broadcast from `source`, in which no node starts more than `ports` sends in a step."""
    if algorithm not in ALGORITHMS:
        raise unknown("broadcast algorithm", algorithm, ALGORITHMS)
    require_schedule_size(topology)
    if source in faults.nodes or source in faults.hosts:
        raise InputError(f"the source {source} is among the faults: choose a live source")
    build: Builder = resolve_name(f"{__name__}.{ALGORITHMS[algorithm]}")
    return build(topology, source, ports, faults)


def require_schedule_size(topology: Topology) -> None:
    """Refuse a network too large to list a send for each node."""
    if topology.nodes > MAX_NODES:
        raise InputError(
            f"{topology.name} has {topology.nodes:,} nodes, and a schedule lists them all: "
            f"choose a network of at most {MAX_NODES:,}"
        )
