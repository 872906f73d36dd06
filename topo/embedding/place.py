"""Embedding a guest by a named method, from scratch or after more faults."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from math import isqrt

import numpy as np

from hoplab.common.errors import InputError
from hoplab.topo.embedding.best import best
from hoplab.topo.embedding.gray import Cube, gray_mapping
from hoplab.topo.embedding.link_paths import Solution
from hoplab.topo.embedding.mttos import NoEmbeddingError, misfit, mttos
from hoplab.topo.embedding.problem import NOWHERE, Fabric, Guest, Problem, live_places
from hoplab.topo.embedding.result import Embedding, Replacement
from hoplab.topo.families.grid import Grid
from hoplab.topo.families.supercube import Supercube
from hoplab.topo.faults import NO_FAULTS, Faults
from hoplab.topo.topology import Topology

MAX_NODES = 1 << 16
MAX_DISTANCES = 1 << 25


def place(
    topology: Topology, guest: Grid, faults: Faults = NO_FAULTS, method: str = "best", seed: int = 0
) -> Embedding:
    """Embed `guest`. Moves count from the embedding without faults: the Gray code if it fits."""
    if method == "mttos" and (why := misfit(topology, guest)):
        raise InputError(f"{why}: use the method 'best'")
    blank = Embedding(topology.name, guest.name, method, faults, topology, guest)
    if guest.nodes > topology.endpoints:
        sizes = f"{guest.nodes:,} nodes, and {topology.name} only {topology.endpoints:,} hosts"
        return replace(blank, reason=f"{guest.name} has {sizes}")
    require_size(guest)
    gray = gray_mapping(guest)
    fits = isinstance(topology, Cube) and gray.max() < topology.nodes
    # `best` does better than the Gray code where one switch has hosts enough for the whole guest.
    if not fits or (method == "best" and len(topology.hosts_of(0)) >= guest.nodes > 1):
        return _embed(blank, None, seed)
    return _embed(blank, [topology.hosts_of(switch)[0] for switch in gray.tolist()], seed)


def reembed(current: Embedding, faults: Faults, seed: int = 0) -> Embedding:
    """A placed guest after further `faults`, by the same method. Moves count from `current`."""
    if not current.placed:
        raise InputError(f"{current.guest} has no embedding to continue from: {current.reason}")
    asked = current.network, current.guest, current.method, current.faults | faults
    blank = Embedding(*asked, current.topology, current.guest_topology)
    return _embed(blank, current.mapping, seed, Solution(current.mapping, current.paths))


def require_size(topology: Topology) -> None:
    """Refuse what is too large to search."""
    if (count := max(topology.nodes, topology.endpoints)) > MAX_NODES:
        raise InputError(
            f"{topology.name} has {count:,} nodes, too many for this embedding: "
            f"the limit is {MAX_NODES:,}"
        )


def _embed(
    blank: Embedding, home: Sequence[int] | None, seed: int, current: Solution | None = None
) -> Embedding:
    if home is not None and blank.topology.one_host_each and (direct := _direct(blank, home)):
        return _describe(blank, direct, home, optimal=True)
    require_size(blank.topology)
    if current is not None and not _survives(current, blank):
        current = None
    try:
        problem = _problem(blank, blank.faults, home)
        _require_affordable(blank, problem)
        if blank.method == "mttos":
            solution, optimal = current or _by_the_paper(blank, problem), False
        else:
            if home is None and blank.faults:
                before, _ = best(_problem(blank, NO_FAULTS, None), blank.guest_topology, seed)
                problem = replace(problem, home=before.mapping)
                current = before if _survives(before, blank) else None
            rival = current or _paper_as_rival(blank, problem)
            solution, optimal = best(problem, blank.guest_topology, seed, rival)
    except NoEmbeddingError as error:
        return replace(blank, reason=str(error))
    return _describe(blank, solution, problem.home, optimal)


def _direct(blank: Embedding, home: Sequence[int]) -> Solution | None:
    """Everything at home and on its own link, if that works. It needs no graph to be built."""
    links = blank.guest_topology.links
    solution = Solution(tuple(home), tuple((home[a], home[b]) for a, b in links))
    is_cube = isinstance(blank.topology, Cube)
    linked = all(
        (is_cube and (a ^ b).bit_count() == 1) or b in blank.topology.neighbors(a)
        for a, b in solution.paths
    )
    return solution if linked and _survives(solution, blank) else None


def _survives(solution: Solution, blank: Embedding) -> bool:
    faults = blank.faults
    return not faults or not (
        any(faults.kills(blank.topology, host) for host in solution.mapping)
        or any(faults.cuts(a, b) for path in solution.paths for a, b in pairwise(path))
    )


def _problem(blank: Embedding, faults: Faults, home: Sequence[int] | None) -> Problem:
    """The problem, unless too few live hosts can reach each other."""
    guest = blank.guest_topology
    fabric = Fabric(blank.topology, faults)
    healthy = live_places(blank.topology, faults)
    together = np.bincount(fabric.part[healthy], minlength=fabric.places)[fabric.part]
    if together.max() < guest.nodes:
        left = f"only {healthy.sum():,} live hosts remain in {blank.network}"
        if together.max() < healthy.sum():
            left = f"at most {together.max():,} live hosts of {blank.network} reach each other"
        raise NoEmbeddingError(f"{guest.name} has {guest.nodes:,} nodes, and {left}")
    # MTtoS knows nothing of connectivity.
    usable = healthy if blank.method == "mttos" else healthy & (together >= guest.nodes)
    return Problem(fabric, Guest(guest), usable, home or [NOWHERE] * guest.nodes)


def _require_affordable(blank: Embedding, problem: Problem) -> None:
    """A search needs the distances from around every guest node that it has to place."""
    guest = problem.guest
    to_place = guest.nodes if NOWHERE in problem.home else problem.displaced
    sources = min(guest.nodes, to_place * (1 + max(map(len, guest.around))))
    if sources * problem.fabric.places > MAX_DISTANCES:
        raise InputError(
            f"finding places for {to_place:,} guest nodes in {blank.network} is too large a "
            "search: use fewer faults, a guest whose Gray code fits, or at most "
            f"{isqrt(MAX_DISTANCES):,} nodes"
        )


def _by_the_paper(blank: Embedding, problem: Problem) -> Solution:
    assert isinstance(blank.topology, Supercube)
    try:
        return mttos(problem, blank.topology, blank.guest_topology)
    except NoEmbeddingError as error:
        raise NoEmbeddingError(f"{error}; the method 'best' can place this guest") from None


def _paper_as_rival(blank: Embedding, problem: Problem) -> Solution | None:
    # With several hosts a switch, the homes need not be a Gray code, which MTtoS starts from.
    if blank.topology.one_host_each and misfit(blank.topology, blank.guest_topology) is None:
        with suppress(NoEmbeddingError):
            return _by_the_paper(blank, problem)
    return None


def _describe(
    blank: Embedding, solution: Solution, home: Sequence[int], optimal: bool
) -> Embedding:
    replacements = tuple(
        Replacement(role, old, new)
        for role, (old, new) in enumerate(zip(home, solution.mapping, strict=True))
        if old not in (new, NOWHERE)
    )
    return replace(
        blank,
        placed=True,
        load=max(Counter(solution.mapping).values()),
        dilation=solution.dilation,
        congestion=solution.congestion,
        expansion=blank.topology.endpoints / len(solution.mapping),
        moved=len(replacements),
        optimal=optimal,
        replacements=replacements,
        mapping=solution.mapping,
        guest_links=blank.guest_topology.links,
        paths=solution.paths,
    )
