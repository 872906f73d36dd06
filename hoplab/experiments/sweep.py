"""`sweep`: from an experiment file to its tables, figures and report."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hoplab.common.errors import spell, warn
from hoplab.common.options import takes
from hoplab.common.record import Record
from hoplab.common.wording import count_of
from hoplab.experiments.cluster import Cluster
from hoplab.experiments.experiment import load_experiment
from hoplab.experiments.options import SweepOptions
from hoplab.experiments.store import open_store
from hoplab.report.measurements import FAILED_STATES, PointResult, Value, table_of

MAX_WARNINGS = 10


@dataclass(frozen=True)
class Sweep(Record):
    """Of the `points`, this call `computed` some and `reused` the stored rest.

    A point has `failed` if it could not be computed, lost packets or deadlocked; a lab's point
    is `invalid` if the lab warns of its measurements. A stored point is `outdated` if Hoplab
    0.1 ignored a part of its network's file. `rows` are those of results.csv.
    """

    file: str
    results: str
    report: str
    points: int
    computed: int
    reused: int
    failed: int
    invalid: int
    outdated: int
    warnings: tuple[str, ...]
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
        warnings = _warn_of(results, experiment.warnings)
        rows = table_of(results)
        write_rows(folder / "results.csv", rows)
        page = results_page(
            experiment.file.title or Path(options.file).stem,
            results,
            experiment.topologies,
            labels=experiment.file.labels,
            warnings=experiment.warnings,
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
        outdated=sum(result.outdated for result in results),
        warnings=(*experiment.warnings, *warnings),
        rows=tuple(rows),
    )


def _warn_of(results: Sequence[PointResult], given: Sequence[str]) -> list[str]:
    """Issue the first of the points' warnings that were not `given` yet, and return them all."""
    outdated = Counter(result.point.network for result in results if result.outdated)
    found = [
        f"{name}: {count_of(points, 'stored point')} came from Hoplab 0.1, which ignored the "
        "hosts, link properties or parallel links of this file; "
        f"{spell('retry', True)} computes them anew"
        for name, points in outdated.items()
    ]
    found += dict.fromkeys(text for each in results for text in each.warnings if text not in given)
    for message in found[:MAX_WARNINGS]:
        warn(message)
    if len(found) > MAX_WARNINGS:
        warn(f"the report lists {count_of(len(found) - MAX_WARNINGS, 'more warning')}")
    return found
