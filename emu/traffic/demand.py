"""What the options of `traffic` come to on a given lab: a matrix, and a rate or an amount."""

import math

import numpy as np

from hoplab.common.errors import InputError, spell
from hoplab.emu.links.settings import Shaping
from hoplab.emu.traffic.options import MAX_PACKETS, TrafficOptions
from hoplab.topo.analysis.loads import Floats, loads
from hoplab.topo.analysis.patterns import share_among, traffic_matrix
from hoplab.topo.faults import parse_pair
from hoplab.topo.forwarding.table import ForwardingTable
from hoplab.topo.topology import Topology

DEFAULT_PACKETS_PER_SECOND = 1000  # from all hosts together
DEFAULT_UTILISATION = 0.5  # of the busiest link
DEFAULT_EXCHANGE = 10_000  # packets in all; from 1 to 10 a pair


def host_matrix(options: TrafficOptions, topology: Topology) -> Floats:
    """The traffic of each pair of hosts. The caller makes it, since it may read the user's file."""
    if options.pairs is None:
        return traffic_matrix(options.pattern_name, topology, seed=options.seed)
    matrix = np.zeros((topology.endpoints, topology.endpoints))
    for pair in options.pairs:
        source, destination = map(topology.endpoint, parse_pair(topology, pair))
        if source == destination:
            raise InputError(f"both ends are host {source}: give two different hosts")
        matrix[source, destination] += 1
    if not matrix.any():
        raise InputError("no pair is given: name one, as in 0-5")
    matrix /= matrix.sum(axis=1).max()
    return matrix


def connected_matrix(options: TrafficOptions, matrix: Floats, table: ForwardingTable) -> Floats:
    """The matrix without the pairs that are cut off. Hosts keep their rates."""
    matrix = matrix.copy()
    if options.is_exchange:
        matrix *= table.first_tag >= 0
    else:
        share_among(matrix, table.first_tag >= 0)
    if not matrix.any():
        raise InputError("no pair of this pattern is connected: choose another, or repair faults")
    return matrix


def link_rates(topology: Topology, shaping: Shaping) -> Floats:
    """Bits a second by node and port; infinite where there is no limit."""
    rates = np.full(topology.adjacency.shape, math.inf)
    for (a, b), settings in shaping.links.items():
        if settings.mbit_per_s:
            rates[a, topology.port(a, b)] = settings.mbit_per_s * 1e6
            rates[b, topology.port(b, a)] = settings.mbit_per_s * 1e6
    return rates


def gentle_rate(
    table: ForwardingTable, shaping: Shaping, matrix: Floats, frame_bits: int, utilisation: float
) -> float:
    """Packets a second from the busiest host: the default, or less to spare the busiest link."""
    busiest = (loads(table, matrix).link * frame_bits / link_rates(table.topology, shaping)).max()
    rate = DEFAULT_PACKETS_PER_SECOND / matrix.sum()
    return float(min(rate, utilisation / busiest) if busiest else rate)


def host_rate(
    options: TrafficOptions, table: ForwardingTable, shaping: Shaping, matrix: Floats
) -> float:
    """Packets a second from the busiest host."""
    if options.load:
        if not shaping.common.mbit_per_s:
            raise options.refusal(
                "load",
                "is a share of the links' rate, and this lab has none: "
                f"start it with {spell('rate')}, or give {spell('host_rate')}",
            )
        return options.load * shaping.common.mbit_per_s * 1e6 / options.frame_bits
    return options.host_packets_per_s or gentle_rate(
        table, shaping, matrix, options.frame_bits, DEFAULT_UTILISATION
    )


def exchange_counts(options: TrafficOptions, matrix: Floats) -> Floats:
    """The packets of each pair: `packets` for the heaviest, and for the others in proportion."""
    most = options.packets or min(max(DEFAULT_EXCHANGE // int(np.count_nonzero(matrix)), 1), 10)
    counts: Floats = np.rint(matrix / matrix.max() * most)
    require_few(counts.sum(), f"lower {spell('packets')}")
    return counts


def require_few(packets: float, hint: str) -> None:
    if packets > MAX_PACKETS:
        raise InputError(
            f"that is {packets:,.0f} packets, and one run sends {MAX_PACKETS:,} at most: {hint}"
        )
