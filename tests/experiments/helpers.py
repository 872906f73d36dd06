"""Writing experiments, and reading what they leave."""

import csv
import time
from textwrap import dedent

from hoplab.experiments.cluster import Cluster
from hoplab.experiments.experiment import load_experiment
from hoplab.experiments.store import open_store
from hoplab.report.measurements import rows_of


def write(folder, text, name="study.toml"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text), encoding="utf-8")
    return path


def rows(file):
    """The rows of an experiment, without the time that its report would take."""
    tasks = load_experiment(file).tasks
    with Cluster() as cluster, open_store(file.parent / "out") as store:
        return rows_of(store.complete(tasks, cluster))


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value
