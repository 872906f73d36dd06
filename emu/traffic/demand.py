"""What the options of `traffic` come to on a given lab: a pattern, and a rate or an amount."""

from collections.abc import Callable

import numpy as np

from hoplab.common.errors import InputError, spell
from hoplab.emu.links.settings import Shaping
from hoplab.emu.traffic.channels import Channels
from hoplab.emu.traffic.observed import Observed, Paths
from hoplab.emu.traffic.options import MAX_FLOWS_A_PAIR, MAX_PACKETS, TrafficOptions
from hoplab.topo.analysis.pattern import Flows, Pattern
from hoplab.topo.analysis.patterns import traffic_pattern
from hoplab.topo.faults import parse_pair
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.scenario import healthy_table
from hoplab.topo.topology import Topology

DEFAULT_PACKETS_PER_SECOND = 1000  # from all hosts together
DEFAULT_UTILISATION = 0.5  # of the busiest link
DEFAULT_EXCHANGE = 10_000  # packets in all; from 1 to 10 a pair


def chosen_pattern(
    options: TrafficOptions, topology: Topology, table: Callable[[], ForwardingTable]
) -> Pattern:
    """Who sends to whom. The caller makes it, since it may read the user's file."""

    def table_of(routing: str | None) -> ForwardingTable:
        return healthy_table(topology, routing, options.seed) if routing else table()

    if options.pairs is None:
        return traffic_pattern(options.pattern_name, topology, seed=options.seed, table=table_of)
    pairs = [parse_pair(topology, pair, hosts=True) for pair in options.pairs]
    if not pairs:
        raise InputError("no pair is given: name one, as in 0-5")
    for source, destination in pairs:
        if source == destination:
            name = topology.shown_host(source)
            raise InputError(f"both ends are host {name}: give two different hosts")
    sources, destinations = np.array(pairs).T
    flows = Flows(sources, destinations, np.ones(len(pairs)))
    return Pattern.of_flows(topology, options.pattern_name, flows)


def gentle_rate(
    channels: Channels, table: Paths, flows: Flows, size: int, utilisation: float
) -> float:
    """Packets a second from the busiest host: the default, or less to spare the busiest link."""
    busiest = (channels.loads(table, flows).link * channels.packet_seconds(size)).max()
    rate = DEFAULT_PACKETS_PER_SECOND / flows.weight.sum()
    return float(min(rate, utilisation / busiest) if busiest else rate)


def asked_rate(options: TrafficOptions, shaping: Shaping) -> float | None:
    """Packets a second from the busiest host, if the options give a rate."""
    if not options.load:
        return options.host_packets_per_s
    if not shaping.unit_rate:
        raise options.refusal(
            "load",
            "is a share of the links' rate, and this lab has none: "
            f"start it with {spell('rate')}, or give {spell('host_rate')}",
        )
    return options.load * shaping.unit_rate / options.frame_bits


def flows_a_pair(options: TrafficOptions, table: Paths, shaping: Shaping) -> int:
    """How many flows a pair has. Switches hash whole flows, so an equal split takes many."""
    many_matter = shaping.unit_rate or not table.topology.one_host_each
    hashed = not isinstance(table, Observed) and table.mode == "hashed"
    if options.flows or options.tcp or not hashed or not many_matter:
        return options.flows or 1
    return MAX_FLOWS_A_PAIR


def exchange_counts(options: TrafficOptions, flows: Flows) -> Flows:
    """The packets of each pair: `packets` for the heaviest, and for the others in proportion."""
    most = options.packets or min(max(DEFAULT_EXCHANGE // len(flows.weight), 1), 10)
    counts = flows.in_packets(most)
    require_few(counts.weight.sum(), f"lower {spell('packets')}")
    return counts


def require_few(packets: float, hint: str) -> None:
    if packets > MAX_PACKETS:
        raise InputError(
            f"that is {packets:,.0f} packets, and one run sends {MAX_PACKETS:,} at most: {hint}"
        )
