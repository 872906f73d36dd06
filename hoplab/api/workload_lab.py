"""The lab that a workload runs in: a running one, or one that lasts for the command."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hoplab.api.lab_options import BuildOptions, LabOptions
from hoplab.api.workload_options import WorkloadOptions
from hoplab.common.errors import InputError
from hoplab.topo.faults import Faults
from hoplab.topo.scenario import FaultOptions

if TYPE_CHECKING:
    from hoplab.emu.supervisor.client import Client


def faults_of(options: WorkloadOptions) -> Faults:
    """The faults that the options name, or those that their running lab has now."""
    if options.lab is None:
        return options.dead
    from hoplab.emu.operations import inspection

    client = _client(options)
    name = client.name
    if options.dead:
        raise InputError(f"the lab '{name}' has its own faults: use `hoplab fail {name} ...`")
    for keyword in options.building():
        flag = options.spell(keyword)
        raise InputError(f"the lab '{name}' is built already: give {flag} to `hoplab up`")
    ours, theirs = options.topology, client.call(inspection.topology_of)
    if (ours.nodes, ours.endpoints, ours.links) != (theirs.nodes, theirs.endpoints, theirs.links):
        raise InputError(
            f"the lab '{name}' runs {theirs.name}, not {ours.name}: give that network, "
            f"or drop {options.spell('lab')}"
        )
    return client.call(inspection.status).faults


@contextmanager
def lab_for(options: WorkloadOptions) -> Iterator["Client"]:
    """The lab, up and with its faults."""
    from hoplab.api.lab import Lab
    from hoplab.emu.supervisor.client import Client

    if options.lab is not None:
        yield _client(options)
        return
    # Pinned paths do not ask the routing, so a costly one would be wasted.
    costly = options.topology.default_routing.startswith("balanced")
    shared = options.given(BuildOptions) | options.given(FaultOptions)
    routing = "floyd-warshall" if costly else None
    with Lab.of(LabOptions(options.topology, routing=routing, **shared)) as lab:
        yield Client(lab.name, options.progress)


def _client(options: WorkloadOptions) -> "Client":
    from hoplab.emu.supervisor.client import Client

    return Client(str(getattr(options.lab, "name", options.lab)), options.progress)
