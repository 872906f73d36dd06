"""The options of `export`."""

import os
from dataclasses import KW_ONLY, dataclass

from hoplab.common.errors import InputError
from hoplab.common.options import option
from hoplab.common.values import Kind
from hoplab.topo.scenario import LinkOptions, Scenario


@dataclass(frozen=True, eq=False, repr=False)
class ExportOptions(LinkOptions, Scenario):
    file: str | os.PathLike[str]
    _: KW_ONLY
    format: str | None = option(
        None,
        Kind(),
        "edges, csv, tsv, matrix, graphml, gml, dot, json, graph6, sparse6, anynet, or simgrid, "
        "which alone holds routes and faults. Default: by the file's suffix.",
        "FORMAT",
    )

    def check(self) -> None:
        super().check()
        routed = self.given(Scenario).keys() - {"seed", *LinkOptions.options()}
        if routed and self.format != "simgrid":
            simgrid = self.spell("format", "simgrid")
            raise InputError(f"a graph file holds no routes or faults: add {simgrid}")
