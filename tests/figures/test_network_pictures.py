"""Layouts keep nodes and links apart, and `draw` shows what was asked for."""

from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from mininet.topo import Topo
from scipy.spatial.distance import cdist, pdist

import hoplab
from hoplab.figures.curves import link_curves
from hoplab.figures.layout import positions, spot
from hoplab.figures.network import network_figure
from tests.families.test_families import EXAMPLES

CLEAR = "mh:3,8 mh:4,16 petersen supercube:13 mesh:4x4x4 torus:8x8 ccc:3 complete:8 fat-tree:4 levi"
HOSTED = ["tree:3,3", "linear:4", "single:30", "dumbbell:9", "fat-tree:4,3", "mesh:3x3,hosts=4"]


def svg_texts(file):
    return [text.text for text in ElementTree.parse(file).iterfind(".//{*}text")]


@pytest.mark.parametrize(
    "name", [*EXAMPLES, "mh:1,1", "mesh:1x1x3", "dragonfly:1,1", "ccc:2", *HOSTED]
)
def test_nodes_do_not_touch(name):
    network = hoplab.network(name)
    points = positions(network)
    apart = not network.one_host_each or bool(network.host(0).name)
    assert points.shape == (network.nodes + apart * network.endpoints, 2)
    assert pdist(points).min(initial=9) > 2.2


@pytest.mark.parametrize("name", [*CLEAR.split(), "jellyfish:32,4", "dragonfly:4,2", *HOSTED])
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


def figure_drawn(monkeypatch, net, **options):
    figures = []
    monkeypatch.setattr("hoplab.figures.saving.save_figure", lambda f, _: figures.append(f))
    hoplab.draw(net, "unused.svg", **options)
    return figures[0]


def test_hosts_have_their_names_routes_and_faults(cli, tmp_path):
    file = tmp_path / "a.svg"
    options = "--route", "h1-h4", "--route", "h3-h4", "--fail-host", "h2", "--json"
    assert cli("draw", "tree:2,2", "-o", file, *options).json["paths"] == [[0, 2, 1], [1]]
    wanted = {"s1", "s2", "s3", "h1", "h2", "h3", "h4", "h1 → h4", "h3 → h4", "dead host"}
    assert set(svg_texts(file)) == wanted


def test_too_many_hosts_are_counted_in_the_key(tmp_path):
    hoplab.draw("ring:4,hosts=1000", tmp_path / "a.svg", fail_hosts=[3999], routes=["0-1000"])
    assert {"a switch with 1,000 hosts", "dead host"} <= set(svg_texts(tmp_path / "a.svg"))


def test_faster_links_are_wider_and_say_their_rates(monkeypatch):
    figure = figure_drawn(monkeypatch, "path:3", rate="1gbit", links=["0-1:rate=5mbit,delay=2ms"])
    (lines,) = [each for each in figure.axes[0].collections if each.get_zorder() == 1.5]
    slow, fast = lines.get_linewidths()
    assert fast > 2 * slow
    assert {"5mbit", "2ms", "1gbit"} <= {text.get_text() for text in figure.axes[0].texts}


def test_loads_are_utilisations_at_the_load_that_fills_the_first_link(monkeypatch):
    drawn = {}
    monkeypatch.setattr(
        "hoplab.figures.network.network_figure", lambda _, **given: drawn.update(given)
    )
    figure_drawn(monkeypatch, "dumbbell:3", loads=True, rate="9mbit", links=["host:rate=10mbit"])
    assert drawn["load_name"] == "utilisation at 5mbit a host"  # 3 hosts send 3/5 of theirs across
    assert (drawn["link_load"][0, 1], drawn["link_load"][2, 0]) == pytest.approx((1, 0.5))


@pytest.mark.parametrize("spines", [1, 2])
def test_a_mininet_file_stands_in_rows_above_its_hosts(spines):
    topo = Topo()
    for leaf in range(3):
        topo.addSwitch(f"s{leaf + 1}")
        for spine in range(spines):
            topo.addLink(f"s{leaf + 1}", topo.addSwitch(f"s{spine + 8}"))
        for host in range(leaf + 1):
            topo.addLink(topo.addHost(f"desk{leaf}-{host}"), f"s{leaf + 1}")
    network = hoplab.network(topo)
    heights = positions(network)[:, 1]
    assert len({*heights[:3]}) == len({*heights[3 : network.nodes]}) == 1
    assert heights[spot(network, 0) :].max() < heights[0] < heights[3]
