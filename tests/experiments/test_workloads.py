"""Collectives and traces as points of a sweep."""

import pytest

import hoplab
from tests.experiments.helpers import read_csv, rows, write

pytestmark = pytest.mark.usefixtures("in_process")

STUDY = """
networks = ["ring:6", "complete:6"]
patterns = ["uniform", "tornado"]
backends = ["collective", "simulator"]
collective = { operation = "allgather", bytes = [6000, "6MB"] }
simulator = { trace = "t.csv" }
"""


def test_networks_are_ranked_and_drawn_against_size(tmp_path):
    write(tmp_path, "a,0,3,8\nb,3,0,64,,a", "t.csv")
    result = hoplab.sweep(write(tmp_path, STUDY), tmp_path / "out")
    assert (result.computed, result.warnings) == (6, ())
    alone = hoplab.collective("ring:6", "allgather", bytes="6MB").completion_us
    assert alone in [row["completion_us"] for row in result.rows]
    for table, networks in ("collectives", 2), ("traces", 1):
        ranking = read_csv(tmp_path / "out" / "tables" / f"{table}.csv")
        assert [row["network"] for row in ranking] == ["complete:6", "ring:6"] * networks
    assert len([*tmp_path.glob("out/figures/size-*.svg")]) == 2


def test_a_changed_trace_is_run_again_and_a_wrong_one_refused(tmp_path):
    study = write(
        tmp_path, 'networks = "path:2"\nbackends = "simulator"\nsimulator.trace = "t.csv"'
    )
    for flits in 8, 16:
        write(tmp_path, f"a,0,1,{flits}", "t.csv")
        assert rows(study)[0]["completion"] == 7 + flits
    write(tmp_path, "a,0,1,8\nb,0,1,8,,c", "t.csv")
    with pytest.raises(
        hoplab.InputError, match=r"simulator: t\.csv, line 2: no message has the id"
    ):
        rows(study)
