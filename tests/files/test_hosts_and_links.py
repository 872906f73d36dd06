"""Hosts and link properties, under the names and in the formats that files have them."""

import json
import re

import networkx as nx
import pytest

import hoplab
from hoplab.topo.links import LinkProperties
from tests.files.samples import IBNET, MINIEDIT, NS3_LINKS, SNDLIB, TRUNK, WITH_HOSTS


@pytest.mark.parametrize("name", WITH_HOSTS)
def test_each_format_gives_its_hosts_and_speeds(load, name):
    network = load(WITH_HOSTS[name], name)
    assert (network.nodes, network.switch_of.tolist()) == (2, [0, 0, 1])
    assert network.link(0, 1) == (LinkProperties(rate=8e9) if name == "fabric.topo" else TRUNK)
    assert load.said == ""
    assert load(WITH_HOSTS[name], name, ":plain").plain_links
    assert load(WITH_HOSTS[name], name, ":hosts=3").endpoints == 6


def test_miniedit_gives_addresses_and_ports_as_the_editor_does(load):
    network = load(WITH_HOSTS["editor.mn"], "a.mn")
    hosts = [(host.ip, host.port, host.own_port) for host in map(network.host, range(3))]
    assert hosts == [("10.5.0.1/8", 2, 0), ("10.5.0.2/8", 3, 0), ("192.168.0.3/24", 2, 0)]
    assert [network.datapath_id(switch) for switch in (0, 1)] == [1, 31]


def test_a_drawing_that_repeats_an_address_is_read_with_a_warning(load):
    drawing = json.dumps(MINIEDIT | {"controllers": [{"opts": {"hostname": "c0"}}]})
    network = load(drawing.replace("192.168.0.3", "10.5.0.1"), "a.mn")
    assert network.host(2).ip is None
    assert "h3 has the ip of h1" in load.said and "the controller ('c0')" in load.said


def test_ports_in_names_and_beside_them(load):
    network = load(WITH_HOSTS["p4.json"])
    assert (network.host(0).port, network.host(0).mac) == (4, "08:00:00:00:01:11")
    assert (network.port_number(0, 1), network.port_number(1, 0)) == (3, 7)
    assert load(WITH_HOSTS["lists.json"]).port_number(0, 1) == 9


def test_infiniband_names_rates_and_ports(load):
    network = load(IBNET)
    assert (network.labels, network.endpoint("node3")) == (("left", "right"), 2)
    assert [network.host_link(host).rate for host in range(3)] == [200e9, 100e9, 8e9]
    assert (network.port_number(0, 1), network.port_number(1, 0)) == (35, 7)


def test_ns3_counts_decide_what_is_read(load):
    network = load(f"5 2 4\n3 4\n{NS3_LINKS}\nFirst line: total node #")
    assert network.host_link(2) == LinkProperties("host", 1e9, 1e-6, loss=0.001)
    assert "from line 8 on is left out" in load.said
    line = load("3 0 2\n\n0 1 200Gbps 0.005ms 0\n1 2 200Gbps 0.005ms 0\n")
    assert (line.nodes, line.endpoints, line.links) == (3, 3, ((0, 1), (1, 2)))


def test_sndlib_is_a_network_and_a_pattern(load, tmp_path):
    network = load(SNDLIB)
    assert (network.labels, network.places[0]) == (("Aa", "Bb", "Cc"), (1, 2))
    assert [network.link(*link).rate for link in network.links] == [155e6, None]
    loads = hoplab.check(network, pattern=tmp_path / "net.txt", loads=True).link_load.by_link
    assert [(a, b) for a, b, load in loads if load] == [(0, 1), (1, 2)]


