"""The experiment file: what it expands to, and what it refuses."""

import sys
from collections import Counter
from dataclasses import make_dataclass

import pytest

import hoplab
from hoplab.api.lab_options import LabOptions
from hoplab.common.errors import InputError
from hoplab.common.options import option
from hoplab.common.values import Whole
from hoplab.experiments.backends import BACKENDS
from hoplab.experiments.backends.base import Case
from hoplab.experiments.experiment import load_experiment
from hoplab.sim.options import SimulateOptions, SimulatorOptions
from hoplab.topo.scenario import Scenario
from tests.experiments.helpers import write

RING = 'networks = "ring:5"\n'


def points(folder, text):
    return [task.point for task in load_experiment(write(folder, text)).tasks]


def test_each_back_end_is_crossed_with_the_axes_that_it_has(tmp_path):
    found = points(
        tmp_path,
        """
        networks = ["ring:5", "mesh:3x3"]
        routers = ["ecmp", "up-down", "floyd-warshall"]
        patterns = ["uniform", "tornado"]
        loads = [0.1, 0.2]
        faults = [{}, { nodes = 1 }]
        seeds = [0, 1]
        backends = ["graph", "analysis", "simulator", "lab"]
        simulator = { vcs = [2, 4], saturation = true }
        lab = { rate = "1mbit" }
        """,
    )
    counts = Counter(point.backend for point in found)
    assert counts == {"graph": 8, "analysis": 48, "simulator": 48 * 2 * 3, "lab": 48 * 2}
    assert len({point.key for point in found}) == len(found)


def test_values_that_mean_the_same_give_one_point(tmp_path):
    found = points(
        tmp_path,
        """
        networks = ["mesh:4x4x4", "mesh:4x4x4"]
        routers = ["default", "dimension-order"]
        loads = [1, 1.0]
        backends = "simulator"
        [simulator]
        switching = ["wormhole", "store-and-forward"]
        broadcast_share = [0, 0.1]
        algorithm = ["rd", "db"]
        """,
    )
    kinds = [(point.settings["switching"], point.settings.get("algorithm")) for point in found]
    assert kinds == [
        ("wormhole", None),
        ("wormhole", "rd"),
        ("wormhole", "db"),
        ("store-and-forward", None),
    ]


def test_several_tables_list_settings_that_are_not_crossed(tmp_path):
    tables = "[[simulator]]\nvcs = 2\nbuffer = 8\n[[simulator]]\nvcs = 4\nbuffer = 4\n"
    settings = [point.settings for point in points(tmp_path, RING + tables) if point.settings]
    assert [(each["vcs"], each["buffer"]) for each in settings] == [(2, 8), (4, 4)]


def declare_turbo(monkeypatch, *classes):
    """As if the field `turbo` stood in the source of these configurations."""
    for kind in classes:
        field = "turbo", int, option(1, Whole(1, 4), "A new option.")
        extended = make_dataclass(kind.__name__, [field], bases=(kind,), frozen=True, kw_only=True)
        for name, module in [*sys.modules.items()]:
            if name.startswith("hoplab.experiments") and vars(module).get(kind.__name__) is kind:
                monkeypatch.setattr(module, kind.__name__, extended)


