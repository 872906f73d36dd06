"""Labs as in Hoplab 0.1.0: commands, methods, keywords, keys, host names and addresses."""

import shutil
import subprocess

import pytest

import hoplab
from tests.lab.helpers import hoplab_process
from tests.released.pins import assert_keys, assert_values, plain
from tests.released.test_python import nones

pytestmark = [pytest.mark.lab, pytest.mark.filterwarnings("ignore::hoplab.HoplabWarning")]

HOSTS = ["hosts[].id", "hosts[].name", "hosts[].ip", "hosts[].address"]
LINKS = {"rate": "5mbit", "delay": "1ms", "loss": 0, "queue": 10, "links": {"0-1": "delay=2ms"}}
SCRIPT = [
    "fail link 0 1",
    "repair link 0 1",
    "fail node 3",
    "fail host 1",
    "fail link 0 2 --silent",
    "repair all",
]


def test_a_standing_lab(cli):
    def run(line):
        outcome = cli(*line.split(), "--json")
        assert outcome.code == 0, outcome.err
        assert_keys(line, outcome.json)
        return outcome.json

    try:
        up = run("up kite.edges --routing floyd-warshall --rate 10mbit --link 0-1:delay=1ms")
        assert_values("hosts", up, HOSTS)
        lab = hoplab.Lab.attach("lab", progress=None)
        assert [each.name for each in hoplab.labs().labs] == [lab.name] == ["lab"]
        for line in "ls", "status lab", "probe lab", "rules lab --switch 0 --raw":
            run(line)
        assert run("trace lab h1 3")["path"] == [1, 0, 3]
        for line in "ping lab 1 3 -c 2 -i 0.01 -s 64", "iperf lab 1 3 -t 1 --udp-mbit 1":
            assert run(line).items() >= {"source": 1, "destination": 3}.items()
        run("traffic lab --pattern all-to-all --packets 1 --loads")
        run("capture lab -o quiet.pcap --link 0-1 --seconds 0.05")
        run("fail lab link 0 1")
        run("repair lab link 0 1")
        run("broadcast kite.edges --on emu --lab lab --arrivals")
        # These two replace their process, so they cannot run in this one.
        done = hoplab_process("exec", "lab", "h3", "--", "sh", "-c", "ip address; exit 7")
        assert (done.returncode, "10.1.0.3" in done.stdout) == (7, True)
        if shutil.which("mpirun"):
            assert hoplab_process("mpirun", "lab", "-n", 2, "echo", "rank").stdout == "rank\n" * 2
        events = run("traffic lab --script faults.txt --seconds 0.7 --steady")["events"]
        assert [event["command"] for event in events] == SCRIPT
        run("down lab")
    finally:
        for each in hoplab.labs().labs:
            hoplab.Lab.attach(each.name).down()


def test_a_lab_with_every_keyword():
    faults = {"fail_links": [(0, 3)], "fail_nodes": [5], "fail_hosts": [4], "seed": 2}
    routing = {"routing": "up-down", "deadlock_free": True}
    rest = {"name": "pinned", "progress": [].append, "datapath": "user", "bfd": False}
    with hoplab.Lab("mesh:2x3", **faults, **routing, **LINKS, **rest) as lab:
        status = plain(lab.status())
        assert_values("Lab()", status)
        report = lab.probe(**nones("Lab.probe"))
        assert (report.passed, report.delivered) == (True, report.pairs)
        assert plain(lab.rules(**nones("Lab.rules")))
        with lab.capture("all.pcapng", seconds=None, count=None) as capture:
            assert lab.trace("h0", 2).path == (0, 1, 2)
        assert_keys("Capture.stop()", plain(capture.stop()))
        brief = lab.capture("brief.pcap", links=["0-1"], hosts=[0], seconds=0.01, count=1)
        assert brief.wait().path == "brief.pcap"

        sent = lab.traffic(**nones("Lab.traffic") | {"pairs": ["0-2"], "packets": 3}, size=100)
        assert (sent.sent, sent.size) == (3, 100)
        paced = lab.traffic(host_rate="100pps", seconds=0.1, steady=True, seed=1, tcp=False)
        assert_keys("Lab.traffic()", plain(paced))
        flows = lab.traffic("uniform", load=0.1, seconds=0.2, tcp=True, script=["0.1s repair"])
        assert (flows.protocol, len(flows.events)) == ("tcp", 1)

        assert_keys("Lab.fail()", plain(lab.fail("host", 1, silent=False, seed=0)))
        assert_keys("Lab.repair()", plain(lab.repair()))
        assert lab.exec("h0", "cat", input="text").stdout == "text"
        assert subprocess.run(lab.command("h0", ["true"])).returncode == 0
        assert hoplab.broadcast("mesh:2x3", on="emu", lab=lab, progress=[].append)
        embedded = hoplab.embed("mesh:2x3", "mesh:2x2", on="emu", lab="pinned", kill=0)
        assert_keys("embed(on='emu')", plain(embedded))
    assert not hoplab.labs().labs


def test_run(cli):
    assert_keys("run", cli("run", "path:2", "--json").json)
    assert hoplab.run("path:2", **nones("run")).passed


def test_run_with_every_keyword():
    faults = {"fail_links": ["2-3"], "fail_nodes": [3], "fail_hosts": [2], "seed": 1}
    options = {"routing": "up-down", "deadlock_free": True, "datapath": "user", "bfd": False}
    report = hoplab.run("path:4", **faults, **options, **LINKS)
    assert (report.pairs, report.routing) == (2, "up-down")


@pytest.mark.parametrize("name, arguments", [("broadcast", []), ("embed", ["mesh:2"])])
def test_a_lab_of_its_own(name, arguments):
    options = {"on": "emu", "datapath": "user", "progress": [].append, **LINKS}
    assert_keys(f"{name}(rate=)", plain(getattr(hoplab, name)("path:2", *arguments, **options)))
