"""Bisection: the least capacity of links whose loss parts the hosts into two halves.

It is NP-hard. A cut that was found bounds it above; the spectrum, a routing and an integer
program bound it below.
"""

import math

import numpy as np

from hoplab.topo.analysis.cuts import CutProblem, Floats, Mask, small_cuts
from hoplab.topo.distances import distances, packed
from hoplab.topo.metrics import Range, round_up
from hoplab.topo.topology import Ints

MAX_ENUMERATED_NODES = 30
MAX_PROGRAM_LINKS = 200
MAX_PROGRAM_WIDTH = 14  # wider cuts take far more branches to prove
MAX_PROGRAM_BRANCHES = 300
MAX_ROUTED_NODES = 300
MAX_DENSE_NODES = 64
MAX_SPECTRUM_PORTS = 500_000


def bisection(problem: CutProblem, known: Range) -> Range:
    """Tighten the `known` bounds. Nodes without hosts may go to either side."""
    if not problem.half:
        return Range.exactly(0)
    lower, upper = known
    adjacency, fiedler = problem.adjacency, None
    if lower < upper and adjacency.size <= MAX_SPECTRUM_PORTS:
        gap, fiedler = second_eigenpair(problem)
        spread = problem.least_crossing_pairs * int(problem.hosts.max()) / 2 / problem.total
        lower = max(lower, round_up(gap * spread))
    width, cuts = upper, small_cuts(problem, fiedler)
    while lower < upper and (side := next(cuts, None)) is not None:
        crossing = problem.crossing(side)
        upper, width = min(upper, round(crossing.sum())), min(width, len(crossing))
    if lower >= upper:
        return Range.exactly(upper)
    if len(adjacency) <= MAX_ENUMERATED_NODES:
        return Range.exactly(round(problem.crossing(_enumerate(problem)).sum()))
    if width <= MAX_PROGRAM_WIDTH and (adjacency >= 0).sum() <= 2 * MAX_PROGRAM_LINKS:
        return _solve(problem, Range(lower, upper))
    return Range(lower, upper)


def congestion(adjacency: Ints) -> float | None:
    """The busiest link's load when each ordered pair spreads a unit over its shortest paths."""
    count = len(adjacency)
    if not 1 < count <= MAX_ROUTED_NODES:
        return None
    linked = _linked(adjacency, adjacency >= 0)
    hops = distances(adjacency, np.arange(count))
    paths = np.eye(count)
    for level in range(1, hops.max() + 1):
        paths += (hops == level) * ((paths * (hops == level - 1)) @ linked)
    load, onward = np.zeros((count, count)), np.zeros((count, count))
    for level in range(hops.max(), 0, -1):
        share, before = (hops == level) * (1 + onward) / paths, paths * (hops == level - 1)
        load += linked * (before.T @ share)
        onward += before * (share @ linked)
    return round(float((load + load.T).max()), 9)


def _linked(adjacency: Ints, capacity: Floats | Mask) -> Floats:
    """`[a, b]`: the capacity between two nodes."""
    tails, ports = np.nonzero(adjacency >= 0)
    matrix = np.zeros((len(adjacency),) * 2)
    matrix[tails, adjacency[tails, ports]] = capacity[tails, ports]
    return matrix


def _laplacian(problem: CutProblem) -> Floats:
    matrix = -_linked(problem.adjacency, problem.capacity)
    np.fill_diagonal(matrix, problem.capacity.sum(axis=1))
    return matrix


def second_eigenpair(problem: CutProblem) -> tuple[float, Floats | None]:
    """The Laplacian's second eigenvalue, rounded down, and its vector; or 0 and None."""
    count, degrees = len(problem.adjacency), problem.capacity.sum(axis=1)
    top = 2.0 * degrees.max() + 1
    if count <= MAX_DENSE_NODES:
        values, vectors = np.linalg.eigh(_laplacian(problem))
        return float(values[1] - top * 1e-13), vectors[:, 1]
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    first, heads = packed(problem.adjacency)
    capacities = problem.capacity[problem.adjacency >= 0]
    linked = csr_array((capacities, heads, first), shape=(count, count))

    def flipped(x: Floats) -> Floats:
        """Turns the spectrum over and removes the constant vector, so the wanted one is top."""
        image: Floats = (top - degrees) * x + linked @ x - top * x.mean()
        return image

    operator = LinearOperator((count, count), flipped, dtype=np.float64)
    start = np.random.default_rng(0).normal(size=count)
    try:
        values, vectors = eigsh(operator, 1, which="LA", v0=start, tol=1e-9, maxiter=200)
    except ArpackError:
        return 0.0, None
    return float(top * (1 - 1e-9) - values[0]), vectors[:, 0]