@pytest.mark.parametrize(
    ("table", "backend", "classes"),
    [
        ("[simulator]", "simulator", [SimulatorOptions, SimulateOptions]),
        ("[lab]", "lab", [LabOptions]),
        ("", "analysis", [Scenario]),
    ],
)
def test_a_newly_declared_option_is_an_axis(tmp_path, monkeypatch, table, backend, classes):
    text = f'{RING}backends = "{backend}"\n{table}\nturbo = '
    with pytest.raises(InputError, match="unknown key 'turbo'"):
        points(tmp_path, text + "[2, 3]")
    declare_turbo(monkeypatch, *classes)
    cases = [Case(point, hoplab.network("ring:5")) for point in points(tmp_path, text + "[2, 3]")]
    assert [BACKENDS[backend].scenario(case).turbo for case in cases] == [2, 3]
    with pytest.raises(InputError, match="turbo is 5: give a whole number from 1 to 4"):
        points(tmp_path, text + "5")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "'networks' is missing"),
        ("networks = [", "not valid TOML"),
        ("networks = []", "at least one value"),
        ('version = 2\nnetworks = "ring:5"\nnovel = 1', "version 2 of the experiment format"),
        ('network = "ring:5"', "did you mean 'networks'"),
        ('networks = "rign:5"', "did you mean 'ring'"),
        ('networks = "nets/gone.gml"', "there is no file"),
        ('networks = "hypercube:20"', "hypercube:20 has"),
        (RING + 'routing = "ecmp"', "did you mean 'routers'"),
        (RING + 'routers = "ecpm"', "did you mean 'ecmp'"),
        (RING + 'patterns = "unifrom"', "did you mean 'uniform'"),
        (RING + 'patterns = "transpose"', "undefined on ring:5"),
        (RING + 'backends = "simulater"', "did you mean 'simulator'"),
        (RING + 'loads = [0.1, "0.2"]', "loads is '0.2': give a number"),
        (RING + "loads = [-0.1]", "loads is -0.1"),
        (RING + "loads = [nan]", "loads is nan"),
        (RING + "loads = 2", "more than a host can send"),
        (RING + "seeds = [true]", "whole number"),
        (RING + 'faults = ["0-1"]', "give tables"),
        (RING + 'faults = { link = "0-1" }', "did you mean 'links'"),
        (RING + 'faults = { links = "0-2" }', "has no link 0-2"),
        (RING + 'rate = "0"', "rate is '0'"),
        (RING + 'links = "0-2:rate=1mbit"', "has no link 0-2"),
        (RING + 'links = "hots:rate=1mbit"', "did you mean 'host'"),
        (RING + "slowdown = 2", "belongs under [lab]"),
        (RING + 'labels = { "ring:6" = "R" }', "did you mean 'ring:5'"),
        (RING + 'labels = { net.gml = "R" }', "names and labels in quotes"),
        ('networks = ["ring:5", "ring:6"]\nlabels = { "ring:5" = "ring:6" }', "its own label"),
        ('networks = "ring:5,hosts=0"', "hosts is '0'"),
        (RING + "vcs = 2", "belongs under [simulator]"),
        (RING + "[simulator]\nloads = 0.1", "belongs at the top"),
        (RING + "[simulator]\nbufer = 2", "did you mean 'buffer'"),
        (RING + "[simulator]\npacket_flits = 0", "simulator: packet_flits is 0"),
        (RING + '[simulator]\nports = "many"', "or 'all'"),
        (RING + '[simulator]\nserver = "node"', 'needs switching = "store-and-forward"'),
        (RING + '[simulator]\nalgorithm = "rd"', "needs broadcasts"),
        (RING + '[lab]\nrate = "fast"', "'fast'"),
        (RING + "loads = 0.1\n[lab]", "add rate"),
        (RING + '[lab]\nscript = ["1s fail link 0 2"]', "has no link 0-2"),
        (RING + '[lab]\nscript = ["3s fail node s1"]\nseconds = 2', "raise `seconds`"),
        (RING + '[lab]\nscript = "faults.txt"', "faults.txt"),
        (RING + f"seeds = {[*range(400)]}\nloads = {[n / 400 for n in range(400)]}", "100,000"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_wrong_file_is_refused_before_anything_is_written(cli, tmp_path, text, message):
    outcome = cli("sweep", write(tmp_path, text), "--out", tmp_path / "out")
    assert outcome.code == 2
    assert message in outcome.err
    assert not (tmp_path / "out").exists()


def test_all_problems_are_listed_at_once_under_the_users_own_names(cli, tmp_path):
    write(tmp_path, "def route(topology, node, destination, tag): pass", "code/my.py")
    write(tmp_path, "graph [ node [", "bad.gml")
    file = write(tmp_path, 'networks = "bad.gml"\nrouters = ["code/my.py:rout", "ecpm"]')
    lines = cli("sweep", file, "--out", tmp_path / "out").err.splitlines()
    assert len(lines) == 3
    assert "networks: bad.gml" in lines[0]
    assert "routers: code/my.py: unknown function 'rout': did you mean 'route'?" in lines[1]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("--workers", 0), "give a whole number from 1"),
        (("--workers", 1, "--scheduler", "tcp://127.0.0.1:8786"), "leave out --workers"),
        (("--scheduler", "127.0.0.1:port"), "give a scheduler's address"),
    ],
)
def test_wrong_workers_are_refused(cli, tmp_path, more, message):
    outcome = cli("sweep", write(tmp_path, RING), "--out", tmp_path / "out", *more)
    assert (outcome.code, message in outcome.err) == (2, True)
