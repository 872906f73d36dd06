"""Broadcasts with any number of hosts a switch, and on links with rates and delays."""

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hoplab
from hoplab.topo.graph import Graph
from hoplab.topo.links import LinkProperties
from hoplab.topo.topology import Host


@st.composite
def networks(draw):
    """Uneven hosts in any order, switches without any, and perhaps several parts."""
    nodes = draw(st.integers(1, 8))
    seats = draw(st.lists(st.integers(0, nodes - 1), min_size=1, max_size=16))
    order = [*dict.fromkeys(seats)]
    links = nx.gnp_random_graph(nodes, 0.5, seed=draw(st.integers(0, 99))).edges
    return Graph("drawn", nodes, links, hosts=[Host(order.index(seat)) for seat in seats])


@given(networks(), st.sampled_from([None, 1, 2]), st.data())
def test_every_live_host_with_a_path_gets_one_copy(net, ports, data):
    source = data.draw(st.integers(0, net.endpoints - 1))
    at = net.switch_of.tolist()
    hosts = data.draw(st.sets(st.integers(0, net.endpoints - 1), max_size=4)) - {source}
    nodes = data.draw(st.sets(st.integers(0, net.nodes - 1), max_size=1)) - {at[source]}
    result = hoplab.broadcast(net, source=source, ports=ports, fail_hosts=hosts, fail_nodes=nodes)
    graph = nx.empty_graph(net.nodes)
    graph.add_edges_from(net.links)
    graph.remove_nodes_from(nodes)
    joined = nx.node_connected_component(graph, at[source])
    wanted = [h for h in range(net.endpoints) if at[h] in joined and h not in {source, *hosts}]
    assert sorted(h for step in result.schedule for send in step for h in send.deliver) == wanted
    assert [host for host, time in enumerate(result.arrivals_us) if time] == wanted


@pytest.mark.parametrize(
    ("algorithm", "net", "more"),
    [
        ("rd", "mesh:4x4,hosts=4", 2),
        ("edn", "mesh:4x4,hosts=3", 1),
        ("db", "mesh:3x3x2,hosts=2", 1),
        ("ab", "mesh:4x4,hosts=2", 1),
        ("petersen-tree", "petersen:1,hosts=4", 1),
    ],
)
def test_the_papers_reach_the_switches_and_then_their_hosts(algorithm, net, more):
    plain = hoplab.broadcast(net.partition(",hosts")[0], algorithm=algorithm)
    result = hoplab.broadcast(net, algorithm=algorithm, source=1, fail_hosts=[0])
    assert (result.steps, result.missed, result.duplicates) == (plain.steps + more, 0, 0)
    assert result.reached == hoplab.network(net).endpoints - 2


def test_a_fixed_pattern_needs_a_live_host_on_every_switch():
    with pytest.raises(hoplab.InputError, match="'tree'"):
        hoplab.broadcast("mesh:2x2,hosts=2", algorithm="rd", fail_hosts=[2, 3])


def test_the_model_follows_rates_and_delays():
    """A byte takes 1 us on the first link and 4 us on the second."""
    links = {"1-2": "rate=2mbit,delay=1ms"}
    result = hoplab.broadcast("path:3", flits=100, startup=0, rate="8mbit", links=links)
    assert result.arrivals_us == (None, 100 + 1, 101 + 400 + 1000)
    assert hoplab.broadcast("path:2", delay="5cy").completion_us == 1.5 + 105 * 0.003


@pytest.mark.parametrize("rate", [None, "1gbit"])
def test_the_average_is_that_of_single_broadcasts(rate):
    case = {"net": "mesh:3x3,hosts=2", "algorithm": "db", "rate": rate}
    singles = [hoplab.broadcast(**case, source=source).completion_us for source in range(18)]
    means = hoplab.broadcast(**case, average="all").model_average
    assert means.completion_us == pytest.approx(sum(singles) / 18)


@pytest.mark.parametrize(
    "links",
    [
        {"delay": "30ns"},
        {"rate": "8mbit", "delay": "1ms"},
        {"rate": "8mbit", "links": ["1-2:rate=2mbit"]},
        {"rate": "4mbit", "links": ["host:rate=8mbit,delay=50us"]},
    ],
)
def test_the_simulator_follows_rates_and_delays_too(links):
    model, simulated = (
        hoplab.broadcast("path:3,hosts=2", on=on, startup=3, **links) for on in ("model", "sim")
    )
    assert simulated.arrivals_us[2::2] == pytest.approx(model.arrivals_us[2::2], rel=0.02)


def test_sends_of_one_step_share_a_hosts_link():
    links = ["host:rate=8mbit,delay=10us"]
    result = hoplab.broadcast("ring:3", flits=100, startup=0, links=links)
    assert result.arrivals_us == (None, 200 + 10 + 1 + 10, 221)


def test_what_the_model_cannot_honour_is_named():
    lossy = Graph("lossy", 2, [(0, 1)], properties={(0, 1): LinkProperties(loss=0.1)})
    with pytest.warns(hoplab.HoplabWarning, match="losses and queues"):
        hoplab.broadcast(lossy)
    with pytest.warns(hoplab.HoplabWarning, match="`flit_time` is unused"):
        hoplab.broadcast("ring:3", rate="1mbit", flit_time=1)
