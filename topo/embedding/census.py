"""How many fault sets each method of replacing survives: the evidence on the paper's claims."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from sys import maxsize

import numpy as np

from hoplab.common.record import Record
from hoplab.topo.embedding.exact import search
from hoplab.topo.embedding.gray import gray_mapping
from hoplab.topo.embedding.mttos import NoEmbeddingError, mttos, replacing_sequence
from hoplab.topo.embedding.problem import Budget, Fabric, Guest, Limits, Problem
from hoplab.topo.families.grid import Grid
from hoplab.topo.families.supercube import Supercube
from hoplab.topo.faults import NO_FAULTS


@dataclass(frozen=True)
class Census(Record):
    """Of all `sets` of so many dead hosts among the mapped nodes, how many are survived.

    Clean means dilation at most 2 and congestion 1, with untouched guest links left alone.
    `matching` shares out the replacing sequences at best; `exact` gives the faulty nodes' roles
    to any spares; `remap` may move every guest node.
    """

    faults: int
    sets: int
    mttos_placed: int
    mttos_dilation_2: int
    mttos_clean: int
    matching_placed: int
    exact_dilation_2: int
    exact_clean: int
    remap_dilation_1: int | None


def census(cube: Supercube, guest: Grid, faults: int, *, remap: bool = True) -> Census:
    """Try every fault set, exactly. The remap column, which costs most, can be left out."""
    fabric, graph, home = Fabric(cube, NO_FAULTS), Guest(guest), gray_mapping(guest).tolist()
    tally: Counter[str] = Counter()
    for dead in combinations(home, faults):
        usable = np.ones(cube.nodes, dtype=bool)
        usable[list(dead)] = False
        problem = Problem(fabric, graph, usable, home)
        verdicts = _by_the_paper(problem, cube, guest) | _by_search(problem, remap)
        verdicts["matching"] = _can_match([replacing_sequence(cube, node) for node in dead])
        tally.update(["sets", *(name for name, holds in verdicts.items() if holds)])
    names = "sets", "placed", "short", "clean", "matching", "exact short", "exact clean"
    sets, placed, short, clean, matching, exact_short, exact_clean = (tally[n] for n in names)
    remapped = tally["remap"] if remap else None
    return Census(faults, sets, placed, short, clean, matching, exact_short, exact_clean, remapped)


def faults_always_placed(cube: Supercube) -> int:
    """How many faults anywhere MTtoS is sure to survive: its shortest replacing sequence."""
    return min(len(replacing_sequence(cube, node)) for node in range(cube.low_nodes))


def _by_the_paper(problem: Problem, cube: Supercube, guest: Grid) -> dict[str, bool]:
    try:
        solution = mttos(problem, cube, guest)
    except NoEmbeddingError:
        return {}
    short = solution.dilation <= 2
    return {"placed": True, "short": short, "clean": short and solution.congestion == 1}


def _by_search(problem: Problem, remap: bool) -> dict[str, bool]:
    endless = Budget(maxsize)
    staying = {role for role, node in enumerate(problem.home) if problem.usable[node]}
    short = search(problem, Limits(2), endless, staying) is not None
    return {
        "exact short": short,
        "exact clean": short and search(problem, Limits(2, 1), endless, staying) is not None,
        "remap": remap and search(problem, Limits(1), endless) is not None,
    }


def _can_match(sequences: list[list[int]]) -> bool:
    """Whether each sequence can have a spare of its own, by Hall's theorem."""
    return all(
        len(set().union(*group)) >= size
        for size in range(1, len(sequences) + 1)
        for group in combinations(sequences, size)
    )
