"""The Python API of Hoplab 0.1.0."""

import inspect
from operator import attrgetter
from pathlib import Path

import networkx as nx
import pytest

import hoplab
from tests.released.pins import assert_keys, assert_values, plain

# Each parameter with its default. One that is `None` may get any equivalent default.
SIGNATURES = {
    "broadcast": "net, *, algorithm='tree', source=None, on='model', ports=None, flits=100, "
    "startup=1.5, flit_time=0.003, load=0, average=None, picture=None",
    "check": "net, *, pattern=None, paths=False, loads=False, faults=0, fault_kind='any', "
    "fault_sets=None",
    "compare": "nets",
    "doctor": "",
    "draw": "net, file, *, routes=None, disjoint=False, loads=False, pattern=None, "
    "labels='auto', title=None",
    "embed": "net, guest, *, method='best', on='model', kill=None, picture=None",
    "export": "net, file, *, format=None, rate=None, delay=None",
    "info": "net, *, list_nodes=False",
    "labs": "",
    "network": "net",
    "papers": "out, *, only=None, full=False, progress=None",
    "route": "net, source, destination, *, disjoint=False",
    "rules": "net, *, switches=None, raw=False",
    "run": "net, *, pairs=None, report=None, progress=None",
    "simulate": "net, load=None, *, pattern='uniform', self_traffic=False, "
    "switching='wormhole', cycles=None, warmup=None, packets=None, "
    "saturation=False, link_loads=False, vcs=None, buffer=None, packet_flits=None, "
    "hop_delay=None, injection_delay=None, startup=None, ports=None, server=None, "
    "broadcast_share=0, algorithm=None",
    "sweep": "file, out, *, scheduler=None, workers=None, retry=False, progress=None",
    "Lab": "net, *, name=None, progress=None",
    "Lab.attach": "name, *, progress=None",
    "Lab.capture": "path, *, links=None, hosts=None, seconds=None, count=None",
    "Lab.command": "node, command",
    "Lab.down": "",
    "Lab.exec": "node, command, **keywords",
    "Lab.fail": "kind, *names, silent=False, seed=0",
    "Lab.iperf": "source, destination, *, seconds=3, udp_mbit=None",
    "Lab.mpirun": "command, *, ranks=None, hosts=None, **keywords",
    "Lab.ping": "source, destination, *, count=5, interval=0.2, size=56",
    "Lab.probe": "*, pairs=None, seed=0",
    "Lab.repair": "kind='all', *names, seed=0",
    "Lab.rules": "*, switches=None, raw=False",
    "Lab.shell": "",
    "Lab.status": "",
    "Lab.trace": "source, destination",
    "Lab.traffic": "pattern=None",
    "Lab.up": "",
}
# The keywords that the release took as `**options`. They may be real parameters instead.
FAULTS = {"fail_links": None, "fail_nodes": None, "fail_hosts": None, "seed": 0}
ROUTING = FAULTS | {"routing": None, "deadlock_free": False}
LINKS = dict.fromkeys(["rate", "delay", "loss", "queue", "links"])
LAB = ROUTING | LINKS | {"datapath": "auto", "bfd": False}
VENUE = FAULTS | LINKS | dict.fromkeys(["lab", "datapath", "progress"])
TRAFFIC = dict.fromkeys(["pairs", "load", "host_rate", "seconds", "packets", "script"])
OPTIONS = {
    **dict.fromkeys(["info", "compare"], FAULTS),
    **dict.fromkeys(["draw", "export", "route", "check", "rules", "simulate"], ROUTING),
    **dict.fromkeys(["broadcast", "embed"], VENUE),
    **dict.fromkeys(["run", "Lab"], LAB),
    "Lab.traffic": TRAFFIC | {"size": 1500, "tcp": False, "steady": False, "seed": 0},
}
# The functions that need no lab, each with arguments that suit it.
CALLS = {
    "info": (["torus:3x4"], {}),
    "compare": ([["torus:3x4"]], {}),
    "draw": (["torus:3x4", "net.svg"], {"routes": [(0, 6)]}),
    "export": (["torus:3x4", "net.xml"], {"format": "simgrid"}),
    "route": (["torus:3x4", 0, 6], {}),
    "check": (["torus:3x4"], {}),
    "rules": (["torus:3x4"], {}),
    "simulate": (["torus:3x4", 0.1], {"cycles": 300}),
    "broadcast": (["torus:3x4"], {}),
    "embed": (["torus:3x4", "mesh:2x2"], {}),
}
NEVER_NONE = ("fail_links", "fail_nodes", "fail_hosts", "routes")
SAMPLES = {
    "fail_links": ["0-1", (2, 3), "random:1"],
    "fail_nodes": [5],
    "fail_hosts": ["2,3"],
    "seed": 3,
    "routing": "up-down",
    "deadlock_free": True,
}


def parameters(function):
    found = inspect.signature(function).parameters
    return {name: each for name, each in found.items() if name != "self"}


def released_parameters(name):
    return parameters(eval(f"lambda {SIGNATURES[name]}: None"))


