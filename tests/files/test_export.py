"""What `export` writes, Hoplab and NetworkX read back."""

import json

import networkx as nx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hoplab
from hoplab.common.errors import HoplabWarning
from hoplab.topo.files import FORMATS
from tests.families.graphs import graphs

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


@pytest.mark.parametrize("kind", [name for name in WRITABLE if WRITABLE[name].holds_labels])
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


@pytest.mark.parametrize("kind", WRITABLE)
def test_endpoints_come_back_or_the_loss_is_reported(tmp_path, kind):
    if WRITABLE[kind].holds_endpoints:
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
