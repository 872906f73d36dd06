"""Networks and routings against each other, against the optimum, and against their faults."""

import networkx as nx
import pytest

import hoplab
from hoplab.report import pictures
from hoplab.report.compose import results_page
from hoplab.report.measurements import Measurement, PointResult, SweepPoint
from tests.experiments.helpers import read_csv, write


@pytest.fixture
def blocks(tmp_path, in_process, monkeypatch):
    """Sweeps a text, and gives the report's blocks by name, without drawing them into files."""
    found = {}

    def keep(page, path, files):
        found.update({b.name: b for s in page.sections for b in s.blocks if hasattr(b, "name")})
        return []

    monkeypatch.setattr(pictures, "drawable", lambda topology: False)
    monkeypatch.setattr("hoplab.report.page.write_page", keep)
    return lambda text: hoplab.sweep(write(tmp_path, text), tmp_path) and found


def rows(table):
    return [
        {h: cell.value for h, cell in zip(table.header, row, strict=True)} for row in table.cells
    ]


def test_routings_share_one_optimum_and_are_shown_as_shares_of_it(blocks, in_process, tmp_path):
    found = blocks("""
        networks = "ring:8"
        routers = ["dimension-order", "up-down"]
        patterns = "tornado"
        analysis = { optimal = true }
        simulator = { saturation = true, cycles = 2000, switching = "wormhole" }
        deadlock_free = true
        """)
    assert [p.routing for p in in_process if "optimal" in p.settings] == [None]
    (stored,) = (row for row in read_csv(tmp_path / "results.csv") if row["optimal"])
    assert float(stored["optimal_throughput_upper"]) == pytest.approx(8 / 15, abs=1e-5)

    shortest = rows(found["optimum"])[0]
    assert shortest["share"] == pytest.approx((1 / 3) / (8 / 15), abs=1e-3)
    for row in rows(found["optimum-simulated"]):
        assert 0 < row["share"] == pytest.approx(row["throughput"] * 15 / 8, abs=1e-3)
    axes = found["throughput-predicted"].figure.axes[0]
    assert axes.patches[0].get_height() == pytest.approx(1 / 3, abs=1e-5)
    assert axes.texts[0].get_text() in ("62%", "63%")
    assert len(rows(found["analysis"])) == 2


def test_each_routings_own_worst_case_has_its_own_optimum(blocks, in_process):
    routings = ["dimension-order", "up-down"]
    found = blocks(f"""
        networks = "mesh:3x3"
        routers = {routings}
        patterns = "worst-case"
        analysis = {{ optimal = true }}
        """)
    assert [p.routing for p in in_process if "optimal" in p.settings] == routings
    for row, routing in zip(rows(found["optimum"]), routings, strict=True):
        alone = hoplab.check("mesh:3x3", routing=routing, pattern="worst-case", optimal=True)
        assert row["to"] == pytest.approx(alone.optimal_throughput.upper)


def test_an_optimum_that_is_too_large_is_refused_before_the_work(tmp_path):
    text = 'networks = "hypercube:13"\nanalysis = { optimal = true }'
    with pytest.raises(hoplab.InputError, match="too large for `optimal`"):
        hoplab.sweep(write(tmp_path, text), tmp_path)


def test_throughput_and_diameter_stand_against_the_share_of_faults(blocks):
    dead = [[], ["0-1"], ["0-1", "0-3", "4-5"], ["0-1", "0-3", "0-2", "0-6"]]
    faults = ", ".join(f"{{ links = {links} }}" for links in dead)
    found = blocks(f'networks = "torus:3x3"\nfaults = [{faults}]')
    (name,) = (name for name in found if name.startswith("resilience-links"))
    throughput, diameter = found[name].figure.axes

    shares = [100 * len(links) / 18 for links in dead]
    bounds = [hoplab.check("torus:3x3", fail_links=links).throughput_bound for links in dead]
    assert throughput.lines[0].get_xydata().tolist() == [
        [*p] for p in zip(shares, bounds, strict=True)
    ]
    assert throughput.lines[-1].get_xdata() == pytest.approx(shares[-1:])  # hollow: 0 is cut off
    graph = hoplab.network("torus:3x3").to_networkx()
    left = (
        nx.restricted_view(graph, [], [(int(x[0]), int(x[2])) for x in links]) for links in dead[:3]
    )
    assert diameter.lines[0].get_ydata().tolist() == [nx.diameter(each) for each in left]


def test_many_networks_and_routings_make_a_grid_with_a_panel_for_each_routing():
    results = []
    for place, network in enumerate("abcd"):
        for routing in "rs":
            point = SweepPoint(backend="simulator", network=network, routing=routing, pattern="p")
            runs = [{"load": x, "accepted": x, "latency": 10 + place} for x in (0.1, 0.2)]
            runs.append({"saturation_throughput": 0.3 + 0.1 * place})
            found = [Measurement(values={"status": "stable", **run}) for run in runs]
            results.append(PointResult(point=point, measurements=found))
    page = results_page("t", results, {}, labels={"r": "$x^{$"})
    named = {b.name: b for part in page.sections for b in part.blocks if hasattr(b, "figure")}
    panels = named["latency-compared"].figure.axes
    assert [axes.get_title() for axes in panels] == ["$x^{$, p", "s, p"]
    assert [[c[0].get_ydata()[0] for c in axes.containers] for axes in panels] == [
        [10, 11, 12, 13]
    ] * 2
    heights = [bar.get_height() for bar in named["throughput-simulated"].figure.axes[0].patches]
    assert heights == pytest.approx([0.3, 0.3, 0.4, 0.4, 0.5, 0.5, 0.6, 0.6])
    for name in "latency-compared", "throughput-simulated":
        named[name].figure.draw_without_rendering()  # a label is no formula
