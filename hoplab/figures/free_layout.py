"""Positions for a network without a natural layout: its file's map, or its distances."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from hoplab.topo.families.geometry import Points
from hoplab.topo.files.imported import ImportedGraph, Place
from hoplab.topo.topology import Topology

_MIN_GAP = 6.0  # between centres, in node radii: room for a caption or a passing link


def known_places(topology: Topology) -> Mapping[int, Place]:
    """The file's own coordinates, if they tell most nodes apart."""
    places = topology.places if isinstance(topology, ImportedGraph) else {}
    return places if len(set(places.values())) >= max(2, 0.75 * topology.nodes) else {}


def free_layout(topology: Topology) -> Points:
    """Centres of nodes of radius 1 that do not touch."""
    if topology.nodes == 1:
        return np.zeros((1, 2))
    places = known_places(topology)
    points = _complete_map(topology, places) if places else _stress_layout(topology)
    extent = np.ptp(points, axis=0)
    side = max(np.sqrt(extent.prod()), extent.max() / 3)
    return _spread((points - points.mean(axis=0)) / side * 9 * np.sqrt(topology.nodes))


def _complete_map(topology: Topology, places: Mapping[int, Place]) -> Points:
    """Nodes without coordinates settle among their neighbours."""
    points = np.tile(np.mean(list(places.values()), axis=0), (topology.nodes, 1))
    points[list(places)] = list(places.values())
    loose = [n for n in range(topology.nodes) if n not in places and topology.neighbors(n)]
    for node in loose * 10:
        points[node] = points[list(topology.neighbors(node))].mean(axis=0)
    return points


def _stress_layout(topology: Topology) -> Points:
    """Stress majorization (Gansner, Koren and North, 2004), from a pivot embedding."""
    count = topology.nodes
    ends = np.array(topology.links, dtype=np.int32).reshape(-1, 2).T
    matrix = csr_array((np.ones(ends.shape[1]), (ends[0], ends[1])), shape=(count, count))
    hops = shortest_path(matrix, directed=False, unweighted=True)
    apart = np.isinf(hops)
    hops[apart] = 0.7 * hops[~apart].max() + 1
    points = _pivot_embedding(hops)
    np.fill_diagonal(hops, np.inf)
    inverse = 1 / hops
    weights = inverse**2
    total = weights.sum(axis=1, keepdims=True)
    for _ in range(int(np.clip(1e8 / count**2, 8, 400))):
        push = inverse / np.maximum(cdist(points, points), 1e-9)
        moved = weights @ points + push.sum(axis=1, keepdims=True) * points - push @ points
        points = 0.1 * points + 0.9 * moved / total
    centred = points - points.mean(axis=0)
    widest_first: Points = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return widest_first


def _pivot_embedding(hops: Points) -> Points:
    rng = np.random.default_rng(0)
    squares = hops[:, rng.permutation(len(hops))[:50]] ** 2
    squares = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    vectors, values, _ = np.linalg.svd(squares, full_matrices=False)
    points: Points = vectors[:, :2] * np.sqrt(values[:2])
    return points * float(hops.max() / np.ptp(points)) + rng.normal(0, 0.05, points.shape)


def _spread(points: Points) -> Points:
    """Push apart the nodes that are too close."""
    points = points + np.random.default_rng(0).normal(0, 0.01, points.shape)
    for _ in range(300):
        a, b = KDTree(points).query_pairs(_MIN_GAP, output_type="ndarray").T
        if not len(a):
            break
        apart = points[a] - points[b]
        gap = np.hypot(*apart.T)[:, None]
        push = apart / gap * (1.05 * _MIN_GAP - gap) / 2
        np.add.at(points, a, push)
        np.add.at(points, b, -push)
    return points
