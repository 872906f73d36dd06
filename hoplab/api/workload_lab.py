"""The lab that a workload runs in: a running one, or one that lasts for the command."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hoplab.api.lab_options import BuildOptions, LabOptions
from hoplab.api.workload_options import WorkloadOptions
from hoplab.common.errors import InputError, spell, warn
from hoplab.topo.faults import Faults
from hoplab.topo.scenario import FaultOptions, LinkOptions
from hoplab.topo.topology import Topology

if TYPE_CHECKING:
    from hoplab.emu.supervisor.client import Client


def network_of(options: WorkloadOptions) -> tuple[Topology, Faults]:
    """The network and faults that the options name, or those that their running lab has now."""
    if options.lab is None:
        return options.topology, options.dead
    from hoplab.emu.operations import inspection

    client = _client(options)
    name = client.name
    if options.dead:
        raise InputError(f"the lab '{name}' has its own faults: use `hoplab fail {name} ...`")
    for keyword in sorted(options.given(BuildOptions).keys() - {"progress"}):
        flag = options.spell(keyword)
        raise InputError(f"the lab '{name}' is built already: give {flag} to `hoplab up`")
    ours, theirs = options.topology, client.call(inspection.topology_of)
    if _wiring(ours) != _wiring(theirs):
        raise InputError(
            f"the lab '{name}' runs {theirs.name}, not {ours.name}: give that network, "
            f"or drop {options.spell('lab')}"
        )
    return theirs, client.call(inspection.status).faults


def _wiring(topology: Topology) -> object:
    return topology.nodes, topology.links, topology.switch_of.tolist()


def warn_of_losses(topology: Topology) -> None:
    """Warn if links have a loss or a queue, which only a lab honours."""
    if not topology.plain_links:
        links = [topology.link(a, b) for a, b in topology.links]
        links += map(topology.host_link, range(topology.endpoints))
        if any(link.loss or link.queue for link in links):
            warn(f"the losses and queues of {topology.name} count only with {spell('on', 'emu')}")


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
    given = options.given(BuildOptions) | options.given(FaultOptions)
    shared = {name: given[name] for name in given.keys() - LinkOptions.options()}  # applied already
    routing = "floyd-warshall" if costly else None
    with Lab.of(LabOptions(options.topology, routing=routing, **shared)) as lab:
        yield Client(lab.name, options.progress)


def _client(options: WorkloadOptions) -> "Client":
    from hoplab.emu.supervisor.client import Client

    return Client(str(getattr(options.lab, "name", options.lab)), options.progress)
