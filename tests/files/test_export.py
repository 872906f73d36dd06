"""What `export` writes, Hoplab and NetworkX read back."""

import json
import warnings

import networkx as nx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hoplab
from hoplab.common.errors import HoplabWarning
from hoplab.topo.files import FORMATS
from tests.families.graphs import graphs
from tests.files.networks import facts, networks

pytestmark = pytest.mark.filterwarnings("ignore::hoplab.common.errors.HoplabWarning")

WRITABLE = {name: form for name, form in FORMATS.items() if form.writer}
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def round_trip(network, folder, kind):
    file = folder / f"net.{WRITABLE[kind].suffixes.split()[0]}"
    assert hoplab.export(network, file).format == kind
    return hoplab.network(file)


@pytest.mark.parametrize("kind", WRITABLE)
@in_one_folder
@given(graph=graphs())
def test_any_graph_comes_back(tmp_path, kind, graph):
    network = hoplab.network(graph)
    back = round_trip(network, tmp_path, kind)
    assert (back.nodes, back.links) == (network.nodes, network.links)


@pytest.mark.parametrize("kind", [name for name in WRITABLE if "labels" in WRITABLE[name].holds])
@in_one_folder
@given(
    labels=st.lists(st.text("a東é\"'\\&;<>#[]{}$%, \nN", min_size=1).map("x{}".format), min_size=2)
)
def test_labels_and_places_come_back(tmp_path, kind, labels):
    graph = nx.path_graph(len(labels))
    for node, label in enumerate(labels):
        graph.add_node(node, label=label, pos=(node / 3, -1e-7))
    network = hoplab.network(graph)
    back = round_trip(network, tmp_path, kind)
    assert (back.labels, back.places) == (network.labels, network.places)


@pytest.mark.parametrize("kind", ["graphml", "gml", "dot", "json", "networkx"])
@settings(in_one_folder, max_examples=25)
@given(network=networks())
def test_hosts_and_link_properties_come_back_whole(tmp_path, kind, network):
    with warnings.catch_warnings(record=True, action="always") as said:
        if kind == "networkx":
            back = hoplab.network(network.to_networkx())
        else:
            back = round_trip(network, tmp_path, kind)
    assert facts(back) == facts(network)
    assert all("isolated" in str(each.message) for each in said)


@pytest.mark.parametrize("kind", ["csv", "tsv", "anynet", "edges"])
@settings(in_one_folder, max_examples=25)
@given(network=networks())
def test_other_formats_keep_a_part_or_name_it(tmp_path, kind, network):
    with warnings.catch_warnings(record=True, action="always") as said:
        back = facts(round_trip(network, tmp_path, kind))
    lost = " ".join(str(each.message) for each in said if "cannot hold" in str(each.message))
    for part, wanted in facts(network).items():
        if part in ("graph", *WRITABLE[kind].holds):
            assert back[part] == wanted
        elif part in ("labels", "rates", "delays", "losses", "queues", "parallel links"):
            assert back[part] == wanted or part in lost


def test_export_takes_the_link_options(cli, tmp_path):
    flags = "--rate 10mbit --loss 1% --link 0-1:delay=2ms,queue=7 --link host:rate=1gbit --json"
    written = cli("export", "ring:3,hosts=2", "-o", tmp_path / "a.graphml", *flags.split())
    assert (written.json["endpoints"], written.err) == (6, "")
    graph = nx.read_graphml(tmp_path / "a.graphml")
    wanted = {"rate_bps": 1e7, "delay_s": 0.002, "loss_fraction": 0.01, "queue": 7}
    assert wanted.items() <= graph.edges["0", "1"].items()
    assert (graph.nodes["8"]["type"], graph.edges["2", "8"]) == ("host", {"rate_bps": 1e9})


@pytest.mark.parametrize("kind", WRITABLE)
def test_endpoints_come_back_or_the_loss_is_reported(tmp_path, kind):
    if "hosts" in WRITABLE[kind].holds:
        assert round_trip("fat-tree:4", tmp_path, kind).endpoints == 16
    else:
        with pytest.warns(HoplabWarning, match="hosts"):
            round_trip("fat-tree:4", tmp_path, kind)


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        ("gml", nx.read_gml),
        ("graphml", nx.read_graphml),
        ("edges", nx.read_edgelist),
        ("g6", nx.read_graph6),
        ("s6", nx.read_sparse6),
        ("json", lambda file: nx.node_link_graph(json.loads(file.read_text()), edges="edges")),
    ],
)
def test_networkx_reads_it(tmp_path, suffix, read):
    hoplab.export("petersen", tmp_path / f"net.{suffix}")
    assert nx.is_isomorphic(read(tmp_path / f"net.{suffix}"), nx.petersen_graph())


def test_a_refused_export_leaves_the_old_file(cli, tmp_path):
    file = tmp_path / "net.out"
    assert cli("export", "ring:4", "-o", file, "--format", "csv", "--json").json["links"] == 4
    for arguments, mend in [
        (["ring:4"], "--format"),
        (["ring:4", "--format", "grapml"], "graphml"),
        (["ring:5000", "--format", "matrix"], "4,096"),
        (["petersen:12", "--format", "edges"], "100,000"),
    ]:
        outcome = cli("export", *arguments, "-o", file)
        assert (outcome.code, mend in outcome.err) == (2, True)
    assert file.read_text() == "source,target\n0,1\n0,3\n1,2\n2,3\n"
