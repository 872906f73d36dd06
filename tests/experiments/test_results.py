"""What points compute, and when their stored results are used again."""

import json
import shutil
import threading
from pathlib import Path

import pytest

import hoplab
from hoplab.common.errors import HoplabWarning
from hoplab.experiments.store import open_store
from hoplab.experiments.turns import machine_turn
from tests.experiments.helpers import rows, wait_until, write
from tests.experiments.test_report import Page

pytestmark = pytest.mark.usefixtures("in_process")

STORED = Path(__file__).with_name("version_1")
SQUARE = "0 1\n1 2\n2 3\n3 0\n"


def test_rows_hold_what_the_commands_give(tmp_path):
    text = """
        networks = "mh:3,8"
        routers = "floyd-warshall"
        loads = 0.2
        faults = { links = "random:2" }
        seeds = 7
        backends = ["graph", "analysis", "simulator"]
        simulator = { switching = "store-and-forward", cycles = 2000 }
        """
    graph, analysis, simulated = rows(write(tmp_path, text))
    faults = {"fail_links": ["random:2"], "seed": 7}
    check = hoplab.check("mh:3,8", routing="floyd-warshall", **faults)
    run = hoplab.simulate(
        "mh:3,8",
        0.2,
        routing="floyd-warshall",
        switching="store-and-forward",
        cycles=2000,
        **faults,
    )
    assert graph["mean_distance"] == hoplab.info("mh:3,8", **faults).mean_distance
    assert analysis["node_load_ssd"] == check.node_load.ssd
    assert analysis["hops"] == pytest.approx(graph["mean_distance"])
    assert analysis["saturation_throughput"] == pytest.approx(23 / check.link_load.max)
    assert (simulated["latency"], simulated["seed"]) == (run.points[0].latency, 7)
    assert simulated["hoplab_version"] and simulated["numpy_version"]


def test_predictions_follow_the_simulator_when_faults_cut_pairs_off(tmp_path):
    text = """
        networks = "path:7"
        faults = { nodes = 2 }
        loads = 0.3
        simulator = { switching = "store-and-forward", cycles = 2000 }
        """
    predicted, simulated = rows(write(tmp_path, text))
    assert predicted["hops"] == pytest.approx((2 * 1 + 4 * 20 / 12) / 6)
    assert predicted["hops"] == pytest.approx(simulated["zero_load_latency"])
    assert predicted["saturation_throughput"] == pytest.approx(3 / 4)


def test_an_extended_or_moved_sweep_reuses_its_points(tmp_path, in_process):
    write(tmp_path / "a", SQUARE, "net.edges")
    before = rows(write(tmp_path / "a", 'networks = "net.edges"'))
    moved = shutil.move(tmp_path / "a", tmp_path / "b")
    after = rows(write(moved, 'title = "More"\nnetworks = ["ring:5", "net.edges"]'))
    assert [point.network for point in in_process] == ["net.edges", "ring:5"]
    assert after[1:] == before


OWN_FILES = {
    "../nets/net.edges": (SQUARE, SQUARE + "0 2\n"),
    "traffic.csv": ("source,destination,weight\n0,2,1\n", "source,destination,weight\n0,1,1\n"),
    "code/my.py": ("from helper import route", "from helper import route  # edited"),
    "code/helper.py": (
        "from pathlib import Path\n"
        "STEP = int(Path(__file__).with_name('step.txt').read_text())\n"
        "def route(topology, node, destination, tag): return (node + STEP) % 4",
        "def route(topology, node, destination, tag): return (node - 1) % 4",
    ),
    "code/step.txt": ("1", "-1"),
    "listed.txt": ("a", "b"),
}


@pytest.mark.parametrize("edited", OWN_FILES)
def test_an_edited_file_is_never_answered_from_old_results(tmp_path, in_process, edited):
    folder = tmp_path / "study"
    text = """
        networks = "../nets/net.edges:undirected"
        routers = "code/my.py:route"
        patterns = "traffic.csv"
        files = "listed.txt"
        """
    file = write(folder, text)
    for name, (first, _) in OWN_FILES.items():
        write(folder, first, name)
    (before,) = rows(file)
    assert rows(file) == [before]
    write(folder, OWN_FILES[edited][1], edited)
    (after,) = rows(file)
    assert (before["status"], after["status"], len(in_process)) == ("ok", "ok", 2)
    backwards = edited in ("code/helper.py", "code/step.txt")
    assert (after["node_load_ssd"], after["hops"]) == (
        (0, 1) if edited == "traffic.csv" else (before["node_load_ssd"], 2)
    )
    stored = json.loads((folder / "out" / "points" / f"{after['point']}.json").read_text())
    assert ([0, 3, 1] in stored["measurements"][0]["links"]) == backwards


