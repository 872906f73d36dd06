"""Bisection width: the fewest links whose loss parts the endpoints into two equal halves.

It is NP-hard. A cut that was found bounds it above; the spectrum, a routing and an integer
program bound it below.
"""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.distances import distances, packed
from hoplab.topo.metrics import Range, crossing_pairs, round_up
from hoplab.topo.topology import Ints

Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]

MAX_ENUMERATED_NODES = 30
MAX_PROGRAM_LINKS = 200
MAX_PROGRAM_WIDTH = 14  # wider cuts take far more branches to prove
MAX_PROGRAM_BRANCHES = 300
MAX_ROUTED_NODES = 300
MAX_DENSE_NODES = 64
MAX_SPECTRUM_PORTS = 500_000
MAX_REFINED_NODES = 10_000


def bisection(adjacency: Ints, endpoints: int, known: Range) -> Range:
    """Tighten the `known` bounds. The nodes from `endpoints` up may go to either side."""
    count = len(adjacency)
    if endpoints < 2:
        return Range.exactly(0)
    lower, upper = known
    fiedler = None
    if lower < upper and adjacency.size <= MAX_SPECTRUM_PORTS:
        gap, fiedler = _second_eigenpair(adjacency)
        lower = max(lower, round_up(gap * crossing_pairs(endpoints) / 2 / endpoints))
    for side in _first_cuts(adjacency, endpoints, fiedler):
        if lower >= upper:
            return Range.exactly(upper)
        refined = _refine(adjacency, endpoints, side) if count <= MAX_REFINED_NODES else side
        upper = min(upper, _cut(adjacency, refined))
    if lower < upper and count <= MAX_ENUMERATED_NODES:
        return Range.exactly(_enumerate(_laplacian(adjacency), endpoints))
    if lower < upper <= MAX_PROGRAM_WIDTH and (adjacency >= 0).sum() <= 2 * MAX_PROGRAM_LINKS:
        return _solve(adjacency, endpoints, Range(lower, upper))
    return Range(lower, upper)


def congestion(adjacency: Ints) -> float | None:
    """The busiest link's load when each ordered pair spreads a unit over its shortest paths."""
    count = len(adjacency)
    if not 1 < count <= MAX_ROUTED_NODES:
        return None
    linked = (_laplacian(adjacency) < 0).astype(float)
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


def _laplacian(adjacency: Ints) -> Floats:
    tails, ports = np.nonzero(adjacency >= 0)
    matrix = np.diag(np.bincount(tails, minlength=len(adjacency)).astype(float))
    matrix[tails, adjacency[tails, ports]] = -1
    return matrix


def _second_eigenpair(adjacency: Ints) -> tuple[float, Floats | None]:
    """The Laplacian's second eigenvalue and its vector; 0 and None if they do not converge."""
    count = len(adjacency)
    if count <= MAX_DENSE_NODES:
        values, vectors = np.linalg.eigh(_laplacian(adjacency))
        return float(values[1]), vectors[:, 1]
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    first, heads = packed(adjacency)
    linked = csr_array((np.ones(len(heads)), heads, first), shape=(count, count))
    degrees = np.diff(first)
    top = 2.0 * degrees.max() + 1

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


def _cut(adjacency: Ints, side: Mask) -> int:
    far = adjacency[side]
    return int(((far >= 0) & ~side[far]).sum())


