"""Mininet's topologies, compared with what Mininet's own classes make of them."""

import re
import subprocess
import warnings
from pathlib import Path

import networkx as nx
import pytest
from mininet.link import Link, TCLink
from mininet.net import Mininet
from mininet.node import Host, Switch
from mininet.topo import LinearTopo, SingleSwitchReversedTopo, Topo
from mininet.topolib import TorusTopo, TreeTopo

import hoplab
from hoplab.topo.links import LinkProperties

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_topo.py"
pytestmark = pytest.mark.filterwarnings("error::hoplab.common.errors.HoplabWarning")


class Campus(Topo):
    """Nothing here is in the order, or has the number, that one would guess."""

    def build(self):
        core = self.addSwitch("core", dpid="00:00:00:ab")
        for name in ("s12", "sw3x4"):
            self.addLink(core, self.addSwitch(name), port2=7)
        self.addLink("s12", self.addHost("h10"), port1=20, port2=3)
        self.addLink(self.addHost("h9", ip="192.168.0.9/24"), "sw3x4", addr1="02:00:00:00:00:09")
        self.addLink(self.addHost("web", ip="10.1.2.3", mac="00:00:00:00:00:AA"), "s12")
        self.addLink(self.addHost("alice"), core)
        self.addLink("sw3x4", "s12")


class Dry:
    """A node that runs nothing."""

    def cmd(self, *arguments, **keywords):
        return ""

    startShell = checkSetup = cmd


class DryHost(Dry, Host):
    pass


class DrySwitch(Dry, Switch):
    pass


@pytest.fixture
def mininet(monkeypatch):
    monkeypatch.setattr(Mininet, "inited", True)  # else it raises the machine's limits
    monkeypatch.setattr(Mininet, "randMac", staticmethod(lambda: None))
    monkeypatch.setattr(Link, "makeIntfPair", Dry.cmd)
    return lambda topo, **more: Mininet(topo, DrySwitch, DryHost, None, TCLink, **more)


def assert_same(network, net):
    assert [network.host_name(h) for h in range(network.endpoints)] == [h.name for h in net.hosts]
    for number, theirs in enumerate(net.hosts):
        ours, interface = network.host(number), theirs.defaultIntf()
        assert ours.ip == f"{interface.ip}/{interface.prefixLen}"
        assert ours.mac == (interface.mac and interface.mac.lower())
    dpids = {network.switch_name(s): network.datapath_id(s) for s in range(network.nodes)}
    assert dpids == {switch.name: int(switch.dpid, 16) for switch in net.switches}
    cables = [
        {f"{network.switch_name(a)}-eth{network.port_number(a, b)}" for a, b in (link, link[::-1])}
        for link in network.links
    ] + [
        {f"{host.name}-eth{host.own_port}", f"{network.switch_name(host.switch)}-eth{host.port}"}
        for host in map(network.host, range(network.endpoints))
    ]
    theirs = [{link.intf1.name, link.intf2.name} for link in net.links]
    assert sorted(map(sorted, cables)) == sorted(map(sorted, theirs))


@pytest.mark.parametrize("converted", [False, True])
@pytest.mark.parametrize(
    "topo",
    [Campus(), TreeTopo(2, 4), LinearTopo(11, 2), SingleSwitchReversedTopo(5), TorusTopo(3, 3)],
    ids=lambda topo: type(topo).__name__,
)
def test_names_addresses_and_ports_are_mininets(mininet, topo, converted):
    network = hoplab.network(topo.convertTo(nx.MultiGraph) if converted else topo)
    assert_same(network, mininet(topo))


def test_a_converted_topo_keeps_its_hosts_and_ports_in_a_file(tmp_path):
    nx.write_graphml(Campus().convertTo(nx.MultiGraph), tmp_path / "a.graphml")
    with pytest.warns(hoplab.HoplabWarning, match="ignored: 'addr1'"):
        network = hoplab.network(tmp_path / "a.graphml")
    assert (network.nodes, network.endpoints) == (3, 4)
    assert network.host(network.endpoint("h10")).port == 20


def test_a_class_is_built_without_arguments():
    assert hoplab.network(Campus).host_name(0) == "alice"


