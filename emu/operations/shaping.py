"""The operation that changes the rate, delay, loss and queue of a running lab's links."""

from hoplab.common.errors import collecting_warnings
from hoplab.emu.links.planning import replan_shaping
from hoplab.emu.links.settings import Shaping
from hoplab.emu.live import Job
from hoplab.topo.topology import Overrides


def shaping_of(job: Job) -> Shaping:
    return job.lab.spec.shaping


def shape(job: Job, overrides: Overrides, cycle_time: float | None) -> list[str]:
    """Lay `overrides` over the links' settings. Returns the warnings for the user."""
    lab, wiring = job.lab, job.lab.wiring
    with lab.changing, collecting_warnings() as warnings:
        topology, earlier = lab.topology.with_links(overrides, cycle_time), lab.spec.shaping
        shaping = replan_shaping(topology, earlier, lab.switches.top_rate(lab.spec.datapath))
        if shaping and lab.spec.offloading:
            for namespace, host in zip(wiring.hosts, lab.addressing.hosts, strict=True):
                namespace.set_offloading(host.interface, False)
        wiring.shaper.apply(shaping)
        lab.topology, lab.spec.shaping = topology, shaping
        lab.control.allow_for(shaping.transit_seconds)
        lab.switches.connected(range(topology.nodes))  # their buffers follow the queues
    slow_relay = shaping.relay_warning if wiring.shaper.relay else None
    return [*warnings, slow_relay] if slow_relay else warnings
