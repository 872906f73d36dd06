"""Every family of the papers and every router, through real switches."""

import pytest

import hoplab
from hoplab.emu.switches.choice import choose_datapath

pytestmark = pytest.mark.lab


@pytest.mark.parametrize(
    ("net", "pairs", "distance_sum"),
    [("petersen:2", 9900, 30000), ("supercube:13", 156, 286)],
)
def test_run_delivers_all_pairs_on_shortest_paths(cli, net, pairs, distance_sum):
    outcome = cli("run", net, "--json")
    report = outcome.json
    assert outcome.code == 0
    assert report["pairs"] == report["delivered"] == report["paths_as_planned"] == pairs
    assert sum(row["hops"] * row["pairs"] for row in report["by_hops"]) == distance_sum
    assert report["datapath"] == choose_datapath("auto", prefer_bpf=True)
    assert set(report["seconds"]) == {"up", "probe", "down"}


def test_a_path_longer_than_the_usual_ttl():
    with hoplab.Lab("path:70") as lab:
        assert lab.trace(0, 69).path == tuple(range(70))
        assert lab.ping(69, 0, count=1).loss == 0


def out_and_back(topology, node, destination, tag):
    """On a ring: one hop the wrong way, which makes the next switch use its input port."""
    return ((node - 1) % topology.nodes, 1) if tag == 0 else (node + 1) % topology.nodes


@pytest.mark.parametrize(
    ("net", "options"),
    [
        ("mh:2,4", {"routing": "cube-first"}),
        ("mh:2,4", {"routing": "mesh-first"}),
        ("mh:2,4", {"deadlock_free": True}),
        ("torus:3x4", {}),
        ("mesh:3x3", {"routing": "west-first"}),
        ("hypercube:3", {"routing": "ecmp"}),
        ("wagner", {"routing": "floyd-warshall"}),
        ("wagner", {"routing": "up-down"}),
        ("wagner", {"routing": "balanced"}),
        ("fat-tree:2", {"routing": "balanced-links"}),
        ("ring:5", {"routing": out_and_back}),
    ],
)
def test_every_router_runs(net, options):
    report, verdict = hoplab.run(net, **options), hoplab.check(net, **options)
    assert report.pairs == report.delivered == report.paths_as_planned == verdict.pairs > 0


@pytest.mark.parametrize(
    ("net", "routing", "said"),
    [
        ("dragonfly:2,1,hosts=2", "valiant", "drawn for each pair by the seed"),
        ("torus:3x3", "o1turn", "drawn for each pair by the seed"),
        ("wagner", "adaptive", "first choices"),
    ],
)
def test_a_choice_for_each_packet_becomes_one_for_each_pair(net, routing, said):
    options = {"routing": routing, "seed": 3}
    with hoplab.Lab(net, **options) as lab:
        for dead in ([], ["0-1"]):
            if dead:
                lab.fail("link", 0, 1)
            report = lab.probe()
            assert report.pairs == report.delivered == report.paths_as_planned > 0
            assert lab.trace(0, 7).path == hoplab.route(net, 0, 7, fail_links=dead, **options).path
        lab.repair()
        counted = lab.traffic(pattern="worst-case:minimal", packets=2)
        assert counted.loads_as_predicted
        assert report.path_choice == counted.path_choice == lab.status().path_choice == said


def test_the_readable_report(cli):
    outcome = cli("run", "ring:4", "--fail-link", "0-1", "--fail-link", "2-3")
    assert outcome.code == 0
    assert "4 of 4 pairs" in outcome.out
    assert "8 pairs: 0>1, 0>2" in outcome.out
