import csv
import json
import re
from pathlib import Path

import pytest

import hoplab
from hoplab.reproduction import sweeps

WRONG_CELLS = {
    "hypercube:11": ["diameter"],
    "ccc:2": ["degree", "connectivity", "cost"],
    "ccc:4": ["diameter", "cost"],
    "ccc:8": ["diameter", "cost", "mean-distance"],
    "ccc:16": ["diameter", "cost", "mean-distance"],
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return hoplab.papers(tmp_path_factory.mktemp("papers") / "out", only="petersen")


def test_the_petersen_papers_verdicts(result):
    (paper,) = result.papers
    cells = {f"table-1/{net}/{name}" for net, names in WRONG_CELLS.items() for name in names}
    refuted = {f.key: f.ours for f in paper.findings if f.verdict == "refuted"}
    assert set(refuted) == cells | {"theorem-2.2", "theorem-2.4", "router", "ternary-tree"}
    counts = [refuted[key].removesuffix(" ordered pairs") for key in ("theorem-2.2", "theorem-2.4")]
    assert counts == ["80 of 100", "75 of 100"]
    assert refuted["router"] == "80 of 90 ordered pairs"
    assert (paper.counts["refuted"], sum(paper.counts.values())) == (16, len(paper.findings))


def test_the_files(result):
    out, page = Path(result.report).parent, Path(result.report).read_text()
    assert "10 / 11 refuted" in page and "data:image/svg+xml" in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    for name in re.findall(r'id="table-([^"]+)"', page):
        assert (out / f"tables/{name}.csv").exists() and (out / f"tables/{name}.tex").exists()
    assert (out / "figures/petersen-table-1.pdf").read_bytes().startswith(b"%PDF")
    with (out / "findings.csv").open(encoding="utf-8") as file:
        verdicts = [(row["key"], row["verdict"]) for row in csv.DictReader(file)]
    assert verdicts == [(f.key, f.verdict) for f in result.papers[0].findings]


def test_a_rerun_warns_of_an_edited_experiment_and_of_old_points(result, cli):
    out = Path(result.report).parent
    copy = out / "experiments/petersen-table.toml"
    assert copy.read_text() == (sweeps.FILES / copy.name).read_text()
    copy.write_text('networks = ["ring:5"]\n')
    point = next(out.glob("experiments/petersen-table/points/[0-9a-f]*.json"))
    point.write_text(re.sub('"hoplab":"[^"]*"', '"hoplab":"0.1.0"', point.read_text()))
    again = cli("papers", "--out", out, "--only", "petersen", "--json")
    assert again.code == 0 and "is left as it is" in again.err
    assert "the verdicts use 1 point that Hoplab 0.1.0 stored" in again.err
    assert again.json == json.loads(json.dumps(result.to_json()))
    assert copy.read_text() == 'networks = ["ring:5"]\n'


def test_a_failed_point_gives_no_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(sweeps, "rows_of", lambda results: [{"error": "out of memory"}])
    with pytest.raises(hoplab.MachineError, match="out of memory"):
        hoplab.papers(tmp_path, only="petersen")
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--only", "peterson"], "did you mean 'petersen'"),
        (["--only", "petersen", "--full"], "--only broadcast"),
        ([], "cannot make the folder"),
    ],
)
def test_bad_input_is_refused_at_once(cli, tmp_path, flags, cause):
    (tmp_path / "file").touch()
    outcome = cli("papers", "--out", tmp_path / "file", *flags)
    assert outcome.code == 2 and cause in outcome.err


@pytest.mark.parametrize("only", [[], 3, [["petersen"]]])
def test_python_refuses_what_names_no_paper(tmp_path, only):
    with pytest.raises(hoplab.InputError, match=r"choose from|did you mean"):
        hoplab.papers(tmp_path, only=only)
