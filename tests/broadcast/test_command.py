import numpy as np
import pytest

import hoplab
from hoplab.api import broadcasting
from hoplab.topo.broadcast.arrivals import Arrivals


def test_json_of_a_broadcast_worked_by_hand(cli):
    flags = "--algorithm rd --flits 10 --startup 2 --flit-time 100ns --json"
    result = cli("broadcast", "path:4", *flags.split()).json
    assert result["schedule"][0] == [
        {"path": [0, 1, 2], "deliver": [2], "adaptive": False, "sender": 0}
    ]
    assert result["arrivals_us"] == [None, 6.1, 3.2, 6.3]
    assert (result["steps"], result["reached"], result["duplicates"]) == (2, 3, 0)
    assert result["completion_us"] == 6.3
    assert result["cv"] == pytest.approx(np.std([6.1, 3.2, 6.3]) / 5.2)


def test_the_command_and_the_function_agree(cli):
    flags = "--algorithm ab --source 1,2,1 --average 5 --seed 3 --json"
    result = hoplab.broadcast("mesh:4x4x4", algorithm="ab", source=25, average=5, seed=3)
    assert cli("broadcast", "mesh:4x4x4", *flags.split()).json == result.to_json()
    assert result.model_average.sources == 5


def test_hosts_cut_off_are_reported_and_are_no_failure(cli):
    outcome = cli("broadcast", "ring:8", "--fail-node", 0, "--fail-link", "4-5", "--arrivals")
    rows = [line.split() for line in outcome.out.splitlines()]
    assert outcome.code == 0
    assert "from host 1" in outcome.out
    assert ["cut", "off", "from", "the", "source", "3"] in rows
    assert ["4", "3", "3", "5.409"] in rows


def test_a_source_alone(cli):
    result = cli("broadcast", "path:2", "--fail-host", 1, "--average", "all", "--json").json
    assert (result["steps"], result["reached"], result["completion_us"]) == (0, 0, 0)
    assert result["cv"] is result["model_average"]["cv"] is None


def lossy(model, workload):
    return Arrivals(np.array([np.nan, 1.0, np.nan, 3.0]), np.array([0, 2, 0, 1]))


def test_the_result_follows_what_the_back_end_saw(cli, monkeypatch):
    monkeypatch.setattr(broadcasting.BroadcastModel, "run", lossy)
    outcome = cli("broadcast", "path:4", "--json")
    figures = [outcome.json[key] for key in ("reached", "missed", "duplicates", "cv")]
    assert (outcome.code, figures) == (1, [2, 1, 1, 0.5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mesh:4x4 --algorithm edm", "did you mean 'edn'"),
        ("mesh:4x4 --on paper", "unknown back end"),
        ("mesh:4x4 --source 16", "no node '16'"),
        ("mesh:4x4 --source 3 --fail-host 3", "choose a live source"),
        ("mesh:4x4 --fail-host random:16", "every host"),
        ("mesh:4x4 --algorithm db --fail-link 0-1", "'tree'"),
        ("mesh:4x4 --ports 0", "--ports is 0"),
        ("mesh:4x4 --flits 0", "--flits is 0"),
        ("mesh:4x4 --startup -1", "--startup is '-1'"),
        ("mesh:4x4 --flit-time nan", "--flit-time is 'nan'"),
        ("mesh:4x4 --average some", "or 'all'"),
        ("mesh:128x128 --average all", "at most 1,024 sources"),
        ("fat-tree:4 --source 20", "has no host"),
        ("hypercube:30", "at most 131,072"),
    ],
)
def test_bad_input(cli, arguments, message):
    outcome = cli("broadcast", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"fail_link": ["0-1"]}, "did you mean 'fail_links'"),
        ({"seed": -1}, "`seed` is -1"),
        ({"load": 0.1}, "add on='sim'"),
    ],
)
def test_python_errors_name_keywords(keywords, message):
    with pytest.raises(hoplab.InputError, match=message):
        hoplab.broadcast("mesh:4x4", **keywords)
