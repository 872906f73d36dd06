"""The Gray code, MTtoS, and the evidence against the paper's theorems."""

from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoplab import embed, network
from hoplab.topo.embedding.census import census, faults_always_placed
from hoplab.topo.embedding.mttos import replacing_sequence
from tests.embedding import figures
from tests.embedding.checks import assert_valid, costs


def mttos(nodes, guest, **faults):
    return embed(f"supercube:{nodes}", guest, method="mttos", **faults)


def test_the_papers_example():
    result = mttos(13, "mesh:4x2")
    assert list(result.topology.links) == figures.S13_LINKS
    assert result.mapping == (0, 1, 2, 3, 6, 7, 4, 5)
    assert result.expansion == 1.625


@given(
    st.sampled_from(["mesh", "torus"]),
    st.lists(st.sampled_from([1, 2, 4, 8]), min_size=1, max_size=3),
    st.integers(1, 9),
)
def test_gray_code_keeps_neighbours_adjacent(family, sides, spare):
    guest = network(f"{family}:{'x'.join(map(str, sides))}")
    result = mttos(guest.nodes + spare, guest)
    assert_valid(result)
    assert result.dilation <= 1 and sorted(result.mapping) == list(range(guest.nodes))


@pytest.mark.parametrize(("nodes", "sequences"), figures.REPLACING_SEQUENCES.items())
def test_replacing_sequences(nodes, sequences):
    cube = network(f"supercube:{nodes}")
    assert [replacing_sequence(cube, node) for node in range(cube.low_nodes)] == sequences


def test_faults_always_placed():
    found = [faults_always_placed(network(f"supercube:{nodes}")) for nodes in range(4, 33)]
    assert found == figures.ALWAYS_PLACED


@pytest.mark.parametrize(("case", "expected"), figures.CENSUS.items(), ids=str)
def test_census(case, expected):
    nodes, guest, faults = case
    remap = expected[-1] is not None
    counted = census(network(f"supercube:{nodes}"), network(guest), faults, remap=remap)
    assert astuple(counted) == (faults, *expected)


@pytest.mark.parametrize(
    ("nodes", "guest", "dead", "why"),
    [
        (4, "mesh:2x2", [0], "only 3 live hosts remain"),
        (8, "mesh:2x2", [0], "no spare nodes"),
        (5, "mesh:2x2", [3], "node 3: its replacing sequence is empty"),
        (6, "mesh:2x2", [0, 2], "node 2: its replacing sequence is used up (4 already replaces 0)"),
        (13, "mesh:4x2", [3, 7], "11 already replaces 3"),
        (13, "mesh:4x2", [7, 11], "11 is faulty"),
    ],
)
def test_failures_say_why(nodes, guest, dead, why):
    result = mttos(nodes, guest, fail_hosts=dead)
    assert not result.placed and not result.mapping
    assert why in result.reason


@pytest.mark.parametrize(
    ("nodes", "guest", "faults", "replaced", "dilation", "congestion"),
    [
        (9, "mesh:4x2", {"fail_hosts": [2]}, {2: 8}, 2, 2),
        (13, "mesh:4x2", {"fail_hosts": [6]}, {6: 12}, 2, 2),
        (13, "mesh:4x2", {"fail_hosts": [5, 7]}, {5: 12, 7: 11}, 3, None),
        (12, "mesh:4x2", {"fail_hosts": [0, 8]}, {0: 9}, 3, None),
        (7, "mesh:2x2", {"fail_hosts": [3]}, {3: 6}, 2, None),
        (7, "mesh:2x2", {"fail_nodes": [3]}, {3: 6}, 3, None),
    ],
)
def test_counterexamples(nodes, guest, faults, replaced, dilation, congestion):
    result = mttos(nodes, guest, **faults)
    assert_valid(result)
    assert {move.old: move.new for move in result.replacements} == replaced
    assert result.dilation == dilation
    assert congestion in (None, result.congestion)


def test_mttos_routes_round_a_dead_link():
    result = mttos(13, "mesh:4x2", fail_links=["0-1"])
    assert_valid(result)
    assert costs(result) == (3, 1, 0)


def test_mttos_fails_on_a_spare_that_is_cut_off():
    result = mttos(12, "mesh:4x2", fail_nodes=[0], fail_links=["8-4", "8-9", "8-10"])
    assert "hosts 8 and 1" in result.reason and "no path" in result.reason