def test_names():
    functions = {name for name in SIGNATURES if "." not in name}
    errors = {"HoplabError", "HoplabWarning", "InputError", "MachineError", "NetworkError"}
    assert functions | errors | {"Probe"} <= set(hoplab.__all__)


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    then, today = released_parameters(name), parameters(attrgetter(name)(hoplab))
    kinds = [each.kind for each in today.values()]
    for position, old in enumerate(then.values()):
        if old.kind in (old.VAR_POSITIONAL, old.VAR_KEYWORD):
            assert old.kind in kinds
            assert old.kind is old.VAR_KEYWORD or kinds[position] is old.kind
            continue
        new = today[old.name]
        assert new.kind in (old.kind, old.POSITIONAL_OR_KEYWORD)
        assert old.kind is old.KEYWORD_ONLY or list(today)[position] == old.name
        if old.default is not old.empty:
            assert new.default is not new.empty
            assert old.default is None or new.default == old.default, old.name
    for new in today.values():
        optional = new.default is not new.empty or new.kind in (new.VAR_POSITIONAL, new.VAR_KEYWORD)
        assert optional or new.name in then, f"{new.name} is new, and needs a default"
    for keyword, default in OPTIONS.get(name, {}).items():
        if keyword in today:
            assert today[keyword].kind is not inspect.Parameter.POSITIONAL_ONLY
            assert default is None or today[keyword].default == default, keyword
        else:  # Only a call can tell whether it is taken: see below, and test_lab.py.
            assert inspect.Parameter.VAR_KEYWORD in kinds, keyword


@pytest.mark.parametrize("name", CALLS)
def test_options_have_their_effect(name):
    arguments, keywords = CALLS[name]
    options = {key: value for key, value in SAMPLES.items() if key in OPTIONS[name]}
    found = plain(getattr(hoplab, name)(*arguments, **keywords, **options))
    assert_keys(f"{name}()", found)
    assert_values(f"{name}()", found)


def nones(name):
    """`None` for each keyword that took it in the release."""
    own = {key: each.default for key, each in released_parameters(name).items()}
    keywords = own | OPTIONS.get(name, {})
    unset = [key for key, default in keywords.items() if default is None or default is False]
    return {key: None for key in unset if key not in NEVER_NONE}


@pytest.mark.parametrize("name", CALLS)
def test_none_is_the_default(name):
    arguments, keywords = CALLS[name]
    function = getattr(hoplab, name)
    given = list(released_parameters(name))[: len(arguments)]
    unset = {key: None for key in nones(name) if key not in given}
    assert_values(f"{name}(None)", plain(function(*arguments, **unset | keywords)))


def test_a_broadcast_takes_none_for_its_seed():
    assert hoplab.broadcast("ring:4", seed=None).reached == 3


def test_a_network():
    net = hoplab.network("mh:3,8")
    assert (net.name, net.nodes, net.endpoints, len(net.links)) == ("mh:3,8", 24, 24, 52)
    assert (net.neighbors(node=0), net.port(node=0, neighbor=4)) == ((1, 2, 4, 8), 2)
    assert (net.address(node=23), net.find_address(text="3,111")) == ("3,111", 23)
    assert (net.node(name="3,111"), net.endpoint(name="id:3"), net.node(4)) == (23, 3, 4)
    assert (net.distance(a=0, b=23), net.links[0]) == (5, (0, 1))
    assert net.adjacency[0, :4].tolist() == [1, 2, 4, 8]
    grid = hoplab.network("mesh:2x3")
    assert (grid.sizes, grid.coordinates(node=5)) == ((2, 3), (1, 2))
    assert grid.node_at(coordinates=(1, 0)) == 3


def test_every_kind_of_net_and_router():
    def clockwise(topology, node, destination, tag):
        return (node + 1) % topology.nodes

    for net in "kite.edges", Path("kite.edges"), hoplab.network("ring:4"), nx.cycle_graph(4):
        assert hoplab.route(net, 1, 0, routing=clockwise).path == (1, 2, 3, 0)


def test_results_beyond_their_keys():
    verdict, embedding = hoplab.check("ring:4"), hoplab.embed("torus:3x4", "mesh:2x2")
    assert verdict.passed is True
    assert hoplab.simulate("mesh:2x2", [0.1], cycles=300).deadlocked is False
    assert (embedding.topology.nodes, embedding.guest_topology.nodes) == (12, 4)
    with pytest.raises(AttributeError):
        verdict.pairs = 0


@pytest.mark.parametrize(
    "name, bases, code",
    [
        ("HoplabError", [Exception], 1),
        ("NetworkError", [hoplab.HoplabError], 1),
        ("InputError", [hoplab.HoplabError, ValueError], 2),
        ("MachineError", [hoplab.HoplabError], 3),
    ],
)
def test_error_classes(name, bases, code):
    error = getattr(hoplab, name)("why")
    assert all(isinstance(error, base) for base in bases)
    assert (error.exit_code, str(error)) == (code, "why")


def test_what_is_raised():
    with pytest.raises(hoplab.InputError):
        hoplab.network("no-such-family:3")
    with pytest.raises(hoplab.NetworkError):
        hoplab.route("ring:4", 0, 2, routing=lambda topology, node, destination, tag: node ^ 1)
    Path("twice.edges").write_text("0 1\n0 1\n1 2\n")
    assert issubclass(hoplab.HoplabWarning, UserWarning)
    with pytest.warns(hoplab.HoplabWarning):
        hoplab.network("twice.edges")


def test_the_probe_layer():
    fields = {"source": 1, "destination": 2, "tag": 3, "sequence": 4, "sent_ns": 5}
    wire = bytes.fromhex("0001 0002 0003 00000004 0000000000000005")
    assert bytes(hoplab.Probe(**fields)).startswith(wire)
    assert {name: getattr(hoplab.Probe(wire), name) for name in fields} == fields
