"""MTtoS (Lin, Wu, Keh and Wang): each faulty node hands its role to a spare in the upper half.

The paper gives neither an order for several faults nor paths. Both are our reconstruction.
"""

from collections.abc import Sequence

from hoplab.common.errors import NetworkError
from hoplab.topo.embedding.gray import gray_mapping
from hoplab.topo.embedding.link_paths import Solution, route
from hoplab.topo.embedding.problem import Problem
from hoplab.topo.families.grid import Grid
from hoplab.topo.families.supercube import Supercube
from hoplab.topo.topology import Topology


class NoEmbeddingError(NetworkError):
    """The guest cannot be placed; the message says why."""


def replacing_sequence(cube: Supercube, node: int) -> list[int]:
    """The spares of a node of the lower half, in the order that they are tried."""
    twin = cube.low_nodes + node
    spares = [twin, *(twin ^ 1 << bit for bit in range(cube.dimensions))]
    return [spare for spare in spares if spare < cube.nodes]


def misfit(topology: Topology, guest: Grid) -> str | None:
    """Why MTtoS is not defined for this network and guest, if it is not."""
    if not isinstance(topology, Supercube):
        return f"mttos needs a supercube, and {topology.name} is none"
    if any(side.bit_count() != 1 for side in guest.sizes):
        return f"mttos needs sides that are powers of two, which {guest.name} has not"
    if topology.nodes < guest.nodes <= topology.endpoints:
        return f"mttos needs a switch for each guest node, and {topology.name} has too few"
    return None


def replace(problem: Problem, cube: Supercube, guest: Grid) -> list[int]:
    """The mapping after each role on a faulty node has taken the first free, healthy spare.

    Roles go in ascending order of their Gray codes. A role whose spare has failed in turn goes
    through its own sequence again. The other hosts of a role's own switch come before its
    sequence, and no two roles share a switch.
    """
    mapping = list(problem.home)
    switch_of = problem.fabric.switch_of
    taken = {switch_of[host] for host in mapping}
    lost = [role for role, host in enumerate(mapping) if not problem.usable[host]]
    gray = gray_mapping(guest).tolist()
    for role in sorted(lost, key=gray.__getitem__):
        own, sequence = switch_of[mapping[role]], replacing_sequence(cube, gray[role])
        switches = [own, *(spare for spare in sequence if spare not in taken)]
        free = [host for at in switches for host in cube.hosts_of(at) if problem.usable[host]]
        if not free:
            why = _why_none(problem, cube, sequence, mapping)
            raise NoEmbeddingError(f"MTtoS cannot replace node {own}: {why}")
        mapping[role] = free[0]
        taken.add(switch_of[free[0]])
    return mapping


def _why_none(
    problem: Problem, cube: Supercube, sequence: Sequence[int], mapping: Sequence[int]
) -> str:
    if not cube.high_nodes:
        return f"{cube.name} has no spare nodes above its {cube.dimensions}-cube"
    if not sequence:
        enough = cube.low_nodes * 3 // 2
        return f"its replacing sequence is empty (every node has one from supercube:{enough} on)"

    switch_of = problem.fabric.switch_of

    def fate(spare: int) -> str:
        if not problem.usable[cube.hosts_of(spare)].any():
            return f"{spare} is faulty"
        role = [switch_of[host] for host in mapping].index(spare)
        if (home := switch_of[problem.home[role]]) == spare:
            return f"{spare} already holds guest node {role}"
        return f"{spare} already replaces {home}"

    return f"its replacing sequence is used up ({', '.join(map(fate, sequence))})"


def mttos(problem: Problem, cube: Supercube, guest: Grid) -> Solution:
    """The paper's replacement. Untouched guest links keep their own links, where those live."""
    mapping = replace(problem, cube, guest)
    fabric = problem.fabric
    untouched = []
    for edge, (a, b) in enumerate(guest.links):
        here, there = mapping[a], mapping[b]
        if fabric.part[here] != fabric.part[there]:
            raise NoEmbeddingError(
                f"MTtoS puts guest neighbours on hosts {here} and {there}, "
                "and the faults leave no path between them"
            )
        if (here, there) == (problem.home[a], problem.home[b]) and fabric.distance(
            here, there
        ) == 1:
            untouched.append(edge)
    return route(problem, mapping, untouched)
