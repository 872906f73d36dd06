"""Embedded guests as real packets."""

import pytest

import hoplab

pytestmark = pytest.mark.lab

NET = "supercube:13"


@pytest.fixture(scope="module")
def lab():
    with hoplab.Lab(NET) as lab:
        yield lab


def test_the_exchange_outlives_a_host(lab):
    result = hoplab.embed(NET, "mesh:4x2", method="mttos", on="emu", lab=lab)
    run = result.emu
    planned = hoplab.embed(NET, "mesh:4x2", method="mttos", fail_hosts=[0])
    assert (run.killed, run.embedding.mapping) == (0, planned.mapping)
    for exchange, embedding in (run.before, result), (run.after, run.embedding):
        assert exchange.sent == exchange.delivered == exchange.paths_as_planned >= 200
        assert exchange.paths == embedding.paths
        assert exchange.latency_us.median > 0
    assert (run.before.mean_hops, run.after.mean_hops) == (1, 1.2)
    assert run.recovery.total_ms > run.recovery.detect_ms > 0
    assert run.recovery.lost <= run.recovery.sent
    assert not lab.status().faults and lab.probe(pairs=30).passed


def test_the_host_really_dies(lab):
    def carrier_losses():
        return int(lab.exec(5, "cat /sys/class/net/h5-eth0/carrier_down_count").stdout)

    before = carrier_losses()
    run = hoplab.embed(NET, "torus:4x2", on="emu", lab=lab.name, kill="0101").emu
    assert run.passed and carrier_losses() == before + 1
    assert all(5 not in (path[0], path[-1]) for path in run.after.paths)


def test_a_host_without_replacement_exits_1(lab, cli):
    lab.fail("host", 3)
    flags = "--method", "mttos", "--on", "emu", "--lab", lab.name, "--kill", 7, "--json"
    outcome = cli("embed", NET, "mesh:4x2", *flags)
    assert lab.status().faults.hosts == {3}
    lab.repair()
    run = outcome.json["emu"]
    assert outcome.code == 1 and "cannot replace node 7" in outcome.err
    assert run["before"]["delivered"] == run["before"]["sent"] and run["after"] is None


def test_losses_are_seen(lab, cli):
    with pytest.warns(UserWarning, match="silent"):
        lab.fail("link", 0, 1, silent=True)
    outcome = cli("embed", NET, "mesh:4x2", "--on", "emu", "--lab", lab.name, "--json")
    lab.repair()
    before = outcome.json["emu"]["before"]
    assert (outcome.code, before["sent"], before["delivered"]) == (1, 200, 180)
    assert before["paths"][0] == [0]


def test_guest_nodes_that_share_a_switch():
    result = hoplab.embed("tree:2,3", "mesh:3x2", on="emu", fail_hosts=["h2"])
    run = result.emu
    assert run.passed and run.killed not in run.embedding.mapping
    assert (run.before.paths, run.after.paths) == (result.paths, run.embedding.paths)
    assert min(map(len, result.paths)) == 1


def test_without_a_spare_nothing_is_killed(cli):
    outcome = cli("embed", "supercube:4", "mesh:2x2", "--on", "emu")
    assert outcome.code == 0 and "none is killed" in outcome.err
    assert ["before", "200", "200", "200", "1"] in [r.split()[:5] for r in outcome.out.splitlines()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--kill 0", "add --on emu"),
        ("--on emu --kill 12", "holds no guest node"),
        ("--on emu --kill 13", "no node '13'"),
        ("--on sim", "unknown back end"),
    ],
)
def test_bad_input(cli, arguments, message):
    outcome = cli("embed", NET, "mesh:4x2", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
