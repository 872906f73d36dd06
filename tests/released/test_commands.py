"""The commands of Hoplab 0.1.0: their flags, names, exit codes, JSON keys and results."""

import re
import shlex
from pathlib import Path

import pytest

import hoplab
from tests.released.pins import assert_keys, assert_values, digest

FAULTS = "--fail-link --fail-node --fail-host --seed --json"
ROUTING = f"--routing --deadlock-free {FAULTS}"
LINKS = "--rate --delay --loss --queue --link --datapath"
# The order of each command's arguments is held by running it, here or in test_lab.py.
FLAGS = {
    "": "--version",
    "info": f"--nodes {FAULTS}",
    "compare": FAULTS,
    "draw": f"-o --out --route --disjoint --loads --pattern --labels --title {ROUTING}",
    "export": f"-o --out --format --routing --rate --delay {FAULTS}",
    "route": f"--disjoint {ROUTING}",
    "check": f"--pattern --paths --loads --faults --fault-kind --fault-sets {ROUTING}",
    "rules": f"--switch --raw {ROUTING}",
    "sim": "--load --pattern --self-traffic --saturation --cycles --warmup --packets --switching "
    "--server --vcs --buffer --packet-flits --hop-delay --injection-delay --startup --ports "
    f"--broadcast-share --algorithm --link-loads --plot -o {ROUTING}",
    "broadcast": "--algorithm --source --on --ports --flits --startup --flit-time --load "
    f"--average --arrivals --picture -o --lab {LINKS} {FAULTS}",
    "embed": f"--method --picture -o --on --kill --lab {LINKS} {FAULTS}",
    "sweep": "--out --scheduler --workers --retry --json",
    "papers": "--out --only --full --json",
    "run": f"--pairs --report --bfd {LINKS} {ROUTING}",
    "up": f"--name --bfd {LINKS} {ROUTING}",
    "down": "--json",
    "ls": "--json",
    "status": "--json",
    "doctor": "--json",
    "probe": "--pairs --seed --json",
    "trace": "--json",
    "ping": "--count -c --interval -i --size -s --json",
    "iperf": "--seconds -t --udp-mbit --json",
    "exec": "",
    "shell": "",
    "fail": "--silent --seed --json",
    "repair": "--seed --json",
    "traffic": "--pattern --pair --load --host-rate --seconds --packets --size --tcp --steady "
    "--script --event --loads --seed --json",
    "capture": "-o --output --link --host --seconds --count --json",
    "mpirun": "-n -np --ranks --host",
}
RESULTS = [
    "info mh:3,8",
    "info petersen:1 --nodes --fail-link 0-1 --fail-node 3 --fail-host 7",
    "info my.py:build --nodes",
    "compare ring:6 kite.edges",
    "route mh:3,8 1,000 3,111 --disjoint",
    "route torus:4x4 id:1 3,2 --fail-link random:3 --seed 4 --deadlock-free",
    "route my.py:build a d --routing my.py:route",
    "check mh:3,8",
    "check ring:5 --routing floyd-warshall --paths --loads",
    "check torus:4x4 --fail-link 0-1 --fail-node 5 --fail-host 10",
    "check petersen:1 --routing floyd-warshall --deadlock-free",
    "check torus:4x4 --fail-link 0-1 --fail-node 5 --deadlock-free",
    "check mesh:4x4 --pattern transpose --fail-link 1-2 --loads",
    "check petersen:1 --faults 2 --fault-kind link --fault-sets 10 --seed 1",
    "check ring:5 --faults 2 --deadlock-free",
    "check ring:6 --routing my.py:clockwise",
    "rules mh:2,4",
    "rules ring:4 --switch 1 --raw --fail-link 0-1 --deadlock-free",
    "sim mesh:4x4 --load 0.1 --load 0.3 --cycles 1000 --seed 1",
    "sim mesh:4x4 --load 0.1 --cycles 1000 --pattern transpose --fail-link 1-2 --deadlock-free",
    "sim mh:2,4 --load 0.2 --cycles 1000 --switching store-and-forward --seed 2 --link-loads",
    "sim mesh:4x4 --load 0.1 --cycles 1000 --switching store-and-forward --pattern tornado "
    "--fail-node 5",
    "sim mesh:2x2 --saturation --cycles 500",
    "sim mesh:2x2 --packets 5",
    "sim mesh:4x4 --load 0.02 --cycles 1000 --broadcast-share 0.1 --algorithm rd",
    "sim ring:8 --routing floyd-warshall --vcs 1 --buffer 1 --load 0.9 --cycles 2000",
    "broadcast mesh:4x4 --source 1,2 --fail-link 0-1 --arrivals",
    "broadcast mesh:4x4 --algorithm rd --average all --startup 2us --flit-time 5ns",
    "broadcast mesh:4x4 --algorithm rd --on sim --flits 8",
    "embed supercube:13 mesh:4x2 --fail-host 3 --fail-host 7",
    "embed supercube:13 mesh:4x2 --fail-host 6 --method mttos",
    "embed supercube:13 torus:4x2 --method mttos",
]
KEYS = [
    "draw mesh:2x2 -o net.svg --route 0-3",
    "export ring:4 -o ring.gml",
    "papers --out papers --only supercube",
    "doctor",
]
FAMILIES = """mh:3,8 petersen:2 petersen:2,1 supercube:13 mesh:2x3x4 torus:3x4 hypercube:4 ring:5
    path:4 folded-hypercube:3 ccc:3 complete:5 circulant:11,1,3 heawood levi wagner moebius-kantor
    jellyfish:12,3 jellyfish:12,3,7 low-diameter:16,3 low-diameter:10,3,1 fat-tree:4 dragonfly:3,2
    slim-fly:5 product:ring:3+path:2 kite.edges my.py:build"""
