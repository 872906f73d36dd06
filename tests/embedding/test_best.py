"""The method `best`, against brute force and against MTtoS."""

import random
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoplab import InputError, embed
from hoplab.topo.embedding import best
from hoplab.topo.embedding.place import reembed
from hoplab.topo.faults import Faults
from hoplab.topo.graph import Graph
from hoplab.topo.topology import Host
from tests.embedding.checks import assert_valid, brute_force, can_be_placed, costs


def random_faults(hosts=0, nodes=0, links=0, seed=0):
    counts = {"fail_hosts": hosts, "fail_nodes": nodes, "fail_links": links}
    return {kind: [f"random:{count}"] for kind, count in counts.items()} | {"seed": seed}


def home_of(result):
    old = {move.guest: move.old for move in result.replacements}
    return [old.get(role, node) for role, node in enumerate(result.mapping)]


def test_all_56_sets_of_five_faults_are_placed():
    results = [embed("supercube:13", "mesh:4x2", fail_hosts=f) for f in combinations(range(8), 5)]
    for result in results:
        assert_valid(result)
        assert result.optimal and result.dilation <= 2
    assert sum(result.dilation == 1 for result in results) == 4


@pytest.mark.parametrize("seed", range(120))
def test_optimum_equals_brute_force(seed):
    rng = random.Random(seed)
    net = rng.choice(["supercube:7", "supercube:8", "supercube:9", "mesh:3x3", "ring:7"])
    guest = rng.choice(["mesh:2x2", "mesh:3x2", "torus:3x2", "torus:5", "mesh:5"])
    faults = random_faults(rng.randint(1, 2), rng.randint(0, 1), rng.randint(0, 3), seed)
    result = embed(net, guest, **faults)
    assert result.placed == can_be_placed(result)
    if result.placed:
        assert_valid(result)
        assert result.optimal
        assert costs(result) == brute_force(result, home_of(result))


@pytest.mark.parametrize("seed", range(40))
def test_optimum_with_several_hosts_a_switch_equals_brute_force(seed):
    rng = random.Random(seed)
    uneven = [Host(switch) for switch in (0, 1, 0, 2, 3, 0, 2, 0)]
    irregular = Graph("uneven", 5, [(0, 1), (1, 2), (2, 4), (4, 3), (3, 0)], hosts=uneven)
    nets = ["ring:4,hosts=2", "supercube:4,hosts=2", "path:2,hosts=4", "ring:3,hosts=3", irregular]
    guest = rng.choice(["mesh:2x2", "torus:5", "mesh:5", "torus:3"])
    faults = random_faults(rng.randint(1, 2), rng.randint(0, 1), rng.randint(0, 1), seed)
    result = embed(rng.choice(nets), guest, **faults)
    assert result.placed == can_be_placed(result)
    if result.placed:
        assert_valid(result)
        assert result.optimal
        assert costs(result) == brute_force(result, home_of(result))


@pytest.mark.parametrize(
    ("net", "guest", "dilation", "congestion"),
    [
        ("mesh:4x4,hosts=4", "mesh:8x8", 1, 2),
        ("hypercube:4,hosts=4", "torus:8x8", 1, 2),
        ("mesh:4x4,hosts=2", "mesh:4x4", 1, 1),
        ("hypercube:3,hosts=8", "mesh:4x2", 0, 0),
    ],
)
def test_a_switch_takes_a_box_of_the_guest(net, guest, dilation, congestion):
    result = embed(net, guest)
    assert_valid(result)
    assert costs(result) == (dilation, congestion, 0)


def test_mttos_tries_the_hosts_of_the_same_switch_first():
    current = embed("supercube:13,hosts=2", "mesh:4x2", method="mttos")
    assert current.mapping == (0, 2, 4, 6, 12, 14, 8, 10)
    for dead, spare in [(0, 1), (1, 16), (16, 17), (17, 18)]:
        current = reembed(current, Faults(hosts=frozenset({dead})))
        assert_valid(current)
        assert [(move.old, move.new) for move in current.replacements] == [(dead, spare)]


