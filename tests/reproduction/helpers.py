"""Runs a paper's checks in this process, on a part of each experiment."""

from hoplab.experiments.experiment import load_experiment
from hoplab.experiments.work import perform
from hoplab.report.measurements import rows_of
from hoplab.reproduction.exhibits import Judged, PaperRun
from hoplab.reproduction.sweeps import FILES


def rows(file, keep=lambda point: True):
    return rows_of(perform(task) for task in load_experiment(file).tasks if keep(task.point))


def partial_run(keep):
    return PaperRun(lambda name: rows(FILES / f"{name}.toml", keep))


def findings(exhibits):
    found = [f for each in exhibits if isinstance(each, Judged) for f in each.findings]
    assert len({f.key for f in found}) == len(found)
    return {f.key: f for f in found}


def having(verdict, found):
    return {key for key, finding in found.items() if finding.verdict == verdict}


def table(exhibits, name):
    (found,) = (each for each in exhibits if getattr(each, "name", None) == name)
    return [list(row) for row in found.rows]
