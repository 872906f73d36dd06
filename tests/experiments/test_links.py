"""Hosts, link settings and Mininet files in sweeps; warnings; results of an earlier reading."""

import shutil
from pathlib import Path

import pytest

import hoplab
from hoplab.common.errors import HoplabWarning
from hoplab.experiments.experiment import load_experiment
from tests.checkout import CHECKOUT
from tests.experiments.helpers import read_csv, rows, write
from tests.experiments.test_report import Page

pytestmark = pytest.mark.usefixtures("in_process")

FIRST_READING = Path(__file__).with_name("first_reading")


def column(found, name, backend="analysis"):
    return [row.get(name) for row in found if row["backend"] == backend]


def test_link_settings_at_the_top_are_axes_of_every_back_end(tmp_path):
    text = """
        networks = "dumbbell:2"
        rate = ["1mbit", "2mbit"]
        links = [["host:rate=1mbit"], ["host:rate=1mbit", "h0:rate=250kbit"]]
        backends = ["graph", "analysis", "simulator", "lab"]
        loads = 0.1
        lab = { slowdown = [1, 2], links = "0-1:loss=1%" }
        """
    points = [task.point for task in load_experiment(write(tmp_path, text)).tasks]
    scenarios = {
        backend: [point.scenario for point in points if point.backend == backend]
        for backend in ("graph", "analysis", "simulator", "lab")
    }
    assert scenarios["graph"] == scenarios["analysis"] == scenarios["simulator"]
    assert scenarios["graph"] == scenarios["lab"][::2] == scenarios["lab"][1::2]
    assert [each["rate"] for each in scenarios["graph"]] == ["1mbit"] * 2 + ["2mbit"] * 2


def test_the_prediction_honours_hosts_and_capacities(tmp_path):
    """Each of the two hosts on a side sends 2/3 of its traffic over the bottleneck."""
    text = """
        networks = "dumbbell:2"
        links = [
            [],
            ["bottleneck:rate=1mbit", "host:rate=4mbit"],
            ["bottleneck:rate=8mbit", "host:rate=4mbit"],
            ["bottleneck:rate=8mbit", "host:rate=4mbit", "h0:rate=1mbit"],
        ]
        """
    found = rows(write(tmp_path, text))
    assert column(found, "saturation_throughput") == pytest.approx([3 / 4, 3 / 16, 1, 1 / 4])
    assert column(found, "hops") == pytest.approx([2 / 3] * 4)


def test_prediction_and_simulator_agree_on_mixed_rates(tmp_path):
    text = """
        networks = "path:3,hosts=2"
        links = ["host:rate=4mbit", "0-1:rate=2mbit", "1-2:rate=8mbit"]
        loads = 0.2
        simulator = { switching = "store-and-forward", saturation = true }
        """
    hoplab.sweep(write(tmp_path, text), tmp_path)
    loads, throughput = (
        read_csv(tmp_path / "tables" / f"agreement-{name}.csv")[0]
        for name in ("link-loads", "throughput")
    )
    assert float(loads["predicted"]) == pytest.approx(2 * 4 / 5 / 0.5)
    assert float(loads["simulated vs predicted"]) < 5
    assert abs(float(throughput["simulated vs predicted"])) < 10


def test_least_delay_follows_the_delays_of_each_point(tmp_path):
    text = """
        networks = "ring:3"
        routers = "least-delay"
        delay = "1ms"
        links = [[], ["0-1:delay=5ms"]]
        """
    assert column(rows(write(tmp_path, text)), "hops") == pytest.approx([1, 8 / 6])


