"""The controller as an axis of a sweep."""

import pytest

import hoplab
from hoplab.experiments.experiment import load_experiment
from tests.experiments.helpers import read_csv, write

APP = """
    from ryu.app import simple_switch_13
    import helper

    class Mine(simple_switch_13.SimpleSwitch13):
        pass
    """


def lab_points(file):
    points = [task.point for task in load_experiment(file).tasks if task.point.backend == "lab"]
    return {(point.settings.get("controller"), point.routing): point.key for point in points}


def test_an_apps_files_key_its_points_and_the_routings_do_not(tmp_path):
    write(tmp_path, APP, "mine.py")
    write(tmp_path, "", "helper.py")
    text = """
        networks = "path:3"
        routers = ["ecmp", "floyd-warshall"]
        lab.controller = ["hoplab", "learning", ["mine.py", "ryu.topology.switches"]]
        """
    before = lab_points(file := write(tmp_path, text))
    mine = "mine.py; ryu.topology.switches", None
    assert before.keys() == {(None, "ecmp"), (None, "floyd-warshall"), ("learning", None), mine}
    write(tmp_path, "edited = True", "helper.py")
    assert dict(lab_points(file).items() - before.items()).keys() == {mine}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('{ controller = "gone.py" }', "there is no file .*gone.py"),
        ('{ controller = "learning", saturation = true, rate = "1mbit" }', "own controller"),
    ],
)
def test_refusals(tmp_path, table, cause):
    with pytest.raises(hoplab.InputError, match=cause):
        load_experiment(write(tmp_path, f'networks = "path:3"\nlab = {table}'))


@pytest.mark.lab
@pytest.mark.ovs
def test_an_app_runs_from_its_copy(tmp_path, in_process):
    write(tmp_path, APP, "apps/mine.py")
    write(tmp_path, "", "apps/helper.py")
    file = write(tmp_path, 'networks = "path:2"\nlab.controller = "apps/mine.py"')
    hoplab.sweep(file, tmp_path / "out")
    *_, row = read_csv(tmp_path / "out" / "results.csv")
    assert (row["controller"], row["routing"], row["delivered"]) == ("apps/mine.py", "", "2")
    assert "hosts in the lab (apps/mine.py, uniform)" in (tmp_path / "out/report.html").read_text()
