"""The lab that a workload runs in: a running one, or one that lasts for the command."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING

from hoplab.api.lab_options import BuildOptions, LabOptions
from hoplab.api.workload_options import WorkloadOptions
from hoplab.common.errors import InputError, collecting_warnings, spell, warn
from hoplab.topo.faults import Faults
from hoplab.topo.forwarding.tabulate import require_table_size
from hoplab.topo.scenario import FaultOptions, LinkOptions
from hoplab.topo.topology import Topology

if TYPE_CHECKING:
    from hoplab.emu.supervisor.client import Client


def require_possible(options: WorkloadOptions, picture: str | PathLike[str] | None = None) -> None:
    """Refuse what cannot be drawn, simulated or built, before the planning is paid for."""
    if picture is not None:
        from hoplab.figures.layout import positions
        from hoplab.figures.saving import require_picture

        require_picture(picture)
        positions(options.topology)
    if options.on == "sim":
        require_table_size(options.topology)
    elif options.on == "emu" and options.lab is None:
        from hoplab.api.lab_setup import prepare

        with collecting_warnings():  # the lab gives them when it starts
            prepare("", _lab_options(options))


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
    with Lab.of(_lab_options(options)) as lab:
        yield Client(lab.name, options.progress)


def _lab_options(options: WorkloadOptions) -> LabOptions:
    # Pinned paths do not ask the routing, so a costly one would be wasted.
    costly = options.topology.default_routing.startswith("balanced")
    given = options.given(BuildOptions) | options.given(FaultOptions)
    shared = {name: given[name] for name in given.keys() - LinkOptions.options()}  # applied already
    return LabOptions(options.topology, routing="floyd-warshall" if costly else None, **shared)


def _client(options: WorkloadOptions) -> "Client":
    from hoplab.emu.supervisor.client import Client

    return Client(str(getattr(options.lab, "name", options.lab)), options.progress)
