"""Traffic over shortest paths as a flow per destination, optimised exactly by HiGHS.

A whole-number flow splits into one path per pair, so this is the choice among all shortest paths
without listing them: a 6-cube has 720 between opposite corners.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplab.topo.analysis.loads import Floats
from hoplab.topo.distances import packed
from hoplab.topo.topology import Ints

if TYPE_CHECKING:
    from highspy import Highs

EXACT_STEPS = 12
MAX_BRANCHES = 200


class Arcs(NamedTuple):
    """The hops that may be taken to each destination. `link` indexes the `packed` adjacency."""

    destination: Ints
    tail: Ints
    head: Ints
    link: Ints


@dataclass(frozen=True, eq=False)
class Demand:
    """`matrix[source, destination]` is to be routed between edge switches.

    `distance` is `[destination, node]`. Unless paths must be `shortest`, any will do.
    """

    adjacency: Ints
    distance: Ints
    matrix: Floats | NDArray[np.bool_]
    shortest: bool = True

    @cached_property
    def links(self) -> int:
        """The number of live directed links."""
        return int((self.adjacency >= 0).sum())

    @property
    def size(self) -> int:
        """The most arcs that there can be."""
        return len(self.distance) * self.links // 2

    @cached_property
    def hops(self) -> float:
        """The total load on links, which is the same for every choice of shortest paths."""
        rows = zip(self.matrix, self.distance, strict=True)  # distances are symmetric
        return sum(float((sent * far[: len(sent)]).sum()) for sent, far in rows)

    @property
    def passages(self) -> float:
        """The total load on nodes."""
        return self.hops - float(self.matrix.sum())

    @cached_property
    def arcs(self) -> Arcs:
        tails, heads = np.nonzero(self.adjacency >= 0)[0], packed(self.adjacency)[1]
        before, after = self.distance[:, tails], self.distance[:, heads]
        to, link = np.nonzero(after < before if self.shortest else before > 0)
        return Arcs(to, tails[link], heads[link], link)


def least_busiest_link(demand: Demand, capacity: Floats) -> float:
    """The least load over `capacity` of the fullest link, if pairs may split their traffic."""
    limited = np.isfinite(capacity)
    rows = np.flatnonzero(limited).astype(np.int32)
    program = _flow_program(demand, demand.arcs.link, np.where(limited, 0, np.inf), slack=True)
    program.addCol(1, 0, np.inf, len(rows), rows, -capacity[rows])
    program.setOptionValue("solver", "ipm")
    program.run()
    return float(program.getInfo().objective_function_value)


class Squares(NamedTuple):
    """A lower `bound` on the sum of the squared node loads, and the best flows found, if any."""

    bound: float
    flows: Floats | None
    load: Floats


def least_squares(demand: Demand, expected: Ints, *, whole: bool) -> Squares:
    """Minimise the sum of the squared node loads, with flows in `whole` numbers or in fractions.

    A load is the `expected` one plus or minus steps, each priced at what its first unit adds to
    the square. That is exact up to EXACT_STEPS away, and beyond it can only underprice.
    """
    arcs, nodes = demand.arcs, len(expected)
    inner = np.where(arcs.head == arcs.destination, -1, arcs.head)
    program = _flow_program(demand, inner, expected.astype(float), slack=False)
    offsets = np.concatenate([np.arange(EXACT_STEPS), np.rint(EXACT_STEPS * 1.3 ** np.arange(20))])
    node, step = np.indices((nodes, len(offsets)), dtype=np.int32).reshape(2, -1)
    count, zeros = len(node), np.zeros(len(node))
    length, starts = np.diff(offsets, append=np.inf)[step], np.arange(count, dtype=np.int32)
    for sign in (1, -1):
        price = sign * 2 * expected[node] + 2 * offsets[step] + 1
        program.addCols(count, price, zeros, length, count, starts, node, zeros - sign)
    if whole:
        columns = np.arange(len(inner), dtype=np.int32)
        program.changeColsIntegrality(len(inner), columns, np.ones(len(inner), np.uint8))
        program.setOptionValue("mip_rel_gap", 0.0)
        program.setOptionValue("mip_abs_gap", 1.9)  # with one total, sums of squares differ by 2
        program.setOptionValue("mip_max_nodes", MAX_BRANCHES)
    else:
        program.setOptionValue("solver", "ipm")
    program.run()
    info, solution = program.getInfo(), program.getSolution()
    bound = float(expected @ expected) + (
        info.mip_dual_bound if whole else info.objective_function_value
    )
    if not solution.value_valid:
        return Squares(bound, None, expected.astype(float))
    flows = np.round(solution.col_value[: len(inner)], 0 if whole else 6)
    load = np.bincount(inner[inner >= 0], flows[inner >= 0], nodes).astype(float)
    return Squares(bound, flows, load)


def _flow_program(demand: Demand, loaded: Ints, load: Floats, *, slack: bool) -> "Highs":
    """A column per arc. Row `loaded[arc]` sums to `load`, or with `slack` to no more than that."""
    from highspy import Highs

    arcs, (destinations, nodes) = demand.arcs, demand.distance.shape
    sent = np.zeros((destinations, nodes))
    sent[:, :destinations] = demand.matrix.T
    np.fill_diagonal(sent, 0)
    upper = np.concatenate([load, sent.reshape(-1)])
    lower = np.concatenate([np.full(len(load), -np.inf) if slack else load, sent.reshape(-1)])
    first_row = len(load) + arcs.destination * nodes
    arrives = np.where(arcs.head == arcs.destination, -1, first_row + arcs.head)
    rows = np.stack([loaded, first_row + arcs.tail, arrives], axis=1).astype(np.int32)
    used, count = rows >= 0, len(rows)
    values = np.broadcast_to([1.0, 1.0, -1.0], rows.shape)[used]
    starts = (used.sum(axis=1).cumsum() - used.sum(axis=1)).astype(np.int32)
    zeros, no_entries = np.zeros(count), np.zeros(len(upper), dtype=np.int32)

    program = Highs()  # type: ignore[no-untyped-call, unused-ignore]
    program.setOptionValue("output_flag", False)
    program.addRows(len(upper), lower, upper, 0, no_entries, no_entries[:0], zeros[:0])
    program.addCols(count, zeros, zeros, zeros + np.inf, len(values), starts, rows[used], values)
    return program
