"""`sweep`: from an experiment file to its tables, figures and report."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hoplab.common.options import takes
from hoplab.common.record import Record
from hoplab.experiments.cluster import Cluster
from hoplab.experiments.experiment import load_experiment
from hoplab.experiments.options import SweepOptions
from hoplab.experiments.store import open_store
from hoplab.report.measurements import FAILED_STATES, Value, table_of


@dataclass(frozen=True)
class Sweep(Record):
    """Of the `points`, this call `computed` some and `reused` the stored rest.

    A point has `failed` if it could not be computed, lost packets or deadlocked; a lab's point
    is `invalid` if the lab warns of its measurements. `rows` are those of results.csv.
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


@takes(SweepOptions)
def sweep(options: SweepOptions) -> Sweep:
    """Run the experiment `file`, and write its results and report into the folder `out`.

    Points that the folder holds are not computed again.
    """
    from hoplab.report.compose import results_page
    from hoplab.report.page import Listing, write_page
    from hoplab.report.tabular import write_rows

    folder, experiment = Path(options.out), load_experiment(options.file)
    with open_store(folder) as store:
        with Cluster(options.scheduler, options.workers) as cluster:
            results = store.complete(experiment.tasks, cluster, options.progress, options.retry)
        rows = table_of(results)
        write_rows(folder / "results.csv", rows)
        page = results_page(
            experiment.file.title or Path(options.file).stem,
            results,
            experiment.topologies,
            description=experiment.file.description,
            source=Listing(Path(options.file).name, experiment.file.text),
        )
        store.keep_outputs(write_page(page, folder / "report.html", files=folder))
    return Sweep(
        file=os.fspath(options.file),
        results=str(folder / "results.csv"),
        report=str(folder / "report.html"),
        points=len(results),
        computed=store.computed,
        reused=len(results) - store.computed,
        failed=sum(bool(result.states & {*FAILED_STATES}) for result in results),
        invalid=sum(result.invalid for result in results),
        rows=tuple(rows),
    )