@pytest.mark.parametrize("names", ["1 2 3 4", "n1 n2 n3 n10"])
def test_a_bare_traffic_matrix_follows_the_files_numbers(load, tmp_path, names):
    a, b, c, d = names.split()
    network = load(f"{a} {c}\n{c} {d}\n{d} {b}\n{b} {a}\n")
    (tmp_path / "traffic.csv").write_text("0,9,0,0\n" + "0,0,0,0\n" * 3)
    loads = hoplab.check(network, pattern=tmp_path / "traffic.csv", loads=True).link_load.by_link
    assert [(network.address(x), network.address(y)) for x, y, load in loads if load] == [(a, b)]


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        ({"bw": 8000, "delay": "25ms"}, None),
        ({"bw": "8,000.0", "delay_ns": "25.000.000"}, None),
        ({"Bandwidth (Gbps)": "8", "Latency [us]": 25_000}, None),
        ({"capacity_mbps": 8e3, "propagationDelay": "0,025 s", "loss": 0}, None),
        ({"LinkSpeedRaw": 8e9, "LinkSpeed": "8", "LinkSpeedUnits": "G", "delay_ms": 25}, None),
        ({"bandwidth": 8000, "delay": "25ms"}, "'bandwidth' has no unit, and is read in Mbit/s"),
        (
            {"rate": 8e9, "latency": 25},
            "read in bit/s; 'latency' has no unit, and is read in milli",
        ),
        ({"bw": 8000, "delay": "25ms", "speed": "1G"}, "ignored: 'speed'"),
        ({"bw": 8000, "delay": "25ms", "capacity": 3, "rate": "high"}, "'capacity', 'rate'"),
        ({"bw": 8000, "delay": "25ms", "rate (MB/s)": 9, "weight": 2}, "'rate (MB/s)', 'weight'"),
    ],
)
@pytest.mark.parametrize("kind", ["csv", "json", "graphml", "edgelist", "networkx"])
def test_usual_names_and_units_are_kept_and_others_named(load, recwarn, kind, attributes, said):
    graph = nx.path_graph(3)
    nx.set_edge_attributes(graph, dict.fromkeys(graph.edges, attributes))
    cells = ";".join(map(str, attributes.values()))
    texts = {
        "csv": f"source;target;{';'.join(attributes)}\n0;1;{cells}\n1;2;{cells}\n",
        "json": json.dumps(nx.node_link_data(graph, edges="links")),
        "graphml": "\n".join(nx.generate_graphml(graph)),
        "edgelist": "\n".join(nx.generate_edgelist(graph)),
    }
    network = hoplab.network(graph) if kind == "networkx" else load(texts[kind], f"a.{kind}")
    warning = " ".join(str(each.message) for each in recwarn) if kind == "networkx" else load.said
    assert network.link(0, 1) == network.link(1, 2) == TRUNK
    assert warning.count(said) == 1 if said else warning == ""


def test_columns_without_a_header_are_known_by_their_units(load):
    network = load("0 1 25ms 8Gbps 3\n1 2 1ms 10M 4\n")
    assert (network.link(0, 1), load.said.partition(": ")[2]) == (
        TRUNK,
        "link attributes ignored: 'column 5'",
    )


def test_ports_of_an_undirected_graph_need_their_end():
    graph = nx.Graph([(0, 1, {"port1": 5, "port2": 6})])
    with pytest.warns(hoplab.HoplabWarning, match="ports without a node1"):
        assert hoplab.network(graph).port_number(0, 1) is None
    graph.edges[0, 1]["node1"] = 1
    assert hoplab.network(graph).port_number(0, 1) == 6


def test_a_switch_may_count_its_hosts():
    graph = nx.path_graph(3)
    graph.nodes[2]["hosts"], graph.nodes[0]["hosts"] = 3, 1
    with pytest.warns(hoplab.HoplabWarning, match="numbered first"):
        assert hoplab.network(graph).host_counts.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("source,target,bw\n0,1,5\n1,2,0\n", "line 3: link 1-2: bw is '0mbit': give bits a second"),
        ("source,target,delay\n0,1,5ms\n1,2,-1ms\n", "line 3: link 1-2: delay is '-1ms'"),
        ('source,target,bw\n0,1,"1,500"\n', "net.txt:plain ignores rates"),
        (f"5 2 9\n3 4\n{NS3_LINKS}", "counts 9 links and has 4: is it cut short?"),
        (f"5 2 4\n3 7\n{NS3_LINKS}", "line 2: list the ids of its 2 switches"),
        (IBNET.replace('"S-a"[35]', '"S-a"[34]'), "line 10: port 7 of right is used twice"),
        (IBNET.rpartition("Hca")[0], "ends at 'H-3', which is not among the nodes"),
        (IBNET + "include more\n", "line 17: cannot read 'include more'"),
        (SNDLIB.partition(")\nDEMANDS")[0], "ends within LINKS: is it cut short?"),
        (WITH_HOSTS["p4.json"].replace("s2-p7", "s3-p7"), "ends at 's3'"),
        (WITH_HOSTS["p4.json"].replace('"h2": {}', '"h2": {"ip": "10.0.1.1"}'), "both have the IP"),
    ],
    ids=lambda value: value[:20],
)
def test_an_impossible_file_is_refused_with_the_cause(load, text, cause):
    with pytest.raises(hoplab.InputError, match=re.escape(cause)):
        load(text)
