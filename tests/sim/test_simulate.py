import pickle
import subprocess
import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

import hoplab
from hoplab.common import kernels
from hoplab.sim import runs, statistics
from hoplab.sim.packets import new_packets
from tests.checkout import CHECKOUT


def untimed(points):
    return [replace(point, cpu_seconds=0) for point in points]


@pytest.mark.parametrize("switching", ["wormhole", "store-and-forward"])
def test_a_point_depends_on_its_seed_and_not_on_its_company(switching):
    def run(loads, seed):
        result = hoplab.simulate("mesh:4x4", loads, switching=switching, cycles=2000, seed=seed)
        return untimed(pickle.loads(pickle.dumps(result)).points)

    assert run([0.3, 0.1], 1) == run(0.3, 1) + run(0.1, 1) != run([0.3, 0.1], 2)


def test_without_loads_the_search_places_a_whole_curve():
    result = hoplab.simulate("mesh:8x8", pattern="transpose")
    assert result.saturation.throughput == pytest.approx(1 / 7, rel=0.05)
    assert result.saturation.load <= result.saturation.throughput
    assert [point.status for point in result.points] == ["stable"] * 7 + ["saturated"]


@pytest.mark.filterwarnings("ignore:buffers of")
def test_the_search_reports_a_deadlock():
    result = hoplab.simulate("mh:4,16", [], saturation=True, vcs=1, buffer=2, cycles=4000)
    assert result.deadlocked
    assert result.saturation.throughput < result.saturation.deadlock


def test_lighter_rows_of_a_matrix_send_less(tmp_path):
    flows = tmp_path / "flows.csv"
    flows.write_text("0,1,4\n1,0,1\n")
    result = hoplab.simulate("path:3", 0.4, pattern=flows, cycles=200_000, link_loads=True)
    (point,) = result.points
    assert [entry.load for entry in point.link_loads] == pytest.approx([0.4, 0.1, 0, 0], rel=0.05)
    assert point.accepted == pytest.approx(0.4, rel=0.05)


def test_no_load_is_stable_and_has_no_latency():
    (point,) = hoplab.simulate("ring:4", 0).points
    assert (point.status, point.accepted, point.latency) == ("stable", 0, None)


def test_an_overload_ends_before_the_queues_fill_the_memory(monkeypatch):
    monkeypatch.setattr(runs, "MAX_BACKLOG", 50_000)
    (point,) = hoplab.simulate("ring:16", 1, cycles=10**9).points
    assert point.status == "saturated"
    assert point.flits.queued < 8 * 100_000
    assert 0.1 < point.accepted < 0.5


def test_percentiles_survive_thinning(monkeypatch):
    monkeypatch.setattr(statistics, "MAX_SAMPLES", 5000)
    tally, rng = statistics.Tally(np.array([0, np.inf])), np.random.default_rng(0)
    for latencies in rng.permutation(100_000).reshape(50, -1):
        packets = new_packets(len(latencies), time=latencies)
        tally.add(packets, packets)
    found = tally.percentiles
    assert (found.median, found.p90, found.p99) == pytest.approx((5e4, 9e4, 9.9e4), rel=0.03)
    assert (found.max, tally.mean) == (99_999, 49_999.5)


def test_a_looping_router_is_refused():
    with pytest.raises(hoplab.NetworkError, match="loops"):
        hoplab.simulate("ring:4", 0.1, routing=lambda topology, node, destination, tag: node ^ 1)


def test_a_cached_kernel_runs_without_numba():
    hoplab.simulate("mesh:4x4", 0.1, cycles=100)
    code = "import hoplab, sys; hoplab.simulate('mesh:4x4', 0.1, cycles=100)"
    code += "; print({'numba', 'scipy', 'networkx'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


class Sums(NamedTuple):
    grid: np.ndarray
    twice: bool
    total: np.ndarray


def add_up(sums, row):
    for column in range(sums.grid.shape[1]):
        sums.total[0] += sums.grid[row, column] * (1 + sums.twice)
    return sums.total[0] > 20


def test_a_damaged_or_stale_kernel_is_compiled_again(tmp_path, monkeypatch):
    def run():
        sums = Sums(np.arange(6, dtype=np.int16).reshape(2, 3), True, np.zeros(1))
        assert kernels.StagedKernel(add_up)(sums, 1)
        assert sums.total[0] == 24
        (file,) = (tmp_path / "cache").iterdir()
        return file, file.stat().st_mtime_ns

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(kernels, "files", lambda layer: tmp_path)
    file, _ = first = run()
    assert run() == first
    file.write_bytes(file.read_bytes()[:-100] + bytes(100))
    damaged = file, file.stat().st_mtime_ns
    assert (mended := run()) != damaged
    (tmp_path / "stages.py").write_text("# changed")
    assert run() != mended