@pytest.fixture
def load(tmp_path):
    def read(body, name="", after=""):
        lines = "".join(f"        {line}\n" for line in body.splitlines())
        (tmp_path / "my.py").write_text(
            "from mininet.topo import Topo\nclass Mine(Topo):\n    def build(self, n=1):\n"
            "        s1, s2, h1, h2 = *map(self.addSwitch, ['s1', 's2']), "
            "*map(self.addHost, ['h1', 'h2'])\n"
            f"        self.addLink(h1, s1), self.addLink(h2, s2)\n{lines}{after}"
        )
        return hoplab.network(f"{tmp_path}/my.py{name}")

    return read


JOINED = "self.addLink(s1, s2, bw=n)"  # on line 6


def test_links_have_mininets_units():
    network = hoplab.network(EXAMPLE)
    s1, s2, s3 = map(network.node, ["s1", "s2", "s3"])
    assert network.link(s1, s2) == LinkProperties(rate=10e6, delay=0.01, queue=100)
    assert network.link(s1, s3) == LinkProperties(rate=5e6, delay=0.02, loss=0.01)
    assert network.host_link(3) == LinkProperties("host", rate=100e6, delay=0.001)
    assert hoplab.network(f"{EXAMPLE}:plain").plain_links


def test_a_delay_without_a_unit_is_in_microseconds_as_for_tc(load):
    assert load("self.addLink(s1, s2, delay=250, use_htb=True)").link(0, 1).delay == 250e-6


@pytest.mark.parametrize(
    ("rest", "hosts", "rate"),
    [
        ("offices,3,bw=2.5", 6, 2.5e6),
        ("Offices,n=1", 2, 10e6),
        ("4", 8, 10e6),
        ("hosts=5", 10, 10e6),
    ],
)
def test_arguments_are_read_as_mn_reads_them(rest, hosts, rate):
    network = hoplab.network(f"{EXAMPLE}:{rest}")
    assert (network.endpoints, network.link(0, 1).rate) == (hosts, rate)


@pytest.mark.parametrize("name", ["Star", "star", "passing"])
def test_hosts_goes_to_what_has_such_a_parameter(load, name):
    code = (
        "class Star(Topo):\n    def build(self, hosts=2):\n        s = self.addSwitch('s1')\n"
        "        for h in range(hosts): self.addLink(s, self.addHost(f'n{h}'))\n"
        "topos = {'star': lambda hosts: Star(hosts), 'passing': lambda **more: Star(**more)}"
    )
    assert load(JOINED, f":{name},hosts=3", code).host_name(2) == "n2"


def test_parallel_links_add_up(load):
    with pytest.warns(hoplab.HoplabWarning, match="1 parallel link merged"):
        network = load(f"{JOINED}\nself.addLink(s2, s1, bw=4)", ":Mine,3")
    assert (network.link(0, 1), network.port_number(0, 1)) == (
        LinkProperties(rate=7e6, cables=2),
        2,
    )