@given(
    st.integers(16, 31),
    st.sampled_from(["mesh:4x4", "torus:4x2", "mesh:3x5", "torus:3x3", "mesh:1", "mesh:2x2x3"]),
    st.builds(random_faults, *[st.integers(0, most) for most in (5, 8, 20, 99)]),
)
def test_places_whenever_possible_even_with_few_steps(nodes, guest, faults):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(best, "_EXACT_STEPS", 0)
        patch.setattr(best, "_LOCAL_STEPS", 60)
        result = embed(f"supercube:{nodes}", guest, **faults)
    assert result.placed == can_be_placed(result)
    if result.placed:
        assert_valid(result)
        if "3" not in guest:
            paper = embed(f"supercube:{nodes}", guest, method="mttos", **faults)
            assert not paper.placed or costs(result) <= costs(paper)


def test_a_search_that_ran_out_claims_no_proof(monkeypatch):
    case = {"net": "supercube:13", "guest": "torus:4x2", "fail_hosts": [0, 1, 2, 4, 7]}
    assert embed(**case).optimal
    monkeypatch.setattr(best, "_EXACT_STEPS", 1)
    monkeypatch.setattr(best, "_LOCAL_STEPS", 10)
    assert not embed(**case).optimal


def test_a_large_case_is_clean_and_repeats():
    first, second = (embed("supercube:400", "mesh:16x16", **random_faults(12)) for _ in range(2))
    assert_valid(first)
    assert (first.dilation, first.congestion) == (2, 1)
    assert first == second


def test_a_small_guest_moves_to_an_intact_subcube():
    result = embed("supercube:1024", "torus:16x16", fail_nodes=[0, 17, 200])
    assert_valid(result)
    assert result.dilation == 1


@pytest.mark.parametrize(
    ("net", "guest"),
    [
        ("supercube:12", "mesh:3x4"),
        ("supercube:64", "torus:6x6"),
        ("supercube:1500", "mesh:30x40"),
        ("hypercube:6", "torus:4x4x4"),
        ("mesh:20x30", "mesh:25x10"),
        ("petersen:2", "torus:5x5"),
        ("supercube:1000000000", "mesh:4x2"),
    ],
)
def test_dilation_one_where_it_exists(net, guest):
    result = embed(net, guest)
    assert (*costs(result), result.optimal) == (1, 1, 0, True)
    assert all(b in result.topology.neighbors(a) for a, b in result.paths)


def test_the_guest_moves_to_the_part_that_is_large_enough():
    result = embed("path:9", "mesh:5", fail_nodes=[3])
    assert sorted(result.mapping) == [4, 5, 6, 7, 8]
    cut = embed("path:9", "mesh:5", fail_nodes=[4])
    assert "at most 4 live hosts of path:9 reach each other" in cut.reason


def test_reembedding_counts_moves_from_the_current_embedding():
    current = embed("supercube:9", "mesh:3x2")
    for _ in range(3):
        after = reembed(current, Faults(hosts=frozenset({current.mapping[2]})))
        assert_valid(after)
        assert home_of(after) == list(current.mapping)
        assert costs(after) == brute_force(after, current.mapping)
        current = after
    last = reembed(current, Faults(hosts=frozenset({current.mapping[0]})))
    assert len(last.faults.hosts) == 4 and not last.placed
    with pytest.raises(InputError, match="no embedding to continue from"):
        reembed(last, Faults())


def test_mttos_goes_on_along_the_sequence_when_a_spare_dies():
    current = embed("supercube:13", "mesh:4x2", method="mttos")
    for dead, spare in [(0, 8), (8, 9), (9, 10), (10, 12)]:
        current = reembed(current, Faults(hosts=frozenset({dead})))
        assert_valid(current)
        assert [(move.old, move.new) for move in current.replacements] == [(dead, spare)]
    assert reembed(current, Faults(hosts=frozenset({11}))).paths == current.paths
    assert not reembed(current, Faults(hosts=frozenset({12}))).placed