def test_a_shared_cache_folder_is_not_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    folder = tmp_path / kernels.private_cache()
    folder.chmod(0o777)
    with pytest.raises(PermissionError):
        kernels.private_cache()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("mesh:4x4 --load -0.1", "from 0 up"),
        ("mesh:4x4 --load nan", "give a number"),
        ("mesh:4x4 --load high", "give a number"),
        ("mesh:4x4 --load ,", "empty"),
        ("mesh:4x4 --load 1.5", "more than a host can send"),
        ("torus:4x4 --vcs 1", "needs 2 virtual channels"),
        ("mesh:2x4 --pattern transpose", "undefined"),
        ("mesh:4x4 --buffer 0", "--buffer is 0"),
        ("mesh:4x4 --cycles 3", "--cycles is 3"),
        ("mesh:4x4 --ports many", "or 'all'"),
        ("mesh:4x4 --switching store-forward", "did you mean 'store-and-forward'"),
        ("mesh:4x4 --switching store-and-forward --vcs 2", "belongs to wormhole"),
        ("mesh:4x4 --server node", "needs --switching"),
        ("mesh:4x4 --broadcast-share 2", "from 0 to 1"),
        ("mesh:4x4 --algorithm rd", "needs broadcasts"),
        ("mesh:3x3 --broadcast-share 0.1 --algorithm rd", "does not fit"),
        ("mesh:4x4 --packets 10 --cycles 100", "leave out --cycles"),
        ("mesh:4x4 --packets 10 --load 0", "would never send"),
        ("mesh:4x4 --packets 10 -o x.png", "no load to plot"),
        ("mesh:4x4 -o x.txt", "cannot draw"),
        ("path:2 --fail-link 0-1", "no pair of this pattern is connected"),
        ("circulant:6,3 --pattern tornado", "connected: choose another"),
        ("hypercube:10 --hop-delay 10000 --buffer 10000", "would not fit in memory"),
    ],
)
def test_impossible_settings_are_refused_with_the_cause(cli, arguments, cause):
    outcome = cli("sim", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_the_json_has_the_documented_keys(cli):
    outcome = cli("sim", "mesh:4x4", "--load", "0.1,0.95", "--cycles", 2000, "--json")
    light, heavy = outcome.json["points"]
    assert outcome.code == 0
    assert {"offered", "accepted", "latency", "latency_ci", "flit_hops", "cpu_seconds"} < {*light}
    assert (light["status"], heavy["status"]) == ("stable", "saturated")
    assert light["percentiles"]["median"] < light["percentiles"]["p99"]
    assert 2 * heavy["flits"]["created"] == sum(heavy["flits"].values())


def test_a_deadlock_exits_1_and_is_still_plotted(cli, tmp_path):
    plot = tmp_path / "curve.svg"
    outcome = cli("sim", "mh:4,16", "--vcs", 1, "--buffer", 2, "--load", "0.02,0.6", "-o", plot)
    assert outcome.code == 1
    assert "waits for the next" in outcome.out
    assert ">deadlock at 0.6<" in plot.read_text()


def test_a_plot_runs_to_the_knee_and_marks_saturation_as_a_limit(monkeypatch):
    figures = []
    monkeypatch.setattr("hoplab.figures.load_curves.save_figure", lambda f, _: figures.append(f))
    result = hoplab.simulate("mesh:4x4", [0.1, 0.9], saturation=True, cycles=4000)
    result.plot("curve.png")
    limit, axes = result.saturation.throughput, figures[0].axes[0]
    loads, latencies = axes.containers[0].lines[0].get_data()
    assert (loads[0], loads[-1]) == (0.1, limit)
    assert max(latencies) > 3 * result.zero_load_latency
    beyond = [line.get_label() for line in axes.lines if max(line.get_xdata()) >= limit]
    assert f"saturation throughput {limit:g}" in beyond
    assert not any(0.9 in line.get_xdata() for line in axes.lines)


def test_a_mininet_file_is_simulated_in_its_own_units_and_names(cli):
    topo = CHECKOUT / "examples" / "my_topo.py"
    outcome = cli("sim", topo, "--load", 0.005, "--cycles", 20_000, "--link-loads")
    assert outcome.code == 0
    assert all(text in outcome.out for text in ("100mbit", "20us", "(9.853ms)", "s1 -> s2"))
    assert "--buffer 102 would do" in outcome.err
