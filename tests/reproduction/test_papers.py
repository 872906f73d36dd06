"""The verdicts on four papers, from smaller runs. The command's tests cover the fifth."""

import pytest

import hoplab
from hoplab.emu import machine
from hoplab.emu.linux.programs import Need
from hoplab.experiments.experiment import load_experiment
from hoplab.reproduction import (
    broadcast,
    mesh_hypercube,
    mh_theorems,
    mh_wire,
    mixed_load,
    products,
    supercube,
)
from hoplab.reproduction.exhibits import PaperRun
from hoplab.reproduction.sweeps import FILES
from tests.reproduction.helpers import findings, having, partial_run, rows, table


@pytest.mark.parametrize("file", sorted(FILES.glob("*.toml")), ids=lambda file: file.stem)
def test_the_experiment_files_are_valid(file):
    assert load_experiment(file).tasks


def test_mesh_hypercube(monkeypatch):
    def keep(point):
        return point.seed == 0 and (point.load is None or "vcs" in point.settings)

    monkeypatch.setattr(mh_theorems, "INSTANCES", mh_theorems.INSTANCES[:4])
    exhibits = list(mesh_hypercube.reproduce(partial_run(keep)))
    found = findings(exhibits)
    assert having("refuted", found) == {"figure-2"}
    assert "no link joins (1,111) to (3,111)" in found["figure-2"].evidence
    assert {"table-2", "table-3"} <= having("not-reproduced", found)
    assert {"proposition-1", "proposition-2", "figure-5", "hops"} <= having("reproduced", found)
    assert found["table-1/mh:4,16/6000"].ours == pytest.approx(6 * 67.21, rel=0.02)
    assert found["least-waiting-time"].ours == "0 of 18 settings"
    assert found["greatest-waiting-time"].ours == "18 of 18 settings"
    assert table(exhibits, "mh-models")[0][:2] == ["half-duplex", "all at time 0"]
    routers = table(exhibits, "mh-deadlock")
    stuck = [row[:3] for row in routers if row[3] == "deadlock"]
    assert stuck == [row[:3] for row in routers if not row[2]]
    assert stuck == [["mh:4,16", "mh-tag", False], ["mh:8,8", "mh-tag", False]]


def test_supercube(monkeypatch):
    monkeypatch.setattr(supercube, "CUBES", supercube.CUBES[:16])
    monkeypatch.setattr(supercube, "FAULTY_CUBES", supercube.FAULTY_CUBES[:10])
    exhibits = list(supercube.reproduce(partial_run(None)))
    found = findings(exhibits)
    assert having("refuted", found) == {"expansion", "one-fault", "tolerated"}
    counterexamples = {
        "congestion": "supercube:9 with node 1 faulty has dilation 2 and congestion 2",
        "total-fault": "supercube:7 with node 3 faulty has dilation 3",
        "optimal": "gives 1 and 1",
        "sequence": "supercube:5 has 0",
        "several-dilation": "nodes 5, 7 faulty has dilation 3",
    }
    assert having("not-reproduced", found) == set(counterexamples)
    assert all(text in found[key].evidence for key, text in counterexamples.items())
    assert found["tolerated"].ours == f"{8 + 27 + 47 + 41} of {8 + 28 + 56 + 70} fault sets"
    assert table(exhibits, "supercube-census")[2] == [3, 56, 47, 34, 56, 56, 52, 51]


def test_products(monkeypatch):
    nets = "heawood", "mesh:4x4", "product:petersen+wagner"
    monkeypatch.setattr(products, "UNORDERED", ("ring:16",))
    monkeypatch.setattr(products, "PICTURED", ("wagner",))
    exhibits = list(products.reproduce(partial_run(lambda point: point.network in nets)))
    found = findings(exhibits)
    assert having("unchecked", found) == {"benchmarks", "base-graphs"}
    assert len(having("reproduced", found)) == len(found) - 2
    ssd = [(row[1], row[5]) for row in table(exhibits, "products-balance")]
    assert ssd[:2] == [(752, 0), (4368, 344)]
    assert any("4 on ring:16" in getattr(each, "text", "") for each in exhibits)