def test_a_host_with_several_links_is_a_switch_with_one_host(load):
    network = load("r = self.addHost('r')\nself.addLink(s1, r, bw=2), self.addLink(r, s2)")
    assert (network.nodes, network.endpoints, network.host(2).ip) == (3, 3, "10.0.0.3/8")
    assert (network.host_name(2), network.link(0, network.node("r")).rate) == ("r", 2e6)
    assert hoplab.route(network, "h1", "h2").hops == 2


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("self.addLink(s1, s2, delay='5ms', jitter='1ms')", "jitter ('s1-s2')"),
        ("self.addLink(s1, s2, cls=type('Radio', (), {}))", "the class Radio ('s1-s2')"),
        ("self.addLink(s1, s2, params1={'bw': 1}, params2={'bw': 2})", "directions differ"),
        (f"{JOINED}, self.addLink(s1, self.addHost('h3', cpu=0.5))", "cpu ('h3')"),
        (f"{JOINED}, self.addHost('h3')", "1 unlinked host left out ('h3')"),
        (f"{JOINED}, self.addHost('h2', ip=None)", "without an IP address get one ('h2')"),
        (f"{JOINED}, self.addHost('h2', mac='11:00:00:00:00:01')", "h2 cannot have the MAC"),
        (
            f"{JOINED}\nimport mininet\n"
            "self.addLink(s1, self.addNode('nat0', cls=mininet.nodelib.NAT))",
            "the class NAT ('nat0')",
        ),
    ],
)
def test_what_cannot_be_honoured_is_named(load, code, named):
    with pytest.warns(hoplab.HoplabWarning, match=re.escape(named)):
        load(code)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("self.addLink(s1, s2, bw=0)", "my.py, line 6: link s1-s2: bw is '0'"),
        ("self.addLink(s1, s2, delay='soon')", "my.py, line 6: link s1-s2: delay is 'soon'"),
        ("self.addLink(s1, s2, loss=101)", "line 6: link s1-s2: loss is '101%'"),
        ("self.addLink(s1, 's3')", "my.py failed: KeyError at line 6: 's3'"),
        (
            "self.addHost('h2', ip='10.0.0.1')",
            "line 6: h1 and h2 both have the IP address 10.0.0.1",
        ),
        ("self.addHost('h2', ip='10.0.0.256')", "line 6: '10.0.0.256/8' is no IP address for h2"),
        ("self.addSwitch('t1')", "line 6: s1 and t1 both have the datapath id 0x1"),
        ("self.addLink(s1, s2, port1=1)", "line 6: port 1 of s1 is used twice"),
        ("while True: self.addSwitch('s')", "100,000 nodes"),
    ],
)
def test_an_impossible_network_is_refused_with_its_line(load, code, cause):
    with pytest.raises(hoplab.InputError, match=re.escape(cause)):
        load(code)


def test_several_networks_need_a_name(load):
    with pytest.raises(hoplab.InputError, match=r"could give a, b: name one, as in .*my.py:a"):
        load(JOINED, after="topos = {'a': Mine, 'b': lambda: Mine(2)}")


@pytest.fixture
def nothing_starts(monkeypatch):
    """Should the guard fail, the test does, and no program runs."""
    monkeypatch.setattr(Mininet, "init", pytest.fail)
    monkeypatch.setattr(subprocess, "_fork_exec", lambda *_: pytest.fail("a program would start"))
    monkeypatch.setattr(subprocess, "_USE_POSIX_SPAWN", False)


IMPORTS = "from mininet.net import Mininet\nfrom mininet.cli import CLI\nimport mininet.node\n"


def test_the_main_part_does_not_run(load, nothing_starts):
    main = "if __name__ == '__main__':\n    CLI(Mininet(Mine()))"
    assert load(JOINED, after=IMPORTS + main).endpoints == 2


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("net = {}\nnet.start()", ""),
        ("try:\n    net = {}\nexcept Exception:\n    pass\nfinally:\n    net.stop()", ""),
        ("def main():\n    CLI({})", ":main"),
    ],
)
def test_a_script_is_stopped_where_it_would_start_mininet(load, nothing_starts, script, name):
    start = "Mininet(topo=Mine(7), ipBase='172.16.0.0/12', autoSetMacs=True)"
    with pytest.warns(hoplab.HoplabWarning, match="stopped at line 1[01]"):
        network = load(JOINED, name, IMPORTS + script.format(start))
    host = network.host(1)
    assert (network.link(0, 1).rate, host.ip) == (7e6, "172.16.0.2/12")
    assert host.mac == "00:00:00:00:00:02"


@pytest.mark.parametrize("start", ["Mininet().addHost('h1')", "mininet.node.Host('h1')"])
def test_a_script_without_a_topo_is_refused(tmp_path, nothing_starts, start):
    (tmp_path / "my.py").write_text(IMPORTS + start)
    with pytest.raises(hoplab.InputError, match=r"line 4: it would start Mininet.*Topo class"):
        hoplab.network(tmp_path / "my.py")


def test_mininet_is_left_as_it_was(load, mininet):
    load(JOINED)
    with warnings.catch_warnings(action="error"):
        assert "_line" not in Campus().nodeInfo("web") and mininet(Campus()).hosts
