"""The broadcast algorithms, by name."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TypeAlias

from hoplab.common.errors import InputError, unknown
from hoplab.topo.broadcast.hosts import for_all_hosts
from hoplab.topo.broadcast.schedule import Schedule
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.topology import Topology

Builder: TypeAlias = Callable[[Topology, int, int | None, Faults], Schedule]

# Each entry is `module:function`; the function is a `Builder` of (topology, source, ports, faults).
# Its source, senders and receivers are switches, each of which stands for its live hosts.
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
    """The broadcast from the host `source`; no host starts more than `ports` sends in a step."""
    if algorithm not in ALGORITHMS:
        raise unknown("broadcast algorithm", algorithm, ALGORITHMS)
    require_schedule_size(topology)
    if faults.kills(topology, source):
        name = topology.shown_host(source)
        raise InputError(f"the source {name} is among the faults: choose a live source")
    build: Builder = resolve_name(f"{__name__}.{ALGORITHMS[algorithm]}")
    between = build(topology, topology.host(source).switch, ports, faults)
    return between if topology.one_host_each else for_all_hosts(topology, between, source, faults)


def require_schedule_size(topology: Topology) -> None:
    """Refuse a network too large to list a send for each host."""
    for count, parts in (topology.nodes, "switches"), (topology.endpoints, "hosts"):
        if count > MAX_NODES:
            raise InputError(
                f"{topology.name} has {count:,} {parts}, and a schedule lists them all: "
                f"choose a network of at most {MAX_NODES:,}"
            )