def _first_cuts(adjacency: Ints, endpoints: int, fiedler: Floats | None) -> Iterator[Mask]:
    """Halves by id, by parity, by the Fiedler vector, and by distance from random nodes."""
    count = len(adjacency)
    ids = np.arange(count)

    def halve(key: Ints | Floats) -> Mask:
        order = np.argsort(key, kind="stable")
        side = np.zeros(count, dtype=bool)
        side[order] = np.cumsum(order < endpoints) <= endpoints // 2
        return side

    if fiedler is not None:
        yield halve(fiedler)
    yield from (halve(ids), halve(ids % 2))
    rng = np.random.default_rng(0)
    for root in rng.integers(count, size=int(np.clip(3000 // count, 1, 24))):
        yield halve(distances(adjacency, np.array([root]))[0] + rng.random(count))


def _refine(adjacency: Ints, endpoints: int, side: Mask) -> Mask:
    """Fiduccia and Mattheyses' passes, until one gains nothing."""
    rows = [row[row >= 0] for row in adjacency]
    while (moves := _best_moves(adjacency, rows, endpoints, side)).size:
        side[moves] ^= True
    return side


def _best_moves(adjacency: Ints, rows: list[Ints], endpoints: int, side: Mask) -> Ints:
    """Move the best free node again and again; return the balanced beginning that gains most."""
    count = len(side)
    sign = np.where(side, 1.0, -1.0)
    gain = -sign * (sign[adjacency] * (adjacency >= 0)).sum(axis=1)
    leaving = np.where(np.arange(count) < endpoints, sign, 0)
    barred = {sign: np.where(leaving == -sign, -np.inf, 0) for sign in (1, -1)}
    excess = int(leaving.sum())
    moves: list[int] = []
    total, best, kept = 0.0, 0.0, 0
    while len(moves) < kept + 200:
        open_gain = gain + barred[1 if excess > 0 else -1] if excess else gain
        node = int(open_gain.argmax())
        if open_gain[node] == -np.inf:
            break
        total, excess = total + gain[node], excess - 2 * int(leaving[node])
        gain[rows[node]] += 2 * sign[node] * sign[rows[node]]
        gain[node] = -np.inf
        moves.append(node)
        if abs(excess) <= 1 and total > best:
            best, kept = total, len(moves)
    return np.array(moves[:kept], dtype=np.int64)


def _enumerate(laplacian: Floats, endpoints: int) -> int:
    """Try every cut x'Lx, as products of the subsets of the first nodes and of the others."""
    count, middle = len(laplacian), len(laplacian) // 2
    low = _subsets(count, 0, middle - (endpoints % 2 == 0))  # even halves may swap sides
    high = _subsets(count, middle, count)
    low_cut, high_cut = (((x @ laplacian) * x).sum(axis=1) for x in (low, high))
    left = np.column_stack([2 * low @ laplacian[:, middle:], low_cut, np.ones(len(low))])
    right = np.column_stack([high[:, middle:], np.ones(len(high)), high_cut])
    low_size, high_size = (x[:, :endpoints].sum(axis=1) for x in (low, high))
    best = math.inf
    for size in range(endpoints // 2 + 1):
        rows = left[low_size == size].astype(np.float32)
        columns = right[high_size == endpoints // 2 - size].T.astype(np.float32)
        for start in range(0, len(rows), 1024):
            best = min(best, float((rows[start : start + 1024] @ columns).min(initial=np.inf)))
    return round(best)


def _subsets(count: int, start: int, stop: int) -> Floats:
    members = np.zeros((1 << stop - start, count))
    members[:, start:stop] = np.arange(len(members))[:, None] >> np.arange(stop - start) & 1
    return members


def _solve(adjacency: Ints, endpoints: int, known: Range) -> Range:
    """Look for a cut below the best known one by integer programming."""
    from highspy import Highs, HighsModelStatus

    program = Highs()  # type: ignore[no-untyped-call, unused-ignore]
    program.setOptionValue("output_flag", False)
    program.setOptionValue("mip_max_nodes", MAX_PROGRAM_BRANCHES)
    program.setOptionValue("mip_pscost_minreliable", 0)
    program.setOptionValue("mip_heuristic_effort", 0.0)
    sides = program.addBinaries(len(adjacency))
    tails, ports = np.nonzero(adjacency > np.arange(len(adjacency))[:, None])
    cuts = program.addVariables(len(tails), lb=0, ub=1, obj=1)
    for cut, a, b in zip(cuts, tails.tolist(), adjacency[tails, ports].tolist(), strict=True):
        program.addConstrs(cut >= sides[a] - sides[b], cut >= sides[b] - sides[a])
    program.addConstr(endpoints // 2 <= program.qsum(sides[:endpoints]) <= (endpoints + 1) // 2)
    program.addConstr(sides[int((adjacency >= 0).sum(axis=1).argmax())] == 0)
    program.addConstr(program.qsum(cuts) <= known.upper - 1)
    program.run()
    if program.getModelStatus() == HighsModelStatus.kInfeasible:
        return Range.exactly(known.upper)
    outcome = program.getInfo()
    upper = round(min(known.upper, outcome.objective_function_value))
    return Range(min(upper, round_up(max(known.lower, outcome.mip_dual_bound))), upper)
