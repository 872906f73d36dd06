"""From users' options to the specification of a lab, refusing early what cannot work."""

from collections.abc import Callable

from hoplab.api.plan import RoutingOptions, healthy_table, read_options
from hoplab.emu import machine, sizing
from hoplab.emu.links.options import SETTINGS, LinkOptions, parse_shaping
from hoplab.emu.spec import LabSpec
from hoplab.topo.loading import Net, network


class LabOptions(RoutingOptions, LinkOptions, total=False):
    """The keywords of `Lab` and `run`, beside those that choose the router and the faults."""

    datapath: str
    bfd: bool


def prepare(name: str, net: Net, options: LabOptions) -> Callable[[], LabSpec]:
    """Make the quick checks now, and return the slow step: planning the routes."""
    topology = network(net)
    shaped = any(options.get(name) for name in (*SETTINGS, "links"))
    sharing = sizing.switches_per_daemon(topology, may_share=not shaped)
    faults = read_options(topology, options, LabOptions)
    datapath = machine.choose_datapath(options.get("datapath", "auto"))
    shaping = parse_shaping(topology, options, datapath, options.get("seed", 0))
    machine.require_machine(datapath)
    if shaping:
        machine.program("tc")

    def make_spec() -> LabSpec:
        healthy = healthy_table(topology, options)
        return LabSpec(name, healthy, faults, datapath, sharing, options.get("bfd", False), shaping)

    return make_spec
