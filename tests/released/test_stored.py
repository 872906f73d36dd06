"""Sweeps that Hoplab 0.1.0 wrote. `files/faults.txt` is also played in test_lab.py."""

import csv
from pathlib import Path

import pytest

import hoplab
from tests.released.pins import assert_keys, assert_values, plain


@pytest.mark.parametrize("name", ["study", "defaults"])
def test_a_sweep_resumes_with_nothing_recomputed(cli, name):
    outcome = cli("sweep", f"{name}.toml", "--out", ".", "--json")
    assert (outcome.code, outcome.json["computed"]) == (0, 0)
    assert_keys(f"sweep {name}", outcome.json)
    pinned = ["points", "reused", "rows[].point", "rows[].status", "rows[].latency"]
    assert_values(f"sweep {name}", outcome.json, pinned)
    with Path("results.csv").open(encoding="utf-8", newline="") as file:
        assert_keys(f"results.csv of {name}", next(csv.DictReader(file)))
    assert Path("report.html").is_file()


def test_a_sweep_resumes_from_python():
    result = hoplab.sweep("batch.toml", ".", scheduler=None, workers=None, progress=None)
    assert (result.computed, result.failed) == (0, 0)
    assert_values("sweep batch", plain(result), ["points", "rows[].point", "rows[].status"])
