"""The package's experiment files: run as they ship, and copied for users to edit."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from hoplab.common.errors import MachineError, warn
from hoplab.common.wording import count_of
from hoplab.common.writing import replacing
from hoplab.experiments.cluster import Cluster
from hoplab.experiments.experiment import load_experiment
from hoplab.experiments.store import open_store
from hoplab.experiments.work import versions
from hoplab.report.measurements import rows_of
from hoplab.report.page import Listing
from hoplab.report.tabular import write_rows
from hoplab.reproduction.exhibits import Row

FILES = Path(__file__).with_name("experiments")


class Sweeps:
    """Under `folder`, an experiment has its copy NAME.toml, and its points and rows in NAME/."""

    def __init__(self, folder: Path, cluster: Cluster, progress: Callable[[str], None]) -> None:
        self._folder, self._cluster, self._progress = folder, cluster, progress
        self.listings: list[Listing] = []

    def rows(self, name: str) -> list[Row]:
        file, results = FILES / f"{name}.toml", self._folder / name
        experiment = load_experiment(file)
        text = experiment.file.text
        self._copy(text, self._folder / file.name)

        def count(done: int, total: int) -> None:
            self._progress(f"{name}: {done:,} of {total:,} points")

        with open_store(results) as store:
            points = store.complete(experiment.tasks, self._cluster, count)
        made_by = Counter(point.versions.get("hoplab", "?") for point in points)
        for version in sorted(made_by.keys() - {versions()["hoplab"]}):
            warn(
                f"the verdicts use {count_of(made_by[version], 'point')} that Hoplab {version} "
                f"stored: remove {results} to compute them anew"
            )
        rows = rows_of(points)
        write_rows(results / "results.csv", rows)
        if failed := [row["error"] for row in rows if row["error"]]:
            raise MachineError(
                f"{len(failed):,} points of {file.name} failed, so there is no verdict "
                f"({failed[0]}): fix that, remove {results} and run the command again"
            )
        self.listings.append(Listing(f"{self._folder.name}/{file.name}", text))
        return rows

    @staticmethod
    def _copy(text: str, copy: Path) -> None:
        if not copy.exists():
            with replacing(copy) as draft:
                draft.write_text(text, encoding="utf-8")
        elif copy.read_bytes() != text.encode():
            warn(
                f"{copy} differs from Hoplab's file and is left as it is: this report uses "
                "Hoplab's, and `hoplab sweep` runs yours"
            )
