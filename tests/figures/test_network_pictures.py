"""Layouts keep nodes and links apart, and `draw` shows what was asked for."""

from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import hoplab
from hoplab.figures.curves import link_curves
from hoplab.figures.layout import positions
from hoplab.figures.network import network_figure
from tests.families.test_families import EXAMPLES

CLEAR = "mh:3,8 mh:4,16 petersen supercube:13 mesh:4x4x4 torus:8x8 ccc:3 complete:8 fat-tree:4 levi"


def svg_texts(file):
    return [text.text for text in ElementTree.parse(file).iterfind(".//{*}text")]


@pytest.mark.parametrize("name", [*EXAMPLES, "mh:1,1", "mesh:1x1x3", "dragonfly:1,1", "ccc:2"])
def test_nodes_do_not_touch(name):
    network = hoplab.network(name)
    points = positions(network)
    assert points.shape == (network.nodes, 2)
    assert pdist(points).min(initial=9) > 2.2


@pytest.mark.parametrize("name", [*CLEAR.split(), "jellyfish:32,4", "dragonfly:4,2"])
def test_links_pass_through_no_other_node(name):
    network = hoplab.network(name)
    points = positions(network)
    for link, curve in link_curves(network).items():
        fine = np.linspace(curve[:-1], curve[1:], 8).reshape(-1, 2)
        assert cdist(fine, np.delete(points, link, axis=0)).min() > 1.1


@pytest.mark.parametrize("name", ["petersen", "petersen:1,1"])
def test_petersen_is_a_pentagon_round_a_pentagram(name):
    network = hoplab.network(name)
    spots = positions(network) @ [1, 1j]
    turns = {
        (a // 5, b // 5, round(abs(np.angle(spots[a] / spots[b], deg=True))))
        for a, b in network.links
    }
    assert turns == {(0, 0, 72), (0, 1, 0), (1, 1, 144)}


def test_a_links_two_directions_have_their_own_colours():
    figure = network_figure(hoplab.network("path:2"), link_load={(0, 1): 4, (1, 0): 1})
    halves = figure.axes[0].collections[0]
    starts = [segment[0, 0] for segment in halves.get_segments()]
    lightness = dict(zip(starts, halves.get_colors()[:, :3].sum(axis=1), strict=True))
    assert lightness[min(starts)] < lightness[max(starts)]


def test_draw_shows_the_rerouted_route_faults_and_loads(cli, tmp_path):
    file = tmp_path / "a.svg"
    options = "--route", "0-3,111", "--fail-link", "0-1"
    drawn = cli("draw", "mh:3,8", "-o", file, *options, "--loads", "--json").json
    assert drawn["paths"] == [list(hoplab.route("mh:3,8", 0, 23, fail_links=["0-1"]).path)]
    assert {"23", "0 → 23", "dead link", "node load"} <= set(svg_texts(file))


def test_labels_stay_text_and_pictures_repeat(tmp_path):
    labels = ["$\\frac{$", "<b>&", "東京"]
    for name in ("a.svg", "b.svg"):
        hoplab.draw(nx.path_graph(labels), tmp_path / name, title="$x^$")
    assert {*labels, "$x^$"} <= set(svg_texts(tmp_path / "a.svg"))
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_other_formats(tmp_path, suffix, start):
    picture = hoplab.draw("petersen", tmp_path / f"a.{suffix}", routes=[(0, 7)], disjoint=True)
    assert len(picture.paths) == 3
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("net", "file", "options", "hint"),
    [
        ("ring:4", "a.jpg", [], ".svg"),
        ("petersen:6", "a.svg", [], "4,096"),
        ("ring:4", "a.svg", ["--route", "0-9"], "no node '9'"),
        ("ring:4", "a.svg", ["--labels", "adress"], "address"),
        ("ring:4", "a.svg", ["--disjoint"], "--route"),
    ],
)
def test_bad_requests_write_nothing(cli, tmp_path, net, file, options, hint):
    outcome = cli("draw", net, "-o", tmp_path / file, *options)
    assert (outcome.code, hint in outcome.err, list(tmp_path.iterdir())) == (2, True, [])
