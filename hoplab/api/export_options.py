"""The options of `export`."""

import os
from dataclasses import KW_ONLY, dataclass

from hoplab.common.errors import InputError
from hoplab.common.options import option
from hoplab.common.values import Kind, Rate, Time
from hoplab.topo.scenario import Scenario


@dataclass(frozen=True, eq=False, repr=False)
class ExportOptions(Scenario):
    file: str | os.PathLike[str]
    _: KW_ONLY
    format: str | None = option(
        None,
        Kind(),
        "edges, csv, tsv, matrix, graphml, gml, dot, json, graph6, sparse6, anynet, or simgrid, "
        "which alone holds routes and faults. Default: by the file's suffix.",
        "FORMAT",
    )
    rate: str | None = option(None, Rate(), "The rate of each link between switches.", "10mbit")
    delay: str | None = option(None, Time(), "Each link's one-way delay.", "2ms")

    def check(self) -> None:
        super().check()
        if self.format != "simgrid" and self.given().keys() - {"format", "seed"}:
            simgrid = self.spell("format", "simgrid")
            raise InputError(f"a graph file holds no routes, faults or rates: add {simgrid}")