def test_files_as_factors_and_by_absolute_paths(tmp_path):
    net = write(tmp_path, SQUARE, "else where/a+b.edges")
    text = f'networks = ["product:{net}+path:3", "{net}"]\nbackends = "graph"'
    assert [row["nodes"] for row in rows(write(tmp_path / "study", text))] == [12, 4]


def test_a_failed_point_is_recorded_and_the_rest_go_on(cli, tmp_path, in_process):
    file = write(tmp_path, 'networks = ["ring:4", "mh:2,2"]\nrouters = "mh-tag"')
    outcome = cli("sweep", file, "--out", tmp_path / "out", "--json")
    failed, fine = outcome.json["rows"]
    assert (outcome.code, outcome.json["failed"]) == (1, 1)
    assert (failed["status"], fine["status"], fine["error"]) == ("failed", "ok", None)
    assert failed["error"] in Page(tmp_path / "out" / "report.html").text
    assert 'try routers = "dimension-order"' in failed["error"]
    assert (len(rows(file)), len(in_process)) == (2, 2)
    assert hoplab.sweep(file, tmp_path / "out", retry=True).computed == 1
    mine = write(tmp_path, "", "out/tables/mine.tex")
    assert mine.with_name("failed.tex").exists()
    hoplab.sweep(write(tmp_path, 'networks = "mh:2,2"\nrouters = "mh-tag"'), tmp_path / "out")
    assert mine.exists() and not mine.with_name("failed.tex").exists()


def test_a_failure_of_the_machine_is_tried_again(tmp_path, monkeypatch):
    def no_memory(backend, case):
        raise MemoryError

    file = write(tmp_path, 'networks = "ring:4"')
    with monkeypatch.context() as patch:
        patch.setattr("hoplab.experiments.backends.AnalysisBackend.measure", no_memory)
        assert rows(file)[0]["error"].startswith("MemoryError")
    assert rows(file)[0]["status"] == "ok"


def test_a_damaged_result_is_computed_again_and_a_newer_one_refused(tmp_path):
    file = write(tmp_path, 'networks = "ring:4"')
    path = tmp_path / "out" / "points" / f"{rows(file)[0]['point']}.json"
    path.write_text(path.read_text()[:50])
    with pytest.warns(HoplabWarning, match="damaged"):
        assert rows(file)[0]["status"] == "ok"
    path.write_text('{"version": 2}')
    with pytest.raises(hoplab.InputError, match="version 2 of the result format"):
        rows(file)
    assert path.read_text() == '{"version": 2}'


def test_a_folder_of_format_1_opens_without_computing(tmp_path, in_process):
    folder = shutil.copytree(STORED, tmp_path / "old")
    result = hoplab.sweep(folder / "study.toml", folder)
    assert not in_process
    assert {row["backend"] for row in result.rows} == {"graph", "analysis", "simulator", "lab"}
    assert result.failed == 0


def test_a_second_sweep_on_one_folder_is_refused(cli, tmp_path):
    with open_store(tmp_path / "out"):
        outcome = cli("sweep", write(tmp_path, 'networks = "ring:4"'), "--out", tmp_path / "out")
    assert (outcome.code, "another sweep is writing" in outcome.err) == (2, True)


def test_a_lab_waits_for_the_other_points_of_its_machine():
    order = []

    def lab():
        order.append("lab asks")
        with machine_turn(alone=True):
            order.append("lab runs")

    thread = threading.Thread(target=lab)
    with machine_turn(alone=False), machine_turn(alone=False):
        thread.start()
        wait_until(lambda: order)
        thread.join(0.3)
        order.append("points end")
    thread.join()
    assert order == ["lab asks", "points end", "lab runs"]
