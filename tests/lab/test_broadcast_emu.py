"""Broadcasts as real packets."""

import pytest

import hoplab
from hoplab.emu.supervisor.client import Client
from hoplab.emu.workloads.runner import run_workload
from hoplab.topo.broadcast.schedule import Schedule, Send
from tests.checkout import CHECKOUT

pytestmark = pytest.mark.lab

SMALL = "mesh:3x2"


@pytest.fixture(scope="module")
def small():
    with hoplab.Lab(SMALL) as lab:
        yield lab


def assert_one_copy_each(result, hosts):
    """And nobody relayed before it had its own."""
    assert (result.reached, result.missed, result.duplicates) == (hosts, 0, 0)
    assert result.datapath in ("bpf", "kernel", "user")
    times = {**dict(enumerate(result.arrivals_us)), result.source: 0}
    for step in result.schedule:
        for send in step:
            assert all(times[host] > times[send.sender] for host in send.deliver)


def test_all_four_algorithms_on_a_cube_of_64():
    with hoplab.Lab("mesh:4x4x4") as lab:
        for algorithm, steps in ("rd", 6), ("edn", 4), ("db", 4), ("ab", 3):
            result = hoplab.broadcast(
                "mesh:4x4x4", algorithm=algorithm, source="1,2,1", on="emu", lab=lab
            )
            assert result.steps == steps
            assert_one_copy_each(result, 63)


def test_petersen_in_a_lab_of_its_own():
    before = hoplab.labs()
    assert_one_copy_each(hoplab.broadcast("petersen:2", algorithm="petersen-tree", on="emu"), 99)
    assert hoplab.labs() == before


@pytest.mark.parametrize(
    ("net", "options", "hosts"),
    [
        ("tree:2,3", {"fail_hosts": ["h4"], "fail_nodes": ["s4"], "source": "h2"}, 4),
        ("mesh:3x2,hosts=2", {"algorithm": "db", "fail_hosts": [4]}, 10),
    ],
)
def test_several_hosts_a_switch(net, options, hosts):
    assert_one_copy_each(hoplab.broadcast(net, on="emu", **options), hosts)


def test_a_mininet_file_delays_its_copies():
    net = CHECKOUT / "examples/my_topo.py"
    result = hoplab.broadcast(net, on="emu", fail_nodes=["s3"], flits=1000)
    assert_one_copy_each(result, 3)
    assert result.arrivals_us[1] > 2_000 and result.arrivals_us[3] > 14_000


def test_a_host_waits_for_its_earlier_sends_to_leave():
    """Host 0 sends twice by its one link, whose queue holds one message but not two."""
    result = hoplab.broadcast(
        "path:4", algorithm="rd", on="emu", flits=8192, rate="500kbit", queue=8
    )
    assert_one_copy_each(result, 3)
    assert result.arrivals_us[1] > 8192 * 8 / 0.5


def test_a_tree_goes_round_faults_and_waits_for_delays(cli):
    flags = "--on emu --fail-link 0-1 --fail-host 4 --delay 20ms --json"
    outcome = cli("broadcast", "ring:5", *flags.split())
    arrivals = outcome.json["arrivals_us"]
    assert (outcome.code, outcome.json["reached"], outcome.json["duplicates"]) == (0, 3, 0)
    assert arrivals[4] is None
    assert all(arrivals[host] >= (5 - host) * 20_000 for host in (1, 2, 3))


def test_the_switches_copy_a_worm_and_the_rules_are_removed(small):
    def packets(host, way):
        path = f"/sys/class/net/h{host}-eth0/statistics/{way}_packets"
        return int(small.exec(host, ["cat", path]).stdout)

    def rules():
        return [len(switch.rules) for switch in small.rules().switches]

    worm = Schedule(0, ((Send((0, 1, 3, 2), (1, 2)),),))
    counters = (0, "tx"), (1, "tx"), (1, "rx"), (2, "rx"), (3, "rx")
    held, before = rules(), [packets(*counter) for counter in counters]
    seen = Client(small.name).call(run_workload, worm.transfers.workload(3000))  # three packets
    assert seen.copies == {1: 1, 2: 1}
    assert [packets(*c) - old for c, old in zip(counters, before, strict=True)] == [3, 0, 3, 3, 0]
    assert rules() == held


def test_duplicates_are_counted_even_at_the_source(small):
    steps = (Send((0, 1), (1,)), Send((0, 2), (2,))), (Send((1, 0, 2), (0, 2)),)
    for _ in range(3):  # each finds the addresses of the last in the switches' caches
        seen = Client(small.name).call(run_workload, Schedule(0, steps).transfers.workload(100))
        assert seen.copies == {0: 1, 1: 1, 2: 2}


def test_a_host_without_its_copy_relays_nothing(small, cli):
    with pytest.warns(UserWarning, match="silent"):
        small.fail("link", 0, 2, silent=True)
    outcome = cli("broadcast", SMALL, "--on", "emu", "--lab", small.name, "--json")
    small.repair()
    result = outcome.json
    holders = {0}
    for send in (send for step in result["schedule"] for send in step):
        if send["path"][0] in holders and send["path"] != [0, 2]:
            holders.update(send["deliver"])
    reached = {host for host, time in enumerate(result["arrivals_us"]) if time}
    assert (outcome.code, reached) == (1, holders - {0})
    assert result["missed"] == 6 - len(holders) > 1


def test_a_running_lab_brings_its_faults(small, cli):
    small.fail("link", 0, 2)
    outcome = cli("broadcast", SMALL, "--on", "emu", "--lab", small.name)
    small.repair()
    assert outcome.code == 0
    assert "5 of 5" in outcome.out and "datapath)" in outcome.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mesh:2x3 --on emu --lab LAB", "runs mesh:3x2"),
        ("mesh:3x2 --on emu --lab LAB --fail-host 1", "hoplab fail"),
        ("mesh:3x2 --on emu --lab LAB --rate 1mbit", "give --rate to `hoplab up`"),
        ("mesh:3x2 --on emu --lab absent", "no lab is called"),
        ("mesh:3x2 --lab LAB", "add --on emu"),
        ("mesh:3x2 --on sim --loss 1%", "--loss is for real packets"),
        ("mesh:3x2 --on emu --flits 9000", "8,192"),
    ],
)
def test_bad_input(small, cli, arguments, message):
    outcome = cli("broadcast", *arguments.replace("LAB", small.name).split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
