"""The outputs: their figures, their marks, and users' labels as text."""

import base64
import json
import re
from html.parser import HTMLParser
from statistics import fmean
from xml.etree import ElementTree

import pytest

import hoplab
from hoplab.common.wording import count_of
from hoplab.report.agreement import agreement_tables
from hoplab.report.compose import results_page
from hoplab.report.measurements import Measurement, PointResult, SweepPoint
from hoplab.report.samples import mean_of, samples_of
from hoplab.report.tabular import ReportTable, latex, latex_text, shown
from tests.experiments.helpers import read_csv, write

NAME = "=1+1 <b>$x_$&%.json"
LABEL = "<script>$a^{$"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_every_output_is_written_and_labels_stay_text(tmp_path, in_process):
    nodes = [LABEL, "b", "c"]
    links = [{"source": node, "target": "b"} for node in (LABEL, "c")]
    write(tmp_path, json.dumps({"nodes": [{"id": n} for n in nodes], "links": links}), NAME)
    text = f"""
        title = "</title><script>"
        networks = "{NAME}"
        loads = [0.2, 0.4]
        simulator = {{ switching = "store-and-forward", cycles = 2000 }}
        """
    out = tmp_path / "out"
    result = hoplab.sweep(write(tmp_path, text), out)

    rows = read_csv(out / "results.csv")
    assert [row["network"] for row in rows] == [f"'{NAME}"] * 3
    assert float(rows[2]["latency"]) == result.rows[2]["latency"]
    assert (
        r"=1+1 \textless{}b\textgreater{}\$x\_\$\&\%" in (out / "tables/analysis.tex").read_text()
    )
    assert float(read_csv(out / "tables/agreement-hops.csv")[0]["predicted"]) == 1.333333

    page = Page(out / "report.html")
    assert not page.tags & {"script", "b"}
    assert NAME in page.text and "</title><script>" in page.text
    assert all(link.startswith(("data:", "#")) for link in page.links)
    images = [base64.b64decode(link.split(",")[1]) for link in page.links if "svg" in link[:20]]
    assert sorted(images) == sorted(path.read_bytes() for path in out.glob("figures/*.svg"))
    lettering = "".join(text for svg in images for text in ElementTree.fromstring(svg).itertext())
    assert LABEL in lettering and NAME in lettering
    pdfs = [*out.glob("figures/*.pdf")]
    assert {path.name.split("-")[0] for path in pdfs} == {
        "network",
        "agreement",
        "latency",
        "loads",
    }
    assert all(path.read_bytes().startswith(b"%PDF") for path in pdfs)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[a]--b\n#", "{[}a{]}-{}-b \\#"),
        ("Zürich 東", "Zürich {[}U+6771{]}"),
    ],
)
def test_latex_sets_text_as_it_is(text, expected):
    assert latex_text(text) == expected


def test_a_long_latex_table_breaks_across_pages():
    short, long = (latex(ReportTable("t", "c", ["n", "s"], [[1, "x"]] * rows)) for rows in (3, 50))
    assert r"\begin{tabular}{rl}" in short and r"\begin{longtable}{rl}" in long
    assert len(re.findall(r"1 & x \\\\", long)) == 50


def result(backend, seed=0, links=(), **values):
    point = SweepPoint(backend=backend, network="n", routing="r", pattern="uniform", seed=seed)
    found = Measurement(values={"status": "ok", **values}, links=list(links))
    return PointResult(point=point, measurements=[found])


def test_means_over_seeds_have_students_interval_and_leave_invalid_runs_out():
    runs = [result("lab", seed, hops=hops, valid=True) for seed, hops in enumerate((1, 2, 3))]
    doubted = result("lab", 3, hops=50, valid=False)
    mean = mean_of(samples_of([*runs, doubted]), "hops")
    assert (mean.value, mean.invalid) == (2, False)
    assert mean.half == pytest.approx(4.303 / 3**0.5, rel=1e-3)
    assert shown(mean_of(samples_of([doubted]), "hops").cell) == "50 \N{DAGGER}"


def test_the_three_stand_side_by_side_and_disagreement_shows():
    links = [(0, 1, 1.0), (1, 0, 0.5)]
    results = [
        result("analysis", links=links, hops=2.0, saturation_throughput=1.0),
        result("simulator", links=links, hops=2.02, saturation_throughput=0.98),
        result("lab", links=[(0, 1, 1.0), (1, 0, 0.8)], hops=2.0, saturation_throughput=0.49),
    ]
    hops, loads, throughput = (
        dict(zip(table.header, table.cells[0], strict=True))
        for table in agreement_tables(samples_of(results))
    )
    assert [hops[name].value for name in ("predicted", "simulated", "measured")] == [2, 2.02, 2]
    gaps = (
        hops["simulated vs predicted"],
        loads["measured vs predicted"],
        throughput["measured vs simulated"],
    )
    assert [(gap.value, gap.tone) for gap in gaps] == [(1, "good"), (30, "doubt"), (-50, "doubt")]


