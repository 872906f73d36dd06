"""`sweep`: from an experiment file to its tables, figures and report."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from hoplab.common.record import Record
from hoplab.experiments.cluster import Cluster
from hoplab.experiments.experiment import Experiment, load_experiment
from hoplab.experiments.points import Value
from hoplab.experiments.results import FAILED_STATES, Result, table_of
from hoplab.experiments.runner import run_experiment
from hoplab.experiments.store import Store, open_store


@dataclass(frozen=True)
class Sweep(Record):
    """Of the `points`, this call `computed` some and `reused` the stored rest.

    A point has `failed` if it could not be computed, lost packets or deadlocked; a lab's point
    is `invalid` if the lab doubts its figures. `rows` are those of results.csv.
    """

    file: str
    results: str
    report: str
    points: int
    computed: int
    reused: int
    failed: int
    invalid: int
    rows: tuple[Mapping[str, Value], ...]

    def __repr__(self) -> str:
        return f"<sweep of {self.file}: {self.points} points, {self.failed} failed>"


def sweep(
    file: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    retry: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Sweep:
    """Run the experiment `file`, and write its results and report into the folder `out`.

    Points that the folder holds are not computed again, except the failed and invalid ones with
    `retry`. The work goes to the Dask `scheduler` at that address, or else to local `workers`,
    one for each processor by default. `progress` is told the points done and their total.
    """
    cluster, folder = Cluster(scheduler, workers), Path(out)
    experiment = load_experiment(file)
    with open_store(folder) as store:
        with cluster:
            outcome = run_experiment(experiment, store, cluster, retry=retry, progress=progress)
        results = outcome.results
        rows = table_of(results)
        _write_outputs(experiment, results, rows, store)
    return Sweep(
        file=os.fspath(file),
        results=str(folder / "results.csv"),
        report=str(folder / "report.html"),
        points=len(results),
        computed=len(results) - outcome.reused,
        reused=outcome.reused,
        failed=sum(bool(result.states & {*FAILED_STATES}) for result in results),
        invalid=sum(result.invalid for result in results),
        rows=tuple(rows),
    )


def _write_outputs(
    experiment: Experiment, results: list[Result], rows: list[dict[str, Value]], store: Store
) -> None:
    from hoplab.report.compose import results_page
    from hoplab.report.page import Listing, file_names, write_page
    from hoplab.report.tables import write_rows

    folder = store.folder
    write_rows(folder / "results.csv", rows)
    page = results_page(
        experiment.title,
        results,
        experiment.topologies,
        description=experiment.file.description,
        source=Listing(experiment.path.name, experiment.text),
    )
    store.keep_outputs(file_names(page))
    write_page(page, folder / "report.html", files=folder)
