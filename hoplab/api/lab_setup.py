"""From a lab's options to its specification, refusing early what cannot work."""

from collections.abc import Callable

import hoplab.emu.supervisor  # noqa: F401  (first, to refuse any system but Linux)
from hoplab.api.lab_options import LabOptions, RunOptions
from hoplab.common.errors import MachineError, warn
from hoplab.common.text import read_bytes
from hoplab.controller.addressing import addressing_of
from hoplab.controller.apps.choice import is_file
from hoplab.emu import machine, sizing
from hoplab.emu.links.planning import plan_shaping
from hoplab.emu.linux.namespaces import NO_IPV6
from hoplab.emu.linux.programs import program
from hoplab.emu.spec import LabSpec
from hoplab.emu.switches.choice import BACK_ENDS, choose_datapath
from hoplab.topo.faults import NO_FAULTS

SLOW_TO_PLAN = 2000  # switches


def prepare(name: str, options: LabOptions) -> Callable[[], LabSpec]:
    """Make the quick checks now, and return the slow step: planning the routes."""
    topology = options.topology
    for file in filter(is_file, options.controllers):
        read_bytes(file, "controller app")
    datapath = choose_datapath(
        options.datapath,
        topology,
        prefer_bpf=isinstance(options, RunOptions),
        allow_bpf=not options.needing_open_vswitch,
    )
    sharing = BACK_ENDS[datapath].switches_per_namespace(topology)
    faults = options.dead
    if isinstance(options, RunOptions):
        pairs = topology.endpoints * (topology.endpoints - 1)
        lab_bytes = BACK_ENDS[datapath].estimate_bytes(topology)
        sizing.require_room_for_probes(topology, min(pairs, options.pairs or pairs), lab_bytes)
    for message in addressing_of(topology).warnings:
        warn(message)
    top_rate = BACK_ENDS[datapath].top_rate(datapath)
    shaping = plan_shaping(topology, options.slowdown, options.seed, top_rate)
    machine.require_machine(datapath)
    if options.ipv6 and not NO_IPV6.exists():
        raise MachineError(f"this kernel has no IPv6: leave {options.spell('ipv6')} out")
    if shaping:
        program("tc")

    def make_spec() -> LabSpec:
        if options.progress and topology.nodes > SLOW_TO_PLAN:
            options.progress("planning the routes")
        control = options.own_controller or options.plan
        spec = LabSpec(
            name, topology, control, faults, datapath, sharing, options.bfd, shaping, options.ipv6
        )
        if spec.plan:
            spec.plan.table(NO_FAULTS)  # the plan keeps it, so no process of the lab works it out
        return spec

    return make_spec
