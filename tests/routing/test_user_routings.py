"""Users' functions as routings, right and wrong."""

import pickle
import random
import runpy
from pathlib import Path

import numpy as np
import pytest

import hoplab
from tests.routing.reference import assert_minimal
from tests.scenarios import plan

EXAMPLE = Path(__file__).parents[2] / "examples" / "custom_router.py"


def test_the_example_routings(capsys):
    assert_minimal(plan("levi", routing=f"{EXAMPLE}:route"))
    ring = hoplab.check("ring:8", routing=f"{EXAMPLE}:clockwise")
    assert (ring.max_stretch, ring.deadlock_free, ring.virtual_channels) == (7, True, 2)
    mesh = hoplab.check("mesh:3x4", routing=f"{EXAMPLE}:any_way")
    assert (mesh.max_stretch, mesh.deadlock_free, mesh.escape_classes) == (1, True, (1,))
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "levi: 870 of 870 pairs" in capsys.readouterr().out


def test_a_function_becomes_a_table_that_holds_no_code():
    table = plan("ring:5", routing=lambda topology, node, destination, tag: ((node + 1) % 5, node))
    assert pickle.loads(pickle.dumps(table)).walk(3, 1) == [(3, 0), (4, 3), (0, 4), (1, 0)]


WRONG = [
    ("return 1", "loops at node 1 for destination 4: 1 -> 2 -> 1"),
    ("return 5", "at node 2 for destination 4, returns 5, which is not a neighbour"),
    ("return -1", "at node 2 for destination 4, returns -1, which is not a neighbour"),
    ("return 10**30", "at node 2 for destination 4, returns 1000000000000000000000000000000,"),
    ("return 1 / 0", "at node 2 for destination 4, raises ZeroDivisionError at line 4"),
    ("raise SystemExit(0)", "at node 2 for destination 4, raises SystemExit"),
    ("return None", "at node 2 for destination 4, returns None"),
    ("return 3.0", "at node 2 for destination 4, returns 3.0"),
    ("return 3, -1", "at node 2 for destination 4, returns the tag -1"),
    ("return 3, 0, 0", "at node 2 for destination 4, returns (3, 0, 0)"),
    ("return 1, tag + 1", "for destination 4, loops: the packet comes round again"),
]


@pytest.mark.parametrize(("line", "complaint"), WRONG)
def test_a_wrong_routing_is_named_with_node_and_destination(line, complaint, tmp_path, cli):
    file = tmp_path / "my.py"
    file.write_text(
        "def route(topology, node, destination, tag):\n"
        "    print('thinking')\n"
        "    if (node, destination) == (2, 4):\n"
        f"        {line}\n"
        "    return (node + 1) % topology.nodes\n"
    )
    options = ["--routing", f"{file}:route", "--json"]
    with pytest.raises(hoplab.NetworkError) as refusal:
        plan("ring:6", routing=f"{file}:route")
    assert complaint in str(refusal.value)

    checked = cli("check", "ring:6", *options, "--deadlock-free", "--faults", 1)
    assert (checked.code, checked.json["pairs"], checked.json["delivered"]) == (1, 30, 26)
    assert complaint in checked.json["failure"]["message"] and complaint in checked.err
    assert checked.json["loop_free"] == ("loops" not in complaint)

    routed = cli("route", "ring:6", 0, 4, *options)
    assert routed.code == 1 and complaint in routed.err
    assert cli("route", "ring:6", 0, 3, *options).json["path"] == [0, 1, 2, 3]


def test_a_function_of_the_wrong_shape_is_bad_input():
    with pytest.raises(hoplab.InputError, match="four arguments"):
        plan("ring:5", routing=lambda node, destination: node)
    with pytest.raises(hoplab.InputError, match="no routing"):
        plan("ring:5", routing=5)

    def route(topology, node, destination, tag):
        return (node + 1) % 5

    route.vc_class = lambda tag: "first"
    with pytest.raises(hoplab.InputError, match=r"vc_class\(0\)"):
        plan("ring:5", routing=route)


def test_a_tag_may_count_the_hops_of_a_long_path():
    result = hoplab.check("ring:24", routing=lambda net, node, to, tag: ((node + 1) % 24, tag + 1))
    assert result.passed and result.tags == 24


RANDOM_ROUTING = """
import random
import numpy as np

SALT = random.randrange(1000)

def route(topology, node, destination, tag):
    left = topology.distance(node, destination)
    nearer = [n for n in topology.neighbors(node) if topology.distance(n, destination) < left]
    return nearer[(SALT + {draw}) % len(nearer)]
"""


@pytest.mark.parametrize("draw", ["0", "random.randrange(12)", "np.random.randint(12)"])
def test_the_seed_seeds_a_users_generators_and_spares_the_callers(tmp_path, draw):
    (tmp_path / "my.py").write_text(RANDOM_ROUTING.format(draw=draw))
    scenario = {"net": "hypercube:4", "routing": f"{tmp_path}/my.py:route"}
    before = random.getstate(), np.random.get_state()[1].tolist()
    first, again, other = (hoplab.check(**scenario, paths=True, seed=s).paths for s in (1, 1, 2))
    assert first == again != other
    routes = [hoplab.route(**scenario, source=0, destination=b, seed=1) for b in range(1, 16)]
    assert tuple(route.path for route in routes) == first[:15]
    assert before == (random.getstate(), np.random.get_state()[1].tolist())