def _enumerate(problem: CutProblem) -> Mask:
    """Try every cut x'Lx, as products of the subsets of the first nodes and of the others."""
    laplacian = _laplacian(problem)
    count, middle = len(laplacian), len(laplacian) // 2
    low = _subsets(count, 0, middle - (2 * problem.half == problem.total))  # halves may swap
    high = _subsets(count, middle, count)
    low_cut, high_cut = (((x @ laplacian) * x).sum(axis=1) for x in (low, high))
    exact = np.float32 if laplacian.trace() < 2**20 else np.float64
    left = np.column_stack([2 * low @ laplacian[:, middle:], low_cut, np.ones(len(low))])
    right = np.column_stack([high[:, middle:], np.ones(len(high)), high_cut])
    low_size, high_size = low @ problem.hosts, high @ problem.hosts
    best, side = math.inf, np.zeros(count, dtype=bool)
    for size in np.intersect1d(low_size, problem.half - high_size):
        rows, columns = np.flatnonzero(low_size == size), high_size == problem.half - size
        ends = right[columns].T.astype(exact)
        for batch in np.array_split(rows, 1 + len(rows) // 1024):
            cuts = left[batch].astype(exact) @ ends
            row, column = np.unravel_index(cuts.argmin(), cuts.shape)
            if cuts[row, column] < best:
                best, side = cuts[row, column], low[batch[row]] + high[columns][column] > 0
    return side


def _subsets(count: int, start: int, stop: int) -> Floats:
    members = np.zeros((1 << stop - start, count))
    members[:, start:stop] = np.arange(len(members))[:, None] >> np.arange(stop - start) & 1
    return members


def _solve(problem: CutProblem, known: Range) -> Range:
    """Look for a cut below the best known one by integer programming."""
    from highspy import Highs, HighsModelStatus

    adjacency, hosts = problem.adjacency, problem.hosts.tolist()
    program = Highs()  # type: ignore[no-untyped-call, unused-ignore]
    program.setOptionValue("output_flag", False)
    program.setOptionValue("mip_max_nodes", MAX_PROGRAM_BRANCHES)
    program.setOptionValue("mip_pscost_minreliable", 0)
    program.setOptionValue("mip_heuristic_effort", 0.0)
    program.setOptionValue("mip_rel_gap", 0.0)
    sides = program.addBinaries(len(adjacency))
    tails, ports = np.nonzero(adjacency > np.arange(len(adjacency))[:, None])
    costs = problem.capacity[tails, ports].clip(max=known.upper).tolist()
    cuts = program.addVariables(len(tails), lb=0, ub=1, obj=costs)
    for cut, a, b in zip(cuts, tails.tolist(), adjacency[tails, ports].tolist(), strict=True):
        program.addConstrs(cut >= sides[a] - sides[b], cut >= sides[b] - sides[a])
    parted = program.qsum(size * side for size, side in zip(hosts, sides, strict=True) if size)
    program.addConstr(problem.half <= parted <= problem.total - problem.half)
    program.addConstr(sides[int((adjacency >= 0).sum(axis=1).argmax())] == 0)
    cost = program.qsum(each * cut for each, cut in zip(costs, cuts, strict=True))
    program.addConstr(cost <= known.upper - 1)
    program.run()
    if program.getModelStatus() == HighsModelStatus.kInfeasible:
        return Range.exactly(known.upper)
    outcome, upper = program.getInfo(), known.upper
    if outcome.objective_function_value < upper:  # the solver's own figure has tolerances
        upper = min(upper, round(problem.crossing(program.vals(sides) > 0.5).sum()))
    return Range(min(upper, round_up(max(known.lower, outcome.mip_dual_bound))), upper)
