"""Adding virtual channels keeps every path and leaves no cycle."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoplab.topo.routing.deadlock_free import make_deadlock_free
from tests.routing.reference import all_ways, graphs, is_safe
from tests.scenarios import plan


def assert_made_safe(table):
    safe = make_deadlock_free(table)
    assert is_safe(safe)
    assert all_ways(safe) == all_ways(table)
    assert all(safe.path(*pair) == table.path(*pair) for pair in table.pairs().tolist())
    return max(safe.vc_class) + 1


@given(graphs(most=11), st.sampled_from(["ecmp", "balanced-links", "up-down"]), st.booleans())
def test_any_graph_and_routing_with_or_without_faults(graph, routing, faulty):
    assert_made_safe(plan(graph, routing=routing, fail_links=graph.links[:faulty]))


@pytest.mark.parametrize(
    ("net", "options", "channels"),
    [
        ("ring:5", {"routing": "floyd-warshall"}, 2),
        ("ring:17", {"routing": "floyd-warshall"}, 2),
        ("mh:2,4", {}, 2),
        ("mh:3,8", {}, 2),
        ("supercube:13", {}, 2),
        ("torus:4x4", {"routing": "ecmp"}, 3),
        ("torus:5x5", {"fail_nodes": [7]}, 2),
        ("mesh:4x4", {"routing": "west-first", "fail_links": ["5-6", "9-10"]}, 2),
    ],
)
def test_few_channels_are_added(net, options, channels):
    assert assert_made_safe(plan(net, **options)) <= channels


def test_a_safe_table_is_left_alone():
    table = plan("torus:4x4")
    assert make_deadlock_free(table) is table


def test_a_path_may_turn_back_and_visit_a_node_twice():
    def wander(topology, node, destination, tag):
        if tag == 0 and node == 0:
            return 1, 1
        return ((node + 1) % 4, tag) if tag or node != 2 else (1, 2)

    assert assert_made_safe(plan("ring:4", routing=wander)) >= 2
