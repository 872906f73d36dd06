"""A `Pattern` against the plain matrix of hosts that it stands for."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoplab.topo.analysis.pattern import Flows, Pattern
from hoplab.topo.faults import Faults
from tests.routing.reference import as_networkx, matrix_of, networks


@given(networks(), st.integers(0, 999), st.booleans(), st.booleans())
def test_a_pattern_is_its_matrix_also_round_faults(graph, seed, self_traffic, share):
    rng, hosts = np.random.default_rng(seed), graph.endpoints
    even = rng.random(hosts) * (rng.random(hosts) < 0.6)
    extra = rng.random((hosts, hosts)) * (rng.random((hosts, hosts)) < 0.3)
    extra[0, 1] = 1
    faults = Faults(frozenset(graph.links[::3]), hosts=frozenset({0} if seed % 2 else ()))
    pattern = Pattern.of_flows(graph, "drawn", Flows.of_matrix(extra), even, self_traffic)
    pattern = pattern.surviving(faults, share=share, required=False)

    whole = (even[:, None] + extra) * (1 - np.eye(hosts) * (not self_traffic))
    whole /= whole.sum(axis=1).max()
    left = as_networkx(graph)
    left.remove_edges_from(faults.links)
    matrix = whole.copy()
    for a, b in np.ndindex(hosts, hosts):
        matrix[a, b] *= not {a, b} & faults.hosts and nx.has_path(left, *graph.switch_of[[a, b]])
    for row, before in zip(matrix, whole, strict=True):
        row *= before.sum() / row.sum() if share and row.any() else 1

    assert matrix_of(pattern) == pytest.approx(matrix)
    assert pattern.sent == pytest.approx(matrix.sum(axis=1))
    assert pattern.received == pytest.approx(matrix.sum(axis=0))
    on_switch = np.eye(graph.edge_switches)[graph.switch_of]
    assert pattern.demand() == pytest.approx(on_switch.T @ matrix @ on_switch)
    source, uniform = rng.integers(hosts, size=300), rng.random(300)
    drawn = (matrix.cumsum(axis=1)[source] <= uniform[:, None]).sum(axis=1)
    assert (pattern.destinations(source, uniform) == np.where(drawn < hosts, drawn, -1)).all()
