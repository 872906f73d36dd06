"""The worst permutation for a routing, and the best routing for a pattern."""

from collections import Counter
from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linprog

import hoplab
from hoplab.topo.analysis import optimal, worst_permutation
from hoplab.topo.analysis.patterns import traffic_pattern
from hoplab.topo.scenario import Scenario
from tests.routing.reference import matrix_of, networks, ways


@given(networks(most=5), st.sampled_from(["ecmp", "up-down", "balanced-links"]), st.booleans())
def test_no_permutation_is_worse_than_the_worst_case(network, routing, faulty):
    assume(network.endpoints <= 6)
    table = Scenario(network, routing=routing, fail_links=network.links[:faulty]).table
    used = {}
    for a, b in table.pairs().tolist():
        used[a, b] = Counter()
        for states, share in ways(table, *network.switch_of[[a, b]]):
            for (x, _), (y, _) in pairwise(states):
                used[a, b][x, y] += share / network.capacities[x, network.port(x, y)]

    def fullest(destinations):
        total = sum((used.get(pair, Counter()) for pair in enumerate(destinations)), Counter())
        return max(total.values(), default=0)

    found = worst_permutation.worst_permutation(table, seed=0).tolist()
    assert sorted(found) == list(range(network.endpoints))
    assert fullest(found) == pytest.approx(max(map(fullest, permutations(found))))


def test_known_worst_cases(monkeypatch):
    assert hoplab.check("mesh:8x8", pattern="worst-case").link_load.max == 7
    dragonfly = {"net": "dragonfly:4,2,hosts=2", "routing": "minimal"}
    for pattern in "worst-case", "next-group":
        assert hoplab.check(**dragonfly, pattern=pattern).throughput_bound == 1 / 8
    monkeypatch.setattr(worst_permutation, "MAX_CROSSINGS", 100)
    with pytest.raises(hoplab.InputError, match="too large for the pattern 'worst-case'"):
        hoplab.check("mesh:7x8", pattern="worst-case")


def test_a_remembered_worst_case_serves_only_the_same_table():
    def busiest(**options):
        return hoplab.check("ring:6", pattern="worst-case", **options).bottleneck.link

    for link in (1, 2), (4, 5), (1, 2):  # one table, and another slow link each time
        assert sorted(busiest(rate="10mbit", links={link: "rate=1mbit"})) == [*link]


def concurrent_flow(network, traffic):
    """The textbook program: a flow for each source host, and the load as the last variable."""
    links = [*network.links, *(link[::-1] for link in network.links)]
    incidence = np.zeros((network.nodes, len(links)))
    for index, (a, b) in enumerate(links):
        incidence[[a, b], index] = 1, -1
    at = np.eye(network.nodes)[network.switch_of]
    supply = traffic.sum(axis=1)[:, None] * at - traffic @ at
    conserved = np.column_stack([np.kron(np.eye(len(at)), incidence), -supply.ravel()])
    carried = np.column_stack([np.tile(np.eye(len(links)), len(at)), np.zeros(len(links))])
    room = [min(network.capacities[a, network.port(a, b)], 1e6) for a, b in links]
    own = np.maximum(traffic.sum(axis=0), traffic.sum(axis=1)) / network.host_capacities
    limits = [(0, None)] * (len(at) * len(links)) + [(0, 1 / own.max())]
    goal = -np.eye(len(limits))[-1]
    return -linprog(goal, carried, room, conserved, np.zeros(len(conserved)), limits).fun


@given(networks(most=6), st.sampled_from(["uniform", "permutation"]), st.booleans())
def test_the_optimum_is_the_maximum_concurrent_flow(network, name, exact):
    scenario = Scenario(network)
    traffic = matrix_of(traffic_pattern(name, network).surviving(scenario.dead, required=False))
    assume(network.links and traffic.any())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(optimal, "MAX_EXACT_ARCS", 1000 * exact)
        found = hoplab.check(network, pattern=name, optimal=True).optimal_throughput
    best = concurrent_flow(network, traffic)
    assert found.lower - 1e-5 <= best <= found.upper + 1e-5
    assert found.upper <= found.lower * (1 if exact else 1.0201)


def test_known_optima(cli):
    result = cli("check", "ring:8", "--pattern", "tornado", "--optimal", "--json").json
    assert result["throughput_bound"] == 0.333333
    assert result["optimal_throughput"] == {"lower": 0.533333, "upper": 0.533333}
    out = cli("check", "ring:8", "--pattern", "tornado", "--optimal").out
    assert "0.5333 flits/cycle/host; this routing gives 62.5% of it" in out
    cut = hoplab.check("ring:8", optimal=True, fail_links=["0-7"]).optimal_throughput
    assert cut.lower == cut.upper == 7 / 16
    bisection = hoplab.check("mesh:10x10", routing="up-down", optimal=True).optimal_throughput
    assert bisection.lower <= 99 / 250 <= bisection.upper <= 1.0201 * bisection.lower
    assert hoplab.check("path:1", optimal=True).optimal_throughput is None


def test_bounds_that_stay_apart_say_so(monkeypatch):
    monkeypatch.setattr(optimal, "MAX_ROUNDS", 2)
    with pytest.warns(hoplab.HoplabWarning, match="apart"):
        hoplab.check("mesh:10x10", pattern="transpose", optimal=True)
    monkeypatch.setattr(optimal, "MAX_ARCS", 10)
    with pytest.raises(hoplab.InputError, match="too large for `optimal`"):
        hoplab.check("ring:8", optimal=True)