def page_of(results, **keywords):
    """The report's tables and figures by name."""
    page = results_page("t", results, {"n": hoplab.network("path:2")}, **keywords)
    return {b.name: b for part in page.sections for b in part.blocks if hasattr(b, "name")}


def test_a_mean_counts_the_disconnected_seeds_that_it_leaves_out(tmp_path, in_process):
    text = """
        networks = "torus:6x6"
        faults = { links = "random:22" }
        seeds = [0, 1, 2]
        backends = "graph"
        """
    diameters = [row["diameter"] for row in hoplab.sweep(write(tmp_path, text), tmp_path).rows]
    (row,) = read_csv(tmp_path / "tables" / "graph.csv")
    split = diameters.count(None)
    assert 0 < split == int(row["diameter seeds left out"]) == int(row["disconnected"])
    assert float(row["diameter"]) == fmean(filter(None, diameters))
    assert f"({count_of(split, 'seed')} left out)" in Page(tmp_path / "report.html").text


def test_a_mean_counts_the_seeds_whose_points_failed():
    failed = PointResult(point=result("lab", 1).point, error="no pair is connected")
    mean = mean_of(samples_of([result("lab", hops=2), failed]), "hops")
    assert shown(mean.cell) == "2 (1 seed left out)"


@pytest.mark.parametrize(("searched", "limit"), [([], 0.4), ([0.33], 0.33), ([0.2], 0.2)])
def test_a_curve_ends_at_a_marked_limit(searched, limit):
    runs = [(0.1, 10, "stable"), (0.3, 400, "stable"), (0.4, 900, "saturated"), (0.5, 20, "stable")]
    results = [
        result("simulator", load=load, accepted=load, latency=latency, status=status)
        for load, latency, status in runs
    ]
    results += [result("simulator", saturation_throughput=load) for load in searched]
    latency = page_of(results)["latency-n-r-uniform"].figure.axes[0]
    drawn = {tuple(map(float, line.get_xdata())) for line in latency.lines}
    assert drawn == {(0.1, 0.3) if limit > 0.3 else (0.1,), (limit, limit)}
    assert latency.get_ylim()[1] < 60


def test_heat_maps_of_a_pattern_share_their_scale():
    results = [result("analysis", links=[(0, 1, load)], hops=1) for load in (0.5, 2.0)]
    results[1].point = results[1].point.model_copy(update={"routing": "other"})
    results.append(result("simulator", links=[(0, 1, 0.7)], hops=1))
    maps = [block.figure for name, block in page_of(results).items() if name.startswith("loads")]
    bars = [bar for figure in maps for axes in figure.axes for bar in axes.child_axes]
    assert [bar.get_ylim() for bar in bars] == [(0, 2)] * 2


def test_a_heading_says_what_its_column_holds():
    results = [result(name, links=[(0, 1, 7.0)], hops=1) for name in ("analysis", "simulator")]
    table = page_of(results)["agreement-link-loads"]
    assert table.meanings["predicted"] == "load of the busiest link"
    assert "any link" in table.meanings["simulated vs predicted"]
    assert "worst gap on any" in latex(table)


def test_labels_name_things_in_the_report_and_compute_nothing(tmp_path, in_process):
    text = 'networks = "path:2"\nrouters = ["ecmp", "up-down"]\n'
    hoplab.sweep(write(tmp_path, text), tmp_path)
    labels = 'labels = { "path:2" = "A pair", ecmp = "<b>All paths" }'
    again = hoplab.sweep(write(tmp_path, text + labels), tmp_path)
    assert (again.computed, again.rows[0]["routing"]) == (0, "ecmp")
    routings = [row["routing"] for row in read_csv(tmp_path / "tables" / "analysis.csv")]
    assert routings == ["<b>All paths", "up-down"]
    assert "(A pair, <b>All paths, uniform)" in Page(tmp_path / "report.html").text


def test_each_back_end_stands_beside_the_prediction_that_holds_for_it():
    results = [
        result("analysis", saturation_throughput=2.0, one_port_throughput=1.0),
        result("simulator", saturation_throughput=0.98, host_links_limit=True),
        result("lab", saturation_throughput=2.02),
    ]
    table = page_of(results)["agreement-throughput"]
    assert [[cell.value for cell in row[1:]] for row in table.cells] == [
        [1, 0.98, None, -2, None],
        [2, None, 2.02, None, 1],
    ]