def test_a_mininet_files_argument_is_swept_and_an_edit_is_seen(tmp_path, in_process):
    topo = Path(shutil.copy(CHECKOUT / "examples" / "campus.py", tmp_path))
    names = [f"campus.py:campus,3,{end}" for end in ("uplink=5", "uplink=10", "plain")]
    file = write(tmp_path, f"networks = {names}")
    over_an_uplink = 3 * 6 / 8
    expected = [share / over_an_uplink for share in (0.5, 1, 1)]
    assert column(rows(file), "saturation_throughput") == pytest.approx(expected, abs=1e-5)
    assert (len(rows(file)), len(in_process)) == (3, 3)
    topo.write_text(topo.read_text().replace("bw=uplink", "bw=2 * uplink"))
    assert column(rows(file), "saturation_throughput")[0] == pytest.approx(expected[1], abs=1e-5)


def test_a_file_named_by_an_argument_travels_and_keys_the_point(tmp_path):
    code = "import networkx\ndef build(file): return networkx.cycle_graph(int(open(file).read()))"
    write(tmp_path, code, "my.py")
    file = write(tmp_path, 'networks = "my.py:build,file=data/size.txt"\nbackends = "graph"')
    for size in (4, 5):
        write(tmp_path, str(size), "data/size.txt")
        assert rows(file)[0]["nodes"] == size


def test_hosts_and_plain_follow_a_files_name(tmp_path):
    shutil.copy(FIRST_READING / "rated.csv", tmp_path)
    names = ["rated.csv", "rated.csv:plain", "rated.csv:plain,hosts=2", "product:path:2+rated.csv"]
    found = rows(write(tmp_path, f"networks = {names}"))
    assert column(found, "pairs") == [6, 6, 30, 30]
    assert column(found, "saturation_throughput")[:3] == pytest.approx([0.1, 1, 5 / 8])


def test_the_warnings_of_points_reach_the_user_and_the_report(cli, tmp_path):
    text = """
        networks = "path:2"
        delay = ["default", "50cy"]
        loads = [0.05, 0.1]
        simulator = { cycles = 500 }
        """
    for _ in ("computed", "resumed"):
        outcome = cli("sweep", write(tmp_path, text), "--out", tmp_path, "--json")
        (warning,) = outcome.json["warnings"]
        assert "buffer = " in warning and outcome.err.count(warning) == 1
    assert column(outcome.json["rows"], "warnings", "simulator") == [None] * 2 + [warning] * 2
    page = Page(tmp_path / "report.html").text
    assert warning in page and "2 of 6 points gave a warning" in page


def test_a_warning_of_reading_names_the_users_file_once(tmp_path):
    write(tmp_path, "0 1\n1 1\n", "loop.edges")
    with pytest.warns(HoplabWarning) as caught:
        result = hoplab.sweep(write(tmp_path, 'networks = "loop.edges"\nseeds = [0, 1]'), tmp_path)
    assert [str(each.message) for each in caught] == [*result.warnings]
    assert [text.partition(":")[0] for text in result.warnings] == ["loop.edges"]
    assert result.warnings[0] in Page(tmp_path / "report.html").text


@pytest.mark.filterwarnings("ignore:twins.edges. [^0-9]")
def test_a_point_of_the_first_reading_opens_whole_and_is_marked(tmp_path, in_process):
    """Hoplab 0.1.0 wrote the folder. Of its four files, only line.edges reads as it did."""
    folder = shutil.copytree(FIRST_READING, tmp_path / "old")
    with pytest.warns(HoplabWarning) as caught:
        old = hoplab.sweep(folder / "study.toml", folder)
    assert (old.computed, old.outdated, in_process) == (0, 3, [])
    assert sum("retry=True computes them anew" in str(each.message) for each in caught) == 3
    assert column(old.rows, "outdated") == [False, True, True, True]
    assert column(old.rows, "saturation_throughput")[:3] == [1, 1, 1]
    page = Page(folder / "report.html").text
    assert "rated.csv as Hoplab 0.1 read it" in page and "line.edges as Hoplab" not in page

    new = hoplab.sweep(folder / "study.toml", folder, retry=True)
    assert (new.computed, new.outdated) == (3, 0)
    assert column(new.rows, "saturation_throughput")[:3] == pytest.approx([1, 0.1, 2])
    assert hoplab.sweep(folder / "study.toml", folder, retry=True).computed == 0
