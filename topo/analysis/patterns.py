"""Traffic patterns, as the matrices that the predictions, the simulator and the lab share."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hoplab.common.errors import InputError, unknown
from hoplab.topo.analysis.traffic_file import read_traffic_file
from hoplab.topo.families.product import Product
from hoplab.topo.topology import Ints, Topology

Matrix: TypeAlias = NDArray[np.float64]

DEFAULT_HOTSPOT_SHARE = 0.2


def share_among(matrix: Matrix, connected: NDArray[np.bool_]) -> None:
    """In place: a source gives the share of its pairs that are cut off to its other pairs."""
    wanted = matrix.sum(axis=1, keepdims=True)
    matrix *= connected
    left = matrix.sum(axis=1, keepdims=True)
    matrix *= np.divide(wanted, left, out=np.zeros_like(left), where=left > 0)


def _transpose(topology: Topology, seed: int) -> Ints:
    """Swaps the halves of the id: (x, y) sends to (y, x) in a square mesh."""
    side = math.isqrt(topology.endpoints)
    if side * side != topology.endpoints:
        raise _undefined("transpose", topology, "a square number of hosts, such as 16 or 64")
    return np.arange(topology.endpoints).reshape(side, side).T.ravel()


def _bit_complement(topology: Topology, seed: int) -> Ints:
    return np.arange(1 << _address_bits("bit-complement", topology))[::-1]


def _bit_reverse(topology: Topology, seed: int) -> Ints:
    bits = _address_bits("bit-reverse", topology)
    return np.arange(topology.endpoints).reshape([2] * bits).T.ravel()


def _tornado(topology: Topology, seed: int) -> Ints:
    """Just under half way round each factor of a product, or else round the ids."""
    sides = topology.sizes if isinstance(topology, Product) else (topology.endpoints,)
    shifts = [-((side - 1) // 2) for side in sides]
    if not any(shifts):
        raise _undefined("tornado", topology, "a dimension of at least 3 nodes")
    ids = np.arange(topology.endpoints).reshape(sides)
    return np.roll(ids, shifts, axis=tuple(range(len(sides)))).ravel()


def _permutation(topology: Topology, seed: int) -> Ints:
    """A seeded permutation in which no host sends to itself."""
    rng = np.random.default_rng(seed)
    while True:
        destination = rng.permutation(topology.endpoints)
        if (destination != np.arange(topology.endpoints)).all():
            return destination


_PERMUTATIONS: dict[str, Callable[[Topology, int], Ints]] = {
    "transpose": _transpose,
    "bit-complement": _bit_complement,
    "bit-reverse": _bit_reverse,
    "tornado": _tornado,
    "permutation": _permutation,
    "random-permutation": _permutation,
}
PATTERNS = ("uniform", *_PERMUTATIONS, "hotspot", "all-to-all")


def traffic_matrix(
    pattern: str, topology: Topology, *, seed: int = 0, self_traffic: bool = False
) -> Matrix:
    """`matrix[source, destination]`: what a source sends there, as a share of the offered load.

    `pattern` is a name in `PATTERNS`, `hotspot:NODE,SHARE` or the path of a file. A row sums to 1,
    or to 0 if the source is silent; the rows of a file keep their proportions, the busiest
    summing to 1. `all-to-all` has the matrix of `uniform`.
    """
    if topology.endpoints < 2:
        raise InputError(f"{topology.name} has one host, and traffic needs two")
    matrix = _weights(os.fspath(pattern), topology, seed, self_traffic)
    if not self_traffic:
        np.fill_diagonal(matrix, 0)
    if not matrix.any():
        raise InputError(
            f"the pattern '{pattern}' sends nothing between two hosts of {topology.name}"
        )
    matrix /= matrix.max()  # so that the sums of huge weights cannot overflow
    matrix /= matrix.sum(axis=1).max()
    return matrix


def _weights(pattern: str, topology: Topology, seed: int, self_traffic: bool) -> Matrix:
    hosts = topology.endpoints
    name, _, arguments = pattern.partition(":")
    if pattern in ("uniform", "all-to-all"):
        return np.ones((hosts, hosts))
    if pattern in _PERMUTATIONS:
        matrix = np.zeros((hosts, hosts))
        matrix[np.arange(hosts), _PERMUTATIONS[pattern](topology, seed)] = 1
        return matrix
    if name == "hotspot":
        return _hotspot(arguments, topology, self_traffic)
    path = Path(pattern)
    if os.path.isfile(path) or path.suffix or os.sep in pattern:
        return read_traffic_file(path, topology)
    raise unknown("traffic pattern", pattern, PATTERNS)


def _hotspot(arguments: str, topology: Topology, self_traffic: bool) -> Matrix:
    """Every other host sends a share to the hot node; all the rest is uniform."""
    node, share = _hotspot_arguments(arguments, topology)
    hosts = topology.endpoints
    uniform = 1 / (hosts if self_traffic else hosts - 1)
    matrix = np.full((hosts, hosts), (1 - share) * uniform)
    matrix[:, node] += share
    matrix[node] = uniform
    return matrix


def _hotspot_arguments(arguments: str, topology: Topology) -> tuple[int, float]:
    node, comma, text = arguments.rpartition(",")
    if not comma:
        return topology.endpoint(text or 0), DEFAULT_HOTSPOT_SHARE
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        raise InputError(
            f"'{text}' is no share from 0 to 1: write hotspot:NODE,SHARE, as in hotspot:0,0.2"
        )
    return topology.endpoint(node), share


def _address_bits(pattern: str, topology: Topology) -> int:
    if topology.endpoints.bit_count() != 1:
        raise _undefined(pattern, topology, "a number of hosts that is a power of two")
    return topology.endpoints.bit_length() - 1


def _undefined(pattern: str, topology: Topology, need: str) -> InputError:
    return InputError(
        f"the pattern '{pattern}' is undefined on {topology.name}, which has "
        f"{topology.endpoints:,} hosts: it needs {need}; try 'permutation'"
    )
