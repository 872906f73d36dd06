"""Running the points of an experiment that its folder does not hold yet."""

import logging
from dataclasses import dataclass
from pathlib import Path

from hoplab.experiments.cluster import Cluster
from hoplab.experiments.experiment import Experiment, load_experiment
from hoplab.experiments.options import PointCounter
from hoplab.experiments.store import Store, open_store
from hoplab.report.measurements import PointResult, Row, rows_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """A result for each point, in the order of the file. `reused` of them were already stored."""

    results: list[PointResult]
    reused: int


def run_experiment(
    experiment: Experiment,
    store: Store,
    cluster: Cluster,
    *,
    retry: bool = False,
    progress: PointCounter | None = None,
) -> Outcome:
    """Store each result as it arrives. `retry` repeats failed points and invalid lab runs."""
    report = progress or (lambda done, total: None)
    tasks = {task.point.key: task for task in experiment.tasks}
    stored = {key: store.get(task.point) for key, task in tasks.items()}
    done = {key: result for key, result in stored.items() if result and _stands(result, retry)}
    reused = len(done)
    log.info("%s holds %d of the %d points", store.folder, reused, len(tasks))
    report(reused, len(tasks))
    for result in cluster.run([task for key, task in tasks.items() if key not in done]):
        log.info("%s: %s", result.point, result.error or f"done in {result.seconds} s")
        store.put(result)
        done[result.point.key] = result
        report(len(done), len(tasks))
    return Outcome([done[key] for key in tasks], reused)


def run_file(
    file: Path, folder: Path, cluster: Cluster, progress: PointCounter | None = None
) -> list[Row]:
    """The rows of an experiment file, with its points stored in `folder`. It writes no report."""
    experiment = load_experiment(file)
    with open_store(folder) as store:
        return rows_of(run_experiment(experiment, store, cluster, progress=progress).results)


def _stands(result: PointResult, retry: bool) -> bool:
    return not (result.transient or (retry and (result.error or result.invalid)))
