"""From a lab's options to its specification, refusing early what cannot work."""

from collections.abc import Callable
from typing import cast

from hoplab.api.lab_options import LabOptions
from hoplab.emu import machine, sizing
from hoplab.emu.links import options as link_options
from hoplab.emu.spec import LabSpec
from hoplab.topo.scenario import LinkOptions


def prepare(name: str, options: LabOptions) -> Callable[[], LabSpec]:
    """Make the quick checks now, and return the slow step: planning the routes."""
    topology = options.topology
    links = cast(link_options.LinkOptions, options.given(LinkOptions))
    sharing = sizing.switches_per_daemon(topology, may_share=not any(links.values()))
    faults = options.dead
    datapath = machine.choose_datapath(options.datapath)
    shaping = link_options.parse_shaping(topology, links, datapath, options.seed)
    machine.require_machine(datapath)
    if shaping:
        machine.program("tc")
    return lambda: LabSpec(
        name, options.plan.healthy, faults, datapath, sharing, options.bfd, shaping
    )
