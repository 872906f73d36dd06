"""The routings against OpenSM's figures, and the time and memory of `route` and `check`."""

import json
import os
import subprocess
import sys
import time

import networkx as nx

import hoplab
from hoplab.topo.graph import Graph


def flat(net: str) -> Graph:
    """The network as a file gives it, so that no routing can lean on its family."""
    topology = hoplab.network(net)
    return Graph(net, topology.nodes, topology.links)


def random_regular(nodes: int, degree: int) -> Graph:
    links = nx.random_regular_graph(degree, nodes, seed=1).edges
    return Graph(f"random {nodes}, degree {degree}", nodes, links)


# OpenSM 3.3.23 with one host a switch: the linear program's bound on the busiest link, that link
# under the better of its minhop and SSSP engines, and the virtual lanes that DFSSSP needs.
OPENSM = [
    (flat("torus:4x4"), 8, 13, 3),
    (flat("mesh:8x8"), 128, 149, 5),
    (flat("hypercube:6"), 32, 54, 8),
    (flat("petersen:2"), 50, 66, 8),
    (flat("levi"), 28, 38, 4),
    (random_regular(32, 4), 25, 31, 4),
    (random_regular(128, 6), 62, 90, 8),
]
ANY_GRAPH = ["balanced-links", "balanced", "floyd-warshall", "ecmp"]

# command: the most seconds and megabytes
COMMANDS = {
    "route mh:4,16 0 63": (0.5, None),
    "route petersen:6 0 987654": (2, 300),
    "check mesh:16x16x16": (10, None),
    "check torus:16x16x16": (10, None),
    "check mh:16,256": (10, None),
    "check hypercube:12": (10, None),
    "check jellyfish:4096,8": (10, None),
}


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def against_opensm() -> None:
    print("Busiest link (target: bound + 1) and virtual channels (target: DFSSSP's), for")
    print(f"{', '.join(ANY_GRAPH)} with --deadlock-free\n")
    print(f"{'':22}{'bound':>6}{'ours':>6}{'OpenSM':>8}{'ratio':>7}{'':9}{'channels':14}DFSSSP")
    for graph, bound, opensm, lanes in OPENSM:
        results = [hoplab.check(graph, routing=r, deadlock_free=True) for r in ANY_GRAPH]
        busiest, channels = results[0].link_load.max, [r.virtual_channels for r in results]
        safe = all(result.deadlock_free for result in results) and max(channels) <= lanes
        print(
            f"{graph.name:22}{bound:6}{busiest:6}{opensm:8}{busiest / opensm:7.2f}  "
            f"{verdict(busiest <= bound + 1):7}{channels!s:14}{lanes:6}  {verdict(safe)}"
        )


def large_random_graph() -> None:
    graph = random_regular(1024, 10)
    start = time.perf_counter()
    load = hoplab.check(graph).link_load
    seconds, excess = time.perf_counter() - start, load.max / load.bound - 1
    print(
        f"\n{graph.name}: busiest link {load.max}, {excess:.1%} above the bound {load.bound}, "
        f"routed and checked in {seconds:.1f} s (target 10% in 30 s): "
        f"{verdict(excess <= 0.1 and seconds <= 30)}\n"
    )


def run(command: str) -> tuple[float, float, int]:
    """The wall seconds, CPU seconds and peak megabytes of a fresh process."""
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "hoplab", *command.split(), "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        result = json.load(process.stdout)
        _, status, usage = os.wait4(process.pid, 0)
    if status or result.get("delivered") != result.get("pairs"):
        sys.exit(f"hoplab {command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def commands() -> None:
    run("check jellyfish:512,6")  # Numba compiles once after an install
    for command, (most_seconds, most_memory) in COMMANDS.items():
        wall, cpu, memory = run(command)
        target = f"{most_seconds} s" + (f", {most_memory} MB" if most_memory else "")
        met = wall <= most_seconds and memory <= (most_memory or memory)
        print(
            f"{command:28}{wall:6.2f} s ({cpu:.2f} s of CPU){memory:6} MB  "
            f"target {target}: {verdict(met)}"
        )
    print()


if __name__ == "__main__":
    commands()  # first, since a child's peak memory starts at its parent's
    against_opensm()
    large_random_graph()
