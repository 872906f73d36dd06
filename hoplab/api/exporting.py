"""`export`: a network as a graph file, or as a platform with our routes for SimGrid."""

import os
from dataclasses import dataclass

from hoplab.api.export_options import ExportOptions
from hoplab.common.options import takes
from hoplab.common.record import Record
from hoplab.topo.files import write_network
from hoplab.topo.files.simgrid import require_platform_size, write_platform


@dataclass(frozen=True)
class Export(Record):
    """The graph file that was written."""

    network: str
    file: str
    format: str
    nodes: int
    links: int
    endpoints: int


@takes(ExportOptions)
def export(options: ExportOptions) -> Export:
    """Write the network as a graph file, in the `format` or else the one that the suffix names.

    The format `"simgrid"` is a platform, which also holds routes and faults.
    """
    topology, file = options.topology, os.fspath(options.file)
    if (kind := options.format) == "simgrid":
        require_platform_size(topology)
        write_platform(options.table, file)
        options.warn_of_path_choice("SimGrid")
    else:
        kind = write_network(topology, file, kind)
    return Export(
        topology.name, file, kind, topology.nodes, len(topology.links), topology.endpoints
    )
