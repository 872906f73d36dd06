"""`export --format simgrid`."""

import json
import re
from xml.etree import ElementTree

import pytest

import hoplab
from tests.lab.mpi import EXAMPLES, compiled, smpirun


def routes(platform):
    """Each pair's path, as the links and their directions give it."""
    paths = {}
    for route in ElementTree.parse(platform).iter("route"):
        path = [int(route.get("src")[1:])]
        for link in route:
            ends = list(map(int, link.get("id")[1:].split("-")))
            near, far = ends if link.get("direction") == "UP" else ends[::-1]
            assert near == path[-1]
            path.append(far)
        paths[path[0], int(route.get("dst")[1:])] = tuple(path)
    return paths


@pytest.mark.parametrize(
    ("net", "options"),
    [
        ("heawood", {"routing": "balanced"}),
        ("heawood", {"routing": "floyd-warshall"}),
        ("mh:2,4", {"fail_links": ["0-1"], "fail_hosts": [2], "fail_nodes": [7]}),
    ],
)
def test_the_routes_are_ours(tmp_path, net, options):
    hoplab.export(net, tmp_path / "p.xml", format="simgrid", **options)
    planned = hoplab.check(net, paths=True, **options).paths
    assert routes(tmp_path / "p.xml") == {(path[0], path[-1]): tuple(path) for path in planned}


def test_simgrid_uses_the_rate_the_delay_and_the_order_of_hosts(cli, tmp_path):
    program, platform = compiled("smpicc", EXAMPLES / "alltoall.c", tmp_path), tmp_path / "p.xml"

    def run(flags, ranks, size):
        assert cli("export", "path:12", "-o", platform, "--format", "simgrid", *flags).code == 0
        return smpirun(platform, ranks, "--cfg=network/model:CM02", program, size)

    slow = run(["--rate", "1mbit"], 2, "125000")  # a second of bits, and 5% of acknowledgements
    assert json.loads(slow.stdout)["seconds"] == pytest.approx(1.05, rel=0.01)
    far = run(["--delay", "10ms"], 2, "1")
    assert 0.01 <= json.loads(far.stdout)["seconds"] <= 0.021
    hosts = re.findall(r"\] -> h(\d+)", run([], 12, "1").stderr)
    assert list(map(int, hosts)) == list(range(12))


def test_simgrid_uses_each_links_own_rate_and_delay(tmp_path):
    program, platform = compiled("smpicc", EXAMPLES / "alltoall.c", tmp_path), tmp_path / "p.xml"

    def seconds(net, size, *links):
        hoplab.export(net, platform, format="simgrid", links=links)
        ran = smpirun(
            platform, hoplab.network(net).endpoints, "--cfg=network/model:CM02", program, size
        )
        return json.loads(ran.stdout)["seconds"]

    # Four flows of a second each cross the bottleneck in each direction.
    assert seconds("dumbbell:2", "125000", "bottleneck:rate=1mbit") == pytest.approx(4.2, rel=0.01)
    assert seconds("single:2", "125000", "h2:rate=2mbit") == pytest.approx(0.525, rel=0.01)
    assert 0.03 <= seconds("path:2", "1", "0-1:delay=10ms", "host:delay=10ms") <= 0.061


def test_what_a_platform_cannot_hold_is_said(cli, tmp_path):
    flags = "--format simgrid --routing ecmp --fail-node 0 --fail-node 2"
    outcome = cli("export", "ring:4", "-o", tmp_path / "p.xml", *flags.split())
    assert outcome.code == 0
    assert "first choices" in outcome.err and "2 pairs are cut off" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ring:4 --routing ecmp", "add --format simgrid"),
        ("ring:4 --format simgird", "did you mean 'simgrid'"),
        ("ring:4 --format simgrid --rate fast", "give bits a second"),
        ("ring:4 --format simgrid --rate 0mbit", "from 1bit"),
        ("ring:4 --format simgrid --delay 3", "with its unit"),
        ("ring:4 --format simgrid --delay 3cy", "add --cycle-time"),
        ("hypercube:30 --format simgrid", "1,024 hosts"),
    ],
)
def test_bad_input(cli, tmp_path, arguments, message):
    outcome = cli("export", *arguments.split(), "-o", tmp_path / "p.xml")
    assert (outcome.code, list(tmp_path.iterdir())) == (2, [])
    assert message in outcome.err