def test_broadcast(monkeypatch):
    monkeypatch.setattr(broadcast, "SOURCES", 16)
    monkeypatch.setattr(broadcast, "SAMPLED_SOURCES", 2)
    found = findings(broadcast.reproduce(partial_run(None)))
    assert having("refuted", found) == {"tables/db-below-ab", "tables/db"}
    assert having("unchecked", found) == {"mixed/latency", "mixed/throughput", "mixed/lead"}
    assert {"steps/rd", "steps/edn", "faster", "tie", "tables/ab"} <= having("reproduced", found)
    assert {"cv-grows", "steadier/db/edn", "steps/ab-2d"} <= having("not-reproduced", found)
    assert found["cv/rd/mesh:8x8x16"].ours == pytest.approx(0.153, abs=0.001)
    assert found["gain/ab/rd/mesh:8x8x8"].ours == pytest.approx(100 * (0.169 / 0.069 - 1), rel=0.05)
    assert found["tables/db"].ours == "2 of 4 meshes"


def mixed_rows(latencies, half, throughputs):
    for name, latency, limit in zip(mixed_load.ALGORITHMS, latencies, throughputs, strict=True):
        run = {"broadcast_latency": latency, "broadcast_latency_ci": half}
        yield {"algorithm": name, "status": "stable", "load": 0.1, **run}
        yield {"algorithm": name, "status": "saturated", "load": 0.2, "broadcast_latency": 1}
        yield {"algorithm": name, "status": "ok", "saturation_throughput": limit}


@pytest.mark.parametrize(
    ("latencies", "half", "on_the_larger", "failing"),
    [
        ((40, 30, 20, 10), 1, (1, 1, 2, 3), set()),
        ((40, 30, 20, 10), 6, (1, 1, 2, 3), {"mixed/latency"}),
        ((40, 30, 10, 20), 1, (3, 1, 2, 8), {"mixed/latency", "mixed/throughput", "mixed/lead"}),
    ],
)
def test_the_mixed_load_is_judged_by_ranking(latencies, half, on_the_larger, failing):
    def made_up(name):
        return [*mixed_rows(latencies, half, on_the_larger if "16" in name else (1, 1, 2, 4))]

    found = findings(mixed_load.reproduce(PaperRun(made_up, full=True)))
    assert having("not-reproduced", found) == failing


def test_the_mixed_loads_file_gives_a_curve(tmp_path):
    small = tmp_path / "small.toml"
    small.write_text((FILES / "broadcast-mixed-8x8x8.toml").read_text().replace("8x8x8", "2x2x2"))

    def keep(point):
        return point.settings["algorithm"] == "ab" and point.load in (None, 0.0128)

    curve = mixed_load.curve_of(rows(small, keep), "ab")
    assert curve.latency(0.0128)[0] == pytest.approx(3 * (1.5 + 32 * 0.003), rel=0.1)
    assert curve.throughput > 0.0128


def wire_rows(measured, invalid=()):
    for load, latencies in measured.items():
        for net, latency in zip(("mh:4,16", "mh:8,8", "mh:1,64"), latencies, strict=True):
            point = {"network": net, "load": load}
            run = {"delay": "2ms", "latency_us_mean": 2000 * latency, "delivered": 9}
            verdict = {"valid": (load, net) not in invalid, "reasons": "busy"}
            yield {"backend": "simulator", "latency": 4, **point}
            yield {"backend": "lab", **point, **run, **verdict}


@pytest.mark.parametrize(
    ("invalid", "least", "greatest"),
    [
        ([], "not-reproduced", "reproduced"),
        ([(0.2, "mh:8,8")], "reproduced", "reproduced"),
        ([(0.2, "mh:8,8"), (0.1, "mh:1,64")], "unchecked", "unchecked"),
    ],
)
def test_the_wire_is_judged_by_its_valid_runs(monkeypatch, invalid, least, greatest):
    monkeypatch.setattr(mh_wire, "_obstacle", lambda: None)
    made_up = list(wire_rows({0.1: (3, 5, 4), 0.2: (5, 6, 4)}, invalid))
    exhibits = list(mh_wire.reproduce(PaperRun(lambda _: made_up, full=True)))
    assert [found.verdict for found in findings(exhibits).values()] == [least, greatest]
    assert table(exhibits, "mh-wire")[0] == ["0.1", "mh:4,16", 4, 3, -25, 9, "valid", 1, 1, 1]


def test_without_root_the_report_says_that_the_lab_was_not_run(monkeypatch):
    monkeypatch.setattr(machine, "_check_namespaces", lambda: Need("", False, True, "needs root"))
    with pytest.warns(hoplab.HoplabWarning, match="lab was not run"):
        found = findings(mh_wire.reproduce(PaperRun(pytest.fail, full=True)))
    assert having("unchecked", found) == {"wire/least-latency", "wire/greatest-latency"}
    assert all("not run" in each.evidence and "root" in each.evidence for each in found.values())
