"""The families' own routings: the papers' example routes, and minimality for all pairs."""

import re
from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

import hoplab
from tests.routing.reference import assert_minimal, is_safe
from tests.scenarios import plan

ROUTES = [
    ("mh:3,8", [0, 1, 9, 11, 19, 23]),
    ("mh:3,8", [23, 22, 14, 12, 4, 0]),
    ("mh:3,8", [5, 4, 6, 2]),
    ("mh:3,8", [3, 11, 19]),
    ("mh:4,16", [0, 1, 17, 19, 35, 39, 55, 63]),
    ("mh:8,8", [61, 60, 52, 54, 46, 42, 34, 26, 18, 10, 2]),
    ("mh:1,64", [0, 1, 3, 7, 15, 31, 63]),
    ("petersen", [5, 8, 6]),
    ("petersen", [0, 5, 7]),
    ("petersen", [7, 5, 0]),
    ("petersen", [0, 1, 6]),
    ("petersen:2", [0, 50, 70, 75, 77]),
    ("petersen:2", [55, 85, 65, 68, 66]),
    ("petersen:3", [0, 500, 700, 750, 780, 784, 789]),
    ("supercube:13", [0, 8, 12]),
    ("supercube:13", [8, 9, 11, 7]),
    ("supercube:13", [7, 6, 12, 8]),
    ("supercube:13", [12, 5, 7, 3]),
    ("supercube:13", [3, 7, 6, 12]),
    ("supercube:13", [11, 10, 8, 12]),
    ("supercube:13", [9, 1, 0, 2]),
    ("supercube:13", [5, 9]),
    ("supercube:100", [99, 39, 38, 36, 44, 60, 28]),
    ("supercube:100", [28, 29, 31, 63, 59, 51, 99]),
]


@pytest.mark.parametrize(("net", "path"), ROUTES)
def test_example_routes_with_and_without_a_table(net, path):
    assert list(hoplab.route(net, path[0], path[-1]).path) == path
    assert plan(net).path(path[0], path[-1]) == path


def test_cube_first_and_mesh_first_order_their_hops():
    assert hoplab.route("mh:3,8", 0, 23, routing="cube-first").path == (0, 1, 3, 7, 15, 23)
    assert hoplab.route("mh:3,8", 0, 23, routing="mesh-first").path == (0, 8, 16, 17, 19, 23)


@pytest.mark.parametrize("routing", ["mh-tag", "cube-first", "mesh-first", "dimension-order"])
@pytest.mark.parametrize("net", ["mh:1,1", "mh:5,1", "mh:1,8", "mh:2,4", "mh:3,8", "mh:4,16"])
def test_mesh_hypercube_routings_are_minimal(net, routing):
    assert_minimal(plan(net, routing=routing))


@pytest.mark.parametrize("net", ["petersen", "petersen:1,1", "petersen:2", "petersen:2,1"])
def test_petersen_routing_is_minimal(net):
    assert_minimal(plan(net))


@pytest.mark.parametrize(
    "net",
    ["path:1", "path:7", "ring:2", "ring:3", "ring:9", "mesh:3x4x2", "torus:5x2x4", "hypercube:5"],
)
def test_dimension_order_is_minimal_and_safe(net):
    table = plan(net)
    assert_minimal(table)
    assert is_safe(table)


def test_supercube_routing_is_minimal_at_every_size():
    for nodes in range(2, 131):
        table = plan(f"supercube:{nodes}")
        links = np.array(table.topology.links).T
        far = shortest_path(coo_array((np.ones(links.shape[1]), links), (nodes, nodes)), "D", False)
        node, destination = np.nonzero(far)
        port = table.port[0, node, destination, 0]
        there = table.topology.adjacency[node, port]
        assert table.tags == 1 and (port >= 0).all()
        assert (far[there, destination] == far[node, destination] - 1).all(), nodes
        assert [table.topology.distance(nodes // 3, b) for b in range(nodes)] == [*far[nodes // 3]]


def test_a_familys_routing_refuses_other_networks():
    with pytest.raises(hoplab.InputError, match="try routing='petersen'"):
        plan("petersen", routing="mh-tag")
    with pytest.raises(hoplab.InputError, match="did you mean 'ecmp'"):
        plan("petersen", routing="ecpm")


@pytest.mark.parametrize("wiring", ["relative", "absolute"])
def test_a_dragonflys_minimal_routing_is_local_global_local(wiring):
    table = plan(f"dragonfly:4,2,wiring={wiring}", routing="minimal")
    for a, b in table.pairs().tolist():
        states = table.walk(a, b)
        hops = "".join(f"{'gl'[x // 4 == y // 4]}{tag}" for (x, _), (y, tag) in pairwise(states))
        assert re.fullmatch("l0" if a // 4 == b // 4 else "(l0)?g1(l1)?", hops)
    assert is_safe(table) and table.vc_class == (0, 1)


@pytest.mark.parametrize(
    "net", ["torus:3x4", "slim-fly:5", "fat-tree:4,3", "hyperx:3x3", "dragonfly-plus:2,1"]
)
def test_elsewhere_minimal_takes_shortest_paths(net):
    result = hoplab.check(net, routing="minimal")
    assert (result.routing, result.max_stretch, result.passed) == ("minimal", 1, True)


@pytest.mark.parametrize(
    "net", ["fat-tree:4,3", "fat-tree:6,2", "kary-ntree:3,3", "leaf-spine:5,3,hosts=3"]
)
def test_the_default_loads_each_tier_of_a_clos_network_evenly(net):
    result = hoplab.check(net, loads=True)
    tiers = {(result.topology.link(a, b).link_class, x) for a, b, x in result.link_load.by_link}
    assert len(tiers) == len(result.topology.link_classes)
    assert hoplab.check(net, pattern="worst-case").throughput_bound == 1
