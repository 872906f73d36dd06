"""Networks from users' Python files and NetworkX graphs."""

import json
import sys
from pathlib import Path

import networkx as nx
import pytest

import hoplab
from hoplab.common.usercode import load_function

EXAMPLE = Path(__file__).parents[2] / "examples" / "custom_topology.py"


def test_a_file_named_like_a_module_neither_hides_it_nor_is_hidden(tmp_path):
    (tmp_path / "json.py").write_text("import json, beside\ndef f(): return json, beside.VALUE\n")
    (tmp_path / "beside.py").write_text("VALUE = 7\n")
    before = list(sys.path)
    assert load_function(f"{tmp_path}/json.py:f")() == (json, 7)
    assert sys.modules["json"] is json
    assert sys.path == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["beside.py", "json.py"]
    del sys.modules["beside"]


@pytest.mark.parametrize(
    ("code", "function", "message"),
    [
        ("def a(): pass\ndef b(): pass", "", "my.py:a"),
        ("def build(): pass", ":build,3", "takes 0 positional arguments"),
        ("def build(): pass", ":biuld", "did you mean 'build'"),
        ("build = 3", ":build", "name a function"),
        ("def build(:", ":build", "SyntaxError"),
        ("\nraise SystemExit(4)", ":build", "SystemExit at line 2"),
        ("def build():\n    return 1 / 0", ":build", "ZeroDivisionError at line 2"),
        ("def build(): pass", ":build", "return a NetworkX graph"),
    ],
)
def test_errors_in_the_users_file_are_one_line(cli, tmp_path, code, function, message):
    (tmp_path / "my.py").write_text(code)
    outcome = cli("info", f"{tmp_path}/my.py{function}")
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err


def test_the_users_prints_leave_the_json_alone(cli, tmp_path):
    code = (
        "import networkx\nprint(1)\ndef build():\n    print(2)\n    return networkx.path_graph(3)"
    )
    (tmp_path / "my.py").write_text(code)
    assert cli("info", f"{tmp_path}/my.py:build", "--json").json["links"] == 2


def test_the_example_routes_between_its_hosts():
    network = hoplab.network(f"{EXAMPLE}:build")
    assert (network.nodes, network.endpoints) == (9, 6)
    assert hoplab.route(network, "leaf0", "leaf5").hops == 2


def test_a_function_takes_arguments():
    network = hoplab.network(f"{EXAMPLE}:build,4,spines=2,hosts=3")
    assert (network.nodes, network.endpoints) == (6, 12)
    assert hoplab.network(EXAMPLE).nodes == 9


def test_networkx_nodes_keep_their_numbers_or_become_labels():
    assert hoplab.network(nx.Graph([(2, 0), (0, 1)])).links == ((0, 1), (0, 2))
    grid = hoplab.network(nx.grid_2d_graph(2, 3))
    assert (grid.address(5), grid.node("(1, 2)")) == ("1,2", 5)


def test_what_is_no_undirected_graph_is_refused():
    with pytest.raises(hoplab.InputError, match="to_undirected"):
        hoplab.network(nx.DiGraph([(0, 1)]))
    with pytest.raises(hoplab.InputError, match="no nodes"):
        hoplab.network(nx.Graph())
    with pytest.raises(hoplab.InputError, match="no network"):
        hoplab.network(7)