ROUTERS = {
    "mh:3,4": "mh-tag cube-first mesh-first",
    "petersen:1": "petersen floyd-warshall up-down balanced balanced-links my.py:route",
    "supercube:13": "supercube",
    "mesh:3x4": "dimension-order west-first ecmp",
}
PATTERNS = """uniform transpose bit-complement bit-reverse tornado permutation random-permutation
    hotspot hotspot:3,0.4 all-to-all"""
ALGORITHMS = {"mesh:4x4x4": "rd edn db ab tree", "petersen:2": "petersen-tree petersen-paper"}
FORMATS = "edges csv tsv matrix graphml gml dot json graph6 sparse6 anynet"
FAILURES = {
    "info no-such-family:3": 2,
    "info missing.gml": 2,
    "info ring:4 --no-such-flag": 2,
    "route ring:4 0 9": 2,
    "route path:3 0 2 --fail-link 0-1": 1,
    "check ring:4 --routing no-such-router": 2,
    "check ring:5 --pattern transpose": 2,
    "embed ring:4 mesh:2x2 --fail-node 0": 1,
    "status no-such-lab": 2,
    "run ring:4 --rate fast": 2,
}


def pairs(table):
    return [(net, name) for net, names in table.items() for name in names.split()]


@pytest.mark.parametrize("command", FLAGS)
def test_flags(cli, command):
    outcome = cli(*command.split(), "--help")
    assert outcome.code == 0
    listed = " ".join(re.findall(r"^  (-[\w-]+(?:(?:,| /) -[\w-]+)*)", outcome.out, re.MULTILINE))
    assert {*FLAGS[command].split(), "-h", "--help"} <= set(re.findall(r"-[\w-]+", listed))


@pytest.mark.parametrize("line", RESULTS)
def test_results(cli, line):
    outcome = cli(*shlex.split(line), "--json")
    assert_keys(line, outcome.json)
    assert_values(line, outcome.json | {"exit_code": outcome.code})


@pytest.mark.parametrize("line", KEYS)
def test_keys(cli, line):
    assert_keys(line, cli(*line.split(), "--json").json)


@pytest.mark.parametrize("line", FAILURES)
def test_exit_codes(cli, line):
    assert cli(*line.split()).code == FAILURES[line]


@pytest.mark.parametrize("name", FAMILIES.split())
def test_families_keep_their_numbering(name):
    net = hoplab.network(name)
    found = {
        "size": [net.nodes, net.endpoints],
        "links": digest(sorted([int(a), int(b)] for a, b in net.links)),
        "addresses": digest([net.address(node) for node in range(net.nodes)]),
        "routing": net.default_routing,
    }
    assert_values(f"family {name}", found)


@pytest.mark.parametrize("net, router", pairs(ROUTERS))
def test_routers(cli, net, router):
    found = cli("check", net, "--routing", router, "--json").json
    assert_values(f"router {router}", found, ["routing", "max_hops", "node_load.ssd", "tags"])


@pytest.mark.parametrize("pattern", PATTERNS.split())
def test_patterns(cli, pattern):
    found = cli("check", "mesh:4x4", "--pattern", pattern, "--json").json
    assert_values(f"pattern {pattern}", found, ["node_load.ssd", "link_load.max"])


@pytest.mark.parametrize("net, algorithm", pairs(ALGORITHMS))
def test_broadcast_algorithms(cli, net, algorithm):
    found = cli("broadcast", net, "--algorithm", algorithm, "--source", 5, "--json").json
    assert_values(f"algorithm {algorithm}", found)


@pytest.mark.parametrize("kind", [*FORMATS.split(), "simgrid"])
def test_export_formats(cli, kind):
    assert cli("export", "mh:2,4", "-o", "net", "--format", kind).code == 0
    lines = Path("net").read_text(encoding="utf-8").splitlines()
    assert_values(f"format {kind}", {"text": digest(lines)})
    if kind != "simgrid":
        assert hoplab.network(f"./net:format={kind}").links == hoplab.network("mh:2,4").links
